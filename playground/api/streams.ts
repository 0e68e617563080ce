import { z } from "zod";
import { acceptMessageBlocks } from "../blocks/check.js";
import { textOf } from "../blocks/read.js";
import { refuse } from "../errors.js";
import { type Block, BOT_ID, isStreaming, type Message } from "../model.js";
import type { Simulator } from "../simulator.js";
import { receipt, storedMessage } from "./chat.js";
import { type Content, metadataOf, notePings, threadOf } from "./content.js";
import { type Args, type Methods, optional, required, TIER_2, TIER_4, writableChannel } from "./method.js";

const MAX_STREAM_BYTES = 11_000;
const chunkSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("markdown_text"), text: z.string() }),
  z.object({ type: z.literal("blocks"), blocks: z.unknown() }),
]);
type Chunk = z.infer<typeof chunkSchema>;

function chunksOf(args: Args): Chunk[] {
  const text = optional(args, "markdown_text");
  if (text && args.chunks) refuse("cannot_provide_both_markdown_text_and_chunks");
  if (text) return [{ type: "markdown_text", text }];
  return z.array(chunkSchema).safeParse(args.chunks ?? []).data ?? refuse("invalid_chunks");
}

function withChunk(blocks: Block[], chunk: Chunk): Block[] {
  if (chunk.type === "blocks") return [...blocks, ...acceptMessageBlocks(chunk.blocks)];
  const last = blocks.at(-1)?.text;
  return typeof last === "string"
    ? blocks.with(-1, { type: "markdown", text: last + chunk.text })
    : [...blocks, { type: "markdown", text: chunk.text }];
}

function extended(slack: Simulator, before: Block[], args: Args): Required<Content> {
  const blocks = chunksOf(args).reduce(withChunk, before);
  if (Buffer.byteLength(textOf(blocks)) > MAX_STREAM_BYTES) refuse("msg_too_long");
  const content = { blocks, text: blocks.map(({ text }) => (typeof text === "string" ? text : "")).join("") };
  notePings(slack, content);
  return content;
}

function openStream(slack: Simulator, args: Args): Message {
  const message = storedMessage(slack, args);
  writableChannel(slack, message.channel);
  if (message.bot_id !== BOT_ID) refuse("message_not_owned_by_app");
  if (!isStreaming(message)) refuse("message_not_in_streaming_state");
  if (message.stream?.mode === "text" ? args.chunks : args.markdown_text) refuse("streaming_mode_mismatch");
  return message;
}

export const streamMethods: Methods = {
  "chat.startStream": {
    perMinute: TIER_2,
    scope: "chat:write",
    run(slack, args) {
      const { id: channel, is_im, user: peer } = writableChannel(slack, required(args, "channel"));
      const thread = threadOf(slack, channel, args);
      if (!is_im && !thread.thread_ts) refuse("invalid_thread_ts");
      for (const name of ["recipient_user_id", "recipient_team_id"])
        if (!is_im && !args[name]) refuse(`missing_${name}`);
      const named = slack.workspace.users.find(
        ({ id, team_id }) => id === args.recipient_user_id && team_id === args.recipient_team_id,
      );
      const opening = extended(slack, [], args);
      const stream = {
        opening,
        recipient: peer ?? named?.id,
        closesAt: Date.now() + slack.settings.timing.streamMs,
        mode: args.markdown_text ? "text" : "chunks",
      } as const;
      return receipt(slack.activity.postAsBot({ channel, ...thread, ...opening, stream }));
    },
  },
  "chat.appendStream": {
    perMinute: TIER_4,
    scope: "chat:write",
    run(slack, args) {
      const message = openStream(slack, args);
      void slack.activity.edit(message, extended(slack, message.blocks ?? [], args));
      return { channel: message.channel, ts: message.ts };
    },
  },
  "chat.stopStream": {
    perMinute: TIER_2,
    scope: "chat:write",
    run(slack, args) {
      const message = openStream(slack, args);
      const { text, blocks } = extended(slack, message.blocks ?? [], args);
      const closing = acceptMessageBlocks(args.blocks ?? []);
      void slack.activity.edit(message, {
        text,
        blocks: [...blocks, ...closing],
        ...metadataOf(slack, args),
        stream: undefined,
      });
      return receipt(message);
    },
  },
};
