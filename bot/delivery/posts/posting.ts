// Making a post exactly once: the intent is stored first, and a post whose answer was lost is looked for before it is made again.
import type { KnownBlock } from "@slack/types";
import { clamp } from "es-toolkit/math";
import type { Background } from "../../../engine/async/background.js";
import type { Engine } from "../../../engine/engine.js";
import type { Blobs } from "../../../engine/ports.js";
import type { Blob } from "../../../engine/rules/state.js";
import { onlyRefusal, refusalIn } from "../../errors.js";
import { putFile } from "../../file-host.js";
import type { Identity } from "../../slack.js";
import { type SlackGateway, wasNotDone } from "../slack/gateway.js";
import { bundleOf } from "./bundle.js";
import { contentOf } from "./fallback.js";
import type { NewPost } from "./plan.js";
import type { Post, Wanted } from "./post.js";
import type { RunPosts } from "./store.js";

/** Our clock and Slack's may differ by this much. */
const CLOCK_MARGIN_MS = 120_000;
/** A post whose connection broke may take this long to show in the history. */
const ARRIVAL_MS = 1000;

export interface SlackMessage {
  ts?: string;
  user?: string;
  bot_id?: string;
  metadata?: { event_payload?: object };
  files?: { id?: string }[];
}

type Receipt = { channel?: string; ts?: string; message?: { thread_ts?: string } };

/** What every write carries. Unfurling is off: Slack would fetch the links that a model wrote, and so hand out what is in them. */
export const markings = ({ token }: Pick<Post, "token">): object => ({
  metadata: { event_type: "threadrun_message", event_payload: { token } },
  unfurl_links: false,
  unfurl_media: false,
});

/** The token that `markings` gave a message, as Slack shows it again. */
export const tokenOf = ({ metadata }: SlackMessage): string | undefined =>
  (metadata?.event_payload as { token?: string } | undefined)?.token;

export class Posting {
  constructor(
    private readonly engine: Engine,
    private readonly blobs: Blobs,
    private readonly gateway: SlackGateway,
    private readonly background: Background,
    private readonly posts: RunPosts,
  ) {}

  /** To be called on a turn of `chat.postMessage`, or of `chat.startStream` when `asStream`. */
  async post(next: NewPost, asStream: boolean): Promise<void> {
    const { posts, gateway } = this;
    const { channel, thread } = next;
    const { place } = next.message;
    const lastTask = place.kind === "reply" ? posts.lastTaskIn.get(place.session) : undefined;
    const { message, prefix: above, ...shared } = bundleOf(next, lastTask);
    const { key, hash, stream = "" } = message;
    const prefix = JSON.stringify(above);
    const post = await posts.intend({
      key,
      channel,
      hash,
      ...(place.kind === "root" && { rootOf: place.session }),
      ...(place.kind === "reply" && { session: place.session, thread, prefix, ...shared }),
      ...(place.kind === "direct" && { user: place.user, request: place.request }),
      ...(asStream && { isStreaming: true }),
    });
    const content = contentOf(message, above);
    const send = async (): Promise<Receipt> =>
      asStream
        ? this.startStream(post, content.blocks, message)
        : gateway.client.chat.postMessage({ channel, thread_ts: thread, ...content, ...markings(post) });
    const receipt = await send().catch(async (error: unknown) => {
      if (wasNotDone(error)) await posts.forget(post);
      throw error;
    });
    if (asStream) post.streamed = { text: stream, since: this.background.clock.elapsed() };
    const where = { channel: receipt.channel ?? channel, ts: receipt.ts ?? "" };
    const isSealed = place.kind === "direct" && message.isFinal;
    const isOurs = await posts.update(post, { ...where, isSealed });
    // This process was paused just as it sent, and the next holder of the lease has posted the message since.
    if (!isOurs) await refusalIn(gateway.slack.client.chat.delete(where));

    // Slack puts a reply to a deleted message in the channel itself.
    if (place.kind === "reply" && receipt.message && !receipt.message.thread_ts) {
      await posts.update(posts.rootOf(place.session)!, { isGone: true });
      await refusalIn(gateway.client.chat.delete(where));
      await posts.update(post, { isGone: true });
    }
  }

