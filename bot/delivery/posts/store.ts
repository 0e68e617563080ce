// The owner of `slack_posts`. The holder of the lease writes a run's posts; any process stores what Slack's events report.
import { randomUUID } from "node:crypto";
import type { Connection, Model } from "mongoose";
import type { Clock } from "../../../engine/async/clock.js";
import { MAIN } from "../../../engine/rules/lookup.js";
import { modelOf, ofRun } from "../../../engine/store/database.js";
import { rootKey } from "../../../views/thread/run-card.js";
import { updateOf } from "../update.js";
import type { Posted } from "./plan.js";
import type { Post } from "./post.js";

const ours = { isBorrowed: { $exists: false } };

export class PostStore {
  private readonly model: Model<Post>;

  constructor(
    connection: Connection,
    private readonly clock: Clock,
  ) {
    this.model = modelOf(connection, "slack_posts", [[{ channel: 1, ts: 1 }]]);
  }

  async load(run: string, isNew = false): Promise<RunPosts> {
    const posts = isNew ? [] : await this.model.find({ _id: ofRun(run) }).lean();
    return new RunPosts(this.model, this.clock, run, posts);
  }

  async rootOf(run: string, session: string): Promise<Post | undefined> {
    return (await this.model.findById(`${run}/${rootKey(session)}`).lean()) ?? undefined;
  }

  /** The thread that this message opens, if any. */
  async threadOf(channel: string, ts: string): Promise<{ run: string; session: string } | undefined> {
    const root = await this.model.findOne({ channel, ts, ...ours }).lean();
    return root?.rootOf ? { run: root.run, session: root.rootOf } : undefined;
  }

  async threadsOf(run: string): Promise<{ channel: string; ts: string }[]> {
    const roots = await this.model.find({ _id: ofRun(`${run}/root`), isGone: { $ne: true } }).lean();
    return roots.flatMap(({ rootOf, channel, ts }) => (rootOf && ts ? { channel, ts } : []));
  }

  /** The run that this direct message of ours is about, if any. */
  async subjectOf(channel: string, ts: string): Promise<string | undefined> {
    return (await this.model.findOne({ channel, ts, user: { $exists: true } }).lean())?.run;
  }

  /** Whether the message is another run's too, as a notice of several requests is. */
  async isShared(run: string, message: { channel: string; ts: string }): Promise<boolean> {
    const { channel, ts } = message;
    return (await this.model.exists({ channel, ts, run: { $ne: run }, ...ours })) !== null;
  }

  /** Whether the channel may show a thread of ours that `threadOf` does not know yet. */
  async hasUnconfirmedThread(channel: string): Promise<boolean> {
    return (await this.model.exists({ channel, ts: { $exists: false }, rootOf: { $exists: true } })) !== null;
  }

  /** Whether the person may have a direct message that `subjectOf` does not know yet. An old one may never be confirmed. */
  async hasUnconfirmedDirect(user: string): Promise<boolean> {
    const intendedAt = { $gt: this.clock.now() - 60_000 };
    return (await this.model.exists({ channel: user, ts: { $exists: false }, intendedAt })) !== null;
  }

  async keepResponseUrl(channel: string, ts: string, responseUrl: string): Promise<void> {
    await this.model.updateOne({ channel, ts, ...ours }, { $set: { responseUrl } });
  }

  /** Resolves to the post, if the message was one of ours. */
  markGone(channel: string, ts: string): Promise<Post | null> {
    return this.model.findOneAndUpdate({ channel, ts, ...ours }, { $set: { isGone: true } }).lean();
  }

  async move(from: string, to: string): Promise<void> {
    await this.model.updateMany({ channel: from }, { $set: { channel: to } });
  }
}

/** One run's posts, kept in memory and written through. */
export class RunPosts implements Posted {
  private readonly postsByKey = new Map<string, Post>();
  private readonly coveredKeys = new Set<string>();
  private readonly unconfirmedPosts = new Set<Post>();
  private readonly firstPosts = new Map<string, Post>();
  private readonly lastTasks = new Map<string, string>();
  readonly byKey: ReadonlyMap<string, Post> = this.postsByKey;
  readonly covered: ReadonlySet<string> = this.coveredKeys;
  readonly unconfirmed: ReadonlySet<Post> = this.unconfirmedPosts;
  /** The first post that speaks of each task, for links to it. */
  readonly firstOfTask: ReadonlyMap<string, Post> = this.firstPosts;
  /** The task that each session's thread last spoke of, so that its heading is not repeated. */
  readonly lastTaskIn: ReadonlyMap<string, string> = this.lastTasks;

