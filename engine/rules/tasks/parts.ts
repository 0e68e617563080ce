// What `each` and `workflow` share: a task that owns groups of other tasks, which are its parts.
import { isTemplate, type Scope } from "../../workflow/expression.js";
import type { Task } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import type { GroupPlan } from "../evolve/groups.js";
import { hasFailed, isFinal } from "../lookup.js";
import { peopleAmong, renderNaming } from "../prose.js";
import { scopeOf, unlessFaulty } from "../scope.js";
import type { Ending, PartOpening, TaskGroup, TaskState } from "../state.js";
import { cutShort, endInterrupted } from "./cutting-short.js";
import { endTask, failTask } from "./ending.js";

/** Lists within lists could otherwise make more tasks than a process has memory for. */
const MOST_TASKS_IN_RUN = 100_000;
const NAMED_FAILURES = 3;
/** Whole characters, as a provider refuses half of one. */
const TITLE = /^.{1,200}/u;

export function renderTitle({ id, title }: Task, scope: Scope, people: Set<unknown>): string {
  return TITLE.exec(renderNaming(title, scope, people).replace(/\s+/g, " ").trim())?.[0] ?? id;
}

/** Those that hold expressions. A title is not worth a failure, so one that cannot be worked out is the task's name. */
export function titlesIn(
  decision: Decision,
  { definitions, ...place }: GroupPlan,
): Record<string, string> | undefined {
  const templated = definitions.filter(({ title }) => isTemplate(title));
  if (!templated.length) return undefined;
  const scope = scopeOf(decision.state, { group: { ...place, tasks: new Map(), unfinished: 0 } });
  const people = peopleAmong(place.workflow.inputs, place.inputs);
  return Object.fromEntries(
    templated.map((task) => [task.id, unlessFaulty(() => renderTitle(task, scope, people)) ?? task.id]),
  );
}

export function openPart(decision: Decision, owner: TaskState, opening: PartOpening = {}): void {
  const { state } = decision;
  const plan = decision.ruleOf(owner).nextPart?.(state, owner, opening);
  if (plan && (plan.isFinally || state.tasks.size + plan.definitions.length <= MOST_TASKS_IN_RUN))
    return decision.emit({
      type: "task_part_opened",
      task: owner.id,
      ...opening,
      titles: titlesIn(decision, plan),
    });
  const message = `The run would have over ${MOST_TASKS_IN_RUN.toLocaleString("en")} tasks, which is the limit. Split the work among several runs.`;
  failTask(decision, owner, { kind: "limit", message });
}

/** Whether parts are still under way. Those of an owner that has been halted are cut short. */
export function awaitsParts(decision: Decision, { halt, parts, partsUnderWay }: TaskState): boolean {
  if (halt)
    for (const { unfinished, tasks } of parts)
      if (unfinished) cutShort(decision, tasks.values(), halt.message);
  return partsUnderWay > 0;
}

export const failedIn = (groups: TaskGroup[]): TaskState[] =>
  groups.flatMap(({ tasks }) => [...tasks.values()].filter(hasFailed));

export function outcomeOf(failed: TaskState[], interruption?: Ending): Ending {
  if (failed.some((task) => task.isFinally)) return "failed";
  if (interruption || !failed.length) return interruption ?? "completed";
  return failed.every((task) => task.failure?.kind === "rejected") ? "rejected" : "failed";
}

/** Ends the owner if it was halted or a part failed. `lead` goes before the first few causes. */
export function endUnlessWell(decision: Decision, owner: TaskState, lead: string): boolean {
  const failed = failedIn(owner.parts);
  if (owner.halt && !failed.some((task) => task.isFinally)) {
    if (owner.halt.kind === "interrupted") endInterrupted(decision, owner, owner.halt.message);
    else endTask(decision, owner, { status: "failed", failure: owner.halt });
  } else if (failed.length) {
    const causes = failed
      .slice(0, NAMED_FAILURES)
      .map(({ definition, failure }) => `${definition.title}: ${failure?.message}`);
    const more = failed.length > causes.length ? [`And ${failed.length - causes.length} more.`] : [];
    const kind = outcomeOf(failed) === "rejected" ? "rejected" : "part";
    endTask(decision, owner, {
      status: "failed",
      failure: { kind, message: [lead, ...causes, ...more].join("\n") },
    });
  }
  return isFinal(owner);
}
