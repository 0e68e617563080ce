import { setTimeout as sleep } from "node:timers/promises";
import type { Connection, Model } from "mongoose";
import { KeyedQueue } from "../../engine/async/keyed-queue.js";
import { modelOf } from "../../engine/store/database.js";
import { link, section } from "../../views/text.js";
import { noteOf, warnIfExposed } from "../private-note.js";
import type { Outcome } from "../reply.js";
import type { Services } from "../services.js";
import { startFromMessage } from "../start/typed.js";
import { decodeText } from "../text.js";
import { attachmentsOf } from "./attachments.js";
import {
  answerMessage,
  type Incoming,
  incomingOf,
  isWrittenByPerson,
  type SlackMessage,
  type Written,
} from "./incoming.js";

/** How long a reply waits for its thread to go on record. It leaves time to store the reply within the 3 s that Slack allows. */
const THREAD_WAIT = 1500;

/** The engine knows the messages that it took. This also knows those that were refused or only answered. */
interface TakenRecord {
  _id: string;
  at: Date;
  isAnswered?: true;
}

export const REMEMBERED_FOR = 7 * 24 * 3600_000;

/** Takes each message once, however often it is delivered, and a thread's messages in order. */
export class MessageIntake {
  private readonly taken: Model<TakenRecord>;
  private readonly threads = new KeyedQueue();

  constructor(
    private readonly services: Services,
    connection: Connection,
  ) {
    this.taken = modelOf(connection, "heard", [[{ at: 1 }, { expireAfterSeconds: REMEMBERED_FOR / 1000 }]]);
  }

  /** Rejects if the message could not be stored. */
  async take(message: SlackMessage): Promise<void> {
    if (!isWrittenByPerson(message)) return;
    const thread = `${message.channel}/${message.thread_ts ?? message.ts}`;
    await this.threads.add(thread, () => this.takeOnce(message));
  }

  private async takeOnce(written: Written): Promise<void> {
    const { userId: bot } = await this.services.slack.identity();
    // Bolt drops the events of the bot's own user, but messages that are read back from history come here directly.
    if (written.user === bot) return;
    const message = incomingOf(this.services, written, bot);
    if (!message.origin.thread && !message.isAddressed && !message.isInPrivateChannel) return;
    if (await this.taken.exists({ _id: message.id })) return;
    const result = await this.resultOf(message);
    if (!result) return;
    // Slack could not say who wrote it; that may have changed by the time it is sent again.
    if (!result.ok && result.code === "unavailable") throw new Error(result.message);
    const answer = result.ok ? result.note : result.message;
    const before = await this.taken
      .findByIdAndUpdate(
        message.id,
        { at: new Date(), ...(answer && { isAnswered: true }) },
        { upsert: true },
      )
      .lean();
    if (!before && result.ok) await warnIfExposed(message);
    if (!answer || before?.isAnswered) return;
    await answerMessage(message, noteOf(answer, result.blocks)).catch(async (error: unknown) => {
      // Taking it again changes nothing, and gives the answer anew.
      await this.taken.deleteOne({ _id: message.id });
      throw error;
    });
  }

  /** Undefined for a message that is not meant for us. */
  private async resultOf(message: Incoming): Promise<Outcome | undefined> {
    const { engine, delivery, slack } = this.services;
    const { user, id, writtenAt, files } = message;
    const thread = await this.threadOf(message);
    if (thread) {
      const { run, session } = thread;
      const [text, attachments] = [decodeText(message.encodedText), await attachmentsOf(slack, files)];
      return engine.act(
        run,
        user,
        { type: "message", session, text, writtenAt, isAddressed: message.isAddressed, attachments },
        id,
      );
    }
    const meant = await this.runMeantBy(message);
    if (meant) return pointerTo(await delivery.permalink(meant));
    return message.isAddressed ? startFromMessage(message, await attachmentsOf(slack, files)) : undefined;
  }

  /** A reply can overtake Slack's answer to the post that began its thread, so that answer is waited for. */
  private async threadOf(message: Incoming): Promise<{ run: string; session: string } | undefined> {
    const { channel, thread: threadTs, isDirect } = message.origin;
    if (!threadTs) return undefined;
    const { delivery } = this.services;
    for (const until = Date.now() + THREAD_WAIT; Date.now() < until; await sleep(50)) {
      // Asked first, or the thread could go on record between the two questions.
      const isInDoubt =
        message.mayReplyToBot &&
        (await (isDirect
          ? delivery.posts.hasUnconfirmedDirect(message.user)
          : delivery.posts.hasUnconfirmedThread(channel)));
      const thread = await delivery.posts.threadOf(channel, threadTs);
      if (thread || !isInDoubt) return thread;
    }
    throw new Error("A reply came to a thread whose first message is not on record yet.");
  }

  /** A run's own channel, and the thread of a direct message about it, both look like places to answer it. */
  private async runMeantBy({
    origin,
    isAddressed,
    isInPrivateChannel,
  }: Incoming): Promise<string | undefined> {
    const { channel, thread: threadTs, isDirect } = origin;
    const { delivery } = this.services;
    if (isDirect && threadTs) return delivery.posts.subjectOf(channel, threadTs);
    const owner = isInPrivateChannel && !isAddressed ? await delivery.channels.ownerOf(channel) : undefined;
    return owner?.isLive ? owner.run : undefined;
  }
}

function pointerTo(address: string | undefined): Outcome {
  const say = (thread: string): string => `The run reads only what is written in ${thread}. Send it there.`;
  return { ok: true, note: say("its thread"), blocks: [section(say(link(address, "its thread")))] };
}
