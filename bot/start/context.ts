import { stringsIn } from "../../engine/workflow/json.js";
import { decodeText } from "../text.js";

const shownKeys = new Set(["text", "pretext", "title", "value"]);

/** All that a message says. An alert from another app often has its words in blocks or attachments only. */
export function contextOf(message: Record<string, unknown>): string {
  const blocks = (message.blocks ?? []) as { type: string }[];
  // Rich text repeats the message's own text, and buttons say nothing.
  const shown = blocks.filter(({ type }) => type !== "rich_text" && type !== "actions");
  const texts = stringsIn([{ text: message.text }, shown, message.attachments])
    .filter(({ path }) => shownKeys.has(String(path.at(-1))) && !path.includes("accessory"))
    .map(({ text }) => decodeText(text));
  return [...new Set(texts)].filter(Boolean).join("\n");
}
