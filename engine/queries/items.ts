// How far a list has got, for the run card, Details and the API alike.
import { sortBy } from "es-toolkit/array";
import { z } from "zod";
import { hasFailed, hasFailedPart } from "../rules/lookup.js";
import type { TaskGroup, TaskState } from "../rules/state.js";

export const itemCountsSchema = z.object({
  total: z.number(),
  completed: z.number(),
  failed: z.number(),
  cutShort: z.number(),
  underWay: z.number(),
  notStarted: z.number(),
});

export type ItemCounts = z.infer<typeof itemCountsSchema>;

/** A task that the run's end interrupted counts as failed, but nothing went wrong in it. */
export const isCutShort = ({ failure, skipped, startedAt }: TaskState): boolean =>
  failure?.kind === "interrupted" || (skipped === "ending" && startedAt !== undefined);

export const hasGoneWrong = (task: TaskState): boolean => hasFailed(task) && !isCutShort(task);

function endingOf({ tasks }: TaskGroup): "completed" | "failed" | "cutShort" {
  const all = [...tasks.values()];
  if (all.some(hasGoneWrong)) return "failed";
  return all.some((task) => isCutShort(task) || task.skipped === "ending") ? "cutShort" : "completed";
}

/** Undefined for a task that is no list, or whose list is not known yet. */
export function itemCountsOf(task: TaskState): ItemCounts | undefined {
  const { items, parts, partsUnderWay: underWay, halt } = task;
  if (!items) return undefined;
  const ended = { completed: 0, failed: 0, cutShort: 0 };
  // The run card asks at every step of a list, so the items are looked at only once there is trouble.
  if (!hasFailedPart(task) && !halt) ended.completed = parts.length - underWay;
  else for (const part of parts) if (!part.unfinished) ended[endingOf(part)]++;
  return { total: items.length, ...ended, underWay, notStarted: items.length - parts.length };
}

/** The tasks of its parts, however deep, each before its own parts. */
export const tasksWithin = ({ parts }: TaskState): TaskState[] =>
  parts.flatMap(({ tasks }) => [...tasks.values()].flatMap((task) => [task, ...tasksWithin(task)]));

/** What the same task of every item has in common: `roll[3].restart` gives `roll[*].restart`. */
export const anyItemOf = (id: string): string => id.replace(/\[\d+\]/g, "[*]");

/** Of a list, these many tasks that failed or are under way. */
const MOST_OF_LIST = 20;

/** The task, and those within it that are worth a row: all of an inner workflow's, and a list's that want attention. */
export function withParts(task: TaskState): TaskState[] {
  if (!task.items)
    return [task, ...task.parts.flatMap(({ tasks }) => [...tasks.values()].flatMap(withParts))];
  const notable = tasksWithin(task).filter(({ status }) => status === "failed" || status === "in_progress");
  return [task, ...sortBy(notable, [({ status }) => status === "failed"]).slice(0, MOST_OF_LIST)];
}
