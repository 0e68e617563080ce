import { refuse } from "../errors.js";
import { type Block, BOT_ID, BOT_USER_ID, isStreaming, type Message } from "../model.js";
import type { Simulator } from "../simulator.js";
import { onWire } from "../workspace.js";
import { contentOf, metadataOf, noteUnfurls, threadOf } from "./content.js";
import {
  type Args,
  flag,
  type Methods,
  optional,
  required,
  TIER_3,
  TIER_4,
  visibleChannel,
  writableChannel,
} from "./method.js";

const MAX_UPDATE_BYTES = 4000;

/** Slack stores Markdown as rich text, except for its headings and tables. */
const isRichText = ({ type, text }: Block): boolean =>
  type === "rich_text" || (type === "markdown" && typeof text === "string" && /^ *[^\s#|]/m.test(text));

export function storedMessage(slack: Simulator, args: Args, tsName = "ts"): Message {
  const channel = visibleChannel(slack, required(args, "channel"));
  const message = slack.workspace.message(channel.id, required(args, tsName));
  return message && !message.visibleTo && message.subtype !== "tombstone"
    ? message
    : refuse("message_not_found");
}

export const receipt = (message: Message): object => ({
  channel: message.channel,
  ts: message.ts,
  message: onWire(message),
});

export const chatMethods: Methods = {
  "chat.postMessage": {
    perMinute: 300,
    scope: "chat:write",
    run(slack, args) {
      const channel = writableChannel(slack, required(args, "channel")).id;
      const content = contentOf(slack, args);
      const thread = threadOf(slack, channel, args);
      const broadcast =
        thread.thread_ts && flag(args, "reply_broadcast") ? { subtype: "thread_broadcast" } : {};
      noteUnfurls(slack, content, args);
      return receipt(
        slack.activity.postAsBot({
          channel,
          ...content,
          ...thread,
          ...broadcast,
          ...metadataOf(slack, args),
        }),
      );
    },
  },
  "chat.postEphemeral": {
    perMinute: TIER_4,
    scope: "chat:write",
    run(slack, args) {
      const { id: channel, members } = writableChannel(slack, required(args, "channel"));
      const visibleTo = required(args, "user");
      if (!members.includes(visibleTo)) refuse("user_not_in_channel");
      const content = contentOf(slack, args);
      const thread = threadOf(slack, channel, args);
      if (thread.thread_ts && slack.workspace.thread(channel, thread.thread_ts).length < 2) {
        slack.violations.push(`an ephemeral in a thread without replies is never shown: ${content.text}`);
        return { message_ts: slack.workspace.nextTs() };
      }
      return { message_ts: slack.activity.postAsBot({ channel, visibleTo, ...content, ...thread }).ts };
    },
  },
  "chat.update": {
    perMinute: TIER_3,
    scope: "chat:write",
    run(slack, args) {
      const message = storedMessage(slack, args);
      if (slack.workspace.channel(message.channel).is_archived) refuse("is_inactive");
      if (message.bot_id !== BOT_ID) refuse("cant_update_message");
      if (isStreaming(message)) refuse("streaming_state_conflict");
      if (Buffer.byteLength(optional(args, "text") ?? "") > MAX_UPDATE_BYTES) refuse("msg_too_long");
      const content = contentOf(slack, args);
      if (
        message.blocks?.length &&
        message.blocks.every(isRichText) &&
        content.blocks?.some(isRichText) === false
      )
        refuse("block_mismatch");
      const edited = { user: BOT_USER_ID, ts: slack.workspace.nextTs() };
      void slack.activity.edit(message, {
        ...content,
        ...metadataOf(slack, args),
        edited,
        stream: undefined,
      });
      return receipt(message);
    },
  },
  "chat.delete": {
    perMinute: TIER_3,
    scope: "chat:write",
    run(slack, args) {
      const message = storedMessage(slack, args);
      if (message.bot_id !== BOT_ID || slack.workspace.channel(message.channel).is_archived)
        refuse("cant_delete_message");
      void slack.activity.delete(message);
      return { channel: message.channel, ts: message.ts };
    },
  },
  "chat.getPermalink": {
    perMinute: 300,
    run(slack, args) {
      const { channel, ts, thread_ts } = storedMessage(slack, args, "message_ts");
      const query = thread_ts ? `?thread_ts=${thread_ts}&cid=${channel}` : "";
      return { channel, permalink: `${slack.origin}/archives/${channel}/p${ts.replace(".", "")}${query}` };
    },
  },
};
