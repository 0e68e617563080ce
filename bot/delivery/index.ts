import { LRUCache } from "lru-cache";
import { Background } from "../../engine/async/background.js";
import { MAIN } from "../../engine/rules/lookup.js";
import { codeOf, explain, isTokenFault } from "../errors.js";
import { ChannelStore } from "./channel/store.js";
import type { DeliveryOptions } from "./parts.js";
import { permalinkOf } from "./posts/post.js";
import { ReviewNotices } from "./posts/review-notices.js";
import { PostStore } from "./posts/store.js";
import { Sender } from "./sender.js";
import { SlackGateway } from "./slack/gateway.js";
import { Lease } from "./slack/lease.js";
import { RateLimiter } from "./slack/rate-limiter.js";

/** Makes Slack show every run as it is. Each process has one, and the one that holds the lease sends. */
export class Delivery {
  readonly posts: PostStore;
  readonly channels: ChannelStore;
  readonly limiter: RateLimiter;
  private readonly lease: Lease;
  private readonly background: Background;
  /** In an outage every message fails alike, and the logger needs to say so only now and then. */
  private readonly reported = new LRUCache<string, true>({ max: 100, ttl: 60_000 });
  private sender: Sender | undefined;

  constructor(private readonly options: DeliveryOptions) {
    const { engine, connection, clock, limits } = options;
    this.posts = new PostStore(connection, clock);
    this.channels = new ChannelStore(connection);
    this.limiter = new RateLimiter(limits, clock);
    // Shorter than `processTimeout`, so that a handover is over within that time.
    this.lease = new Lease(connection, engine.config.limits.processTimeout * 0.8, clock);
    this.background = new Background(clock, this.report);
  }

  start(): void {
    this.background.start("lease", () => this.sendUnderLease().then(() => this.start()));
  }

  /** Finishes the calls in flight, then hands the lease over. */
  stop(): Promise<void> {
    return this.background.stop();
  }

  async permalink(run: string, session = MAIN): Promise<string | undefined> {
    const root = await this.posts.rootOf(run, session);
    return root && permalinkOf((await this.options.slack.identity()).url, root);
  }

  /** A click never waits for this: without it, the card is closed by an edit. */
  clicked({ channel, ts, responseUrl }: { channel: string; ts: string; responseUrl: string }): void {
    this.posts.keepResponseUrl(channel, ts, responseUrl).catch(this.report);
  }

  async peopleChanged(): Promise<void> {
    if (this.sender) this.sender.checkPeople();
    else await this.lease.notePeopleChanged();
  }

  /** Slack gives a private channel a new id when it is shared with another workspace. */
  async channelMoved(from: string, to: string): Promise<void> {
    await this.posts.move(from, to);
    await this.channels.move(from, to);
  }

  async messageDeleted(channel: string, ts: string): Promise<void> {
    const post = await this.posts.markGone(channel, ts);
    if (post?.rootOf) await this.channels.rootDeleted(post.run);
  }

  /** Waits for the lease, and sends until it is lost. */
  private async sendUnderLease(): Promise<void> {
    const { engine, slack, directory, clock } = this.options;
    const { processTimeout } = engine.config.limits;
    const isDue = engine.quiet.pace(processTimeout / 8, clock);
    const pause = async (): Promise<void> => {
      do await this.background.sleep(Math.min(1000, processTimeout / 6));
      while (!isDue());
    };
    while (!(await this.lease.acquire())) await pause();

    const sender = (this.sender = new Sender({
      ...this.options,
      posts: this.posts,
      channels: this.channels,
      notices: new ReviewNotices(this.options.logger),
      checkPeriod: processTimeout * 4,
      report: this.report,
      gatewayUntil: (signal) => new SlackGateway(slack, this.limiter, this.lease, signal),
    }));
    try {
      for (let heard: number | undefined; ; await pause()) {
        // A renewal that fails has not lost the lease yet, and the next may succeed.
        const changes = await this.lease.renew().catch(this.report);
        if (changes === "lost") return;
        if (changes === undefined) continue;
        if (changes !== (heard ?? changes)) {
          directory.userGroups.changed();
          sender.checkPeople();
        }
        heard = changes;
      }
    } finally {
      this.sender = undefined;
      await sender.stop();
      await this.lease.release().catch(this.report);
    }
  }

  private readonly report = (error: unknown): void => {
    const cause = explain(error);
    if (this.reported.has(cause)) return;
    this.reported.set(cause, true);
    const level = isTokenFault(error) || codeOf(error) === "missing_scope" ? "error" : "warn";
    this.options.logger[level]({ err: error }, `Messages for Slack are waiting. ${cause}`);
  };
}
