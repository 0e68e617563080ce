// What Slack's client puts in a message's `attachments`, and not in its text.
import type { Attached, Message } from "../model.js";
import type { Workspace } from "../workspace.js";

export function forwardOf(workspace: Workspace, message: Message): Attached {
  const { channel, ts, user, text, blocks, attachments, files, bot_profile } = message;
  return structuredClone({
    is_share: true,
    is_msg_unfurl: true,
    author_name: bot_profile?.name ?? workspace.findUser(user)?.real_name,
    channel_id: channel,
    ts,
    text,
    ...(blocks && { message_blocks: [{ message: { blocks } }] }),
    ...(attachments && { attachments }),
    ...(files && { files }),
  });
}

export const pastedTableOf = (cells: string[][]): Attached => ({
  fallback: "[no preview available]",
  blocks: [{ type: "table", rows: cells.map((row) => row.map((text) => ({ type: "raw_text", text }))) }],
});
