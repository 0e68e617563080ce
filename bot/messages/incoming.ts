import { context, date } from "../../views/text.js";
import { retryOnRateLimit } from "../directory/cached-read.js";
import type { Interaction } from "../interaction.js";
import { type Note, type Origin, replyPrivately, sendDirect } from "../private-note.js";
import type { Services } from "../services.js";
import type { ReadableMessage } from "./read.js";

/** What a `message` event, an `app_mention` event and a message in a thread's history have in common. */
export interface SlackMessage extends ReadableMessage {
  channel: string;
  ts?: string;
  thread_ts?: string;
  parent_user_id?: string;
  channel_type?: string;
  subtype?: string;
}

export type Written = SlackMessage & { ts: string; user: string };

const writtenSubtypes = [undefined, "file_share", "thread_broadcast", "me_message"];

export function isWrittenByPerson(message: SlackMessage): message is Written {
  const { subtype, ts, user, bot_id } = message;
  return writtenSubtypes.includes(subtype) && !!ts && !!user && user !== "USLACKBOT" && !bot_id;
}

/** Slack's own retries take about six minutes. */
const LATE_AFTER = 10 * 60_000;

/** A person's message. */
export interface Incoming extends Interaction {
  origin: Origin & { channel: string };
  ts: string;
  writtenAt: number;
  /** Its writer has probably left, and may no longer want what it asks. */
  isLate: boolean;
  /** In Slack's encoding, without a leading mention of the bot. */
  encodedText: string;
  /** It mentions the bot, or is a direct message to it. */
  isAddressed: boolean;
  mayReplyToBot: boolean;
  isInPrivateChannel: boolean;
  /** As Slack gave it; see `readMessage`. */
  content: ReadableMessage;
}

export function incomingOf(services: Services, message: Written, botUser: string): Incoming {
  const { channel, ts, user, text = "" } = message;
  const isDirect = message.channel_type === "im";
  const mention = `<@${botUser}(\\|[^<>]*)?>`;
  const writtenAt = Math.floor(Number(ts) * 1000);
  return {
    services,
    user,
    // Slack sends a mention as two events with different ids, so the message itself is the identity.
    id: `${channel}/${ts}`,
    origin: { channel, thread: message.thread_ts === ts ? undefined : message.thread_ts, isDirect },
    ts,
    writtenAt,
    isLate: Date.now() - writtenAt > LATE_AFTER,
    encodedText: text.replace(new RegExp(`^\\s*${mention}[\\s,:]*`), ""),
    isAddressed: isDirect || new RegExp(mention).test(text),
    // Not every kind of reply says whose message it answers.
    mayReplyToBot: (message.parent_user_id ?? botUser) === botUser,
    isInPrivateChannel: message.channel_type === "group",
    content: message,
  };
}

/** A message, and the thread that it is in or opens. */
export interface Spot {
  channel: string;
  thread: string;
  ts: string;
}

export const spotOf = ({ origin: { channel, thread }, ts }: Incoming): Spot => ({
  channel,
  thread: thread ?? ts,
  ts,
});

/** In a direct message the answer can be a message that stays. A late one has to be, to be seen at all. */
export function answerMessage(message: Incoming, answer: Note): Promise<void> {
  const { services, user, origin, isLate, writtenAt } = message;
  if (!isLate && !origin.isDirect) return replyPrivately(message, answer);
  const where = origin.isDirect ? "" : ` in <#${origin.channel}>`;
  const about = context(`You wrote${where} ${date(writtenAt)}, when Threadrun could not hear you.`);
  const blocks = isLate ? [about, ...answer.blocks] : answer.blocks;
  return retryOnRateLimit(() => sendDirect(services, user, { ...answer, blocks }));
}
