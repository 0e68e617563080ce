import type { KnownBlock } from "@slack/types";
import { requestOf } from "../../engine/rules/lookup.js";
import type { RunState, TaskState } from "../../engine/rules/state.js";
import { waitingFor } from "../../engine/rules/status.js";
import type { RunRecord } from "../../engine/store/records.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { dotted, lines } from "../layout.js";
import { runBadges, taskBadges } from "../status.js";
import { splitMarkdown } from "../markdown.js";
import { styled } from "../prose.js";
import { taskTitle } from "../tasks.js";
import { code, count, date, listOf, mention, paragraph, section, truncate } from "../text.js";
import { decidersOf } from "../thread/request.js";
import { LONGEST_VALUE, valueBlocks } from "../thread/values.js";

/** Leaves room in a block for a fence that is opened again. */
const PIECE_BYTES = 2800;
const MOST_LINKED = 15;

export function outputBlocks(state: RunState, linked: RunRecord[]): KnownBlock[] {
  const results = [...state.tasks.values()].flatMap((task) => resultBlocks(state, task));
  const files = [...state.files.values()]
    .filter(({ status }) => status === "stored")
    .map(({ name, size }) => `${code(name, 80)} ${count(size, "byte")}`);
  return [
    ...(state.finishedAt === undefined ? [paragraph(waitingFor(state))] : []),
    ...(state.interruption ? [paragraph(state.interruption.reason)] : []),
    ...(linked.length > 1 ? [conversationBlock(state, linked)] : []),
    ...(Object.keys(state.inputs).length > 0 ? [section("*Inputs*"), ...valueBlocks(state.inputs)] : []),
    ...(results.length > 0 ? results : [section("No task has given a result.")]),
    ...(files.length > 0 ? [section(`*Files*\n${listOf(files, 20, "\n")}`)] : []),
  ];
}

function resultBlocks(state: RunState, task: TaskState): KnownBlock[] {
  const title = `${taskBadges[task.status].emoji} *${taskTitle(task)}*`;
  const request =
    task.status === "completed" && task.definition.kind === "approval" && requestOf(state, task);
  if (request && request.outcome) {
    const approvers = listOf(decidersOf(request, request.outcome), 10);
    const { text } = request.outcome;
    return [section(`${title}\nApproved by ${approvers}`), ...(text ? [paragraph(text)] : [])];
  }
  const said = task.failure?.message ?? task.summary ?? "";
  const { output } = task;
  const hasOutput = output != null && stringifyJson(output) !== "{}";
  if (!said && !hasOutput) return [];
  return [
    section(title),
    ...splitMarkdown(truncate(said, LONGEST_VALUE), PIECE_BYTES).map(styled),
    ...(hasOutput ? valueBlocks(output) : []),
  ];
}

function conversationBlock(state: RunState, linked: RunRecord[]): KnownBlock {
  const rows = linked
    .slice(-MOST_LINKED)
    .map((run) =>
      dotted(
        `${runBadges[run.status].emoji} ${code(run._id)}`,
        date(run.startedAt),
        mention(run.initiator),
        run._id === state.id && "this run",
      ),
    );
  return section(lines(linked.length > MOST_LINKED ? "*The latest linked runs*" : "*Linked runs*", ...rows));
}
