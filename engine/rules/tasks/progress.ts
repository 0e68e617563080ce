import { holds } from "../../workflow/expression.js";
import { formatDuration } from "../../workflow/time.js";
import { hasWriteInDoubt } from "../calls/ending.js";
import type { Decision } from "../decision.js";
import { timeoutAt } from "../evolve/indexes.js";
import { holdsBack } from "../lookup.js";
import { renderDuration, scopeOf } from "../scope.js";
import type { TaskState } from "../state.js";
import { endTask, failTask, onBehalfOf } from "./ending.js";

export function startTask(decision: Decision, task: TaskState): void {
  const { state } = decision;
  const { definition } = task;
  if (task.needs.some(holdsBack)) {
    return endTask(decision, task, { status: "skipped", skipped: "upstream" });
  }
  onBehalfOf(decision, task, () => {
    if (definition.if !== undefined && !holds(definition.if, scopeOf(state, task))) {
      return endTask(decision, task, { status: "skipped", skipped: "condition" });
    }
    const timeout =
      definition.timeout === undefined ? undefined : renderDuration(definition.timeout, scopeOf(state, task));
    decision.emit({ type: "task_started", task: task.id, timeout });
  });
}

/** A write that is on its way is heard out first, so that its outcome is known. */
const isOutOfTime = ({ state, now }: Decision, task: TaskState): boolean =>
  (timeoutAt(task) ?? Infinity) <= now && !hasWriteInDoubt(state, task);

export function progressTask(decision: Decision, task: TaskState): void {
  if (task.notBefore !== undefined) {
    if (task.notBefore > decision.now) return;
    decision.emit({ type: "task_resumed", task: task.id });
  }
  onBehalfOf(decision, task, () => decision.ruleOf(task).progress(decision, task));
  if (decision.state.active.has(task) && task.notBefore === undefined && isOutOfTime(decision, task)) {
    const message = `It took longer than its timeout of ${formatDuration(task.timeout ?? 0)}.`;
    failTask(decision, task, { kind: "timeout", message });
  }
}
