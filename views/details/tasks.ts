import type { KnownBlock } from "@slack/types";
import { tasksWithin, withParts } from "../../engine/queries/items.js";
import { topTasksOf } from "../../engine/rules/lookup.js";
import type { RunState, TaskState } from "../../engine/rules/state.js";
import { toolsOf } from "../../engine/workflow/kinds/index.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { dotted, elapsed, inWords, lines, type Row, table } from "../layout.js";
import { badge, badgeOfTask } from "../status.js";
import { taskTitle, taskViewOf, toolsWithin } from "../tasks.js";
import {
  actions,
  button,
  code,
  codes,
  context,
  count,
  inline,
  listOf,
  paragraph,
  section,
  unstyled,
} from "../text.js";
import { isPolling, tallyOf } from "../thread/parts.js";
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
  const rows = topTasksOf(state)
    .flatMap(withParts)
    .map((task): Row => {
      const { definition, needs, after, group } = task;
      const named = (tasks: TaskState[]): string =>
        group.owner
          ? codes(
              tasks.map((other) => other.definition.id),
              8,
              40,
            )
          : `task ${listOf(
              tasks.map(({ number }) => String(number)),
              8,
            )}`;
      const about = dotted(
        task.isFinally ? "Clean-up" : inWords(definition.kind),
        taskViewOf(task).about?.(definition),
        needs.length > 0 && `needs ${named(needs)}`,
        after.length > 0 && `after ${named(after)}`,
        codes(toolsWithin(group.workflow, definition, state.innerWorkflows), 3, 60, " "),
      );
      return [lines(`*${taskTitle(task)}*`, about), progressOf(task)];
    });
  return table(rows, ["Task", "Status"]);
}

function progressOf(task: TaskState): string {
  const { startedAt, finishedAt, failure, skipped, pass, misses, lastMiss } = task;
  return lines(
    dotted(
      badge(badgeOfTask(task)),
      startedAt !== undefined && finishedAt !== undefined && elapsed(finishedAt - startedAt),
      pass > 1 && `pass ${pass}`,
    ),
    tallyOf(task),
    misses > 0 && `${count(misses, "try", "tries")} did not meet its condition`,
    isPolling(task) && unstyled(lastMiss ?? "", 300),
    failure && unstyled(failure.message, 600),
    (failure?.message.length ?? 0) > 600 && "_Output has all of it._",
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
  const blocks = topTasksOf(state).flatMap((task) => {
    const { definition, excluded = {} } = task;
    const title = `*${taskTitle(task)}*`;
    const tools = toolsOf(state.workflow, definition);
    const use = taskViewOf(task).tools;
    if (use === "none") {
      const within = toolsWithin(state.workflow, definition, state.innerWorkflows);
      const left = tasksWithin(task).flatMap((part) => Object.entries(part.excluded ?? {}));
      const line = section(`${title}\nIts tasks can call ${codes(within, 40, 64, " ")} and nothing else.`);
      return within.length > 0 ? [line, ...exclusions(Object.fromEntries(left))] : [];
    }
    if (use === "named") return [section(`${title}\nCalls ${codes(tools, 1)} and nothing else.`)];
    const offered = tools.filter((tool) => !Object.hasOwn(excluded, tool));
    return [
      section(`${title}\nOffered: ${codes(offered, 40, 64, " ") || "nothing"}`),
      ...exclusions(excluded),
    ];
  });
  return blocks.length > 0 ? blocks : [section("No task of this run uses an agent or a tool.")];
}

function exclusions(excluded: Record<string, string>): KnownBlock[] {
  const left = Object.entries(excluded).map(
    ([tool, reason]) => `• ${code(tool, 70)}: ${inline(reason, 200)}`,
  );
  return left.length > 0 ? [section(`Excluded:\n${listOf(left, 10, "\n")}`)] : [];
}
