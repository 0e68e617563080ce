import { setMaxListeners } from "node:events";
import { backoff } from "./backoff.js";
import type { Clock } from "./clock.js";

type Work = () => Promise<void>;

/**
 * Work that nobody awaits. Different keys go side by side, and each key has one piece in hand at a time.
 * A piece that fails is reported, and tried again until it succeeds.
 */
export class Background {
  private readonly aborter = new AbortController();
  private readonly running = new Map<string, Promise<void>>();
  private readonly next = new Map<string, Work>();
  readonly signal = this.aborter.signal;

  constructor(
    readonly clock: Clock,
    readonly report: (error: unknown) => void,
    private readonly onIdle?: () => void,
  ) {
    setMaxListeners(0, this.signal);
  }

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  has(key: string): boolean {
    return this.running.has(key);
  }

  /** However often a busy key is started, the latest `work` is done once more afterwards. */
  start(key: string, work: Work): void {
    if (this.signal.aborted) return;
    this.next.set(key, work);
    if (!this.has(key)) this.running.set(key, this.drain(key));
  }

  /** Resolves once this key has no work left. */
  async finished(key: string): Promise<void> {
    await this.running.get(key);
  }

  sleep(ms: number): Promise<void> {
    return this.clock.sleep(ms, this.signal);
  }

  /** Aborts `signal`, which ends all sleeping, and resolves once the work in hand has ended. */
  async stop(): Promise<void> {
    this.aborter.abort();
    await Promise.all(this.running.values());
  }

  private async drain(key: string): Promise<void> {
    // The work begins after the caller has returned, so that several starts in a row count as one.
    await Promise.resolve();
    for (let failures = 0, work; !this.signal.aborted && (work = this.next.get(key));) {
      this.next.delete(key);
      try {
        await work();
        failures = 0;
      } catch (error) {
        if (this.signal.aborted) break;
        this.report(error);
        this.start(key, this.next.get(key) ?? work);
        await this.sleep(backoff(failures++)).catch(() => {});
      }
    }
    this.running.delete(key);
    if (this.isIdle && !this.signal.aborted) this.onIdle?.();
  }
}
