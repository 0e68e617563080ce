// Locks are marks on commits, under unique indexes. A mark is stored with the events that say so, or not at
// all, so a crash leaves no claim that a log does not know of. One may outlast its use, and is then cleared.
import type { mongo } from "mongoose";
import { commitId } from "./commit-ids.js";
import { collectionOf, type Database, ofRun } from "./database.js";
import type { CommitRecord } from "./records.js";

export type Marks = Pick<CommitRecord, "lock" | "placeFor" | "queuedFor" | "place">;

export class LockMarks {
  private readonly commits: mongo.Collection<CommitRecord>;

  constructor(database: Database) {
    this.commits = collectionOf(database.commits);
  }

  /** The id of the commit that has these marks: the one that took a lock, or a place in its queue. */
  async bearerOf(marks: Marks): Promise<string | undefined> {
    return (await this.commits.findOne(marks, { projection: { _id: 1 } }))?._id;
  }

  /** The first commits of the runs at the front of a lock's queue. */
  async front(lock: string, limit: number): Promise<string[]> {
    const found = this.commits.find(
      { queuedFor: lock },
      { projection: { _id: 1 }, sort: { place: 1 }, limit },
    );
    return (await found.toArray()).map(({ _id }) => _id);
  }

  async nextPlace(lock: string): Promise<number> {
    const last = await this.commits.findOne(
      { placeFor: lock },
      { projection: { place: 1 }, sort: { place: -1 } },
    );
    return (last?.place ?? 0) + 1;
  }

  locksWithQueues(): Promise<string[]> {
    return this.commits.distinct("queuedFor", { queuedFor: { $exists: true } }) as Promise<string[]>;
  }

  /** Puts a run back in the place that its start took. */
  async requeue(run: string, lock: string): Promise<void> {
    await this.commits.updateOne({ _id: commitId(run, 1) }, { $set: { queuedFor: lock } });
  }

  async dequeue(runs: string[]): Promise<void> {
    const ids = runs.map((run) => commitId(run, 1));
    await this.commits.updateMany({ _id: { $in: ids } }, { $unset: { queuedFor: "" } });
  }

  async unlock(commit: string): Promise<void> {
    await this.commits.updateOne({ _id: commit }, { $unset: { lock: "" } });
  }

  /** For runs that will never hold a lock again. */
  async unlockAll(runs: string[]): Promise<void> {
    const $or = runs.map((run) => ({ _id: ofRun(run) }));
    await this.commits.updateMany({ $or, lock: { $exists: true } }, { $unset: { lock: "" } });
  }
}
