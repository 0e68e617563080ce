import type { KnownBlock } from "@slack/types";
import { chunk } from "es-toolkit/array";
import { sumBy } from "es-toolkit/math";
import { isDesignSession } from "../../engine/design/workflow.js";
import { hasFailedPart, tokensOf, topTasksOf, totalUsage } from "../../engine/rules/lookup.js";
import type { RunState, TaskState } from "../../engine/rules/state.js";
import { statusOf } from "../../engine/rules/status.js";
import { allWorkIn } from "../../engine/rules/workers/work.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { runButton } from "../actions.js";
import { elapsed, lines, number } from "../layout.js";
import { badge, runBadges } from "../status.js";
import { taskTitle, taskViewOf } from "../tasks.js";
import {
  actions,
  codes,
  context,
  count,
  dollars,
  header,
  inline,
  listOf,
  mention,
  section,
  unstyled,
} from "../text.js";
import { callReport } from "./calls.js";
import { Excerpt } from "./excerpt.js";
import { marksOf, runName } from "./marks.js";
import { type Message, notification } from "./message.js";
import { tallyOf } from "./parts.js";
import { exactly } from "./values.js";

export function resultMessage(state: RunState): Omit<Message, "key" | "place"> {
  const outcome = runBadges[statusOf(state)];
  const target = { run: state.id };
  // Whoever plays a test file need not be a developer, as starting its successor takes.
  const sequels =
    state.source === "playground" || isDesignSession(state)
      ? []
      : [runButton("retry", target), runButton("follow_up", target)];
  const files = [...state.files.values()].flatMap(({ status, name }) => (status === "stored" ? name : []));
  return {
    priority: "result",
    text: notification(`${runName(state)}: ${outcome.label}`),
    blocks: [
      header(`${badge(outcome)}: ${runName(state)}`),
      ...causes(state),
      ...listTallies(state),
      ...(outputBlocks(state) ?? product(state)),
      ...callReport([...state.calls.values()]),
      ...(files.length > 0 ? [section(`*Files*\n${codes(files, 12, 60)}`)] : []),
      context(...marksOf(state), ...usage(state)),
      actions([runButton("details", target), ...sequels]),
    ],
  };
}

const FRESH_SESSION =
  ", but in a fresh session, since the run's own was lost. ⚠️ Check that it reached the right target.";

/** Why the run did not simply complete, and what was put back. */
export function causes({ interruption, tasks, calls }: RunState): KnownBlock[] {
  const by = interruption?.by;
  const problems = interruption
    ? [by ? `Canceled by ${mention(by)}.` : inline(interruption.reason, 500)]
    : [];
  const cleanUps: string[] = [];
  for (const task of tasks.values()) {
    const { status, definition, failure, isFinally, call = "" } = task;
    // A list or an inner workflow names the first causes of its own failure.
    const isNamedByOwner = task.group.owner && !isFinally && !definition.optional;
    if (status === "failed" && failure?.kind !== "interrupted" && !isNamedByOwner) {
      const role = isFinally ? " (clean-up, not done)" : definition.optional ? " (optional)" : "";
      problems.push(`❌ *${taskTitle(task, 60)}*${role}: ${failureLines(task)}`);
    } else if (status === "completed" && isFinally) {
      const doubt = calls.get(call)?.isInFreshSession ? FRESH_SESSION : "";
      cleanUps.push(`✅ *${taskTitle(task, 60)}* (clean-up): done${doubt}`);
    }
  }
  return [problems, cleanUps].flatMap((some) =>
    chunk(some.length > 5 ? [...some.slice(0, 5), `and ${number(some.length - 5)} more`] : some, 3).map(
      (few) => section(lines(...few)),
    ),
  );
}

function failureLines(task: TaskState): string {
  const message = task.failure?.message ?? "failed";
  if (!hasFailedPart(task)) return unstyled(message, 250);
  return listOf(
    message.split("\n").map((line) => unstyled(line, 150)),
    5,
    "\n      ",
  );
}

/** How each list that completed went; `causes` has those that did not. */
export function listTallies(state: RunState): KnownBlock[] {
  const tallies = topTasksOf(state)
    .filter(({ status, items }) => status === "completed" && items)
    .map((task) => `✅ *${taskTitle(task, 60)}*: ${tallyOf(task)}`);
  return tallies.length > 0 ? [section(listOf(tallies, 5, "\n"))] : [];
}

/** Undefined if the workflow declares no `outputs`, or did not complete. */
export function outputBlocks({ outputs = {} }: RunState): KnownBlock[] | undefined {
  if (Object.keys(outputs).length === 0) return undefined;
  const excerpt = new Excerpt(1800);
  const values = excerpt.exact(exactly(outputs));
  return [context("*Result*", excerpt.isCut && "shortened; Details has all of it"), values];
}

/** What the last task that had something to say came to. */
function product(state: RunState): KnownBlock[] {
  if (state.outcome !== "completed") return [];
  const task = topTasksOf(state)
    .filter((one) => one.status === "completed" && !one.isFinally && taskViewOf(one).gives !== "nothing")
    .findLast(({ summary, output }) => (summary ?? output) !== undefined);
  // A list has its tally, and a task with `show` has shown its result as its author wanted it.
  const isShown = task?.summary === undefined && task?.shown?.every(({ kind }) => kind !== "problem");
  if (!task || taskViewOf(task).gives === "tally" || isShown) return [];
  const excerpt = new Excerpt(1800, true);
  const output = task.output !== undefined && stringifyJson(task.output) !== "{}" ? task.output : undefined;
  const blocks = [
    ...excerpt.prose(task.summary, 0.6),
    ...(output === undefined ? [] : [excerpt.exact(exactly(output), 0.4)]),
  ];
  if (blocks.length === 0) return [];
  const source = `Result of *${taskTitle(task, 80)}*`;
  return [context(source, excerpt.isCut && "shortened; Details has all of it"), ...blocks];
}

function usage(state: RunState): (string | false)[] {
  const { usage: used, startedAt, finishedAt = startedAt } = state;
  const total = totalUsage(used);
  // A worker need not report what it spends, so a run with one never claims to have used nothing.
  const reports = allWorkIn(state).map(({ facts = {} }) => facts);
  const tokens =
    tokensOf(total) + sumBy(reports, (one) => (one.tokens?.input ?? 0) + (one.tokens?.output ?? 0));
  const cost = total.cost + sumBy(reports, (one) => one.cost ?? 0);
  const about = tokensOf(used.estimated) > 0 ? "about " : "";
  return [
    `Took ${elapsed(finishedAt - startedAt)}`,
    tokens > 0 ? `${about}${count(tokens, "token")}` : reports.length === 0 && "No tokens used",
    cost > 0 && `${about}${dollars(cost)}`,
  ];
}
