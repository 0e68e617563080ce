// Ending tasks before their time: all of a run's when it is canceled or times out, or an owner's parts.
import { hasWriteInDoubt, withdrawCalls } from "../calls/ending.js";
import type { Decision } from "../decision.js";
import { isFinal, taskOf } from "../lookup.js";
import { withdrawRequests } from "../requests/requests.js";
import type { TaskState } from "../state.js";
import { endTask, halt, onBehalfOf } from "./ending.js";
import { settleCallTask } from "./kinds/call.js";

/** A task that sent nothing was skipped. One that did counts as failed, so that `finally` can tell. */
export function endInterrupted(decision: Decision, task: TaskState, message: string): void {
  const failed = { status: "failed", failure: { kind: "interrupted", message } } as const;
  endTask(decision, task, task.attempted ? failed : { status: "skipped", skipped: "ending" }, message);
}

/** Clean-up goes on, and a task whose write is on its way is heard out first. */
export function cutShort(decision: Decision, tasks: Iterable<TaskState>, reason: string): void {
  const { state } = decision;
  for (const task of tasks) {
    if (task.isFinally || isFinal(task)) continue;
    const call = state.calls.get(task.call ?? "");
    const hasAnswer =
      decision.ruleOf(task).doneBy === "tool" && (call?.status === "succeeded" || call?.status === "failed");
    if (task.status === "pending") endTask(decision, task, { status: "skipped", skipped: "ending" });
    // An owner ends by its own rule, once its parts and their clean-up have.
    else if (task.parts.length) halt(decision, task, { kind: "interrupted", message: reason });
    else if (call && hasWriteInDoubt(state, task)) continue;
    else if (hasAnswer && !task.isStalled) onBehalfOf(decision, task, () => settleCallTask(decision, task));
    else endInterrupted(decision, task, reason);
  }
}

export function windDown(decision: Decision, reason: string): void {
  const { state } = decision;
  // Clean-up may yet wait for a sign-in, which is withdrawn once nothing does.
  const open = [...state.openRequests].filter(({ kind }) => kind !== "sign_in");
  withdrawRequests(decision, reason, open);
  withdrawCalls(
    decision,
    reason,
    [...state.unsettledCalls].filter((call) => !taskOf(state, call).isFinally),
  );
  cutShort(decision, state.tasks.values(), reason);
}
