import { runsOutAt } from "./clock.js";
import type { RunState } from "./state.js";

/** When the run next needs a tick. A time that the last commit had passed is waiting on something else. */
export function wakeAt(state: RunState): number | undefined {
  if (state.finishedAt !== undefined) return undefined;
  const { deadline, clock, timeout, deadlines, updatedAt } = state;
  const own = state.interruption || state.outcome ? [] : [deadline, runsOutAt(clock, timeout)];
  const times = [...own, deadlines.firstAfter(updatedAt)]
    .filter((at) => at !== undefined)
    .filter((at) => at > updatedAt);
  return times.length ? Math.min(...times) : undefined;
}
