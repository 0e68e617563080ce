import type { KnownBlock } from "@slack/types";
import { literal } from "../../../views/text.js";
import { refusalOf } from "../../errors.js";

const contentFaults = new Set([
  "invalid_blocks",
  "invalid_blocks_format",
  "msg_blocks_too_long",
  "msg_blocks_too_many",
  // A second table.
  "invalid_attachments",
  "attachment_payload_limit_exceeded",
  "msg_too_long",
  // Markdown of only a heading or a table, in place of rich text.
  "block_mismatch",
  // A link that may not be shared in a channel with another company.
  "slack_connect_canvas_sharing_blocked",
  "slack_connect_file_link_sharing_blocked",
  "slack_connect_lists_sharing_blocked",
]);

/** Rich text, since nothing else can replace a message that is all Markdown. */
const asPlainText = (block: KnownBlock): KnownBlock =>
  block.type === "markdown" ? literal(block.text.replaceAll("&lt;", "<")) : block;

/** Slack expands Markdown into blocks of its own, and may then refuse them. No such message may hold up a thread. */
export async function sendReadably<Answer>(
  blocks: KnownBlock[],
  send: (blocks: KnownBlock[]) => Promise<Answer>,
): Promise<Answer> {
  const plainer = blocks.some(({ type }) => type === "markdown") ? [blocks.map(asPlainText)] : [];
  for (const attempt of [blocks, ...plainer]) {
    try {
      return await send(attempt);
    } catch (error) {
      if (!contentFaults.has(refusalOf(error) ?? "")) throw error;
    }
  }
  return send([
    literal(
      "⚠️ Slack would not show this message. Open the run's Details, or your inbox on this app's Home tab.",
    ),
  ]);
}
