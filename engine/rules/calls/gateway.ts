// The gateway's inner half. A call leaves it denied, waiting for a person, or cleared by a certificate;
// nothing else clears a call, and only a cleared call is ever started.
import { isDeepStrictEqual } from "node:util";
import truncate from "es-toolkit/compat/truncate";
import { checkArguments } from "../../workflow/fields/fields.js";
import { isObject } from "../../workflow/json.js";
import type { Binding, CallTask } from "../../workflow/types.js";
import { splitReason } from "../agents/reasons.js";
import type { InUse } from "../agents/uses.js";
import type { Decision } from "../decision.js";
import type { ToolFacts } from "../facts.js";
import { isUnattended, known, taskOf } from "../lookup.js";
import { askApproval, editableUnder, type Gatekeeper } from "../requests/policy.js";
import { heldByCall } from "../requests/requests.js";
import { isAuthorsFault, renderObject, scopeOf } from "../scope.js";
import type { Authority, Call, Grant, Permit, Proposal, RunState, TaskState } from "../state.js";
import { maxCallsOf } from "./bindings.js";
import { valuesReadBy } from "./bound-values.js";
import { authorityOf, findCertificate, findExact, issue, issueOnce } from "./certificates.js";
import {
  addressToConfirm,
  approvalsThatMissed,
  argumentsFor,
  chosenArguments,
  gatekeeperOf,
  gatekeeperOfUnseen,
  grantFor,
  lookUpForGatekeeper,
  needsReviewer,
  objectionTo,
  pinnedBy,
  redactedArgument,
} from "./gates.js";
import { isHeldByLoss } from "./lost-sessions.js";
import { cautionsFor } from "./own-sign-in.js";
import { sourcesOf } from "./sources.js";
import { editableFields, isKnown, isMocked, lookUp } from "./tool-facts.js";

type UnratedProposal = Omit<Proposal, "id" | "risk" | "isRepeatable">;

function propose(
  decision: Decision,
  draft: UnratedProposal,
  facts: ToolFacts | undefined,
  use?: string,
): Call {
  const { state } = decision;
  const id = `c${state.calls.size + 1}`;
  const risk = facts?.risk ?? "destructive";
  const isRepeatable = risk === "read" || Boolean(facts?.isIdempotent) || taskOf(state, draft).isFinally;
  const call = {
    id,
    ...draft,
    risk,
    as: facts?.as,
    isRepeatable,
    isMocked: isMocked(state, draft.tool) || undefined,
  };
  decision.emit({ type: "call_proposed", call, use });
  return known(state.calls, id);
}

function deny(decision: Decision, call: Call, reason: string): void {
  decision.emit({ type: "call_ended", call: call.id, status: "denied", reason });
}

function clear(decision: Decision, call: Call, certificate: string): void {
  decision.emit({ type: "call_cleared", call: call.id, certificate });
}

export function exactPermit(
  state: RunState,
  call: Pick<Call, "task" | "tool" | "args">,
  facts: ToolFacts,
  gatekeeper: Gatekeeper,
  binding?: Binding,
): Permit {
  const names = editableUnder(gatekeeper).filter((name) => !Object.hasOwn(binding?.pin ?? {}, name));
  const editable = editableFields(facts, call.args, names);
  return {
    task: call.task,
    tool: call.tool,
    risk: facts.risk,
    args: call.args,
    as: facts.as,
    cautions: binding && cautionsFor(state, facts.as),
    editable,
    sources: binding && sourcesOf(state, chosenArguments(binding, call.args)),
    composedAddress: binding && addressToConfirm(state, binding, facts, call.args),
    editBound: editable && binding?.allow,
    editValues: editable && valuesReadBy(state, taskOf(state, call), binding?.allow),
  };
}

function ask(
  decision: Decision,
  call: Call,
  facts: ToolFacts,
  gatekeeper: Gatekeeper,
  binding?: Binding,
  reason?: string,
): void {
  const { title } = taskOf(decision.state, call).definition;
  const proposal = {
    subject: "call" as const,
    title,
    summary: reason,
    permits: [exactPermit(decision.state, call, facts, gatekeeper, binding)],
  };
  askApproval(decision, gatekeeper, proposal, heldByCall(call), decision.facts.limits.callApprovalExpiry);
}

/** A `call` task's call. Returns why its tool is unavailable, if it is. */
export function proposeAuthorsCall(decision: Decision, task: TaskState<CallTask>): string | undefined {
  const { state } = decision;
  const { definition } = task;
  const { tool, elicits } = definition;
  const facts = lookUp(decision, tool);
  if (!isKnown(facts)) return facts?.unavailable;

  // What the approvers saw, or edited, is what runs.
  const grants = task.grants.filter((grant) => !grant.isSpent);
  const templates = Object.entries(definition.with);
  const approved = grants.at(-1)?.permit.args ?? {};
  const unseen = Object.fromEntries(templates.filter(([name]) => !Object.hasOwn(approved, name)));
  const args = { ...renderObject(unseen, scopeOf(state, task)), ...approved };
  // The first try of an `until` was agreed to, and the others are the same read.
  const lastTry = task.misses > 0 ? task.calls.findLast((earlier) => earlier.certificate) : undefined;
  const isAgreed = lastTry !== undefined && isDeepStrictEqual(lastTry.args, args);
  const gatekeeper = needsReviewer(state, tool, facts)
    ? "reviewer"
    : ((isAgreed ? undefined : definition.approval) ?? gatekeeperOfUnseen(state, task, facts));
  lookUpForGatekeeper(state, task, gatekeeper);
  const call = propose(
    decision,
    {
      task: task.id,
      tool,
      args,
      elicits,
      timeout: definition.until === undefined ? task.timeout : undefined,
    },
    facts,
  );

  const agrees = ({ permit }: Grant): boolean =>
    Object.entries(permit.args).every(([name, value]) => isDeepStrictEqual(args[name], value));
  // One card for the call can make up for one approval that missed it, and not for two.
  const isBeyondAsking = gatekeeper && !definition.approval && approvalsThatMissed(task).length > 1;
  const misfit =
    grants.every(agrees) && !isBeyondAsking
      ? (redactedArgument(args) ?? checkArguments(facts.inputSchema, args))
      : "its approvals were given for different arguments. Start a new run";
  const notARead = definition.until !== undefined && objectionToRepeating("until", tool, facts);
  const approval = grants.at(-1)?.approval;
  const authority = isAgreed
    ? known(state.certificates, lastTry.certificate).authority
    : approval && authorityOf(approval);

  if (notARead || misfit) deny(decision, call, `The call was not sent: ${notARead || misfit}`);
  else if (gatekeeper) ask(decision, call, facts, gatekeeper);
  else clear(decision, call, issueOnce(decision, call, authority ?? { kind: "initiator" }));
  return undefined;
}

