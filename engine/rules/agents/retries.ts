// Whether and when a model is tried again after an error.
import { createHash } from "node:crypto";
import { backoff } from "../clock.js";
import type { Session } from "../state.js";

/** How long a provider may be overloaded, or limit us, before a person is asked. */
export const BUSY_MINUTES = 15;

/** Other errors, such as a broken stream, seldom pass by waiting, and each try may be paid for. */
const MAX_FAILURES = 4;

/** A shorter wait looks like the model thinking, and is not worth a line in the thread. */
const UNNOTICED_WAIT = 5000;

export interface Retry {
  at: number;
  /** This pause makes the wait long enough to notice. */
  isWorthTelling?: boolean;
}

/** From 0 to 1. Rules may not be random, and runs that failed together must still not come back together. */
const jitterOf = (seed: string): number =>
  createHash("sha256").update(seed).digest().readUInt32BE() / 2 ** 32;

export function retryOf(
  { failures, busy }: Session,
  error: { isLasting?: boolean; isBusy?: boolean; retryAfter?: number },
  now: number,
  seed: string,
): Retry | undefined {
  if (error.isLasting) return undefined;
  if (!error.isBusy) return failures + 1 < MAX_FAILURES ? { at: now + backoff(failures + 1) } : undefined;
  const { since = now, tries = 0, until = now } = busy ?? {};
  if (now - since >= BUSY_MINUTES * 60_000) return undefined;
  const half = backoff(tries + 1) / 2;
  const at = now + Math.ceil(Math.max(half, error.retryAfter ?? 0) + half * jitterOf(seed));
  return { at, isWorthTelling: until - since <= UNNOTICED_WAIT && at - since > UNNOTICED_WAIT };
}
