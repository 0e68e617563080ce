// Where a list, an inner workflow or a polling task stands, in a few words of mrkdwn.
import { hasGoneWrong, itemCountsOf } from "../../engine/queries/items.js";
import { hasFailedPart, isFinal, ownersOf } from "../../engine/rules/lookup.js";
import type { RunState, TaskState } from "../../engine/rules/state.js";
import { number } from "../layout.js";
import { count, date, inline, listOf } from "../text.js";

/** How many of its items, or of an inner workflow's tasks, are done. */
export function tallyOf(task: TaskState): string | undefined {
  const items = itemCountsOf(task);
  if (items?.total === 0) return "no items";
  if (items) {
    const { completed, total, failed, cutShort, notStarted } = items;
    const parts = [
      `${number(completed)} of ${count(total, "item")} done`,
      failed > 0 && `*${number(failed)} failed*`,
      cutShort > 0 && `${number(cutShort)} cut short`,
      isFinal(task) && notStarted > 0 && `${number(notStarted)} not started`,
    ];
    return parts.filter(Boolean).join(", ");
  }
  const [main, cleanUp] = task.parts;
  if (!main || isFinal(task)) return undefined;
  return cleanUp
    ? "cleaning up"
    : `${main.tasks.size - main.unfinished} of ${count(main.tasks.size, "task")} done`;
}

/** The tasks within it that are under way, apart from those that only hold others. */
export const workWithin = ({ active }: RunState, owner: TaskState): TaskState[] =>
  owner.partsUnderWay > 0
    ? [...active].filter(({ group, parts }) => parts.length === 0 && ownersOf(group).includes(owner))
    : [];

export const titlesOf = (tasks: TaskState[]): string =>
  listOf(
    tasks.map(({ definition }) => inline(definition.title, 80)),
    2,
  );

/** The first task within it that went wrong by itself. */
export function firstFailureWithin(owner: TaskState): TaskState | undefined {
  for (const { tasks } of hasFailedPart(owner) ? owner.parts : [])
    for (const task of tasks.values()) if (hasGoneWrong(task)) return firstFailureWithin(task) ?? task;
  return undefined;
}

/** True during a try too, so that what is shown stays the same from the first miss to the end. */
export const isPolling = ({ status, misses, failure }: TaskState): boolean =>
  status === "in_progress" && misses > 0 && !failure;

export const givingUpOf = ({ triedAt = 0, timeout = 0 }: TaskState): string =>
  `gives up ${date(triedAt + timeout)}`;
