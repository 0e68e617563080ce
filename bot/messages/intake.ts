import { setTimeout as sleep } from "node:timers/promises";
import type { Connection, Model } from "mongoose";
import { KeyedQueue } from "../../engine/async/keyed-queue.js";
import { awaitsAnswer, isOver } from "../../engine/rules/agents/chat.js";
import { mustJoin } from "../../engine/rules/requests/rights.js";
import type { RunState } from "../../engine/rules/state.js";
import { modelOf } from "../../engine/store/database.js";
import type { Deliveries } from "../../engine/triggers/deliveries.js";
import { link, section } from "../../views/text.js";
import { noteOf, warnIfExposed } from "../private-note.js";
import { note, type Outcome } from "../reply.js";
import type { Services } from "../services.js";
import { assistantAt, converse } from "../start/chat.js";
import { offerFollowUp, offerToAskLate } from "../start/go-on.js";
import type { Said } from "../start/prefills.js";
import { namesWorkflow, startFromMessage } from "../start/typed.js";
import {
  answerMessage,
  type Incoming,
  incomingOf,
  isWrittenByPerson,
  type SlackMessage,
  spotOf,
  type Written,
} from "./incoming.js";
import { readMessage } from "./read.js";
import { takePost } from "./watched.js";
import { withThreadLink } from "./thread-links.js";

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
    private readonly deliveries: Deliveries,
    connection: Connection,
  ) {
    this.taken = modelOf(connection, "heard", [[{ at: 1 }, { expireAfterSeconds: REMEMBERED_FOR / 1000 }]]);
  }

  /** Rejects if the message could not be stored. */
  async take(message: SlackMessage): Promise<void> {
    if (!isWrittenByPerson(message)) return takePost(this.services, this.deliveries, message);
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
    const { engine } = this.services;
    const thread = await this.threadOf(message);
    const owner = thread && (await engine.read(thread.run));
    if (thread && owner?.finishedAt === undefined) return this.passOn(message, thread);
    const meant = !thread && (await this.runMeantBy(message));
    if (meant) return pointerTo(meant, message);

    const { chat } = message.origin.thread
      ? await engine.chatIn(message.origin.channel, message.origin.thread)
      : {};
    const outcome = await (message.isAddressed
      ? this.takeMention(message, chat, owner)
      : this.takeTalk(message, chat));
    if (outcome || (chat && !message.isAddressed)) return outcome;
    if (owner)
      return (await offerFollowUp(message, owner, await saidIn(message))) ?? this.passOn(message, thread);
    return message.isAddressed ? startFromMessage(message, await saidIn(message)) : undefined;
  }

  private async passOn(
    message: Incoming,
    { run, session }: { run: string; session: string },
  ): Promise<Outcome> {
    const { text, quoted, writtenAt, attachments } = await saidIn(message);
    const action = {
      type: "message",
      session,
      text,
      quoted,
      writtenAt,
      isAddressed: message.isAddressed,
      attachments,
    } as const;
    const { services } = this;
    return withThreadLink(services, run, await services.engine.act(run, message.user, action, message.id));
  }

  /** Undefined if no workflow answers mentions there. */
  private async takeMention(
    message: Incoming,
    chat?: RunState,
    finished?: RunState,
  ): Promise<Outcome | undefined> {
    const said = await saidIn(message);
    const isLive = chat !== undefined && !isOver(chat);
    // One word may well be the answer to the agent's question, even if a workflow has that name.
    const mayBeAnswer = isLive && awaitsAnswer(chat) && !said.text.includes("=");
    if (!mayBeAnswer && (await namesWorkflow(message))) return startFromMessage(message, said);
    if (isLive || !message.isLate || chat?.threadHeard.has(message.ts))
      return converse(message, said, finished);
    const assistant = await assistantAt(message, said);
    return assistant && ("ok" in assistant ? assistant : offerToAskLate(message, said));
  }

  /** A chat reads other talk at its next mention. Once it has ended, each person is told so once. */
  private async takeTalk(message: Incoming, chat?: RunState): Promise<Outcome | undefined> {
    if (!chat || !isOver(chat) || message.isLate) return undefined;
    const told = await this.taken.findByIdAndUpdate(
      `${chat.id}/${message.user}`,
      { at: new Date() },
      { upsert: true },
    );
    return told ? undefined : offerFollowUp(message, chat, await saidIn(message));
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

async function saidIn(message: Incoming): Promise<Said> {
  const { services, origin, writtenAt, content } = message;
  return {
    ...spotOf(message),
    isDirect: origin.isDirect,
    writtenAt,
    ...(await readMessage(services, content)),
  };
}

async function pointerTo(run: string, { services, user }: Incoming): Promise<Outcome> {
  const state = await services.engine.read(run);
  if (state?.chat?.isDirect && state.initiator.id !== user) {
    const { name } = state.initiator;
    return note(
      `No agent reads this, since the run is in a direct message with ${name}. Ask them, or use the card's buttons.`,
    );
  }
  const writer = state && (await services.directory.actor(user));
  if (writer && mustJoin(state, writer))
    return note(
      "No agent reads this. The run reads only its thread, which is in a private channel. If you are asked to approve, Review has Join channel.",
    );
  const address = await services.delivery.permalink(run);
  const how = state?.chat && !state.chat.isDirect ? ", with a mention of the bot" : "";
  const say = (thread: string): string =>
    `The run reads only what is written in ${thread}. Send it there${how}.`;
  return { ok: true, note: say("its thread"), blocks: [section(say(link(address, "its thread")))] };
}
