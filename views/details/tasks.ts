import type { KnownBlock } from "@slack/types";
import type { RunState, TaskState } from "../../engine/rules/state.js";
import { toolsOf } from "../../engine/workflow/kinds/index.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { dotted, elapsed, inWords, lines, type Row, table } from "../layout.js";
import { badge, taskBadges } from "../status.js";
import { taskTitle, taskViewOf } from "../tasks.js";
import { actions, button, code, codes, context, inline, listOf, paragraph, section } from "../text.js";
import { detailsActions } from "./details.js";

/** A file in Slack that is shared in no channel, or why there is none. */
export type Picture = { file: string } | { problem: string };

const skipReasons = {
  condition: "its condition was false",
  choice: "the agent chose to",
  upstream: "a task that it needs did not complete",
  ending: "the run ended first",
} as const;

export function taskTable(state: RunState): KnownBlock[] {
  const numberOf = (id: string): string => String(state.tasks.get(id)?.number);
  const rows = [...state.tasks.values()].map((task): Row => {
    const { kind, needs, after } = task.definition;
    const about = dotted(
      task.isFinally ? "Clean-up" : inWords(kind),
      needs.length > 0 && `needs task ${listOf(needs.map(numberOf), 8)}`,
      after.length > 0 && `after task ${listOf(after.map(numberOf), 8)}`,
      codes(toolsOf(state.workflow, task.definition), 3, 60, " "),
    );
    return [lines(`*${taskTitle(task)}*`, about), progressOf(task)];
  });
  return table(rows, ["Task", "Status"]);
}

function progressOf({ status, startedAt, finishedAt, failure, skipped, pass }: TaskState): string {
  return lines(
    dotted(
      badge(taskBadges[status]),
      startedAt !== undefined && finishedAt !== undefined && elapsed(finishedAt - startedAt),
      pass > 1 && `pass ${pass}`,
    ),
    failure && inline(failure.message, 150),
    skipped && `Because ${skipReasons[skipped]}`,
  );
}

export function graphBlocks(run: string, page: number, picture: Picture): KnownBlock[] {
  if ("problem" in picture) return [paragraph(`${picture.problem} The table under Tasks has every task.`)];
  return [
    {
      type: "image",
      slack_file: { id: picture.file },
      alt_text: "The run's tasks and their dependencies. The Tasks table says the same in words.",
    },
    context("A solid arrow is `needs`, a dashed one `after`. Under each task are its servers and tools."),
    actions([button("Send it to me full size", detailsActions.picture, stringifyJson({ run, page }))]),
  ];
}

export function capabilityBlocks(state: RunState): KnownBlock[] {
  const blocks = [...state.tasks.values()].flatMap((task) => {
    const { definition, excluded = {} } = task;
    const title = `*${taskTitle(task)}*`;
    const tools = toolsOf(state.workflow, definition);
    const use = taskViewOf(task).tools;
    if (use === "none") return [];
    if (use === "named") return [section(`${title}\nCalls ${codes(tools, 1)} and nothing else.`)];
    const offered = tools.filter((tool) => !Object.hasOwn(excluded, tool));
    const left = Object.entries(excluded).map(
      ([tool, reason]) => `• ${code(tool, 70)}: ${inline(reason, 200)}`,
    );
    return [
      section(`${title}\nOffered: ${codes(offered, 40, 64, " ") || "nothing"}`),
      ...(left.length > 0 ? [section(`Excluded:\n${listOf(left, 10, "\n")}`)] : []),
    ];
  });
  return blocks.length > 0 ? blocks : [section("No task of this run uses an agent or a tool.")];
}
