import type { KnownBlock } from "@slack/types";
import { compact } from "es-toolkit/array";
import type { Logger } from "pino";
import type { Background } from "../../../engine/async/background.js";
import { uploadFailure } from "../../../views/thread/entries.js";
import type { Message, Priority } from "../../../views/thread/message.js";
import { explain, refusalIn, refusalOf } from "../../errors.js";
import type { RunChannel } from "../channel/run-channel.js";
import type { SlackGateway } from "../slack/gateway.js";
import { contentOf, MOST_REFUSALS } from "./fallback.js";
import { type Edit, IN_ORDER, isAwaited, type NewPost, type Operation, plan, type Write } from "./plan.js";
import { hashOf, type Post, type Wanted } from "./post.js";
import { markings, type Posting } from "./posting.js";
import type { RunPosts } from "./store.js";

const channelRefusals = /^(is_archived|is_inactive|not_in_channel|channel_not_found|restricted_action)/;
const threadRefusals = /^(thread_not_found|invalid_thread_ts|cannot_reply_to_message|message_not_found)$/;
const editRefusals = /^(cant_update_message|edit_window_closed|cant_delete_message)$/;

const RETRY_PAUSE_MS = 200;
/** The longest that a copy's closing waits for the thread's. It outlasts the delay of the run card's edit. */
const THREAD_FIRST_MS = 3500;

/** Carries out the plan for one run's messages, until Slack shows all that are wanted. */
export class MessageSync {
  /** The messages that Slack does not show yet as they are, in the order in which they came. */
  private readonly wanted = new Map<string, Wanted>();
  private lastPostAt = -Infinity;
  /** Ends the wait of the next post to the channel. */
  private hurry = (): void => {};

  /** `onChange` is called when the channel got a post, or a post or the channel was found to be gone. */
  constructor(
    private readonly gateway: SlackGateway,
    private readonly background: Background,
    private readonly posts: RunPosts,
    private readonly posting: Posting,
    private readonly channel: RunChannel,
    private readonly logger: Logger,
    private readonly onChange: () => void,
  ) {}

  has(key: string): boolean {
    return this.wanted.has(key) || this.posts.byKey.has(key);
  }

  want(messages: Message[]): void {
    const now = this.background.clock.elapsed();
    const wanted = messages.map((message) => {
      const { since = now, refusals } = this.wanted.get(message.key) ?? {};
      return { ...message, hash: hashOf([message.text, message.blocks]), since, refusals };
    });
    for (const message of wanted) this.wanted.set(message.key, message);
    if (wanted.some((message) => isAwaited(message, this.gateway.precedence.isByHand))) this.hurry();
    this.start(this.plan(wanted));
  }

  private plan(wanted: Iterable<Wanted>): Operation[] {
    return plan(wanted, this.posts, {
      now: this.background.clock.elapsed(),
      lastPostAt: this.lastPostAt,
      channel: this.channel.status,
      streaming: this.gateway.limiter.streaming(this.gateway.precedence, this.channel.record.channel),
      isByHand: this.gateway.precedence.isByHand,
    });
  }

  /** Plans only the messages that bear on the queue, so that a thousand direct messages do not each plan all the others. */
  private planFor(queue: string): Operation[] {
    return this.plan(queue === IN_ORDER ? this.wanted.values() : compact([this.wanted.get(queue)]));
  }

  private start(operations: Operation[]): void {
    for (const { type, queue } of operations) {
      if (type === "drop") this.wanted.delete(queue);
      else this.background.start(queue, () => this.advance(queue));
    }
  }

  private async advance(queue: string): Promise<void> {
    const operation = this.planFor(queue).find((one) => one.queue === queue);
    const wasPosted = this.posts.byKey.get(queue)?.ts !== undefined;
    if (operation) await this.carryOut(operation);
    // A request's first direct message may start its time.
    const isNews = queue === IN_ORDER || (!wasPosted && this.posts.byKey.get(queue)?.request !== undefined);
    if (isNews && operation && operation.type !== "wait") this.onChange();
    this.start(this.planFor(queue));
  }

  private async carryOut(operation: Operation): Promise<unknown> {
    const { posts, posting, background } = this;
    switch (operation.type) {
      case "drop":
        return;
      case "wait":
        // An edit waits in short steps, since a more urgent version of its message may come meanwhile.
        if (operation.queue !== IN_ORDER) return background.sleep(Math.min(operation.ms, 200));
        return Promise.race([background.sleep(operation.ms), new Promise<void>((end) => (this.hurry = end))]);
      case "search": {
        const found = await posting.search(operation.post);
        return found ? posts.update(operation.post, found) : posts.forget(operation.post);
      }
      case "upload":
        return this.upload(operation);
      case "chat.update":
        if (await this.closeThroughClick(operation)) return;
        if (operation.priority === "copy") await this.threadClosed();
        return this.writeOnTurn(operation);
      case "chat.postMessage":
        return this.writeOnTurn(operation, operation.channel);
      case "chat.startStream":
      case "chat.appendStream":
      case "chat.stopStream":
      case "chat.delete":
        return this.writeOnTurn(operation);
    }
  }

  /** Everyone sees the run card and the thread's cards, so they close before the copies, which one person sees. */
  private async threadClosed(): Promise<void> {
    const { background } = this;
    const edits = [...this.wanted.values()]
      .filter(
        ({ place, priority }) => place.kind === "root" || (place.kind === "reply" && priority === "closing"),
      )
      .map(({ key }) => background.finished(key));
    if (edits.length > 0) await Promise.race([Promise.all(edits), background.sleep(THREAD_FIRST_MS)]);
  }

