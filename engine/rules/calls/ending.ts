// Ending a call, or giving it up.
import type { Decision } from "../decision.js";
import type { CallEnding } from "../events.js";
import { openRequestOf } from "../lookup.js";
import { withdrawRequests } from "../requests/requests.js";
import type { Call, RunState, TaskState } from "../state.js";

export function endCall(decision: Decision, call: Call, ending: CallEnding): void {
  withdrawItsRequests(
    decision,
    call,
    ending.status === "withdrawn" ? (ending.reason ?? "") : "The call has ended.",
  );
  decision.emit({ type: "call_ended", call: call.id, ...ending });
}

export function withdrawItsRequests(decision: Decision, call: Call, reason: string): void {
  const open = [call.request, ...call.questions].flatMap(
    (request) => openRequestOf(decision.state, { request }) ?? [],
  );
  withdrawRequests(decision, reason, open);
}

/** Whether a write of the task is on its way, or had no answer and has yet to be settled. */
export const hasWriteInDoubt = (state: RunState, task: TaskState): boolean =>
  task.calls.some(
    (call) =>
      state.unsettledCalls.has(call) && call.risk !== "read" && (call.status === "started" || call.isInDoubt),
  );

/** A write that has left cannot be taken back, so it is left to settle. */
export function withdrawCalls(decision: Decision, reason: string, calls: Iterable<Call>): void {
  const { state } = decision;
  for (const call of calls) {
    const isWrite = call.risk !== "read";
    if (!state.unsettledCalls.has(call) || (isWrite && call.status === "started")) continue;
    if (!isWrite || !call.isInDoubt) endCall(decision, call, { status: "withdrawn", reason });
    else {
      withdrawItsRequests(decision, call, reason);
      decision.emit({ type: state.interruption ? "call_abandoned" : "call_left", call: call.id });
    }
  }
}
