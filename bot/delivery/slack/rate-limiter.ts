import { WebAPIRateLimitedError } from "@slack/web-api";
import { LRUCache } from "lru-cache";
import { backoff } from "../../../engine/async/backoff.js";
import type { Clock } from "../../../engine/async/clock.js";
import type { Priority } from "../../../views/thread/message.js";
import { refusalOf } from "../../errors.js";
import { allowanceOf, type Precedence, inTurn, UPKEEP } from "./fairness.js";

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

/** A channel takes about one post a second, in short bursts. */
const CHANNEL_BURST = 5;

/** Programs leave this much of a channel's burst for so long after a person's run has needed the channel. */
const KEPT_FOR_PERSON = { posts: 2, ms: 10_000 };

/** Notices to a large group go a few at a time. All at once, they would hold up the click that answers them. */
const NOTICES_AT_ONCE = 10;

/** A call that waits for its turn. */
export interface Need {
  method: Method;
  /** Only for `chat.postMessage`, which has a limit for each channel too. */
  channel?: string;
  /** Without one, it is upkeep. */
  precedence?(): Precedence;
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
  personWaitedAt = -Infinity;
  private readonly answers: { at: number; initiator: string }[] = [];
  /** How many of the calls in flight and of `answers` each initiator has made. */
  private readonly used = new Map<string, number>();

  constructor(
    readonly size: number,
    private readonly period: number,
  ) {}

  /** Gives the function to call with the time of its answer. */
  begin({ initiator }: Precedence): (at: number) => void {
    this.inFlight++;
    this.count(initiator, 1);
    return (at) => {
      this.inFlight--;
      this.answers.push({ at, initiator });
    };
  }

  usedBy({ initiator }: Precedence): number {
    return this.used.get(initiator) ?? 0;
  }

  /** Forgets the calls that no longer count. */
  slideTo(now: number): this {
    while (this.answers[0] && this.answers[0].at + this.period <= now)
      this.count(this.answers.shift()!.initiator, -1);
    return this;
  }

  /** When fewer than `allowance` calls count. */
  opensAt(allowance: number): number {
    const room = allowance - this.inFlight;
    if (room <= 0) return Infinity;
    return Math.max(this.pausedUntil, (this.answers.at(-room)?.at ?? -Infinity) + this.period);
  }

  private count(initiator: string, change: number): void {
    const count = (this.used.get(initiator) ?? 0) + change;
    if (count > 0) this.used.set(initiator, count);
    else this.used.delete(initiator);
  }
}

/** Gives out turns to call Slack, within its rate limits and in a fair order. A process has one. */
export class RateLimiter {
  private readonly methods = windows<Method>((method) => new Window(this.limits[method], 60_000));
  private readonly channels = windows<string>(() => new Window(CHANNEL_BURST, CHANNEL_BURST * 1000));
  private readonly waiting = new Set<{
    need: Need;
    signal: AbortSignal;
    grant: (answered?: () => void) => void;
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
    const answered = await new Promise<(() => void) | undefined>((grant) => {
      this.waiting.add({ need, signal, grant });
      this.giveTurnsSoon();
    });
    if (!answered) signal.throwIfAborted();
    try {
      const answer = await send();
      this.methods.memo(need.method).faults = 0;
      return answer;
    } catch (error) {
      this.pauseAfter(error, need);
      throw error;
    } finally {
      answered?.();
      this.giveTurnsSoon();
    }
  }

  /** Whether a call of this priority would go at once. */
  hasRoom(method: Method, priority: Priority, precedence = UPKEEP, channel?: string): boolean {
    return this.opensAt(method, priority, precedence, channel) <= this.clock.elapsed();
  }

  /** How a reply that is still being written can be shown just now. Under load it waits until it is whole. */
  streaming(precedence: Precedence, channel: string | undefined): "stream" | "edit" | "wait" {
    if (!this.hasRoom("chat.update", "streaming", precedence)) return "wait";
    if (this.clock.elapsed() - this.streamsRefusedAt > 600_000)
      return this.hasRoom("chat.startStream", "progress", precedence) ? "stream" : "wait";
    return this.hasRoom("chat.postMessage", "streaming", precedence, channel) ? "edit" : "wait";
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

  private opensAt(method: Method, priority: Priority, precedence: Precedence, channel = ""): number {
    const now = this.clock.elapsed();
    const whole = this.methods.memo(method).slideTo(now);
    const opensAt = whole.opensAt(allowanceOf(whole.size, priority, precedence, whole.usedBy(precedence)));
    const local = this.channels.get(channel)?.slideTo(now);
    if (!local) return opensAt;
    const isYielding = !precedence.isByHand && now < local.personWaitedAt + KEPT_FOR_PERSON.ms;
    return Math.max(opensAt, local.opensAt(local.size - (isYielding ? KEPT_FOR_PERSON.posts : 0)));
  }

  private giveTurnsSoon(): void {
    if (!this.isAboutToGive) setImmediate(() => this.giveTurns());
    this.isAboutToGive = true;
  }

  private giveTurns(): void {
    this.isAboutToGive = false;
    clearTimeout(this.timer);
    const now = this.clock.elapsed();
    const contenders = [];
    for (const waiter of this.waiting) {
      const { need, signal } = waiter;
      const priority = !signal.aborted && need.priority();
      if (priority) {
        const { method } = need;
        const precedence = need.precedence?.() ?? UPKEEP;
        const used = this.methods.memo(method).slideTo(now).usedBy(precedence);
        contenders.push({ waiter, method, priority, precedence, used });
      } else if (this.waiting.delete(waiter)) waiter.grant();
    }
    let next = Infinity;
    for (const { waiter, method, priority, precedence } of inTurn(contenders, this.clock.now())) {
      const { channel } = waiter.need;
      const whole = this.methods.memo(method);
      if (channel && precedence.isByHand) this.channels.memo(channel).personWaitedAt = now;
      const opensAt = this.opensAt(method, priority, precedence, channel);
      // A long wait is cut short, so that an abort or a change of priority is noticed.
      if (opensAt > now) next = Math.min(next, opensAt, now + 250);
      else if (priority !== "notice" || whole.inFlight < NOTICES_AT_ONCE) {
        const counted = channel ? [whole, this.channels.memo(channel)] : [whole];
        const ends = counted.map((window) => window.begin(precedence));
        this.waiting.delete(waiter);
        waiter.grant(() => ends.forEach((end) => end(this.clock.elapsed())));
      }
    }
    if (next < Infinity) this.timer = setTimeout(() => this.giveTurns(), next - now).unref();
  }
}

/** Windows are made on first use. A channel's matters for seconds, in which Slack takes far fewer posts than `max`. */
function windows<Key extends string>(make: (key: Key) => Window): LRUCache<Key, Window> {
  return new LRUCache({ max: 1000, memoMethod: make });
}
