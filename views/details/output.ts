import type { KnownBlock } from "@slack/types";
import { hasGoneWrong, withParts } from "../../engine/queries/items.js";
import { hasFailedPart, requestOf, topTasksOf } from "../../engine/rules/lookup.js";
import type { RunState, TaskState } from "../../engine/rules/state.js";
import { waitingFor } from "../../engine/rules/status.js";
import type { RunRecord } from "../../engine/store/records.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import type { Json } from "../../engine/workflow/types.js";
import { dotted, lines } from "../layout.js";
import { badgeOfTask, runBadges } from "../status.js";
import { splitMarkdown } from "../markdown.js";
import { styled } from "../prose.js";
import { taskTitle } from "../tasks.js";
import { code, context, count, date, listOf, mention, paragraph, section, truncate } from "../text.js";
import { tallyOf } from "../thread/parts.js";
import { decidersOf } from "../thread/request.js";
import { shownInDetails } from "../thread/shown.js";
import { LONGEST_VALUE, valueBlocks } from "../thread/values.js";

/** Leaves room in a block for a fence that is opened again. */
const PIECE_BYTES = 2800;
const MOST_LINKED = 15;
const MOST_ITEMS = 50;

export function outputBlocks(state: RunState, linked: RunRecord[]): KnownBlock[] {
  const tasks = topTasksOf(state).flatMap(withParts);
  const causes = tasks.filter(isCause);
  const results = tasks.flatMap((task) => resultBlocks(state, task));
  const files = [...state.files.values()]
    .filter(({ status }) => status === "stored")
    .map(({ name, size }) => `${code(name, 80)} ${count(size, "byte")}`);
  return [
    ...(state.finishedAt === undefined ? [paragraph(waitingFor(state))] : []),
    ...(state.interruption ? [paragraph(state.interruption.reason)] : []),
    ...causes.flatMap((task) => [section(titleOf(task)), ...wordsOf(task.failure?.message)]),
    ...(linked.length > 1 ? [conversationBlock(state, linked)] : []),
    ...(Object.keys(state.inputs).length > 0 ? [section("*Inputs*"), ...valueBlocks(state.inputs)] : []),
    ...(state.outputs ? [section("*Outputs*"), ...valueBlocks(state.outputs)] : []),
    ...(results.length + causes.length > 0 ? results : [section("No task has given a result.")]),
    ...(files.length > 0 ? [section(`*Files*\n${listOf(files, 20, "\n")}`)] : []),
  ];
}

/** A list or an inner workflow that failed with one of its tasks is not itself the cause. */
const isCause = (task: TaskState): boolean =>
  hasGoneWrong(task) ? !!task.halt || !hasFailedPart(task) : !!task.isStalled && !!task.failure;

const titleOf = (task: TaskState): string => `${badgeOfTask(task).emoji} *${taskTitle(task)}*`;

const wordsOf = (text = ""): KnownBlock[] =>
  splitMarkdown(truncate(text, LONGEST_VALUE), PIECE_BYTES).map(styled);

function resultBlocks(state: RunState, task: TaskState): KnownBlock[] {
  const title = titleOf(task);
  const request =
    task.status === "completed" && task.definition.kind === "approval" && requestOf(state, task);
  if (request && request.outcome) {
    const approvers = listOf(decidersOf(request, request.outcome), 10);
    const { text } = request.outcome;
    return [section(`${title}\nApproved by ${approvers}`), ...(text ? [paragraph(text)] : [])];
  }
  const said = isCause(task) ? undefined : (task.failure?.message ?? task.summary);
  const { output: whole, items = [], shown } = task;
  const isLong = items.length > MOST_ITEMS && whole !== undefined;
  const output = isLong ? { items: (whole as { items: Json[] }).items.slice(0, MOST_ITEMS) } : whole;
  const hasOutput = output != null && stringifyJson(output) !== "{}";
  if (!said && !hasOutput && !shown) return [];
  return [
    section(dotted(title, tallyOf(task))),
    ...wordsOf(said),
    ...shownInDetails(shown),
    ...(hasOutput ? valueBlocks(output) : []),
    ...(isLong ? [context(`The first ${MOST_ITEMS} items. The transcript has all of them.`)] : []),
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
