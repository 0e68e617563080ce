import type { KnownBlock } from "@slack/types";
import { splitMarkdown } from "../../views/markdown.js";
import { context, paragraph } from "../../views/text.js";
import { refusalOf } from "./line.js";

const contentFaults = new Set([
  "invalid_blocks",
  "invalid_blocks_format",
  "msg_blocks_too_long",
  "msg_blocks_too_many",
  "attachment_payload_limit_exceeded",
  "msg_too_long",
  "block_mismatch",
]);

const asPlainText = (block: KnownBlock): KnownBlock[] =>
  block.type === "markdown" ? splitMarkdown(block.text, 2900).map(paragraph) : [block];

/** Slack expands Markdown into blocks of its own, and may then refuse them. No such message may hold up a thread. */
export async function sendReadably<Answer>(
  blocks: KnownBlock[],
  send: (blocks: KnownBlock[]) => Promise<Answer>,
): Promise<Answer> {
  const plainer = blocks.some(({ type }) => type === "markdown") ? [blocks.flatMap(asPlainText)] : [];
  for (const attempt of [blocks, ...plainer]) {
    try {
      return await send(attempt);
    } catch (error) {
      if (!contentFaults.has(refusalOf(error) ?? "")) throw error;
    }
  }
  return send([
    context(
      "⚠️ Slack would not show this message. Open the run's Details, or your inbox on this app's Home tab.",
    ),
  ]);
}
