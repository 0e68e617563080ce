// What approving a task permits: the calls that follow it, also in lists and inner workflows, up to the next approval.
import { sortBy } from "es-toolkit/array";
import { tasksUsedByCondition } from "../../workflow/expression.js";
import type { ApprovalTask } from "../../workflow/kinds/approval.js";
import type { Json } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { makeGroup } from "../evolve/groups.js";
import { reachedFrom } from "../lookup.js";
import type { Approval, Permit, TaskState } from "../state.js";
import { willRun } from "./foresight.js";
import { titlesIn } from "./parts.js";
import type { Covering, PermitDraft } from "./rule.js";

/** Undefined while something that the card has to show is being looked up. */
export function coverageOf(
  decision: Decision,
  approval: TaskState<ApprovalTask>,
): Pick<Approval, "permits" | "lists"> | undefined {
  const lists: Record<string, Json[]> = {};
  const { editable } = approval.definition.policy;

  function draftsOf(tasks: TaskState[], covered: Set<TaskState>, outer: Partial<Permit> = {}): PermitDraft[] {
    return tasks.flatMap((task) => {
      const runs = willRun(decision, task);
      if (runs === false) return [];
      const conditions = [outer.condition, runs ? undefined : task.definition.if].filter(
        (one) => one !== undefined,
      );
      const condition =
        conditions.length > 1 ? conditions.map((one) => `(${one})`).join(" && ") : conditions[0];
      const isCovered = covered.has(task);
      const within: Covering["within"] = (plan, more) => {
        const inner = [...makeGroup(plan, titlesIn(decision, plan)).tasks.values()];
        const first = isCovered ? inner.filter(({ needs }) => !needs.length) : [];
        return draftsOf(inner, reachedUpToApproval(decision, first), {
          ...outer,
          within: outer.within ?? task.id,
          condition,
          ...more,
        });
      };
      // A dialog has no room for the arguments of every item.
      const isInList = outer.each !== undefined || task.group.label !== approval.group.label;
      const covering = { decision, approval, editable: isInList ? [] : editable, isCovered, lists, within };
      const title = outer.within && task.definition.title;
      return decision
        .ruleOf(task)
        .permits(covering, task)
        .map((draft) => draft && { task: task.id, ...outer, condition, title, ...draft });
    });
  }

  const later = [...reachedFrom(approval, (from) => from.dependents)].filter(
    ({ status }) => status === "pending",
  );
  const order = new Map([...approval.group.tasks.values()].map((task, index) => [task, index]));
  const first = approval.dependents.filter(
    (task) => task.needs.includes(approval) || runsOnlyIfApproved(decision, approval, task),
  );
  const permits = draftsOf(sortBy(later, [(task) => order.get(task)]), reachedUpToApproval(decision, first));
  if (!permits.every((permit): permit is Permit => permit !== undefined)) return undefined;
  return { permits, lists: Object.keys(lists).length ? lists : undefined };
}

/** An approval that its `if` may skip does not end the reach. */
function reachedUpToApproval(decision: Decision, first: TaskState[]): Set<TaskState> {
  const reached = new Set(first);
  for (const from of reached) {
    if (from.definition.kind === "approval" && willRun(decision, from) === true) continue;
    for (const task of from.dependents) if (task.needs.includes(from)) reached.add(task);
  }
  return reached;
}

/** Tells a route that `after` and `if` make for approval from one that they make for rejection. */
function runsOnlyIfApproved(decision: Decision, { definition: { id } }: TaskState, task: TaskState): boolean {
  const condition = task.definition.if;
  return (
    condition !== undefined &&
    tasksUsedByCondition(condition).includes(id) &&
    willRun(decision, task, id) !== false
  );
}
