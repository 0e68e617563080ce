import type { Clock } from "./state.js";

export const newClock = (): Clock => ({ spent: 0, busy: new Set(), since: 0 });

export function spentBy(clock: Clock, now: number): number {
  return clock.spent + (clock.busy.size ? Math.max(0, now - clock.since) : 0);
}

/** Undefined while the clock stands still with time left. */
export function runsOutAt(clock: Clock, allowed: number): number | undefined {
  return clock.busy.size || clock.spent >= allowed ? clock.since + allowed - clock.spent : undefined;
}

export function startClock(clock: Clock, effect: string, now: number): void {
  clock.spent = spentBy(clock, now);
  clock.since = now;
  clock.busy.add(effect);
}

/** A lost effect's time is not counted, or an outage would time its runs out. */
export function stopClock(clock: Clock, effect: string, now: number, isLost = false): void {
  if (!clock.busy.has(effect)) return;
  if (!isLost) clock.spent = spentBy(clock, now);
  clock.since = now;
  clock.busy.delete(effect);
}

export function resetClock(clock: Clock, now: number): void {
  clock.spent = 0;
  clock.since = now;
}

/** Half a second, doubling up to a minute. */
export const backoff = (failures: number): number => Math.min(500 * 2 ** failures, 60_000);
