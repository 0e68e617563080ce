import { type Actor, isAdmin, keysHeldBy } from "../rules/people.js";
import type { Database } from "../store/database.js";
import type { RunRecord } from "../store/records.js";
import { liveRun } from "../store/listing.js";
import { newestFirst } from "./runs.js";

export interface WorkQueue {
  runs: RunRecord[];
  /** How many there are, shown or not. With `hasMore`, counting stopped there. */
  count: number;
  hasMore: boolean;
}

const MOST_COUNTED = 1000;
const MOST_SHOWN = 10;
const RECENT_MS = 8 * 3_600_000;

/** Unfinished runs, then those that finished in the last eight hours. */
export async function workQueueOf(database: Database, viewer: Actor, now: number): Promise<WorkQueue> {
  // As facets, so that MongoDB can start from the viewer's runs when those are the fewer.
  const readable = isAdmin(viewer) ? {} : { facets: { $in: keysHeldBy(viewer) } };
  const live = { $and: [{ facets: liveRun }, readable] };
  const finished = { isDeleted: null, finishedAt: { $gte: now - RECENT_MS }, isArchived: false, ...readable };
  const { runs } = database;
  const [liveRuns, finishedRuns, liveCount, finishedCount] = await Promise.all([
    runs.find(live).sort(newestFirst).limit(MOST_SHOWN).lean<RunRecord[]>(),
    runs.find(finished).sort({ finishedAt: -1 }).limit(MOST_SHOWN).lean<RunRecord[]>(),
    runs.countDocuments(live).limit(MOST_COUNTED),
    runs.countDocuments(finished).limit(MOST_COUNTED),
  ]);
  const once = new Map([...liveRuns, ...finishedRuns].map((run) => [run._id, run]));
  const count = Math.min(liveCount + finishedCount, MOST_COUNTED);
  return { runs: [...once.values()].slice(0, MOST_SHOWN), count, hasMore: count === MOST_COUNTED };
}