  /** Shares a file in a thread. `mayShare` is asked once the bytes are sent, which may take minutes. */
  async upload({ message, channel, thread }: NewPost, mayShare: () => boolean): Promise<void> {
    const { posts } = this;
    const { key, file: name = "", fileText } = message;
    const source = fileText
      ? Buffer.from(fileText())
      : (await this.engine.read(posts.run))?.files.get(name)?.blob;
    if (!source || !thread) return;
    const earlier = posts.byKey.get(key);
    const post =
      earlier ?? (await posts.intend({ key, channel, thread, file: await this.sendBytes(name, source) }));
    const share = (): Promise<unknown> =>
      this.gateway.call("files.completeUploadExternal", "result", {
        files: [{ id: post.file ?? "", title: name }],
        channel_id: channel,
        thread_ts: thread,
      });
    if (!mayShare()) return;
    if (!earlier) await share();
    // Slack completes an upload only once, so a refusal here means that the first try went through.
    else if (!(await this.search(post))) await refusalIn(share());
    await posts.update(post, { isSealed: true });
  }

  /** Where Slack has a post whose answer never came, if it has. */
  async search(post: Post): Promise<{ channel: string; ts: string } | undefined> {
    const { gateway, background } = this;
    const { intendedAt, user, thread } = post;
    await background.sleep(clamp(intendedAt + ARRIVAL_MS - background.clock.now(), 0, ARRIVAL_MS));
    const bot = await gateway.slack.identity();
    try {
      const direct = user ? await gateway.call("conversations.open", "notice", { users: user }) : undefined;
      const channel = direct?.channel?.id ?? post.channel;
      const oldest = String(Math.floor((intendedAt - CLOCK_MARGIN_MS) / 1000));
      const range = { channel, oldest, limit: 200, include_all_metadata: true };
      const pages: AsyncIterable<{ messages?: SlackMessage[] }> = thread
        ? gateway.pages("conversations.replies", "request", { ...range, ts: thread })
        : gateway.pages("conversations.history", "request", range);
      for await (const { messages } of pages) {
        const ts = messages?.find((message) => this.isOf(post, message, bot))?.ts;
        if (ts) return { channel, ts };
      }
    } catch (error) {
      // Where we may not look, a second copy is better than none.
      onlyRefusal(error);
      background.report(error);
    }
    return undefined;
  }

  private isOf(post: Post, message: SlackMessage, bot: Identity): boolean {
    const { ts, user, bot_id, metadata, files } = message;
    if (post.file) return files?.some(({ id }) => id === post.file) ?? false;
    if (bot_id !== bot.botId && user !== bot.userId) return false;
    if (metadata) return tokenOf(message) === post.token;
    // A stream starts without metadata, as no other post of ours does.
    return (
      Boolean(post.isStreaming) && !files && ![...this.posts.byKey.values()].some((one) => one.ts === ts)
    );
  }

  private async startStream(
    { channel, thread = "" }: Post,
    blocks: KnownBlock[],
    message: Wanted,
  ): Promise<Receipt> {
    const { teamId } = await this.gateway.slack.identity();
    const above = blocks.slice(0, -1);
    return this.gateway.client.chat.startStream({
      channel,
      thread_ts: thread,
      recipient_team_id: teamId,
      recipient_user_id: message.recipient,
      chunks: [
        ...(above.length > 0 ? [{ type: "blocks" as const, blocks: above }] : []),
        { type: "markdown_text", text: message.stream ?? "" },
      ],
    });
  }

  /** Resolves to Slack's id of the file, which nobody can see yet. */
  private async sendBytes(filename: string, source: Blob | Buffer): Promise<string> {
    const length = Buffer.isBuffer(source) ? source.length : source.size;
    const target = await this.gateway.call("files.getUploadURLExternal", "result", { filename, length });
    const body = Buffer.isBuffer(source) ? source : this.blobs.open(source.id);
    await putFile(target.upload_url ?? "", body, length, this.background.signal);
    return target.file_id ?? "";
  }
}
