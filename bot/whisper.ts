import type { KnownBlock } from "@slack/types";
import type { Logger } from "pino";
import { escape, paragraph, truncate } from "../views/text.js";
import { explain, refusalOf } from "./errors.js";
import { respond } from "./respond.js";
import type { Slack } from "./slack.js";

/** Where someone was when they acted. */
export interface Place {
  channel?: string;
  thread?: string;
  responseUrl?: string;
  isFromHome?: boolean;
  /** The channel is a direct message, with the bot or among people. */
  isDirect?: boolean;
}

/** Commands, shortcuts and clicks carry no channel type, only an id and a name. */
export const isDirect = ({ id = "", name = "" }: { id?: string; name?: string } = {}): boolean =>
  name === "directmessage" || name.startsWith("mpdm-") || id.startsWith("D");

export interface Words {
  text: string;
  blocks: KnownBlock[];
}

export const wordsOf = (text: string, blocks: KnownBlock[] = [paragraph(text)]): Words => ({
  text: escape(truncate(text, 700)),
  blocks,
});

const noUnfurling = { unfurl_links: false, unfurl_media: false };

/** Tells one person, as near to where they are as Slack allows. It never rejects. */
export async function whisper(
  { slack, log }: { slack: Slack; log: Logger },
  user: string,
  { channel, thread, responseUrl }: Place,
  words: Words,
): Promise<void> {
  const { chat } = slack.prompt;
  const quiet = { ...words, ...noUnfurling };
  const inChannel = channel && (() => chat.postEphemeral({ ...words, channel, user, thread_ts: thread }));
  const inReply =
    responseUrl &&
    (() => respond(responseUrl, { ...quiet, response_type: "ephemeral", replace_original: false }));
  const direct = (): Promise<unknown> => chat.postMessage({ ...quiet, channel: user });
  let reason = "";
  // A response URL spends no rate limit, but it cannot reach into a thread privately.
  for (const send of thread ? [inChannel, inReply, direct] : [inReply, inChannel, direct]) {
    try {
      if (!send) continue;
      await send();
      return;
    } catch (error) {
      reason = explain(error);
    }
  }
  log.warn({ user, reason }, "A private message could not be delivered");
}

/** A direct message that must not be lost: it rejects if another try may succeed. */
export async function notify(
  { slack, log }: { slack: Slack; log: Logger },
  user: string,
  words: Words,
): Promise<void> {
  try {
    await slack.client.chat.postMessage({ ...words, ...noUnfurling, channel: user });
  } catch (error) {
    if (refusalOf(error) === undefined) throw error;
    log.warn({ user, reason: explain(error) }, "Slack refused a direct message.");
  }
}
