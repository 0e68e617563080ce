// Runs whose logs cannot be read. Each is taken out of all that would wake, show or match it, until its log is
// restored or an admin deletes it. It keeps its locks, since nobody knows what it was in the middle of.
import type { Logger } from "pino";
import { ignoringDuplicates } from "./bulk.js";
import { commitId } from "./commit-ids.js";
import { anyTrace, collectionOf, type Database, ofRun } from "./database.js";
import { UnreadableLog } from "./group-reads.js";
import type { DecisionRecord, RunRecord } from "./records.js";

export class SetAside {
  constructor(
    private readonly database: Database,
    private readonly logger: Logger,
  ) {}

  async add({ run, commit, message }: UnreadableLog): Promise<void> {
    const { runs, requests, commits } = this.database;
    const before = await collectionOf(runs).findOneAndUpdate(
      { _id: run },
      {
        $set: { unreadable: commit },
        $setOnInsert: { position: 0 },
        $unset: { wakeAt: "", hold: "", heldSince: "", processes: "" },
      },
      { upsert: true, projection: { unreadable: 1 } },
    );
    if (!before?.unreadable) this.logger.error({ run }, message);
    await Promise.all([
      collectionOf(runs).updateOne({ _id: run, isDeleted: { $exists: false } }, { $unset: { isDirty: "" } }),
      // An open recovery is what keeps retention away from a write in doubt.
      collectionOf(requests).deleteMany({ _id: ofRun(run), kind: { $ne: "recovery" } }),
      collectionOf(commits).updateMany({ _id: ofRun(run) }, { $unset: { unprojected: "" } }),
    ]);
  }

  /** A listed run with no commit at all would be woken, or picked by retention, for ever. */
  async addIfLogIsGone(run: string): Promise<void> {
    const { runs, commits } = this.database;
    // In this order, since a run is listed only after its first commit.
    const isListed = await runs.exists({ _id: run, isDeleted: null });
    if (isListed && !(await collectionOf(commits).findOne({ _id: ofRun(run) }, anyTrace)))
      await this.add(new UnreadableLog(run, 1));
  }

  async all(): Promise<string[]> {
    const runs = await this.database.runs.find({ unreadable: { $exists: true } }, { _id: 1 }).lean();
    return runs.map(({ _id }) => _id);
  }

  /** Has the run's whole log projected anew, which sets it aside again if it still cannot be read. */
  async retry(run: string): Promise<void> {
    const { runs, commits } = this.database;
    await collectionOf(runs).updateOne({ _id: run }, { $set: { position: 0 } });
    await collectionOf(commits).updateMany({ _id: ofRun(run) }, { $set: { unprojected: 0 } });
  }

  /** What a `run_deleted` event would do. Each step can be repeated, and the run stays listed until the last. */
  async delete(
    record: Partial<RunRecord> & { _id: string },
    by: string,
    erase: (run: string) => Promise<void>,
  ): Promise<void> {
    const { runs, requests, commits, audit } = this.database;
    const { _id: run, workflow = "", version = null, isTest = false, initiator, finishedAt, tally } = record;
    const at = Date.now();
    // A process that still has the run in memory finds its next position taken.
    let position = await collectionOf(commits).countDocuments({ _id: ofRun(run) });
    for (let isTaken = true; isTaken;) {
      const blank = { $setOnInsert: { at, events: "", writer: "" } };
      const { matchedCount } = await collectionOf(commits).updateOne(
        { _id: commitId(run, ++position) },
        blank,
        { upsert: true },
      );
      isTaken = matchedCount > 0;
    }
    const decision: DecisionRecord = {
      _id: `${run}/deleted`,
      type: "decision",
      kind: "run",
      decision: "deleted",
      by,
      run,
      position,
      at,
      workflow,
      version,
      isTest,
      initiator: initiator?.id ?? "",
    };
    await ignoringDuplicates(collectionOf(audit).insertMany([decision]));
    await collectionOf(requests).deleteMany({ _id: ofRun(run) });
    await erase(run);
    const tombstone = { position, isDeleted: true, isDirty: true, finishedAt, tally } as RunRecord;
    await collectionOf(runs).replaceOne({ _id: run }, tombstone);
  }
}
