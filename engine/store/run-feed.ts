import type { Database } from "./database.js";
import type { DraftRecord, RunRecord } from "./records.js";

export type DirtyRun = Pick<RunRecord, "_id" | "position" | "isDeleted">;

/** How the part that shows runs follows them. The projector marks a run dirty, and the mark stays until it is shown. */
export class RunFeed {
  constructor(private readonly database: Database) {}

  dirty(): Promise<DirtyRun[]> {
    return this.database.runs.find({ isDirty: true }, { position: 1, isDeleted: 1 }).lean();
  }

  async markDirty(run: string): Promise<void> {
    await this.database.runs.updateOne({ _id: run }, { $set: { isDirty: true } });
  }

  /** A run that has gone past `position`, or was deleted, stays dirty. */
  async markShown(run: string, position: number): Promise<void> {
    const shown = { _id: run, position: { $lte: position }, isDeleted: { $exists: false } };
    await this.database.runs.updateOne(shown, { $unset: { isDirty: "" } });
  }

  async markErased(run: string): Promise<void> {
    await this.database.runs.updateOne({ _id: run }, { $unset: { isDirty: "" } });
  }

  /** The runs that wait for capacity, from the front of the queue. A `limit` of 0 gives all. */
  async queued(limit: number): Promise<string[]> {
    const query = this.database.runs.find({ hold: "capacity" }, "_id").sort({ heldSince: 1 }).limit(limit);
    return (await query.lean()).map(({ _id }) => _id);
  }

  /** What the models have written so far in these steps, each given as `run/step`. */
  async partialReplies(ids: string[]): Promise<DraftRecord[]> {
    return ids.length > 0 ? this.database.drafts.find({ _id: { $in: ids } }).lean() : [];
  }
}
