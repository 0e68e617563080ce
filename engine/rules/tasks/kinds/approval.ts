import { holds, tasksUsedByCondition } from "../../../workflow/expression.js";
import type { ApprovalTask } from "../../../workflow/types.js";
import { withValues } from "../../calls/bound-values.js";
import { redactedArgument } from "../../calls/gates.js";
import type { Decision } from "../../decision.js";
import { reachedFrom, requestOf } from "../../lookup.js";
import { askApproval, TASK_APPROVAL_EXPIRY } from "../../requests/policy.js";
import { heldByTask } from "../../requests/requests.js";
import { renderOptional, scopeOf } from "../../scope.js";
import type { Permit, RunState, TaskState } from "../../state.js";
import { completeTask, failTask } from "../ending.js";
import { ifSettled, willRun } from "../foresight.js";
import { harmless, type TaskRule } from "../rule.js";
import { askForChanges, awaitsAnotherPass } from "../send-back.js";

export const approval: TaskRule<ApprovalTask> = { ...harmless, doneBy: "person", clock: "wall", progress };

function progress(decision: Decision, task: TaskState<ApprovalTask>): void {
  const request = requestOf(decision.state, task);
  if (!request) return ask(decision, task);
  if (!request.outcome || awaitsAnotherPass(decision, task)) return;
  const { kind, by, text = "" } = request.outcome;
  const from = by?.name ?? "";
  const output = { by: by?.id ?? "", comment: text };
  if (kind === "approved") completeTask(decision, task, { output });
  else if (kind === "changes") askForChanges(decision, task, { from, text });
  else if (kind === "rejected")
    failTask(
      decision,
      task,
      { kind: "rejected", message: `${from} rejected it. ${text}`.trim() },
      { output },
    );
  else
    failTask(decision, task, { kind: "expired", message: "Nobody decided before it expired." }, { output });
}

function ask(decision: Decision, task: TaskState<ApprovalTask>): void {
  const { title, summary, changes, policy } = task.definition;
  const permits = permitsAfter(decision, task, policy.editable);
  if (!permits) return;
  for (const { tool, args } of permits) {
    const redacted = redactedArgument(args);
    if (!redacted) continue;
    const message = `Nobody was asked, since the call of ${tool} cannot be sent: ${redacted}`;
    return failTask(decision, task, { kind: "denied", message });
  }
  const shown = { title, summary: renderOptional(summary, scopeOf(decision.state, task)), permits };
  const proposal = { subject: "task", ...shown, hasChanges: changes !== undefined } as const;
  askApproval(decision, policy, proposal, heldByTask(task), TASK_APPROVAL_EXPIRY);
}

/** Undefined while a tool's risk has yet to be looked up. */
function permitsAfter(decision: Decision, approval: TaskState, editable: string[]): Permit[] | undefined {
  const { state } = decision;
  const covered = coveredBy(state, approval);
  const permits = [...reachedFrom(approval, (from) => from.dependents)]
    .filter((task) => task.status === "pending")
    .sort((one, other) => one.number - other.number)
    .flatMap((task) => {
      const runs = willRun(state, task);
      const covering = { decision, approval, editable, isCovered: covered.has(task) };
      const drafts = runs === false ? [] : decision.ruleOf(task).permits(covering, task);
      return drafts.map(
        (draft) => draft && { ...draft, task: task.id, condition: runs ? undefined : task.definition.if },
      );
    });
  return permits.every((permit) => permit !== undefined) ? permits : undefined;
}

/** The tasks that only this approval stands before. One that its `if` may skip does not end the reach. */
function coveredBy(state: RunState, approval: TaskState): Set<TaskState> {
  const follows = (from: TaskState, task: TaskState): boolean =>
    task.needs.includes(from) || (from === approval && runsOnlyIfApproved(state, approval, task));
  return reachedFrom(approval, (from) => {
    const isNextGate =
      from !== approval && from.definition.kind === "approval" && willRun(state, from) === true;
    return isNextGate ? [] : from.dependents.filter((task) => follows(from, task));
  });
}

/** Tells a route that `after` and `if` make for approval from one that they make for rejection. */
function runsOnlyIfApproved(state: RunState, approval: TaskState, task: TaskState): boolean {
  const [condition, name] = [task.definition.if, approval.definition.id];
  const uses = condition === undefined ? [] : tasksUsedByCondition(condition);
  if (condition === undefined || !uses.includes(name)) return false;
  const approved = withValues(scopeOf(state, task), [
    { path: ["tasks", name], value: { status: "completed" } },
  ]);
  return (
    ifSettled(
      task,
      uses.filter((used) => used !== name),
      () => holds(condition, approved),
    ) !== false
  );
}
