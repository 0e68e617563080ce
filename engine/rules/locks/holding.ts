// Which locks a run has and wants, by its log. The runtime checks whatever the database says against these.
import type { Event } from "../events.js";
import type { RunState } from "../state.js";
import { keepsLock } from "../status.js";

export const isQueued = ({ ahead, interruption }: RunState): boolean => ahead !== undefined && !interruption;

export function holdsLock(state: RunState, lock: string): boolean {
  const isOwn = state.lock === lock && !state.ahead;
  return (isOwn || state.innerLocks.get(lock)?.isTaken === true) && keepsLock(state);
}

/** The locks of inner workflows that the runtime must offer the run, or refuse it. A test run takes none. */
export const wantedLocks = (state: RunState): string[] =>
  state.test
    ? []
    : [...state.innerLocks.keys()].filter((lock) => keepsLock(state) && !holdsLock(state, lock));

/** The commit with these events may be stored only if no other run holds this lock. */
export function lockTakenIn(events: Event[]): string | undefined {
  const [first] = events;
  if (first?.type === "run_started")
    return events.some(({ type }) => type === "lock_queued") ? undefined : first.origin.lock;
  return events.find((event) => event.type === "lock_taken")?.lock;
}