  /** The wait for a turn may be long. What is sent is what the plan says when the turn comes, if it still needs this method. */
  private async writeOnTurn({ type: method, queue }: Write, channel?: string): Promise<void> {
    let write: Write | undefined;
    const priority = (): Priority | undefined => {
      write = this.planFor(queue).find((one): one is Write => one.queue === queue && one.type === method);
      return write?.priority;
    };
    const send = async (): Promise<void> => write && ("post" in write ? this.edit(write) : this.post(write));
    const refusal = await refusalIn(this.gateway.onTurn({ method, channel, priority }, send));
    if (write && refusal) await this.takeRefusal(write, refusal);
  }

  private async post(write: Write & NewPost): Promise<void> {
    await this.posting.post(write, write.type === "chat.startStream");
    if (write.queue === IN_ORDER) this.lastPostAt = this.background.clock.elapsed();
  }

  private async edit(write: Extract<Write, Edit>): Promise<void> {
    const { gateway, posts } = this;
    const { message, post } = write;
    const { channel, ts = "", streamed } = post;
    // Until Slack has answered, it may show either version. An append that fails cannot be repeated safely.
    post.hash = post.streamed = undefined;
    if (write.type === "chat.appendStream") {
      const chunks = [{ type: "markdown_text" as const, text: write.addition }];
      if (await refusalIn(gateway.client.chat.appendStream({ channel, ts, chunks }))) return;
      post.streamed = streamed && { ...streamed, text: streamed.text + write.addition };
      post.hash = message.hash;
      post.writtenAt = this.background.clock.elapsed();
    } else if (write.type === "chat.delete") {
      await gateway.client.chat.delete({ channel, ts });
      await posts.update(post, { isGone: true });
    } else if (write.type === "chat.stopStream") {
      // A refusal means that Slack has closed the stream already.
      await refusalIn(gateway.client.chat.stopStream({ channel, ts }));
      await posts.update(post, { isStreaming: undefined, hash: undefined });
      post.writtenAt = undefined;
    } else {
      await gateway.client.chat.update({
        channel,
        ts,
        ...contentOf(message, prefixOf(post)),
        ...markings(post),
      });
      post.edits = (post.edits ?? 0) + 1;
      await posts.update(post, { hash: message.hash });
    }
  }

  private async takeRefusal(write: Write, refusal: string): Promise<unknown> {
    const { posts, channel } = this;
    const { key, place } = write.message;
    const isChannelClosed = place.kind !== "direct" && channelRefusals.test(refusal);
    if ("post" in write) {
      if (refusal === "streaming_state_conflict") return (write.post.isStreaming = true);
      if (refusal === "missing_scope")
        throw new Error("The Slack app lacks chat:write. An admin needs to reinstall it from manifest.yml.");
      const isGone = refusal === "message_not_found";
      if (!isGone && !isChannelClosed && !editRefusals.test(refusal) && (await this.tryAgain(key))) return;
      const changes = isGone ? { isGone } : { isSealed: true };
      await (isChannelClosed ? channel.update({ closed: refusal }) : posts.update(write.post, changes));
      return this.onChange();
    }
    if (place.kind === "direct") {
      if (!channelRefusals.test(refusal) && (await this.tryAgain(key))) return;
      this.logger.warn({ run: posts.run, user: place.user, refusal }, "Slack refused a direct message.");
      return this.wanted.delete(key);
    }
    if (write.type === "chat.startStream" && !isChannelClosed)
      return this.gateway.limiter.noteStreamRefused();
    const root = place.kind === "reply" && threadRefusals.test(refusal) && posts.rootOf(place.session);
    if (root) return posts.update(root, { isGone: true });
    if (!isChannelClosed && (await this.tryAgain(key))) return;
    // Slack takes not even the stand-in, so the cause is not this message.
    return channel.update({ closed: refusal });
  }

  /** Has a refused message sent again in a plainer form. Resolves to false once none is left. */
  private async tryAgain(key: string): Promise<boolean> {
    const message = this.wanted.get(key);
    const refusals = (message?.refusals ?? 0) + 1;
    if (!message || refusals > MOST_REFUSALS) return false;
    message.refusals = refusals;
    await this.background.sleep(RETRY_PAUSE_MS);
    return true;
  }

  /** Edits are the scarcest calls, and a card that was just clicked can be closed without one. */
  private async closeThroughClick({ message, post }: Edit): Promise<boolean> {
    if (post.rootOf || message.priority !== "closing") return false;
    const { text, blocks } = contentOf(message, prefixOf(post));
    // Slack is not known to take Markdown blocks this way.
    if (blocks.some(({ type }) => type === "markdown")) return false;
    post.hash = undefined;
    const responseUrl = await this.posts.takeResponseUrl(post);
    if (!responseUrl) return false;
    try {
      await this.gateway.replaceClicked(responseUrl, { text, blocks, ...markings(post) });
    } catch {
      return false;
    }
    await this.posts.update(post, { hash: message.hash });
    return true;
  }

  private async upload(next: NewPost): Promise<void> {
    const { message } = next;
    try {
      const upload = this.posting.upload(next, () => this.channel.status.is === "open");
      await upload.finally(() => this.wanted.delete(message.key));
    } catch (error) {
      if (refusalOf(error) === undefined) {
        // It goes to the back of the queue, so that trouble with one file holds up no card.
        this.wanted.set(message.key, message);
        throw error;
      }
      const post = this.posts.byKey.get(message.key);
      if (post) await this.posts.forget(post);
      this.want([{ ...message, ...uploadFailure(message, explain(error)), file: undefined }]);
    }
  }
}

const prefixOf = ({ prefix = "[]" }: Post): KnownBlock[] => JSON.parse(prefix) as KnownBlock[];
