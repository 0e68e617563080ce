import { randomUUID } from "node:crypto";
import type { KnownBlock } from "@slack/types";
import { markings, type SlackMessage, tokenOf } from "../delivery/posts/posting.js";
import { pagesOf } from "../directory/cached-read.js";
import { codeOf } from "../errors.js";
import type { Trial } from "./trial.js";

const TEXT = "A trial by threadrun doctor";
/** Our clock and Slack's may differ by this much. */
const CLOCK_MARGIN_MS = 120_000;

/** The trial's messages in one conversation, marked as delivery marks its own. The first opens a thread for the rest. */
export class TrialPosts {
  root: string | undefined;
  private readonly token = randomUUID();
  private readonly oldest = String(Math.floor((Date.now() - CLOCK_MARGIN_MS) / 1000));
  private readonly known = new Set<string>();

  constructor(
    private readonly trial: Trial,
    readonly channel: string,
    where: string,
  ) {
    trial.undoLater(`what is left of the trial ${where}`, () => this.deleteAll());
  }

  /** Resolves to its `ts`. */
  async post(blocks: KnownBlock[]): Promise<string> {
    const { ts = "" } = await this.trial.client.chat.postMessage({
      ...this.content(blocks),
      thread_ts: this.root,
    });
    this.root ??= ts;
    return this.note(ts);
  }

  async edit(ts: string, blocks: KnownBlock[]): Promise<void> {
    await this.trial.client.chat.update({ ...this.content(blocks), ts });
  }

  /** For a message of the trial that was made in another way. */
  note(ts: string): string {
    this.known.add(ts);
    return ts;
  }

  /** The replies in a thread, or without one the conversation's recent messages. */
  async read(thread?: string): Promise<SlackMessage[]> {
    const { conversations } = this.trial.client;
    const range = { channel: this.channel, oldest: this.oldest, limit: 200, include_all_metadata: true };
    const pages = pagesOf<{ messages?: SlackMessage[]; response_metadata?: { next_cursor?: string } }>(
      (cursor) =>
        thread
          ? conversations.replies({ ...range, cursor, ts: thread })
          : conversations.history({ ...range, cursor }),
    );
    const all: SlackMessage[] = [];
    for await (const { messages = [] } of pages) all.push(...messages.filter(({ ts }) => ts !== thread));
    return all;
  }

  isMarked(message: SlackMessage): boolean {
    return tokenOf(message) === this.token;
  }

  private content(blocks: KnownBlock[]): { channel: string; text: string; blocks: KnownBlock[] } {
    return { channel: this.channel, text: TEXT, blocks, ...markings({ token: this.token }) };
  }

  /** Slack names no message for a lost answer or a shared file. A stream and a file's message have no metadata. */
  private async noteUnknown(): Promise<void> {
    const all = [
      ...(await this.read()).filter((one) => this.isMarked(one)),
      ...(this.root ? await this.read(this.root) : []),
    ];
    for (const message of all)
      if (
        message.ts &&
        message.user === this.trial.bot.userId &&
        (!message.metadata || this.isMarked(message))
      )
        this.note(message.ts);
  }

  private async deleteAll(): Promise<void> {
    const failures: unknown[] = [];
    const keep = (error: unknown): unknown =>
      /^(message|thread)_not_found$/.test(codeOf(error) ?? "") || failures.push(error);
    await this.noteUnknown().catch(keep);
    // Replies go first, or Slack would leave a tombstone in place of the first message.
    for (const ts of [...this.known].sort().reverse())
      await this.trial.client.chat.delete({ channel: this.channel, ts }).catch(keep);
    if (failures.length > 0) throw failures[0];
  }
}