  constructor(
    private readonly model: Model<Post>,
    private readonly clock: Clock,
    readonly run: string,
    posts: Post[],
  ) {
    for (const post of posts.toSorted((one, other) => one.intendedAt - other.intendedAt)) this.index(post);
  }

  /** All of a chat's sessions share its one thread. */
  rootOf(session: string): Post | undefined {
    const main = this.byKey.get(rootKey(MAIN));
    return main?.isBorrowed ? main : this.byKey.get(rootKey(session));
  }

  /** Makes a message that is in Slack already the start of the run's thread. */
  async borrow(channel: string, ts: string): Promise<void> {
    if (!this.rootOf(MAIN))
      await this.intend({ key: rootKey(MAIN), rootOf: MAIN, channel, ts, isBorrowed: true });
  }

  /** Stores that a post is about to be made. */
  async intend(
    fields: Omit<Post, "_id" | "run" | "token" | "intendedAt"> & { token?: string },
  ): Promise<Post> {
    const { run } = this;
    const _id = `${run}/${fields.key}`;
    const intent = { _id, run, token: randomUUID(), intendedAt: this.clock.now(), ...fields };
    const post = this.index({ ...intent });
    const other = await this.model
      .findOneAndUpdate({ _id }, { $setOnInsert: intent }, { upsert: true })
      .lean();
    if (!other || other.token === post.token) return post;
    this.unconfirmedPosts.delete(post);
    this.index(other);
    throw new Error(
      "The process that sent before this one had begun the same message; it will be looked for.",
    );
  }

  /** Resolves to false if another process has taken over, and has given up on this post. */
  async update(post: Post, changes: Partial<Post>): Promise<boolean> {
    const { matchedCount } = await this.model.updateOne(
      { _id: post._id, token: post.token },
      updateOf(changes),
    );
    const isConfirmedNow = !post.ts && (changes.ts !== undefined || changes.isSealed);
    Object.assign(post, changes);
    if (changes.hash) post.writtenAt = this.clock.elapsed();
    if (isConfirmedNow) this.index(post);
    return matchedCount > 0;
  }

  async forget(post: Post): Promise<void> {
    await this.model.deleteOne({ _id: post._id, token: post.token });
    this.postsByKey.delete(post.key);
    this.unconfirmedPosts.delete(post);
  }

  /** The response URL of the last click on the post, which is given out once. */
  async takeResponseUrl({ _id }: Post): Promise<string | undefined> {
    const unused = { _id, responseUrl: { $exists: true } };
    return (await this.model.findOneAndUpdate(unused, { $unset: { responseUrl: "" } }).lean())?.responseUrl;
  }

  /** Learns which posts people have deleted, whichever process heard of it. */
  async readDeletions(): Promise<void> {
    for (const { key } of await this.model.find({ _id: ofRun(this.run), isGone: true }).lean()) {
      const post = this.byKey.get(key);
      if (post) post.isGone = true;
    }
  }

  /** The event has moved the stored posts already, except one that was on its way at the time. */
  async move(from: string, to: string): Promise<void> {
    await this.model.updateMany({ _id: ofRun(this.run), channel: from }, { $set: { channel: to } });
    for (const post of this.byKey.values()) if (post.channel === from) post.channel = to;
  }

  private index(post: Post): Post {
    post.writtenAt = this.clock.elapsed();
    this.postsByKey.set(post.key, post);
    if (!post.ts && !post.isSealed) {
      if (!post.user && !post.file) this.unconfirmedPosts.add(post);
      return post;
    }
    this.unconfirmedPosts.delete(post);
    for (const key of post.covers ?? []) this.coveredKeys.add(key);
    for (const task of post.tasks ?? []) {
      if (!this.firstPosts.has(task)) this.firstPosts.set(task, post);
      if (post.session) this.lastTasks.set(post.session, task);
    }
    return post;
  }
}
