// Slack may refuse a message for its content, under many codes that it keeps adding to. No such message may hold up a thread.
import type { KnownBlock } from "@slack/types";
import { literal } from "../../../views/text.js";
import type { Wanted } from "./post.js";

/** A message is tried again alone, then without Markdown, and at last as a note that stands in for it. */
export const MOST_REFUSALS = 3;

const STAND_IN =
  "⚠️ Slack would not show this message. Open the run's Details, or your inbox on this app's Home tab.";

/** Rich text, since nothing else can replace a message that is all Markdown. */
const asPlainText = (block: KnownBlock): KnownBlock =>
  block.type === "markdown" ? literal(block.text.replaceAll("&lt;", "<")) : block;

/** What to send of a message, below the blocks `above` that share its post. */
export function contentOf(
  { text, blocks: own, refusals = 0 }: Wanted,
  above: KnownBlock[],
): { text: string; blocks: KnownBlock[] } {
  if (refusals >= MOST_REFUSALS) return { text: STAND_IN, blocks: [literal(STAND_IN)] };
  const blocks = [...above, ...own];
  return { text, blocks: refusals < 2 ? blocks : blocks.map(asPlainText) };
}
