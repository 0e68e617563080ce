// A task's `show`. Values go only into rich text, where Slack interprets nothing.
import type { KnownBlock } from "@slack/types";
import type { RunState, Shown, TaskState } from "../../engine/rules/state.js";
import { number } from "../layout.js";
import type { Term } from "../requests/view.js";
import { code, codes, context, count, inline, preformatted, spaced, truncate, visible } from "../text.js";
import type { Excerpt } from "./excerpt.js";
import type { Message } from "./message.js";
import { columnsOf, csvOf, tableLines } from "./table.js";

const MOST_ROWS = 20;
const MOST_COLUMNS = 12;
const WIDEST_CELL = 60;
const MOST_LINES = 40;
/** In characters: for an entry with a message of its own, and for all those on a card. */
const MESSAGE_ROOM = 2800;
const CARD_ROOM = 2400;
const MOST_ON_CARD = 6;

/** The start of something, and in words what is left out, if anything is. */
interface Start {
  text: string;
  leftOut?: string;
}

type Upload = Pick<Message, "file" | "fileText">;

function startOfTable({ rows }: Extract<Shown, { kind: "table" }>, room: number): Start {
  const columns = columnsOf(rows);
  const { lines, isCut } = tableLines(columns.slice(0, MOST_COLUMNS), rows.slice(0, MOST_ROWS), WIDEST_CELL);
  let left = room;
  const fitting = lines.filter((line) => (left -= line.length + 1) >= 0);
  const shownRows = Math.max(0, fitting.length - 2);
  const leftOut = [
    shownRows < rows.length && `the first ${count(shownRows, "row")}`,
    columns.length > MOST_COLUMNS && `the first ${MOST_COLUMNS} of ${number(columns.length)} columns`,
    isCut && "the start of long values",
  ];
  return { text: fitting.join("\n"), leftOut: leftOut.filter(Boolean).join(", ") };
}

/** The line ends of Windows are no part of what people read. */
const readable = (text: string): string => visible(text.replaceAll("\r\n", "\n").replace(/\n$/, ""));

function startOfText(whole: string, room: number): Start {
  const text = readable(whole);
  const start = truncate(text.split("\n", MOST_LINES).join("\n"), room);
  return {
    text: start,
    leftOut: start === text ? undefined : `the start of ${count(text.split("\n").length, "line")}`,
  };
}

function startOf(shown: Shown, room: number): Start | undefined {
  if (shown.kind === "table") return shown.rows.length > 0 ? startOfTable(shown, room) : undefined;
  return shown.kind === "code" || shown.kind === "diff" ? startOfText(shown.text, room) : undefined;
}

/** Names the files, since the part of a long diff that is shown may be all about the first. */
function aboutDiff(diff: string): string {
  const files = [...diff.matchAll(/^diff --git .* "?b\/(.*?)"?$/gm)].map(([, name = ""]) => visible(name));
  return files.length > 1 ? `diff of ${count(files.length, "file")}: ${codes(files, 8, 80)}` : "diff";
}

/** In mrkdwn: what it is, besides its title. */
function aboutOf(shown: Shown): string | undefined {
  switch (shown.kind) {
    case "table":
      return count(shown.rows.length, "row");
    case "code":
      return shown.language && inline(shown.language);
    case "diff":
      return aboutDiff(shown.text);
    case "file":
      return `📎 ${code(visible(shown.name))}`;
    case "problem":
      return `⚠️ Something that this task shows could not be worked out. Its work is not affected. ${inline(shown.text, 600)}`;
    case "link":
      return undefined;
  }
}

/** `where` says where the rest is. */
function blocksOf(shown: Shown, start: Start | undefined, where: string): KnownBlock[] {
  const title = shown.title?.trim() && `*${inline(visible(shown.title), 150).replaceAll("*", "∗")}*`;
  const caption = spaced(title, aboutOf(shown), start?.leftOut && `Shown here: ${start.leftOut}. ${where}`);
  const link: KnownBlock | false = shown.kind === "link" && {
    type: "rich_text",
    elements: [{ type: "rich_text_section", elements: [{ type: "link", url: shown.url, text: shown.url }] }],
  };
  return [caption && context(caption), start?.text && preformatted(start.text), link].filter(
    (block) => typeof block === "object",
  );
}

