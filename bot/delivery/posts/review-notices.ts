import { randomUUID } from "node:crypto";
import { WebAPIRateLimitedError } from "@slack/web-api";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import type { Priority } from "../../../views/thread/message.js";
import { type Asked, reviewNotice } from "../../../views/thread/review-notice.js";
import { refusalOf } from "../../errors.js";
import type { RunParts } from "../parts.js";
import { wasNotDone } from "../slack/gateway.js";
import { markings } from "./posting.js";

/** Past this pace, what programs ask of a person gathers for one notice. */
const PACE = { notices: 3, ms: 30_000 };
const LOOK_AGAIN_MS = 250;

export interface DueNotice {
  run: RunParts;
  key: string;
  user: string;
  /** Undefined once the request no longer waits for them. */
  asked(): Asked | undefined;
}

/** Sends the notices of all runs, so that one message covers all that waits for a person when their turn comes. */
export class ReviewNotices {
  private readonly waiting = new Map<string, Set<DueNotice>>();
  /** The post that a notice has gone into. */
  private readonly posting = new WeakMap<DueNotice, Promise<void>>();
  private readonly sentAt = new LRUCache<string, number[]>({ max: 10_000 });

  constructor(private readonly logger: Logger) {}

  /** Resolves once Slack has the notice, has refused it, or it is no longer due. */
  async send(notice: DueNotice): Promise<void> {
    const { run, key, user } = notice;
    const earlier = run.posts.byKey.get(key);
    if (earlier?.ts) return;
    if (earlier) {
      const found = await run.posting.search(earlier);
      await (found ? run.posts.update(earlier, found) : run.posts.forget(earlier));
      if (found) return;
    }
    const queue = this.waiting.get(user) ?? new Set<DueNotice>();
    this.waiting.set(user, queue.add(notice));
    try {
      while (queue.has(notice) && notice.asked())
        await (this.mayAskForTurn(notice, queue)
          ? this.takeTurn(notice, queue)
          : run.background.sleep(LOOK_AGAIN_MS));
      await this.posting.get(notice);
    } catch (error) {
      if (refusalOf(error) !== undefined)
        this.logger.warn({ run: run.id, user, refusal: refusalOf(error) }, "Slack refused a direct message.");
      else if (error instanceof WebAPIRateLimitedError) return this.send({ ...notice });
      else throw error;
    } finally {
      this.posting.delete(notice);
      queue.delete(notice);
      if (this.waiting.get(user)?.size === 0) this.waiting.delete(user);
    }
  }

  /** Of an initiator's notices to one person only the oldest asks, since its turn serves the others too. */
  private mayAskForTurn(notice: DueNotice, queue: Set<DueNotice>): boolean {
    const { gateway, background } = notice.run;
    const { initiator, isByHand } = gateway.precedence;
    const paceBegan = this.sentAt.get(notice.user)?.at(-PACE.notices) ?? -Infinity;
    if (!isByHand && background.clock.elapsed() < paceBegan + PACE.ms) return false;
    for (const other of queue) {
      const { precedence } = other.run.gateway;
      if (precedence.initiator === initiator && precedence.isByHand === isByHand) return other === notice;
    }
    return false;
  }

  private takeTurn(notice: DueNotice, queue: Set<DueNotice>): Promise<void> {
    const priority = (): Priority | undefined => (queue.has(notice) && notice.asked() ? "notice" : undefined);
    return notice.run.gateway.onTurn(
      { method: "chat.postMessage", channel: notice.user, priority },
      async () => {
        if (!priority()) return;
        const all = [...queue];
        queue.clear();
        const posted = this.post(notice, all);
        for (const one of all) this.posting.set(one, posted);
        await posted;
      },
    );
  }

  /** Each run stores the post as its own, under one token, so each finds it again after a crash. */
  private async post({ run: { gateway, background }, user }: DueNotice, all: DueNotice[]): Promise<void> {
    const token = randomUUID();
    const due = all.flatMap((notice) => {
      const asked = notice.asked();
      return asked ? { ...notice, asked } : [];
    });
    const content = reviewNotice(
      due.map(({ asked }) => asked),
      background.clock.now(),
    );
    const posts = await Promise.all(
      due.map(async ({ run: { posts: store }, key, asked }) => ({
        store,
        post: await store.intend({ key, token, channel: user, user, request: asked.approval.id }),
      })),
    );
    try {
      const message = { channel: user, ...content, ...markings({ token }) };
      const { channel = user, ts = "" } = await gateway.client.chat.postMessage(message);
      this.sentAt.set(
        user,
        [...(this.sentAt.get(user) ?? []), background.clock.elapsed()].slice(-PACE.notices),
      );
      await Promise.all(posts.map(({ store, post }) => store.update(post, { channel, ts, isSealed: true })));
    } catch (error) {
      if (wasNotDone(error)) await Promise.all(posts.map(({ store, post }) => store.forget(post)));
      throw error;
    }
  }
}
