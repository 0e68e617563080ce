// Apps' posts in the channels that triggers watch.
import { holdersOf, only } from "../../engine/rules/people.js";
import type { Deliveries } from "../../engine/triggers/deliveries.js";
import { noteOf, sendDirect } from "../private-note.js";
import type { Services } from "../services.js";
import type { SlackMessage } from "./incoming.js";
import { asOneText, readMessage } from "./read.js";

const postSubtypes = [undefined, "bot_message", "file_share", "thread_broadcast"];

/** Rejects if the post could not be stored. Our own posts never count, or a run's card could start the next run. */
export async function takePost(
  services: Services,
  deliveries: Deliveries,
  message: SlackMessage,
): Promise<void> {
  const { channel, ts, thread_ts, bot_id: bot, subtype } = message;
  if (!bot || !ts || !postSubtypes.includes(subtype)) return;
  if (bot === (await services.slack.identity()).botId) return;
  const sender = { channel, bot };
  if (!(await deliveries.isAwaited(sender))) return;
  const [post, ...quoted] = (await readMessage(services, message)).quoted;
  const text = asOneText({ text: post?.text ?? "", quoted });
  const event = { text, channel, ts, thread_ts: thread_ts ?? ts, bot_id: bot };
  await deliveries.receive({ sender, id: ts, postedAt: Number(ts) * 1000, event, headers: {} });
}

/** Admins hear of it when Slack does not know the user. */
export function tellOfRefusedEvent(services: Pick<Services, "slack" | "engine" | "logger">) {
  return async (user: string, text: string): Promise<void> => {
    const { directory } = services.engine;
    const named = await directory.members(only(user));
    for (const { id } of named.length ? named : await directory.members(holdersOf("admin")))
      await sendDirect(services, id, noteOf(text));
  };
}
