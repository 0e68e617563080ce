// What the thread is told of an answer that comes after its call's timeout.
import truncate from "es-toolkit/compat/truncate";
import type { Decision } from "../decision.js";
import { hasOutlivedTask } from "../lookup.js";
import type { Call, CallOutcome } from "../state.js";
import { withdrawItsRequests } from "./ending.js";

type Answer = Extract<CallOutcome, { kind: "result" | "error" }>;

function tell(decision: Decision, call: Call, answer: Answer, meaning: string): void {
  const said =
    answer.kind === "result" ? "it succeeded" : `it failed (${truncate(answer.text, { length: 300 })})`;
  const text = `${call.tool} answered after its timeout: ${said}. ${meaning}`;
  decision.emit({ type: "run_noticed", text, session: call.session, task: call.task });
}

/** Before the answer ends a call that nobody has settled, or sent again. */
export function welcomeLateAnswer(decision: Decision, call: Call, answer: Answer): void {
  withdrawItsRequests(decision, call, "The answer came after all, so there is nothing to decide.");
  if (hasOutlivedTask(decision.state, call))
    tell(decision, call, answer, "Its task had ended, and stays as it is.");
}

/** It is too late to change anything, but people must know if they acted on a wrong belief. */
export function noteOvertakenAnswer(decision: Decision, call: Call, attempt: number, answer: Answer): void {
  const hasSucceeded = answer.kind === "result";
  if (attempt < call.attempt) {
    if (hasSucceeded && !call.isRepeatable)
      tell(decision, call, answer, "It had been sent again by then, so it may have happened twice.");
  } else if ((call.settledBy ?? call.isVerified) && hasSucceeded !== (call.status === "succeeded")) {
    const belief = `${call.settledBy?.name ?? "Its verify"} had said that it ${hasSucceeded ? "did not happen" : "happened"}`;
    tell(decision, call, answer, `${belief}, and the run went by that. Check what is true.`);
  }
}
