import { holds } from "../../workflow/expression.js";
import { filesNamedIn } from "../../workflow/fields/fields.js";
import { formatDuration } from "../../workflow/time.js";
import { hasWriteInDoubt } from "../calls/ending.js";
import type { Decision } from "../decision.js";
import { timeoutAt } from "../evolve/indexes.js";
import { awaitsFiles } from "../files.js";
import { holdsBack, requestOf } from "../lookup.js";
import { renderDuration, scopeOf } from "../scope.js";
import type { TaskState } from "../state.js";
import { endTask, failTask, onBehalfOf } from "./ending.js";

export function startTask(decision: Decision, task: TaskState): void {
  const { state } = decision;
  const { definition } = task;
  if (task.needs.some(holdsBack)) {
    return endTask(decision, task, { status: "skipped", skipped: "upstream" });
  }
  if (!task.isFinally && awaitsFiles(decision, filesNamedIn(state.workflow.inputs, state.inputs))) return;
  onBehalfOf(decision, task, () => {
    if (definition.if !== undefined && !holds(definition.if, scopeOf(state, task))) {
      return endTask(decision, task, { status: "skipped", skipped: "condition" });
    }
    const allowed = definition.timeout ?? decision.ruleOf(task).defaultTimeout?.(definition);
    const timeout = allowed === undefined ? undefined : renderDuration(allowed, scopeOf(state, task));
    decision.emit({ type: "task_started", task: task.id, timeout });
  });
}

/** A write that is on its way is heard out first, so that its outcome is known. */
const isOutOfTime = ({ state, now }: Decision, task: TaskState): boolean =>
  (timeoutAt(task) ?? Infinity) <= now && !hasWriteInDoubt(state, task);

export function progressTask(decision: Decision, task: TaskState): void {
  if (task.isStalled) return takeStallOutcome(decision, task);
  if (task.notBefore !== undefined) {
    if (task.notBefore > decision.now) return;
    decision.emit({ type: "task_resumed", task: task.id });
  }
  // A task that is between two tries of its `until` does not begin one more past its time.
  const isOverdue = task.misses > 0 && task.call === undefined && isOutOfTime(decision, task);
  if (!isOverdue) onBehalfOf(decision, task, () => decision.ruleOf(task).progress(decision, task));
  if (decision.state.active.has(task) && task.notBefore === undefined && isOutOfTime(decision, task)) {
    const message = `It took longer than its timeout of ${formatDuration(task.timeout ?? 0)}. ${task.lastMiss ?? ""}`;
    failTask(decision, task, { kind: "timeout", message: message.trim() });
  }
}

function takeStallOutcome(decision: Decision, task: TaskState): void {
  const { failure } = task;
  const outcome = requestOf(decision.state, task)?.outcome;
  if (!outcome || !failure) return;
  if (outcome.kind === "resumed")
    decision.emit({ type: "task_retried", task: task.id, failure, notBefore: decision.now });
  else endTask(decision, task, { status: "failed", failure });
}
