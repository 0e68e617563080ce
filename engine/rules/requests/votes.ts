// Deciding an approval. The right to do so is checked before any of this.
import { isDeepStrictEqual } from "node:util";
import { pickBy } from "es-toolkit/object";
import { pick } from "es-toolkit/object";
import { readableCondition } from "../../workflow/cel-words.js";
import { holds } from "../../workflow/expression.js";
import { checkArguments, checkValues, describeErrors, schemaOf } from "../../workflow/fields/fields.js";
import type { JsonObject } from "../../workflow/types.js";
import { isEligible } from "../access.js";
import { withValues } from "../calls/bound-values.js";
import { redactedArgument } from "../calls/gates.js";
import { isKnown } from "../calls/tool-facts.js";
import { accepted, type Refusal, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { approvalOf, known } from "../lookup.js";
import { type Actor, type Person, only, personOf } from "../people.js";
import { isAuthorsFault, scopeOf } from "../scope.js";
import type { Approval, Permit, RunState } from "../state.js";
import { closeRequest, openRequest } from "./requests.js";
import type { Answered, Answering } from "./rule.js";

function lapsedVoters(state: RunState, approval: Approval, others: Actor[]): Person[] {
  const hasLapsed = ({ id }: Person): boolean =>
    others.some((other) => other.id === id && !isEligible(state, approval, other));
  return approval.votes.map((vote) => vote.by).filter(hasLapsed);
}

const idsOf = (people: Person[]): string[] | undefined =>
  people.length ? people.map(({ id }) => id) : undefined;

export const hasVoted = ({ votes }: Approval, { id }: Person): boolean =>
  votes.some(({ by }) => by.id === id);

/** Only someone who is eligible when the quorum is reached counts towards it. */
export function approve(
  { decision, request: approval, actor, others }: Answered<Approval>,
  comment?: string,
): Result {
  if (hasVoted(approval, actor))
    return refuse(
      "conflict",
      `You have approved this already. It needs ${approval.quorum} different people.`,
    );
  const lapsed = lapsedVoters(decision.state, approval, others);
  const by = personOf(actor);
  decision.emit({
    type: "request_voted",
    request: approval.id,
    by,
    comment,
    lapsed: idsOf(lapsed),
  });
  const missing = approval.quorum - approval.votes.length;
  const losses = lapsed.map(
    ({ name }) => ` The approval of ${name} no longer counts, as they are no longer eligible to decide.`,
  );
  if (missing > 0)
    return { ok: true, note: `Your approval is recorded.${losses.join("")} It needs ${missing} more.` };
  closeRequest(decision, approval, { kind: "approved", by, text: comment });
  return accepted;
}

function objectionToEdit(
  decision: Decision,
  permit: Permit,
  edit: JsonObject,
  args: JsonObject,
): Refusal | undefined {
  const { state } = decision;
  const fields = permit.editable ?? {};
  const fixed = Object.keys(edit).find((name) => !Object.hasOwn(fields, name));
  if (fixed !== undefined)
    return refuse("invalid", `"${fixed}" cannot be edited. The workflow's editable list says what can.`);
  const refuseEach = (message: string): Refusal =>
    refuse("invalid", message, Object.fromEntries(Object.keys(edit).map((name) => [name, message])));

  const redacted = redactedArgument(args);
  if (redacted) return refuseEach(`The call could not be sent: ${redacted}`);
  const lookup = decision.facts.tool(state.environment.name, permit.tool, state.initiator.id);
  if (isKnown(lookup) && !permit.unknown) {
    const misfit = checkArguments(lookup.inputSchema, args);
    if (misfit) return refuseEach(`The arguments do not fit ${permit.tool}: ${misfit}`);
  } else {
    const checked = checkValues(
      schemaOf(Object.fromEntries(Object.keys(edit).map((name) => [name, fields[name] ?? {}]))),
      edit,
    );
    if (!checked.ok) return refuse("invalid", describeErrors(checked.errors), checked.errors);
  }
  try {
    const scope = {
      ...withValues(scopeOf(state, known(state.tasks, permit.within ?? permit.task)), permit.editValues),
      args,
    };
    return permit.editBound === undefined || holds(permit.editBound, scope)
      ? undefined
      : refuseEach(
          `That is out of bounds. The workflow allows it only if ${readableCondition(permit.editBound)}`,
        );
  } catch (error) {
    if (!isAuthorsFault(error)) throw error;
    return refuseEach(error.message);
  }
}

/** The others voted for different arguments, so only the editor's vote carries over. */
export function edit(answering: Answering<Approval, "edit">): Result {
  const { decision, request: approval, actor } = answering;
  const { edits, comment } = answering.answer;
  const permits = [...approval.permits];
  for (const { permit: index, args: edited } of edits) {
    const permit = permits[index];
    if (!permit) return refuse("invalid", "This request has no such call. Open Edit again.");
    const args = { ...permit.args, ...edited };
    const objection = objectionToEdit(decision, permit, edited, args);
    if (objection) return objection;
    const unknown = Object.entries(permit.unknown ?? {}).filter(([name]) => !Object.hasOwn(edited, name));
    const isKept = (_source: string, name: string): boolean =>
      isDeepStrictEqual(args[name], permit.args[name]);
    permits[index] = {
      ...permit,
      args,
      unknown: unknown.length ? Object.fromEntries(unknown) : undefined,
      sources: permit.sources && (pickBy(permit.sources, isKept) as Permit["sources"]),
    };
  }
  const isUnchanged = permits.every(({ args }, index) =>
    isDeepStrictEqual(args, approval.permits[index]?.args),
  );
  if (isUnchanged) return approve(answering, comment);

  const { subject, title, summary, quorum, allowSelf, hasChanges, remindEvery, escalatedAt, eligible } =
    approval;
  const { holder, task, session, who, role, deadline } = approval;
  const kept = {
    subject,
    title,
    summary,
    quorum,
    allowSelf,
    hasChanges,
    remindEvery,
    eligible,
    ...pick(approval, ["expiresAfter", "excluded", "askers", "lists", "restsOn", "changes", "shown"]),
  };
  const escalation = escalatedAt === undefined ? approval.escalation : undefined;
  closeRequest(decision, approval, { kind: "edited", by: personOf(actor), text: comment });
  const terms = { kind: "approval" as const, ...kept, escalation, permits, votes: [], replaces: approval.id };
  const id = openRequest(decision, terms, { holder, task, session, who, role, deadline });
  return approve({ ...answering, request: approvalOf(decision.state, id) }, comment);
}

export function reassign({
  decision,
  request: approval,
  actor,
  others,
  answer: { to },
}: Answering<Approval, "reassign">): Result {
  // The dialog has one picker for the first person, and another for the rest.
  const invalidAt = (index: number, message: string): Refusal =>
    refuse("invalid", message, { [index === 0 ? "to" : "more"]: message });
  if (!to.length) return invalidAt(0, "Choose at least one person.");
  for (const [index, id] of to.entries()) {
    const invalid = (message: string): Refusal => invalidAt(index, message);
    const person = others.find((other) => other.id === id);
    if (id === actor.id) return invalid("You cannot reassign a request to yourself. Choose someone else.");
    if (id === decision.state.initiator.id)
      return invalid("A request cannot be reassigned to the run's initiator. Choose someone else.");
    if (!person?.roles.includes(approval.role ?? "approver")) {
      return invalid(
        `${person?.name ?? id} does not hold the ${approval.role} role. Choose someone who does.`,
      );
    }
    if (!isEligible(decision.state, { ...approval, who: only(id) }, person))
      return invalid(`${person.name} has no vote on this request. Choose someone else.`);
  }
  // Earlier voters stay on by name, so this is the last moment to see that one has left their group.
  const lapsed = lapsedVoters(decision.state, approval, others);
  const standing = approval.votes.filter(({ by }) => !lapsed.includes(by));
  const count = new Set([...to, ...standing.map(({ by }) => by.id)]).size;
  if (count < approval.quorum)
    return invalidAt(
      to.length,
      `It needs ${approval.quorum} different approvers. Choose ${approval.quorum - count} more.`,
    );
  const names = Object.fromEntries(
    others.filter(({ id }) => to.includes(id)).map(({ id, name }) => [id, name]),
  );
  decision.emit({
    type: "request_reassigned",
    request: approval.id,
    by: personOf(actor),
    to,
    names,
    lapsed: idsOf(lapsed),
  });
  return accepted;
}
