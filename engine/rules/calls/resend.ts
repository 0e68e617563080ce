// Send again. An approval covers one sending, so each one that covered the call is asked for once more.
import type { Decision } from "../decision.js";
import { approvalOf, known, taskOf } from "../lookup.js";
import type { Person } from "../people.js";
import { openForCall } from "../requests/requests.js";
import type { Approval, Call, RunState } from "../state.js";

/** The request that was opened from the policy itself, before any edit or repeat. */
function firstOf(state: RunState, id: string): Approval {
  const approval = approvalOf(state, id);
  const earlier = approval.repeats ?? approval.replaces;
  return earlier === undefined ? approval : firstOf(state, earlier);
}

function approvalsBehind(state: RunState, call: Call): Approval[] {
  const { authority } = known(state.certificates, call.certificate);
  // A certificate names one approval, but a `call` task may have stood behind several.
  const grants = call.session ? [] : taskOf(state, call).grants.filter(({ isSpent }) => !isSpent);
  const ids = [
    ...grants.map(({ approval }) => approval.id),
    ...(authority.kind === "approval" ? [authority.request] : []),
  ];
  return [...new Set(ids.map((id) => firstOf(state, id)))];
}

export function sendAgain(decision: Decision, call: Call, by: Person): void {
  const { state } = decision;
  // The initiator who presses Send again has just confirmed it.
  const due = approvalsBehind(state, call).filter(
    ({ isConfirmation }) => !isConfirmation || by.id !== state.initiator.id,
  );
  if (!due.length) return decision.emit({ type: "call_requeued", call: call.id });
  askAgain(decision, call, { by, approvals: due.map(({ id }) => id) });
}

/** Opens the first of the approvals that are still due. */
export function askAgain(
  decision: Decision,
  call: Call,
  { by, approvals }: NonNullable<Call["resend"]>,
): void {
  const { state, now } = decision;
  const first = approvalOf(state, approvals[0]);
  decision.emit({ type: "call_reopened", call: call.id, resend: { by, approvals: approvals.slice(1) } });
  const { isConfirmation, quorum, allowSelf, excluded, remindEvery, escalation, role, deadline = 0 } = first;
  const later = (time: number): number => now + time - first.openedAt;
  const { task, tool, risk, args, as } = call;
  const summary = [
    `${by.name} asks to send this call again. It was sent before and no answer came, so approving may make it happen twice.`,
    first.summary,
  ];
  openForCall(
    decision,
    call,
    {
      kind: "approval",
      subject: "call",
      repeats: first.id,
      title: `Send again: ${taskOf(state, call).definition.title}`,
      summary: summary.filter(Boolean).join("\n\n"),
      permits: [{ task, tool, risk, args, as }],
      votes: [],
      isConfirmation,
      quorum,
      allowSelf,
      excluded,
      remindEvery,
      expiresAfter: first.expiresAfter ?? deadline - first.openedAt,
      escalation: escalation && { ...escalation, at: later(escalation.at) },
    },
    { who: first.firstAsked ?? first.who, role },
  );
}
