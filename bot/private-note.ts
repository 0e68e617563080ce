// Telling one person something that nobody else should see.
import type { KnownBlock } from "@slack/types";
import { escape, paragraph, truncate } from "../views/text.js";
import { explain, refusalOf } from "./errors.js";
import { respond } from "./response-url.js";
import type { Services } from "./services.js";

/** Where someone was when they acted. */
export interface Origin {
  channel?: string;
  thread?: string;
  responseUrl?: string;
  isFromHome?: boolean;
  /** The channel is a direct message, with the bot or among people. */
  isDirect?: boolean;
}

export interface Note {
  text: string;
  blocks: KnownBlock[];
}

type Recipient = { services: Services; user: string; origin: Origin };

const EXPOSED =
  "Other people can read this channel now, so the run shows nothing more here. Follow it on this app's Home tab.";

const noUnfurling = { unfurl_links: false, unfurl_media: false };

export const noteOf = (text: string, blocks: KnownBlock[] = [paragraph(text)]): Note => ({
  text: escape(truncate(text, 700)),
  blocks,
});

/** Tries three routes, the nearest to where the person is first. It never rejects. */
export async function replyPrivately({ services, user, origin }: Recipient, note: Note): Promise<void> {
  const { channel, thread, responseUrl } = origin;
  const { chat } = services.slack.prompt;
  const quiet = { ...note, ...noUnfurling };
  const ephemeral = channel && (() => chat.postEphemeral({ ...note, channel, user, thread_ts: thread }));
  const byUrl =
    responseUrl &&
    (() => respond(responseUrl, { ...quiet, response_type: "ephemeral", replace_original: false }));
  const direct = (): Promise<unknown> => chat.postMessage({ ...quiet, channel: user });
  let reason = "";
  // A response URL spends no rate limit, but it cannot reach into a thread privately.
  for (const send of thread ? [ephemeral, byUrl, direct] : [byUrl, ephemeral, direct]) {
    try {
      if (!send) continue;
      await send();
      return;
    } catch (error) {
      reason = explain(error);
    }
  }
  services.logger.warn({ user, reason }, "A private message could not be delivered");
}

/** Cards stop changing once outsiders can read a run's channel, which would look as if nothing had happened. */
export async function warnIfExposed(recipient: Recipient): Promise<void> {
  const { channel, isDirect } = recipient.origin;
  if (channel && !isDirect && (await recipient.services.delivery.channels.isExposed(channel)))
    await replyPrivately(recipient, noteOf(EXPOSED));
}

/** A direct message that must not be lost: it rejects if another try may succeed. */
export async function sendDirect(
  { slack, logger }: Pick<Services, "slack" | "logger">,
  user: string,
  note: Note,
): Promise<void> {
  try {
    await slack.client.chat.postMessage({ ...note, ...noUnfurling, channel: user });
  } catch (error) {
    if (refusalOf(error) === undefined) throw error;
    logger.warn({ user, reason: explain(error) }, "Slack refused a direct message.");
  }
}
