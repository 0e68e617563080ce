import { isCutShort } from "../../engine/queries/items.js";
import { isFinal, topTasksOf } from "../../engine/rules/lookup.js";
import { callPeopleOf } from "../../engine/rules/calls/call-people.js";
import type { RunState, TaskState } from "../../engine/rules/state.js";
import { workOf } from "../../engine/rules/workers/work.js";
import { toolsOf } from "../../engine/workflow/kinds/index.js";
import { badgeOfTask, taskBadges } from "../status.js";
import { taskViewOf } from "../tasks.js";
import { codes, count, inline, link, spaced } from "../text.js";
import { peopleBehind } from "./calls.js";
import type { Links } from "./message.js";
import { firstFailureWithin, isPolling, tallyOf, titlesOf, workWithin } from "./parts.js";
import { workerLink } from "./worker.js";

const MAX_LINES = 40;
/** Of the card's 11,000 characters. */
const MAX_CHARACTERS = 5000;

/** A line of mrkdwn for each task. In a long run, stretches away from the action are counted instead. */
export function timeline(state: RunState, links: Links): string[] {
  const tasks = topTasksOf(state);
  const shown = new Map<TaskState, string>();
  let room = MAX_CHARACTERS;
  for (const task of byInterest(tasks)) {
    const line = taskLine(state, task, links);
    // A task far from the others also costs a line for the stretch before it.
    room -= line.length + (tasks.length > MAX_LINES ? 50 : 0);
    if (room < 0 || shown.size === MAX_LINES) break;
    shown.set(task, line);
  }

  const lines: (string | TaskState[])[] = [];
  for (const task of tasks) {
    const [line, last] = [shown.get(task), lines.at(-1)];
    if (line === undefined && Array.isArray(last)) last.push(task);
    else lines.push(line ?? [task]);
  }
  return lines.map((line) => (Array.isArray(line) ? stretchLine(line) : line));
}

/** Those in progress, then failures, then the neighbours of the first of these. */
function byInterest(tasks: TaskState[]): TaskState[] {
  const ranks: Partial<Record<TaskState["status"], number>> = { in_progress: -2, failed: -1 };
  const first = (status: TaskState["status"]): TaskState | undefined =>
    tasks.find((task) => task.status === status);
  const focus = (first("in_progress") ?? first("failed") ?? first("pending"))?.number ?? tasks.length;
  const rank = (task: TaskState): number => ranks[task.status] ?? Math.abs(task.number - focus);
  return tasks.toSorted((one, other) => rank(one) - rank(other));
}

function taskLine(state: RunState, task: TaskState, links: Links): string {
  const { definition, status } = task;
  const within = workWithin(state, task);
  const linked = [task, ...within, ...(task.parts[0]?.tasks.values() ?? [])].find(({ id }) => links.task(id));
  const title = link(linked && links.task(linked.id), inline(definition.title, 80).replaceAll("*", "∗"));
  const isCurrent = status === "in_progress";
  const call = state.calls.get(task.call ?? "");
  const name = isCurrent ? `*${task.number}. ${title}*  ← now` : `${task.number}. ${title}`;
  return spaced(
    `${badgeOfTask(task).emoji} ${name}`,
    taskViewOf(task).tools === "named" && codes(toolsOf(state.workflow, definition), 1, 60),
    !task.items && !isFinal(task) && taskViewOf(task).about?.(definition),
    tallyOf(task),
    within.length > 0 && `under way: ${titlesOf(within)}`,
    isPolling(task) && `until ${taskViewOf(task).awaited?.(definition)}`,
    task.isFinally && "clean-up",
    task.pass > 1 && `pass ${task.pass}`,
    task.isStalled && "stalled",
    isCurrent && task.retries > 0 && `retry ${task.retries}`,
    state.test && call && (call.isMocked ? "mocked" : "real"),
    ...(call ? peopleBehind(callPeopleOf(call)) : []),
    ...(workOf(state, task)?.facts?.links?.slice(0, 1).map(workerLink) ?? []),
    ...endRemarks(task),
  );
}

/** Details gives the full reason. */
function endRemarks(task: TaskState): string[] {
  const { status, skipped, failure, definition } = task;
  if (isCutShort(task)) return ["cut short"];
  if (status === "skipped") return [skipped === "condition" ? "skipped, not needed" : "skipped"];
  if (status !== "failed") return [];
  const first = task.halt ? undefined : firstFailureWithin(task);
  const cause = first ? `${first.definition.title}: ${first.failure?.message}` : failure?.message;
  return [...(definition.optional ? ["optional"] : []), inline(cause ?? "failed", 160)];
}

function stretchLine(tasks: TaskState[]): string {
  const tally = Object.entries(taskBadges).flatMap(([status, { label }]) => {
    const amount = tasks.filter((task) => task.status === status).length;
    return amount > 0 ? [`${amount} ${label.toLowerCase()}`] : [];
  });
  return `⋯ _${count(tasks.length, "more task")}: ${tally.join(", ")}_`;
}
