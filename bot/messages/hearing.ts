import { setTimeout as sleep } from "node:timers/promises";
import type { Model } from "mongoose";
import { KeyedQueue } from "../../engine/async/keyed-queue.js";
import { modelOf } from "../../engine/store/database.js";
import { link, section } from "../../views/text.js";
import type { Services, Told } from "../interaction.js";
import { startFromText } from "../start/typed.js";
import { Incoming, isWrittenByPerson, type SlackMessage, type Written } from "./incoming.js";

/** It leaves time to store the reply within the 3 s that Slack allows. */
const ROOT_PATIENCE = 1500;

/** The engine knows the messages that it took. This also knows those that were refused or only answered. */
interface HeardRecord {
  _id: string;
  at: Date;
  isAnswered?: true;
}

export const MEMORY = 7 * 24 * 3600_000;

/** Takes each message once, however often it is delivered, and a thread's messages in order. */
export class Hearing {
  readonly #services: Services;
  readonly #heard: Model<HeardRecord>;
  readonly #threads = new KeyedQueue();

  constructor(services: Services) {
    this.#services = services;
    this.#heard = modelOf(services.engine.database.connection, "heard", [
      [{ at: 1 }, { expireAfterSeconds: MEMORY / 1000 }],
    ]);
  }

  /** Rejects if the message could not be stored. */
  async hear(message: SlackMessage): Promise<void> {
    if (!isWrittenByPerson(message)) return;
    const thread = `${message.channel}/${message.thread_ts ?? message.ts}`;
    await this.#threads.add(thread, () => this.#take(message));
  }

  async #take(written: Written): Promise<void> {
    const message = new Incoming(this.#services, written, (await this.#services.slack.identity()).userId);
    if (!message.threadTs && !message.isAddressed && !message.isInPrivateChannel) return;
    if (await this.#heard.exists({ _id: message.id })) return;
    const result = await this.#resultOf(message);
    if (!result) return;
    // Slack could not say who wrote it; that may have changed by the time it is sent again.
    if (!result.ok && result.code === "unavailable") throw new Error(result.message);
    const answer = result.ok ? result.note : result.message;
    const before = await this.#heard
      .findByIdAndUpdate(
        message.id,
        { at: new Date(), ...(answer && { isAnswered: true }) },
        { upsert: true },
      )
      .lean();
    if (!before && result.ok) await message.warnIfExposed();
    if (!answer || before?.isAnswered) return;
    await message.tell(answer, result.blocks).catch(async (error: unknown) => {
      // Taking it again changes nothing, and gives the answer anew.
      await this.#heard.deleteOne({ _id: message.id });
      throw error;
    });
  }

  /** Undefined for a message that is not meant for us. */
  async #resultOf(message: Incoming): Promise<Told | undefined> {
    const { engine, delivery } = this.#services;
    const thread = await this.#threadOf(message);
    if (thread) {
      const { text, user, id, writtenAt } = message;
      const attachments = await message.attachments();
      return engine.act(
        thread.run,
        user,
        { type: "message", session: thread.session, text, writtenAt, attachments },
        id,
      );
    }
    const meant = await this.#runMeantBy(message);
    if (meant) return pointerTo(await delivery.permalink(meant));
    if (!message.isAddressed) return undefined;
    return startFromText(
      message,
      message.encodedText,
      "message",
      await message.attachments(),
      message.isLate,
    );
  }

  /** A reply can overtake Slack's answer to the post that began its thread, so that answer is waited for. */
  async #threadOf({
    channel,
    threadTs,
    user,
    isDirect,
    mayReplyToBot,
  }: Incoming): Promise<{ run: string; session: string } | undefined> {
    if (!threadTs) return undefined;
    const { delivery } = this.#services;
    for (const patience = Date.now() + ROOT_PATIENCE; Date.now() < patience; await sleep(50)) {
      // Asked first, or the thread could go on record between the two questions.
      const isInDoubt =
        mayReplyToBot &&
        (await (isDirect
          ? delivery.posts.hasUnconfirmedDirect(user)
          : delivery.posts.hasUnconfirmedThread(channel)));
      const thread = await delivery.posts.threadOf(channel, threadTs);
      if (thread || !isInDoubt) return thread;
    }
    throw new Error("A reply came to a thread whose first message is not on record yet.");
  }

  /** A run's own channel, and the thread of a direct message about it, both look like places to answer it. */
  async #runMeantBy({
    channel,
    threadTs,
    isDirect,
    isAddressed,
    isInPrivateChannel,
  }: Incoming): Promise<string | undefined> {
    const { delivery } = this.#services;
    if (isDirect && threadTs) return delivery.posts.subjectOf(channel, threadTs);
    const owner = isInPrivateChannel && !isAddressed ? await delivery.channels.ownerOf(channel) : undefined;
    return owner?.isLive ? owner.run : undefined;
  }
}

function pointerTo(address: string | undefined): Told {
  const say = (thread: string): string => `The run reads only what is written in ${thread}. Send it there.`;
  return { ok: true, note: say("its thread"), blocks: [section(say(link(address, "its thread")))] };
}
