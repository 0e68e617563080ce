import { WebAPIRateLimitedError } from "@slack/web-api";
import { LRUCache } from "lru-cache";
import { backoff } from "../../../engine/async/backoff.js";
import type { Clock } from "../../../engine/async/clock.js";
import { type Priority, priorities } from "../../../views/thread/message.js";
import { refusalOf } from "../../errors.js";

/** The fewest calls of each method that Slack grants in a minute. */
export const slackLimits = {
  "chat.postMessage": 300,
  "chat.update": 50,
  "chat.delete": 50,
  "chat.startStream": 20,
  "chat.appendStream": 100,
  "chat.stopStream": 20,
  "conversations.create": 20,
  "conversations.archive": 20,
  "conversations.invite": 50,
  "conversations.kick": 50,
  "conversations.info": 50,
  "conversations.open": 50,
  "conversations.history": 50,
  "conversations.replies": 50,
  "conversations.members": 100,
  "users.conversations": 50,
  "files.info": 100,
  "files.getUploadURLExternal": 100,
  "files.completeUploadExternal": 100,
  "files.delete": 50,
};
export type RateLimits = typeof slackLimits;
export type Method = keyof RateLimits;

/** How much of a minute's calls each priority may use up. The rest is kept for what may come that matters more. */
const shares: Record<Priority, number> = {
  request: 1,
  notice: 0.9,
  result: 0.9,
  closing: 0.9,
  progress: 0.7,
  streaming: 0.5,
};

/** A channel takes about one post a second, in short bursts. */
const CHANNEL_BURST = 5;

/** Notices to a large group go a few at a time. All at once, they would hold up the click that answers them. */
const NOTICES_AT_ONCE = 10;

/** A call that waits for its turn. */
export interface Need {
  method: Method;
  /** Only for `chat.postMessage`, which has a limit for each channel too. */
  channel?: string;
  /**
   * Asked again whenever turns are given, since the call may have become more urgent. Undefined means that
   * it is no longer needed: its wait then ends, and uses up nothing.
   */
  priority(): Priority | undefined;
}

/** The calls of a sliding period. A call counts from its answer, since Slack may have seen it as late as that. */
class Window {
  inFlight = 0;
  pausedUntil = 0;
  /** Calls in a row that failed by a fault. */
  faults = 0;
  private readonly answers: number[] = [];

  constructor(
    private readonly size: number,
    private readonly period: number,
  ) {}

  answered(at: number): void {
    this.inFlight--;
    if (this.answers.push(at) > this.size) this.answers.shift();
  }

  opensAt(share: number): number {
    const room = Math.ceil(this.size * share) - this.inFlight;
    if (room <= 0) return Infinity;
    return Math.max(this.pausedUntil, (this.answers.at(-room) ?? -Infinity) + this.period);
  }
}

/** Gives out turns to call Slack, within its rate limits and in order of priority. A process has one. */
export class RateLimiter {
  private readonly methods = windows<Method>((method) => new Window(this.limits[method], 60_000));
  private readonly channels = windows<string>(() => new Window(CHANNEL_BURST, CHANNEL_BURST * 1000));
  private readonly waiting = new Set<{
    need: Need;
    signal: AbortSignal;
    grant: (counted: Window[]) => void;
  }>();
  private timer: NodeJS.Timeout | undefined;
  private isAboutToGive = false;
  private streamsRefusedAt = -Infinity;

  constructor(
    private readonly limits: RateLimits,
    private readonly clock: Clock,
  ) {}

  /** Calls `send` when it is the need's turn. Rejects if `signal` aborts before that. */
  async onTurn<Answer>(need: Need, signal: AbortSignal, send: () => Promise<Answer>): Promise<Answer> {
    const counted = await new Promise<Window[]>((grant) => {
      this.waiting.add({ need, signal, grant });
      this.giveTurnsSoon();
    });
    if (counted.length === 0) signal.throwIfAborted();
    try {
      const answer = await send();
      this.methods.memo(need.method).faults = 0;
      return answer;
    } catch (error) {
      this.pauseAfter(error, need);
      throw error;
    } finally {
      for (const window of counted) window.answered(this.clock.elapsed());
      this.giveTurnsSoon();
    }
  }

