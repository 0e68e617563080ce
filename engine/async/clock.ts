import { setTimeout as sleep } from "node:timers/promises";

/** Time as an argument, so that a test can set it. All in ms. */
export interface Clock {
  /** Since 1970, for what is stored or shown. */
  now(): number;
  /** Since some fixed moment, for measuring. Unlike `now`, it does not jump when the system's clock is set. */
  elapsed(): number;
  /** Rejects once `signal` aborts. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  sleep: (ms, signal) => sleep(ms, undefined, { signal }),
};
