// Reads of many runs' logs that are asked for together go out as one query, at a tenth of the cost.
import DataLoader from "dataloader";
import type { mongo } from "mongoose";
import type { Commit, Event } from "../rules/events.js";
import { fold } from "../rules/evolve.js";
import type { RunState } from "../rules/state.js";
import { jsonIn } from "../workflow/json-text.js";
import { commitId, runOfCommit } from "./commit-ids.js";
import { anyTrace, ofRun } from "./database.js";
import type { Elections } from "./elections.js";
import type { CommitRecord } from "./records.js";

export const describeUnreadable = (run: string, commit: string): string =>
  `Run ${run} is set aside, because its log cannot be read. An admin can restore ${commit} in the collection ` +
  `"commits" from a backup and restart a server, or delete the run with "threadrun runs delete ${run}".`;

export class UnreadableLog extends Error {
  readonly commit: string;

  constructor(
    readonly run: string,
    position: number,
  ) {
    super(describeUnreadable(run, commitId(run, position)));
    this.commit = commitId(run, position);
  }
}

/** As `fold`, for a commit that was read back: damage can leave it valid JSON. */
export function foldStored(run: string, state: RunState | undefined, commit: Commit): RunState {
  try {
    return fold(run, state, commit);
  } catch {
    throw new UnreadableLog(run, commit.position);
  }
}

/** Loads a run's commits after a position; undefined once the run has been deleted. */
export type GroupReads = DataLoader<{ run: string; after: number }, Commit[] | undefined>;

export const groupReadsOf = (commits: mongo.Collection<CommitRecord>, elections: Elections): GroupReads =>
  new DataLoader<{ run: string; after: number }, Commit[] | undefined>(
    async (reads) => {
      const ranges = reads.map(({ run, after }) => ({ _id: { ...ofRun(run), $gt: commitId(run, after) } }));
      const found = await elections.readFresh(() =>
        commits.find({ $or: ranges }, { batchSize: 10_000 }).toArray(),
      );
      const records = new Map(found.map((record) => [record._id, record]));
      const lasts = new Map<string, CommitRecord>();
      for (const record of found) {
        const run = runOfCommit(record._id);
        if (record._id > (lasts.get(run)?._id ?? "")) lasts.set(run, record);
      }
      return Promise.all(
        reads.map(async ({ run, after }) => {
          const [read, last] = [commitsAfter(run, after, records), lasts.get(run)];
          if (!Array.isArray(read)) return read;
          const next = after + read.length + 1;
          if (!last || last._id < commitId(run, next)) return read;
          if (last.events === "") return undefined;
          // A run that went on from before a gap would repeat its writes. But the query may have been overtaken.
          const isThere = await commits.findOne({ _id: commitId(run, next) }, anyTrace);
          return isThere ? read : new UnreadableLog(run, next);
        }),
      );
    },
    { cache: false, maxBatchSize: 100, batchScheduleFn: setImmediate },
  );

function commitsAfter(
  run: string,
  after: number,
  records: Map<string, CommitRecord>,
): Commit[] | undefined | UnreadableLog {
  const commits: Commit[] = [];
  for (let position = after + 1; ; position++) {
    const record = records.get(commitId(run, position));
    if (!record) return commits;
    const { at, command, events } = record;
    if (events === "") return undefined;
    const parsed = typeof events === "string" && jsonIn(events);
    // Returned and not thrown, so that the runs which share this query do not fail with it.
    if (!Array.isArray(parsed)) return new UnreadableLog(run, position);
    commits.push({ position, at, command, events: parsed as Event[] });
  }
}
