import type { KnownBlock } from "@slack/types";
import { requestOf } from "../../engine/rules/lookup.js";
import type { RunState, TaskState } from "../../engine/rules/state.js";
import { waitingFor } from "../../engine/rules/status.js";
import type { RunRecord } from "../../engine/store/records.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import type { Json } from "../../engine/workflow/types.js";
import { dotted, lines } from "../layout.js";
import { runBadges, taskBadges } from "../status.js";
import { splitMarkdown } from "../markdown.js";
import { styled } from "../prose.js";
import {
  code,
  context,
  count,
  date,
  inline,
  listOf,
  mention,
  paragraph,
  piecesOf,
  preformatted,
  section,
  truncate,
} from "../text.js";
import { exactly } from "../thread/values.js";

const LONGEST_VALUE = 100_000;
/** Leaves room in a block for a fence that is opened again. */
const PIECE_BYTES = 2800;
const MOST_LINKED = 15;

export const taskTitle = (task: TaskState): string => `${task.number}. ${inline(task.definition.title, 100)}`;

export const asText = (value: Json): string =>
  typeof value === "string" ? value : stringifyJson(value, null, 2);

export function outputBlocks(state: RunState, linked: RunRecord[]): KnownBlock[] {
  const results = [...state.tasks.values()].flatMap((task) => resultBlocks(state, task));
  const files = [...state.files.values()].filter(({ status }) => status === "stored");
  return [
    ...(state.finishedAt === undefined ? [paragraph(waitingFor(state))] : []),
    ...(state.interruption ? [paragraph(state.interruption.reason)] : []),
    ...(linked.length > 1 ? [conversationBlock(state, linked)] : []),
    ...(Object.keys(state.inputs).length > 0 ? [section("*Inputs*"), ...valueBlocks(state.inputs)] : []),
    ...(results.length > 0 ? results : [section("No task has given a result.")]),
    ...(files.length > 0
      ? [
          section(
            `*Files*\n${listOf(
              files.map(({ name, size }) => `${code(name, 80)} ${count(size, "byte")}`),
              20,
              "\n",
            )}`,
          ),
        ]
      : []),
  ];
}

function resultBlocks(state: RunState, task: TaskState): KnownBlock[] {
  const title = `${taskBadges[task.status].emoji} *${taskTitle(task)}*`;
  const approval = requestOf(state, task);
  if (approval?.kind === "approval" && task.definition.kind === "approval" && task.status === "completed") {
    const voters = [
      ...approval.votes.map(({ by }) => by),
      ...(approval.outcome?.by ? [approval.outcome.by] : []),
    ];
    const comment = approval.outcome?.text;
    return [
      section(`${title}\nApproved by ${listOf([...new Set(voters.map(mention))], 10)}`),
      ...(comment ? [paragraph(comment)] : []),
    ];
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

function valueBlocks(value: Json): KnownBlock[] {
  const text = exactly(value);
  const blocks = piecesOf(truncate(text, LONGEST_VALUE)).map(preformatted);
  return text.length > LONGEST_VALUE
    ? [...blocks, context("Shortened here. The transcript has all of it.")]
    : blocks;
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