/** The file that has all of it, if it needs one. It is called `untitled` if `shown` has no title. */
function uploadOf(state: RunState, untitled: string, shown: Shown, isCut: boolean): Upload | undefined {
  const stem = (shown.title ?? "").replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  const name = /^.{1,60}/u.exec(stem)?.[0] ?? untitled;
  // Slack takes no empty file.
  if (shown.kind === "file")
    return state.files.get(shown.name)?.blob?.size ? { file: shown.name } : undefined;
  if (!isCut) return undefined;
  if (shown.kind === "table") return { file: `${name}.csv`, fileText: () => csvOf(shown.rows) };
  if (shown.kind === "diff") return { file: `${name}.diff`, fileText: () => shown.text };
  // A name such as .html or .bat would have the file opened or run, where it is meant to be read.
  if (shown.kind === "code") return { file: `${name}.txt`, fileText: () => shown.text };
  return undefined;
}

/** One entry as a message of its own, and its file. */
export function shownInThread(
  state: RunState,
  task: TaskState,
  shown: Shown,
): { blocks: KnownBlock[]; upload?: Upload } {
  const start = startOf(shown, MESSAGE_ROOM);
  return {
    blocks: blocksOf(shown, start, "The file below has all of it."),
    upload: uploadOf(state, task.definition.id, shown, Boolean(start?.leftOut)),
  };
}

/** What a task showed, for Details. */
export const shownInDetails = (all: Shown[] = []): KnownBlock[] =>
  all.flatMap((shown) => blocksOf(shown, startOf(shown, MESSAGE_ROOM), "The transcript has all of it."));

/** Those that a card has room for. A short one leaves its room to those after it. */
function startsOnCard(all: Shown[]): (Start | undefined)[] {
  let left = CARD_ROOM;
  return all.slice(0, MOST_ON_CARD).map((shown, at, { length }) => {
    const start = startOf(shown, Math.max(300, Math.floor(left / (length - at))));
    left -= start?.text.length ?? 0;
    return start;
  });
}

export function shownOnCard(all: Shown[] = [], excerpt: Excerpt, isCompact = false): KnownBlock[] {
  const blocks = startsOnCard(isCompact ? [] : all).map((start, at) => {
    const shown = all[at]!;
    excerpt.count(start?.text ?? termOf(shown).exact);
    excerpt.isCut ||= Boolean(start?.leftOut);
    return blocksOf(shown, start, "A file in the thread has all of it.");
  });
  const more = all.length - blocks.length;
  excerpt.isCut ||= more > 0;
  return [
    ...blocks.flat(),
    ...(more > 0 ? [context(`📎 ${count(more, "more thing")} to look at, not shown here`)] : []),
  ];
}

/** The files that follow a card in its thread. */
export function uploadsOfCard(state: RunState, untitled: string, all: Shown[]): (Upload | undefined)[] {
  const starts = startsOnCard(all);
  return all.map((shown, at) =>
    uploadOf(state, untitled, shown, at >= starts.length || Boolean(starts[at]?.leftOut)),
  );
}

function wholeOf(shown: Shown): string {
  if (shown.kind === "table")
    return shown.rows.length > 0 ? tableLines(columnsOf(shown.rows), shown.rows).lines.join("\n") : "No rows";
  if (shown.kind === "link") return shown.url;
  return shown.kind === "file" ? visible(shown.name) : readable(shown.text);
}

/** All of it, for Show all and the transcript. */
export const termOf = (shown: Shown): Extract<Term, object> => ({
  label: visible(shown.title ?? `Shown ${shown.kind}`),
  exact: wholeOf(shown),
});
