// How a chat ends when nobody writes any more.
import type { Decision } from "../decision.js";
import { taskOf } from "../lookup.js";
import type { Request } from "../state.js";
import { endTask } from "../tasks/ending.js";

/** The tasks that have not begun are skipped, since silence is no reason to do anything. */
export function endInSilence(decision: Decision, request: Request): void {
  const { state } = decision;
  endTask(decision, taskOf(state, request), { status: "completed" }, "Nobody wrote for a day.");
  for (const task of state.tasks.values())
    if (task.status === "pending" && !task.isFinally)
      endTask(decision, task, { status: "skipped", skipped: "ending" });
}
