// The building blocks of all views. Text from people, models and tools reaches Slack only through these and `prose.ts`.
import type {
  ActionsBlock,
  Button,
  ConfirmationDialog,
  ContextBlock,
  HeaderBlock,
  MrkdwnElement,
  PlainTextElement,
  RichTextBlock,
  SectionBlock,
} from "@slack/types";
import type { Origin } from "../engine/rules/state.js";

export const TEXT_LIMIT = 3000;

/** At most `max` UTF-16 units, ending in an ellipsis if anything was left out. */
export function truncate(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

export const escape = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Untrusted text for use within a line of mrkdwn; `max` bounds it after escaping. */
export const inline = (text: string, max = 200): string =>
  truncate(escape(oneLine(text)), max).replace(/&\w*…$/, "…");

/** A pair of marks that Slack would take for style, and so hide. */
const styled = /(?<![\p{L}\p{N}])([*_~])(?=\S).*?\S\1(?![\p{L}\p{N}])|`.*`/u;
const FENCE = "```";

/** Like `inline`, for text that must keep every character. Slack has no escape for its marks, but styles nothing in code. */
export function unstyled(text: string, max = 200): string {
  const line = inline(text, max);
  if (!styled.test(line)) return line;
  if (!text.includes("`")) return code(text, max - 2);
  // A fence cannot hold another, so that is spelled out as `visible` would.
  const fenced = inline(text.replace(/(?<=``)`/g, "\\u{60}"), max - 8);
  return [FENCE, fenced, FENCE].join(" ");
}

export const code = (text: string, max = 200): string =>
  `\`${inline(text.replaceAll("`", "ˋ"), max) || " "}\``;

/** Spells out characters that show as nothing or reorder their neighbours, such as `\u{202E}`. */
export function visible(text: string): string {
  return text.replace(
    /(?![\n\t ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16).toUpperCase()}}`,
  );
}

/** Slack refuses an empty text object. */
const orDash = (text: string): string => (text.trim() ? text : "—");

export function plain(text: string, max = TEXT_LIMIT): PlainTextElement {
  return { type: "plain_text", text: truncate(orDash(text), max), emoji: false };
}

/** `text` is trusted: pass whatever is not through `inline`, `code` or `escape` first. */
export function mrkdwn(text: string, max = TEXT_LIMIT): MrkdwnElement {
  // Without `verbatim`, Slack turns a bare @here into a mention.
  return { type: "mrkdwn", text: truncate(orDash(text), max), verbatim: true };
}

/** Someone who is not a Slack user, such as the command line's operator, goes by name. */
export function mention(person: string | { id: string; name: string }): string {
  const { id, name } = typeof person === "string" ? { id: person, name: person } : person;
  return /^[UW][A-Z0-9_]+$/.test(id) ? `<@${id}>` : inline(name, 80);
}

export const link = (url: string | undefined, label: string): string => (url ? `<${url}|${label}>` : label);

/** Shown in the reader's time zone. */
export function date(at: number, format = "{date_short_pretty} at {time}"): string {
  const fallback = `${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  return `<!date^${Math.floor(at / 1000)}^${format}|${fallback}>`;
}

export const count = (amount: number, noun: string, nouns = `${noun}s`): string =>
  `${amount.toLocaleString("en-US")} ${amount === 1 ? noun : nouns}`;

export const dollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;

/** As many mentions as a cell of a table holds. */
export const MAX_NAMES = 60;

/** The first `max` items, and how many more there are. */
export function listOf(items: string[], max: number, separator = ", "): string {
  const more = items.length > max ? [`and ${items.length - max} more`] : [];
  return [...items.slice(0, max), ...more].join(separator);
}

/** The first `max` names as code, each cut to `longest`. */
export function codes(names: string[], max: number, longest?: number, separator?: string): string {
  const shown = names.map((name) => code(name, longest));
  return listOf(shown, max, separator);
}

/** Whole lines where possible. A code point takes up to two of the 3,000 units that a block holds. */
export const piecesOf = (text: string): string[] =>
  text.match(/[^]{1,1500}$|[^]{750,1499}\n|[^]{1,1500}/gu) ?? [];

export const header = (text: string): HeaderBlock => ({ type: "header", text: plain(oneLine(text), 150) });

export function section(trusted: string, accessory?: SectionBlock["accessory"]): SectionBlock {
  return { type: "section", text: mrkdwn(trusted), ...(accessory && { accessory }) };
}

export const paragraph = (text: string): SectionBlock => ({ type: "section", text: plain(text) });

/** A piece of a line, or nothing. */
export type Part = string | false | null | undefined;

/** One line of a message, with a dot between the parts that are there. */
export const spaced = (...parts: Part[]): string => parts.filter(Boolean).join("  ·  ");

/** One line of small print; the parts are trusted mrkdwn. */
export function context(...parts: Part[]): ContextBlock {
  return { type: "context", elements: [mrkdwn(spaced(...parts))] };
}

/** Shown exactly as given: Slack interprets nothing in it. */
export function literal(text: string, look: "section" | "quote" | "preformatted" = "section"): RichTextBlock {
  const elements = [{ type: "text" as const, text: orDash(text) }];
  return { type: "rich_text", elements: [{ type: `rich_text_${look}`, elements }] };
}

export const preformatted = (text: string): RichTextBlock => literal(text, "preformatted");

/** Somebody's words. */
export const quote = (text: string): RichTextBlock => literal(text, "quote");

export const actions = (elements: ActionsBlock["elements"]): ActionsBlock => ({ type: "actions", elements });

export function button(label: string, action: string, value?: string, more: Partial<Button> = {}): Button {
  return {
    type: "button",
    text: plain(oneLine(label), 75),
    action_id: action,
    ...(value && { value }),
    ...more,
  };
}

export function confirmation(title: string, text: string, label: string): ConfirmationDialog {
  return {
    title: plain(title, 100),
    text: plain(text, 300),
    confirm: plain(label, 30),
    deny: plain("Go back"),
  };
}

/** Who asked for the run, and for whom. */
export const askers = ({ initiator, onBehalfOf }: Pick<Origin, "initiator" | "onBehalfOf">): string =>
  `${mention(initiator)}${onBehalfOf ? ` for ${mention(onBehalfOf)}` : ""}`;
