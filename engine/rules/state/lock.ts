import type { Person } from "../people.js";

/** Another run, as far as all who can read this one may know it. */
export type OtherRun =
  { run: string; workflow: string; initiator: Person } | "private" | "elsewhere" | "set_aside";

/** The runs that have a lock, or get it, before a queued one. */
export interface Ahead {
  /** Unset far back in the queue, where a run is not told of every move. */
  count?: number;
  /** The first few, in order. */
  first: OtherRun[];
  /** The first of them has ended, and keeps the lock for a write that had no answer. */
  isInDoubt?: true;
}

/** The lock of an inner workflow, from when a task first wants it until the run lets go of it. */
export interface InnerLock<Task> {
  /** The run took it for these tasks. Unset while it is wanted, and where it is the run's own lock too. */
  isTaken: boolean;
  /** The tasks that work under it or wait for it. */
  active: Set<Task>;
  ended: Task[];
}