const objectionToRepeating = (key: string, tool: string, { risk }: ToolFacts): string | undefined =>
  risk === "read"
    ? undefined
    : `${key} takes only a read, and ${tool} is not one. If it only reads, say so under its server's risk in threadrun.yml.`;

/** A read that the engine makes by itself, for `recheck` or to verify the write with that id. */
export function proposeRead(
  decision: Decision,
  task: TaskState,
  { tool, args }: Pick<Call, "tool" | "args">,
  verifies?: string,
): void {
  const facts = lookUp(decision, tool);
  if (!facts) return;
  const call = propose(decision, { task: task.id, tool, args, verifies }, isKnown(facts) ? facts : undefined);
  const objection = isKnown(facts)
    ? (objectionToRepeating(verifies ? "verify" : "recheck", tool, facts) ??
      redactedArgument(args) ??
      checkArguments(facts.inputSchema, args))
    : facts.unavailable;
  if (objection) deny(decision, call, `The call was not sent: ${objection}`);
  else clear(decision, call, issueOnce(decision, call, { kind: "initiator" }));
}

/** Records a call of a tool that is not bound, or that may not be called now. */
export function denyAgentsCall(
  { decision, session, use }: InUse,
  task: TaskState,
  tool: string,
  why: Pick<Call, "reason" | "isOverLimit">,
): void {
  const { args } = splitReason(use.input);
  const draft = { task: task.id, session: session.id, agent: session.assignment?.agent, tool, args };
  decision.emit({
    type: "call_ended",
    call: propose(decision, draft, undefined, use.id).id,
    status: "denied",
    ...why,
  });
}

export function proposeAgentsCall(using: InUse, task: TaskState, binding: Binding): void {
  const { decision, session, use } = using;
  const { state } = decision;
  const { tool, elicits } = binding;
  const facts = lookUp(decision, tool);
  if (!facts) return;
  if (!isKnown(facts)) return denyAgentsCall(using, task, tool, { reason: facts.unavailable });

  const args = argumentsFor(state, task, binding, facts, use.input);
  const gatekeeper = gatekeeperOf(state, task, binding, facts);
  lookUpForGatekeeper(state, task, gatekeeper);
  let objection: string | undefined = "The arguments must be one JSON object.";
  try {
    if (isObject(use.input)) objection = objectionTo(state, task, binding, facts, args);
  } catch (error) {
    // It fails the task, and belongs in the audit record all the same.
    if (isAuthorsFault(error))
      denyAgentsCall(using, task, tool, { reason: "Its bounds could not be evaluated." });
    throw error;
  }
  const draft = { task: task.id, session: session.id, agent: session.assignment?.agent, tool, args, elicits };
  const call = propose(decision, draft, facts, use.id);
  if (objection) return deny(decision, call, objection);
  // Already here, so that nobody approves a call that would then be turned back.
  if (isHeldByLoss(decision, call)) return;

  const planned = gatekeeper === "reviewer" ? undefined : findExact(state, call);
  const address = planned || gatekeeper ? undefined : addressToConfirm(state, binding, facts, args);
  if (planned) clear(decision, call, planned);
  else if (address && isUnattended(state)) denyAddress(decision, call, address);
  else if (address) ask(decision, call, facts, "initiator", binding);
  else if (gatekeeper) ask(decision, call, facts, gatekeeper, binding, splitReason(use.input).reason);
  else clear(decision, call, standingCertificate(decision, task, binding, call));
}

function denyAddress(decision: Decision, call: Call, address: string): void {
  const why = `the agent composed the address ${truncate(address, { length: 200 })}, on a host that the workflow does not name, and nobody is here to confirm it`;
  deny(decision, call, `It was not sent: ${why}. Use only addresses that you were given or have read.`);
  const text = `${call.tool} was not called: ${why}. To permit it, name the host in the workflow, or give the tool an allow condition.`;
  decision.emit({ type: "run_noticed", session: call.session, task: call.task, text });
}

function standingCertificate(decision: Decision, task: TaskState, binding: Binding, call: Call): string {
  const grant = grantFor(task, binding);
  const authority: Authority = grant ? authorityOf(grant.approval) : { kind: "initiator" };
  const terms = {
    authority,
    args: pinnedBy(decision.state, task, binding),
    allow: binding.allow,
    isExact: false,
  };
  const existing = findCertificate(decision.state, call, ({ authority, args, allow, isExact }) =>
    isDeepStrictEqual({ authority, args, allow, isExact }, terms),
  );
  return (
    existing ?? issue(decision, { task: task.id, tool: call.tool, ...terms, usesLeft: maxCallsOf(binding) })
  );
}