  /** Whether a call of this priority would go at once. */
  hasRoom(method: Method, priority: Priority, channel?: string): boolean {
    return this.opensAt(method, priority, channel) <= this.clock.elapsed();
  }

  /** How a reply that is still being written can be shown just now. Under load it waits until it is whole. */
  streaming(channel: string | undefined): "stream" | "edit" | "wait" {
    if (!this.hasRoom("chat.update", "streaming")) return "wait";
    if (this.clock.elapsed() - this.streamsRefusedAt > 600_000)
      return this.hasRoom("chat.startStream", "progress") ? "stream" : "wait";
    return this.hasRoom("chat.postMessage", "streaming", channel) ? "edit" : "wait";
  }

  /** Some workspaces cannot stream. Edits stand in, and streams are tried again after ten minutes. */
  noteStreamRefused(): void {
    this.streamsRefusedAt = this.clock.elapsed();
  }

  private pauseAfter(error: unknown, { method, channel }: Need): void {
    let window = this.methods.memo(method);
    let pause = 0;
    if (error instanceof WebAPIRateLimitedError) {
      pause = error.retryAfter * 1000;
      // A channel's limit clears in a second; a longer wait means the method's, in every channel.
      if (channel && pause <= 1000) window = this.channels.memo(channel);
    } else if (refusalOf(error) === undefined && ++window.faults > 2) {
      // During an outage a method is tried now and then, not once for each message that waits.
      pause = backoff(window.faults - 2);
    }
    window.pausedUntil = Math.max(window.pausedUntil, this.clock.elapsed() + pause);
  }

  private opensAt(method: Method, priority: Priority, channel = ""): number {
    const inChannel = this.channels.get(channel)?.opensAt(1) ?? 0;
    return Math.max(this.methods.memo(method).opensAt(shares[priority]), inChannel);
  }

  private giveTurnsSoon(): void {
    if (!this.isAboutToGive) setImmediate(() => this.giveTurns());
    this.isAboutToGive = true;
  }

  private giveTurns(): void {
    this.isAboutToGive = false;
    clearTimeout(this.timer);
    const now = this.clock.elapsed();
    const ranked = [];
    for (const waiter of this.waiting) {
      const priority = !waiter.signal.aborted && waiter.need.priority();
      if (priority) ranked.push({ waiter, priority });
      else if (this.waiting.delete(waiter)) waiter.grant([]);
    }
    ranked.sort((one, other) => priorities.indexOf(one.priority) - priorities.indexOf(other.priority));
    let next = Infinity;
    for (const { waiter, priority } of ranked) {
      const { need } = waiter;
      const whole = this.methods.memo(need.method);
      const opensAt = this.opensAt(need.method, priority, need.channel);
      // A long wait is cut short, so that an abort or a change of priority is noticed.
      if (opensAt > now) next = Math.min(next, opensAt, now + 250);
      else if (priority !== "notice" || whole.inFlight < NOTICES_AT_ONCE) {
        const counted = need.channel ? [whole, this.channels.memo(need.channel)] : [whole];
        for (const window of counted) window.inFlight++;
        this.waiting.delete(waiter);
        waiter.grant(counted);
      }
    }
    if (next < Infinity) this.timer = setTimeout(() => this.giveTurns(), next - now).unref();
  }
}

/** Windows are made on first use. A channel's matters for seconds, in which Slack takes far fewer posts than `max`. */
function windows<Key extends string>(make: (key: Key) => Window): LRUCache<Key, Window> {
  return new LRUCache({ max: 1000, memoMethod: make });
}
