import { setTimeout as sleep } from "node:timers/promises";
import { WebAPIRateLimitedError } from "@slack/web-api";

/** How long an old answer stands in, outside decisions, while Slack gives no new one. */
const OUTAGE_GRACE = 10 * 60_000;
const PAUSE_AFTER_FAILURE = 5000;

export const now = (): number => performance.now();

/** One thing read from Slack, and kept for `lifetime`. Callers share a read only if it began late enough for them. */
export class CachedRead<Value> {
  private latest?: { value: Value; beganAt: number };
  private inFlight?: { value: Promise<Value>; beganAt: number };
  private expiredAt = -Infinity;
  private failedAt = -Infinity;

  constructor(
    private readonly lifetime: number,
    private readonly read: () => Promise<Value>,
  ) {}

  /** The last value that was read, however old. */
  get last(): Value | undefined {
    return this.latest?.value;
  }

  expire(): void {
    this.expiredAt = now();
  }

  async since(moment: number): Promise<Value> {
    for (;;) {
      if (this.latest && this.latest.beganAt >= moment) return this.latest.value;
      this.inFlight ??= { beganAt: now(), value: this.readNow() };
      if (this.inFlight.beganAt >= moment) return this.inFlight.value;
      await this.inFlight.value.catch(() => {});
    }
  }

  async recent(): Promise<Value> {
    const standIn = this.latest && now() - this.latest.beganAt < this.lifetime + OUTAGE_GRACE && this.latest;
    if (standIn && now() - this.failedAt < PAUSE_AFTER_FAILURE) return standIn.value;
    const fresh = this.since(Math.max(now() - this.lifetime, this.expiredAt));
    return standIn ? fresh.catch(() => standIn.value) : fresh;
  }

  private async readNow(): Promise<Value> {
    const beganAt = now();
    try {
      const value = await this.read();
      this.latest = { value, beganAt };
      this.failedAt = -Infinity;
      return value;
    } catch (error) {
      this.failedAt = now();
      throw error;
    } finally {
      this.inFlight = undefined;
    }
  }
}

export const isRateLimit = (error: unknown): error is WebAPIRateLimitedError =>
  error instanceof WebAPIRateLimitedError;

/** Waits out one rate limit. Everyone who waited then shares the next read. */
export async function retryOnRateLimit<Value>(read: () => Promise<Value>): Promise<Value> {
  try {
    return await read();
  } catch (error) {
    if (!isRateLimit(error) || error.retryAfter > 60) throw error;
    await sleep(error.retryAfter * 1000, undefined, { ref: false });
    return read();
  }
}

export async function* pagesOf<Page extends { response_metadata?: { next_cursor?: string } }>(
  read: (cursor?: string) => Promise<Page>,
): AsyncGenerator<Page> {
  let cursor: string | undefined;
  do {
    const page = await retryOnRateLimit(() => read(cursor));
    yield page;
    cursor = page.response_metadata?.next_cursor;
  } while (cursor);
}
