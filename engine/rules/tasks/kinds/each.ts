// Runs its tasks once for each item of a list. Each item's tasks are one part.
import { isDeepStrictEqual } from "node:util";
import { omit } from "es-toolkit/object";
import { ExpressionError } from "../../../workflow/cel.js";
import { render, type Scope } from "../../../workflow/expression.js";
import { stringifyJson } from "../../../workflow/json-text.js";
import { isObject } from "../../../workflow/json.js";
import { type EachTask, MOST_ITEMS } from "../../../workflow/kinds/each.js";
import type { Json } from "../../../workflow/types.js";
import type { Decision } from "../../decision.js";
import { type GroupPlan, listOutputOf, stemsOf } from "../../evolve/groups.js";
import { hasFailedPart, isFinal, ownersOf } from "../../lookup.js";
import { scopeOf } from "../../scope.js";
import type { TaskState } from "../../state.js";
import { missedCheck } from "../check.js";
import { endTask, failTask } from "../ending.js";
import { ifSettled } from "../foresight.js";
import { awaitsParts, endUnlessWell, failedIn, openPart } from "../parts.js";
import type { TaskRule } from "../rule.js";

const LABEL = /^.{1,60}/u;

export const each: TaskRule<EachTask> = {
  doneBy: "parts",
  isMockable: false,
  clock: () => "wall",
  progress,
  permits(covering, task) {
    const { decision, lists } = covering;
    const list = ifSettled(decision, task, task.definition.in, (scope) => listOf(task, scope));
    if (!list) return covering.within(planOf(task), { each: task.definition.in });
    if (covering.isCovered) lists[stemsOf(task)[0] ?? ""] = list;
    return list.flatMap((item, index) => covering.within(planOf(task, index, item)));
  },
  mayHaveActed: () => true,
  nextPart: (_state, task) => planOf(task, task.parts.length, task.items?.[task.parts.length]),
};

function listOf({ definition }: TaskState<EachTask>, scope: Scope): Json[] {
  const list = render(definition.in, scope);
  const source = typeof definition.in === "string" ? definition.in : "in";
  if (!Array.isArray(list))
    throw new ExpressionError(
      source,
      `yields ${stringifyJson(list).slice(0, 80)}, not a list. Give each a list.`,
    );
  if (list.length <= MOST_ITEMS) return list;
  throw new ExpressionError(
    source,
    `yields ${list.length.toLocaleString("en")} items, over the limit of ${MOST_ITEMS.toLocaleString("en")}. Split the list.`,
  );
}

/** What people would call an item: itself, its name or id, or else its place in the list. */
function labelOf(item: Json | undefined, index: number): string {
  const values = isObject(item) ? [item.name, item.title, item.id, ...Object.values(item)] : [item];
  const label = values.find((value) => ["string", "number", "bigint"].includes(typeof value));
  return LABEL.exec(String((label as string | undefined) ?? "").trim())?.[0] ?? `item ${index + 1}`;
}

/** Without an index, it stands for every item of a list that is not known yet. */
function planOf(owner: TaskState<EachTask>, index?: number, item: Json = null): GroupPlan {
  const { group, definition } = owner;
  const stems = stemsOf(owner);
  const own = [definition.as, "index"];
  const outerVariables = omit(group.variables ?? {}, own);
  const outerUnknown = group.unknown?.filter((name) => !own.includes(name));
  const anyItem = stems.map((stem) => `${stem}[*].`);
  const place = {
    workflow: group.workflow,
    inputs: group.inputs,
    outer: group,
    owner,
    isFinally: false,
    definitions: definition.tasks,
  };
  if (index === undefined)
    return {
      ...place,
      prefixes: anyItem,
      label: group.label,
      variables: outerVariables,
      unknown: [...(outerUnknown ?? []), ...own],
    };
  return {
    ...place,
    prefixes: [...stems.map((stem) => `${stem}[${index}].`), ...anyItem],
    label: [group.label, labelOf(item, index)].filter(Boolean).join(", "),
    variables: { ...outerVariables, [definition.as]: item, index },
    unknown: outerUnknown,
  };
}

/** The list that an approval showed holds, even if a review has since had it made again. */
function begin(decision: Decision, task: TaskState<EachTask>): void {
  const approvals = [task, ...ownersOf(task.group)].flatMap(({ promised }) => promised?.approvals ?? []);
  const [shown, ...others] = approvals
    .flatMap(({ lists }) => stemsOf(task).map((stem) => lists?.[stem]))
    .filter((list) => list !== undefined);
  if (others.some((other) => !isDeepStrictEqual(other, shown))) {
    const message = "Nothing was done: its approvals were given for different lists. Start a new run.";
    return failTask(decision, task, { kind: "denied", message });
  }
  decision.emit({
    type: "task_listed",
    task: task.id,
    items: shown ?? listOf(task, scopeOf(decision.state, task)),
  });
}

function progress(decision: Decision, task: TaskState<EachTask>): void {
  const { parallel, stopOnFailure } = task.definition;
  if (!task.items) begin(decision, task);
  const { items, parts } = task;
  if (!items) return;
  const mayGoOn = (): boolean => !isFinal(task) && !task.halt && !(stopOnFailure && hasFailedPart(task));
  while (task.partsUnderWay < parallel && parts.length < items.length && mayGoOn()) openPart(decision, task);
  if (isFinal(task) || awaitsParts(decision, task)) return;
  const failed = parts.filter((part) => failedIn([part]).length).length;
  const left = items.length - parts.length;
  const lead = `${failed} of ${items.length} items failed${left ? `, and ${left} were not started` : ""}.`;
  if (endUnlessWell(decision, task, lead)) return;
  // The fold puts the output together from the parts, so that the log need not hold each result twice.
  const missed = missedCheck(
    decision.state,
    task,
    task.definition.check === undefined ? undefined : listOutputOf(task),
  );
  endTask(
    decision,
    task,
    missed ? { status: "failed", failure: { kind: "check", message: missed } } : { status: "completed" },
  );
}
