// Where messages that no process received can be read back from.
import { looksLikeRunChannel } from "../delivery/channel/name.js";
import { pagesOf } from "../directory/cached-read.js";
import { codeOf, explain } from "../errors.js";
import type { Services } from "../services.js";
import type { MessageSource } from "./catch-up.js";
import type { MessageIntake } from "./intake.js";

/** A conversation's history tells of new replies only through their thread's first message. */
const THREAD_AGE = 24 * 3600_000;

const goneCodes = ["thread_not_found", "channel_not_found", "not_in_channel", "channel_is_limited_access"];

interface Conversation {
  channel: string;
  channel_type: "im" | "group" | "channel";
}

const tsOf = (at: number): string => (at / 1000).toFixed(6);

function unlessGone(error: unknown): void {
  if (!goneCodes.includes(codeOf(error) ?? "")) throw error;
}

/** Reads at a pace that leaves delivery some of each method's calls, for posts whose answer was lost. */
export class History {
  constructor(
    private readonly services: Services,
    private readonly intake: MessageIntake,
  ) {}

  /** The threads of unfinished runs. */
  readonly runs: MessageSource<string> = {
    mark: "listening",
    list: (beganAt) => this.services.engine.queries.runsByUrgency(beganAt),
    read: async (run, since, signal) => {
      for (const { channel, ts } of await this.services.delivery.posts.threadsOf(run))
        await this.readThread(
          { channel, channel_type: channel.startsWith("D") ? "im" : "channel" },
          ts,
          since,
          signal,
        ).catch(unlessGone);
    },
  };

  /** Wherever the bot can be spoken to. */
  readonly conversations: MessageSource<Conversation> = {
    mark: "conversations",
    list: () => {
      let isListed = false;
      return {
        next: async () => {
          const all = isListed ? undefined : await this.list();
          isListed = true;
          return all;
        },
      };
    },
    read: (conversation, since, signal) =>
      this.readConversation(conversation, since, signal).catch(unlessGone),
  };

  /** The runs' own channels come last: they are the most, and their threads are read anyway. */
  private async list(): Promise<Conversation[]> {
    const { slack, logger } = this.services;
    const common: Conversation[] = [];
    const own: Conversation[] = [];
    // Apart, so that an app that was installed without `im:read` still reads its channels.
    for (const types of ["public_channel,private_channel", "im"]) {
      const pages = pagesOf((cursor) =>
        slack.client.users.conversations({ types, exclude_archived: true, limit: 999, cursor }),
      );
      try {
        for await (const page of pages) {
          for (const { id: channel = "", name, is_im, is_private } of page.channels ?? []) {
            const channel_type = is_im ? "im" : is_private ? "group" : "channel";
            (is_private && looksLikeRunChannel(name) ? own : common).push({ channel, channel_type });
          }
        }
      } catch (error) {
        if (codeOf(error) !== "missing_scope") throw error;
        logger.warn({ reason: explain(error) }, "Some missed messages cannot be read");
      }
    }
    return [...common, ...own];
  }

  private async readConversation(
    conversation: Conversation,
    since: number,
    signal: AbortSignal,
  ): Promise<void> {
    const { slack, delivery } = this.services;
    const range = { channel: conversation.channel, oldest: tsOf(since - THREAD_AGE), limit: 999 };
    const isNew = (ts?: string): boolean => Number(ts) * 1000 > since;
    const pages = pagesOf((cursor) =>
      delivery.limiter.onTurn({ method: "conversations.history", priority: () => "progress" }, signal, () =>
        slack.client.conversations.history({ ...range, cursor }),
      ),
    );
    const news = [];
    for await (const { messages = [] } of pages)
      news.push(...messages.filter(({ ts, latest_reply }) => isNew(latest_reply ?? ts)));
    // Slack lists the newest first. A reply that was also sent to the channel is left to its thread, for its order.
    for (const message of news.toReversed())
      if (isNew(message.ts) && message.subtype !== "thread_broadcast")
        await this.intake.take({ ...message, ...conversation });
    for (const { ts = "", latest_reply } of news)
      if (latest_reply) await this.readThread(conversation, ts, since, signal).catch(unlessGone);
  }

  private async readThread(
    conversation: Conversation,
    ts: string,
    since: number,
    signal: AbortSignal,
  ): Promise<void> {
    const { slack, delivery } = this.services;
    const range = { channel: conversation.channel, ts, oldest: tsOf(since), limit: 200 };
    const pages = pagesOf((cursor) =>
      delivery.limiter.onTurn({ method: "conversations.replies", priority: () => "result" }, signal, () =>
        slack.client.conversations.replies({ ...range, cursor }),
      ),
    );
    for await (const { messages = [] } of pages) {
      // The thread's first message comes along, however old it is.
      for (const message of messages)
        if (message.ts !== ts) await this.intake.take({ ...message, ...conversation });
    }
  }
}
