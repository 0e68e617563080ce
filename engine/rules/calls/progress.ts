// A call's way from the gateway until it is sent, or given up.
import { stringifyJson } from "../../workflow/json-text.js";
import type { Decision } from "../decision.js";
import { approvalOf, hasOutlivedTask, isDue, known, serverOf, taskOf, wasSent } from "../lookup.js";
import { awaitsSignIn } from "../requests/kinds/sign-in.js";
import type { Call } from "../state.js";
import { authorityOf, issueOnce } from "./certificates.js";
import { endCall, withdrawCalls } from "./ending.js";
import { awaitsOwner } from "./own-sign-in.js";
import { askAgain } from "./resend.js";
import { sessionFor } from "./server-sessions.js";
import { settleUnknown } from "./verify.js";

export function progressCall(decision: Decision, call: Call): void {
  const { state } = decision;
  const task = taskOf(state, call);
  if (
    (hasOutlivedTask(state, call) && call.status !== "unknown") ||
    (state.interruption && !task.isFinally)
  ) {
    return withdrawCalls(decision, "Its task has ended.", [call]);
  }
  if (call.status === "awaiting_approval") takeDecision(decision, call);
  else if (call.status === "cleared") send(decision, call, task.isFinally);
  else if (call.status === "unknown") {
    if (call.request === undefined) settleUnknown(decision, call);
  } else if (call.questions.every((id) => known(state.requests, id).outcome))
    decision.emit({ type: "call_requeued", call: call.id });
}

function takeDecision(decision: Decision, call: Call): void {
  const approval = approvalOf(decision.state, call.request);
  if (!approval.outcome) return;
  const { kind, by, text } = approval.outcome;
  // It adds to whatever cleared the call, and does not take its place.
  if (kind === "approved" && approval.isOfSignIn)
    decision.emit({ type: "call_requeued", call: call.id, isConfirmed: true });
  else if (kind === "approved" && call.resend?.approvals.length) askAgain(decision, call, call.resend);
  else if (kind === "approved") {
    const args = approval.permits[0]?.args ?? call.args;
    const certificate = issueOnce(decision, { ...call, args }, authorityOf(approval));
    decision.emit({
      type: "call_cleared",
      call: call.id,
      certificate,
      args: approval.replaces ? args : undefined,
    });
  } else if (approval.repeats || (approval.isOfSignIn && call.isInDoubt && call.risk !== "read")) {
    // Whether the first sending happened is as unknown as before, so that question opens again.
    const reason =
      kind === "rejected"
        ? `${by?.name} rejected sending it again. ${text ?? ""}`.trim()
        : "Nobody approved sending it again before the request expired.";
    decision.emit({ type: "call_silent", call: call.id, reason });
  } else if (kind === "rejected")
    endCall(decision, call, { status: "rejected", reason: `${by?.name} rejected it. ${text ?? ""}`.trim() });
  else endCall(decision, call, { status: "expired", reason: "Nobody decided before the request expired." });
}

function send(decision: Decision, call: Call, isFinally: boolean): void {
  const { state, facts } = decision;
  if (!isDue(state, call, decision.now)) return;
  // Here and not in the gateway, which a call that waited through the upgrade has passed already.
  if (!state.hasNamedMarks && !wasSent(call) && stringifyJson(call.args).includes("[redacted]")) {
    const reason =
      'The call was not sent: its arguments hold "[redacted]", which may stand for a hidden value in a run that began before the upgrade. Start a new run.';
    return endCall(decision, call, { status: "denied", reason });
  }
  if ((!call.isMocked && awaitsSignIn(decision, serverOf(call))) || awaitsOwner(decision, call)) return;
  // A mocked call reaches no server, so it needs no session and a pause need not stop it.
  if (facts.isPaused && call.risk !== "read" && !isFinally && !call.isMocked)
    return decision.holdFor("pause");
  const needsSession =
    !call.isMocked && facts.hasSessions(state.environment.name, serverOf(call), state.initiator.id);
  const serverSession = needsSession ? sessionFor(decision, call, isFinally) : undefined;
  if (needsSession && serverSession === undefined) return;
  const process = call.isMocked
    ? decision.processFor(isFinally)
    : decision.turnAt({ kind: "server", name: serverOf(call) }, isFinally);
  if (process) decision.emit({ type: "call_started", call: call.id, process, serverSession });
}
