// The ways in which a task ends, or is tried again.
import type { Json } from "../../workflow/types.js";
import { releaseSessions } from "../agents/release.js";
import { hasWriteInDoubt, withdrawCalls } from "../calls/ending.js";
import { backoff } from "../clock.js";
import type { Decision } from "../decision.js";
import type { TaskEnding } from "../events.js";
import { withdrawRequests } from "../requests/requests.js";
import { isAuthorsFault } from "../scope.js";
import type { Call, Failure, FailureKind, TaskState } from "../state.js";
import { missedCheck } from "./check.js";

const passingFailures = new Set<FailureKind>([
  "tool",
  "unavailable",
  "check",
  "agent",
  "timeout",
  "expired",
  "worker",
]);

/** Gives up all that the task waits for. */
export function release(decision: Decision, task: TaskState, reason: string): void {
  withdrawRequests(decision, reason, task.openRequests);
  withdrawCalls(decision, reason, task.calls);
  releaseSessions(decision, task, reason);
}

export function endTask(
  decision: Decision,
  task: TaskState,
  ending: TaskEnding,
  reason = "Its task has ended.",
): void {
  if (task.status === "in_progress") release(decision, task, reason);
  decision.emit({ type: "task_ended", task: task.id, ...ending });
}

export function completeTask(
  decision: Decision,
  task: TaskState,
  result: { output?: Json; summary?: string } = {},
): void {
  const missed = missedCheck(decision.state, task, result.output);
  if (missed) failTask(decision, task, { kind: "check", message: missed }, result);
  else endTask(decision, task, { status: "completed", ...result });
}

function mayRetry(decision: Decision, task: TaskState, failure: Failure): boolean {
  const { state } = decision;
  if (task.status !== "in_progress" || task.retries >= task.definition.retries) return false;
  if ((state.interruption && !task.isFinally) || !passingFailures.has(failure.kind)) return false;
  // Trying again would repeat a write that has happened, or may have.
  const forbidsRetry = ({ risk, status, isInDoubt, isRepeatable }: Call): boolean =>
    risk !== "read" && (status === "succeeded" || (isInDoubt === true && !isRepeatable));
  return (
    !hasWriteInDoubt(state, task) &&
    !task.calls.some(forbidsRetry) &&
    !decision.ruleOf(task).mayHaveActed(state, task, failure)
  );
}

export function failTask(
  decision: Decision,
  task: TaskState,
  failure: Failure,
  result: { output?: Json; summary?: string } = {},
): void {
  if (!mayRetry(decision, task, failure)) {
    return endTask(decision, task, { status: "failed", failure, ...result }, failure.message);
  }
  release(decision, task, failure.message);
  decision.emit({
    type: "task_retried",
    task: task.id,
    failure,
    notBefore: decision.now + backoff(task.retries),
  });
}

/** Runs a rule for a task. A broken expression fails it, since "false" could skip a gate. */
export function onBehalfOf(decision: Decision, task: TaskState, rule: () => void): void {
  try {
    rule();
  } catch (error) {
    if (!isAuthorsFault(error)) throw error;
    failTask(decision, task, { kind: "expression", message: error.message });
  }
}
