import { ExpressionError } from "../../workflow/cel.js";
import { render } from "../../workflow/expression.js";
import type { Policy } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { taskOf } from "../lookup.js";
import { holdersOf } from "../people.js";
import { renderDuration, renderPeople, scopeOf } from "../scope.js";
import type { ApprovalTerms } from "../state.js";
import { type Asking, openRequest } from "./requests.js";

export const TASK_APPROVAL_EXPIRY = 7 * 24 * 3600_000;

/**
 * Who must agree to a call: a policy's approvers, the initiator, or a reviewer in a test run. `task` is the
 * approval task that a policy is taken from, whose scope its expressions keep.
 */
export type Gatekeeper = (Policy & { task?: string }) | "initiator" | "reviewer";

export const editableUnder = (gatekeeper: Gatekeeper): string[] =>
  typeof gatekeeper === "string" ? [] : gatekeeper.editable;

type Proposal = Pick<
  ApprovalTerms,
  "subject" | "isOfSignIn" | "title" | "summary" | "permits" | "lists" | "restsOn" | "changes" | "hasChanges"
>;

export function askApproval(
  decision: Decision,
  gatekeeper: Gatekeeper,
  proposal: Proposal,
  asking: Asking,
  defaultExpiry: number,
): void {
  const { state, now } = decision;
  const terms = { kind: "approval" as const, ...proposal, votes: [], quorum: 1, allowSelf: true };
  const open = (more: Partial<ApprovalTerms>, whom: Partial<Asking>, expiry = defaultExpiry): void => {
    const [time, deadline] = proposal.subject === "call" ? [{ expiresAfter: expiry }] : [{}, now + expiry];
    openRequest(decision, { ...terms, ...more, ...time }, { ...asking, ...whom, deadline });
  };
  if (gatekeeper === "initiator") return open({ isConfirmation: true }, {});
  if (gatekeeper === "reviewer") return open({}, { who: holdersOf("reviewer"), role: "reviewer" });
  const { approvers, allowSelf, exclude, expires, remind, escalate } = gatekeeper;
  const scope = scopeOf(state, taskOf(state, { task: gatekeeper.task ?? asking.task }));
  const quorum = render(gatekeeper.quorum, scope);
  if (typeof quorum !== "number" || !Number.isInteger(quorum) || quorum < 1) {
    throw new ExpressionError(String(gatekeeper.quorum), "must yield a whole number of at least 1.");
  }
  const remindEvery = renderDuration(remind, scope);
  const escalation = escalate && {
    at: now + (renderDuration(escalate.after, scope) ?? 0),
    to: renderPeople(escalate.to, scope),
  };
  open(
    // A reminder that fell due at once would fall due for ever.
    {
      quorum,
      allowSelf,
      excluded: exclude && renderPeople(exclude, scope),
      remindEvery: (remindEvery && Math.max(remindEvery, 1000)) || undefined,
      escalation,
    },
    { who: renderPeople(approvers, scope), role: "approver" },
    renderDuration(expires, scope),
  );
}
