import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { backoff } from "./line.js";

/** Named jobs that run side by side, each once at a time, and again after a failure until it succeeds. */
export class Lanes {
  readonly #aborter = new AbortController();
  readonly #running = new Map<string, { isAskedAgain: boolean; done?: Promise<void> }>();

  constructor(
    private readonly report: (error: unknown) => void,
    private readonly onIdle: () => void = () => {},
  ) {
    setMaxListeners(0, this.signal);
  }

  get signal(): AbortSignal {
    return this.#aborter.signal;
  }

  get isIdle(): boolean {
    return this.#running.size === 0;
  }

  /** If the lane is busy, its job runs once more afterwards. */
  run(name: string, job: () => Promise<void>): void {
    const busy = this.#running.get(name);
    if (busy) busy.isAskedAgain = true;
    if (busy || this.signal.aborted) return;
    const lane: { isAskedAgain: boolean; done?: Promise<void> } = { isAskedAgain: true };
    this.#running.set(name, lane);
    lane.done = this.#work(name, lane, job);
  }

  sleep(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.signal });
  }

  /** Ends all waiting, and resolves once the calls in flight are answered and recorded. */
  async stop(): Promise<void> {
    this.#aborter.abort();
    for (const lane of this.#running.values()) await lane.done;
  }

  async #work(name: string, lane: { isAskedAgain: boolean }, job: () => Promise<void>): Promise<void> {
    // Lets the caller finish queueing what belongs together.
    await Promise.resolve();
    for (let failures = 0; lane.isAskedAgain && !this.signal.aborted;) {
      lane.isAskedAgain = false;
      try {
        await job();
        failures = 0;
      } catch (error) {
        if (this.signal.aborted) break;
        this.report(error);
        lane.isAskedAgain = true;
        await this.sleep(backoff(failures++)).catch(() => {});
      }
    }
    this.#running.delete(name);
    if (this.isIdle && !this.signal.aborted) this.onIdle();
  }
}
