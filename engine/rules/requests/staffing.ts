// Who can decide an approval at present, and why they are too few.
import { isDeepStrictEqual } from "node:util";
import { hasAskedFor, isEligible, isExcluded, isInitiator } from "../access.js";
import { accepted, type Command, objectionToFacts, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { approvalOf } from "../lookup.js";
import { type Actor, isAmong, only } from "../people.js";
import type { Approval, RunState } from "../state.js";

const MOST_CAUSES = 4;

type Staffing = { eligible: string[]; shortage?: string[]; strangers?: string[] };

/** What the directory said. `listed` are the members that the config gives the approval's groups. */
type Count = Pick<Extract<Command, { type: "count_approvers" }>, "candidates" | "listed" | "strangers">;

/** Records who can decide the approval at present, which stalls the run or lets it go on. */
export function countApprovers(
  decision: Decision,
  command: Extract<Command, { type: "count_approvers" }>,
): Result {
  const approval = approvalOf(decision.state, command.request);
  if (approval.outcome) return accepted;
  const unconfirmed = objectionToFacts(command, { who: approval.who, others: [] });
  const staffing = !unconfirmed && newStaffing(decision.state, approval, command);
  if (staffing) decision.emit({ type: "request_staffed", request: approval.id, ...staffing });
  return unconfirmed ?? accepted;
}

/** Undefined if the approval has it right already. */
export function newStaffing(
  state: RunState,
  approval: Approval,
  { candidates, listed = [], strangers }: Count,
): Staffing | undefined {
  const voters = candidates.filter((actor) => isEligible(state, approval, actor));
  const eligible = [...new Set(voters.map(({ id }) => id))].sort();
  const shortage =
    eligible.length < approval.quorum ? causesOf(state, approval, candidates, listed) : undefined;
  const isKnown = isDeepStrictEqual(
    [eligible, shortage, strangers],
    [approval.eligible, approval.shortage, approval.strangers],
  );
  return isKnown ? undefined : { eligible, shortage, strangers };
}

function causesOf(state: RunState, approval: Approval, candidates: Actor[], listed: string[]): string[] {
  const { users, groups } = approval.who;
  const barred = candidates
    .filter((actor) => !isEligible(state, approval, actor))
    .map((actor) => `${actor.name} ${barOf(state, approval, actor)}`);
  const unknown = [...new Set([...users, ...listed])]
    .filter((user) => !candidates.some((actor) => isAmong(actor, only(user))))
    .map((user) => `${user} is unknown to Slack, or is not an active member`);
  const empty = groups
    .filter((group) => !candidates.some((actor) => isAmong(actor, { users: [], groups: [group] })))
    .map((group) => `the group ${group} has nobody whom Slack knows`);
  // In a large group many may lack the role, which says least.
  const lacksRole = (cause: string): number => Number(cause.endsWith(" role"));
  const all = [...barred, ...unknown, ...empty].sort(
    (one, other) => lacksRole(one) - lacksRole(other) || one.localeCompare(other, "en"),
  );
  const rest = all.length - MOST_CAUSES;
  return rest > 0 ? [...all.slice(0, MOST_CAUSES), `${rest} more cannot decide either`] : all;
}

function barOf(state: RunState, approval: Approval, actor: Actor): string {
  if (isExcluded(approval, actor)) return "is excluded by the workflow";
  if (!approval.allowSelf) {
    if (isInitiator(state, actor)) return "started the run, and so has no vote";
    if (actor.id === state.onBehalfOf?.id) return "is whom the run was started for, and so has no vote";
    if (hasAskedFor(approval, actor.id)) return "asked the agent for this, and so has no vote";
  }
  return `lacks the ${approval.role} role`;
}

/** Plain text that follows "Too few people can approve": how many, why, and what mends it. */
export function describeShortage({
  eligible = [],
  quorum,
  shortage = [],
  who: { groups },
}: Approval): string {
  const causes = shortage.length > 0 ? `: ${shortage.join("; ")}` : "";
  const names = `${groups.length > 1 ? "one of the groups" : "the group"} ${groups.join(", ")}`;
  const adding = groups.length > 0 ? `, or add approvers to ${names}` : "";
  return `(${eligible.length} of the ${quorum} needed)${causes}. An admin can reassign it${adding}.`;
}
