// The ways in which a task ends, or is tried again.
import type { Json } from "../../workflow/types.js";
import { releaseSessions } from "../agents/release.js";
import { hasWriteInDoubt, withdrawCalls } from "../calls/ending.js";
import { backoff } from "../clock.js";
import type { Decision } from "../decision.js";
import type { TaskEnding } from "../events.js";
import { isBeingCutShort } from "../lookup.js";
import { openForTask, withdrawRequests } from "../requests/requests.js";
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

/** Whether trying again could help, and would repeat no write that has happened or may have. */
function isSafeToRetry(decision: Decision, task: TaskState, failure: Failure): boolean {
  const { state } = decision;
  if (task.status !== "in_progress" || isBeingCutShort(state, task) || !passingFailures.has(failure.kind))
    return false;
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
  if (task.partsUnderWay) return halt(decision, task, failure);
  const { retries, onFailure } = task.definition;
  const isSafe = (task.retries < retries || onFailure === "ask") && isSafeToRetry(decision, task, failure);
  const isInDoubt = task.calls.some((call) => call.risk !== "read" && call.isInDoubt);
  if (isSafe && task.retries < retries) {
    release(decision, task, failure.message);
    decision.emit({
      type: "task_retried",
      task: task.id,
      failure,
      notBefore: decision.now + backoff(task.retries),
    });
  } else if (isSafe && failure.kind !== "expired" && !isInDoubt) stallTask(decision, task, failure);
  else endTask(decision, task, { status: "failed", failure, ...result }, failure.message);
}

/** Has an owner's parts cut short, after which it fails. */
export function halt(decision: Decision, owner: TaskState, failure: Failure): void {
  if (!owner.halt) decision.emit({ type: "task_halted", task: owner.id, failure });
}

/** Leaves it to the initiator or an admin whether the task is tried again or fails. */
export function stallTask(decision: Decision, task: TaskState, failure: Failure): void {
  release(decision, task, failure.message);
  decision.emit({ type: "task_stalled", task: task.id, failure });
  openForTask(decision, task, { kind: "stall", cause: "failure", reason: failure.message });
}

/** Runs a rule for a task. A broken expression fails it, since "false" could skip a gate. One that lacks a lookup waits. */
export function onBehalfOf(decision: Decision, task: TaskState, rule: () => void): void {
  try {
    decision.unlessLacking(rule);
  } catch (error) {
    if (!isAuthorsFault(error)) throw error;
    failTask(decision, task, { kind: "expression", message: error.message });
  }
}
