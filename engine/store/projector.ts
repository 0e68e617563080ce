// Writes the projections in batches. The mark comes off a commit last, so after a crash the work that
// is left is in the marked commits and those that follow them.
import { setTimeout as sleep } from "node:timers/promises";
import { partition } from "es-toolkit/array";
import type { Model, mongo } from "mongoose";
import type { Logger } from "pino";
import { backoff } from "../async/backoff.js";
import type { Commit } from "../rules/events.js";
import type { RunState } from "../rules/state.js";
import { type Digest, digestWith } from "./audit-rows.js";
import { ignoringDuplicates } from "./bulk.js";
import { commitId, runOfCommit } from "./commit-ids.js";
import { collectionOf, type Database, ofRun } from "./database.js";
import { foldStored, UnreadableLog } from "./group-reads.js";
import type { Log } from "./log.js";
import { Changes, type Positioned } from "./projections.js";
import type { RunRecord } from "./records.js";

/** Long enough for many runs to share one write, and too short for a person to notice. */
const GATHER_MS = 40;
const RECOVERY_BATCH = 2000;

export class Projector {
  /** Each is given the earliest due time of a batch, and makes it durable before the marks come off. */
  readonly wakers: ((at: number) => Promise<void>)[] = [];
  /** Each removes its owner's data of a deleted run, and may be called again after a crash. */
  readonly erasers: ((run: string) => Promise<void>)[] = [];
  private changes = new Changes();
  private readonly digest: Digest;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly database: Database,
    readonly log: Log,
    private readonly logger: Logger,
    private readonly onProjected: (runs: RunRecord[]) => void,
  ) {
    this.digest = digestWith(database.digestKey);
  }

  add(state: RunState, commits: Commit[], marked: Commit[]): void {
    this.changes.add(state, commits, this.digest);
    for (const { position } of marked) this.changes.marked.push(commitId(state.id, position));
    this.timer ??= setTimeout(() => void this.flush(), GATHER_MS);
  }

  /** Resolves once all that was added before the call is written. */
  flush(): Promise<void> {
    if (!this.changes.runs.size) return this.writing;
    this.next ??= this.writing.then(() => {
      const { changes } = this;
      clearTimeout(this.timer);
      [this.changes, this.next, this.timer] = [new Changes(), undefined, undefined];
      return (this.writing = this.writeUntilDone(changes));
    });
    return this.next;
  }

  private async writeUntilDone(changes: Changes): Promise<void> {
    for (let tries = 0; !this.isClosed; tries++) {
      try {
        return await this.write(changes);
      } catch (error) {
        this.logger.warn({ err: error }, "Could not write the projections; trying again");
        await sleep(backoff(tries, 100, 2000));
      }
    }
  }

  private async write(changes: Changes): Promise<void> {
    const { database, log } = this;
    const runs = [...changes.runs.values()];
    await Promise.all([
      put(database.runs, runs, changes.fresh),
      put(database.requests, [...changes.requests.values()], changes.fresh),
      put(database.audit, [...changes.audit.values()], changes.fresh),
      changes.spend.length &&
        ignoringDuplicates(collectionOf(database.spend).insertMany(changes.spend, { ordered: false })),
      changes.unlocked.length && log.marks.unlockAll(changes.unlocked),
    ]);
    this.onProjected(runs);
    const wakeAt = runs.reduce((first, run) => Math.min(first, run.wakeAt ?? Infinity), Infinity);
    if (wakeAt < Infinity) await Promise.all(this.wakers.map((wake) => wake(wakeAt)));
    for (const run of changes.deleted) await this.erase(run);
    await log.markProjected(changes.marked);
  }

  /** The log goes last, so that a blank log proves the rest is gone. */
  async erase(run: string): Promise<void> {
    await collectionOf(this.database.drafts).deleteMany({ _id: ofRun(run) });
    await Promise.all(this.erasers.map((erase) => erase(run)));
    await this.log.blank(run);
  }

  /**
   * Projects the commits that were written before `before` and are still marked. Some may be this
   * process's own and merely slow, so `flushOwn` has its turn first.
   */
  async recover(before: number, flushOwn?: () => Promise<void>): Promise<void> {
    if (!(await this.log.unprojected(before, 1, [])).length) return;
    await flushOwn?.();
    for (const kept: string[] = []; !this.isClosed;) {
      const marked = new Set(await this.log.unprojected(before, RECOVERY_BATCH, kept));
      if (!marked.size) return;
      await Promise.all(
        [...new Set([...marked].map(runOfCommit))].map((run) =>
          this.reproject(run, marked, kept).catch((error: unknown) => {
            if (!(error instanceof UnreadableLog)) throw error;
            return this.log.setAside.add(error);
          }),
        ),
      );
      await this.flush();
    }
  }

  /**
   * A process may add commits without a mark for as long as it has work under way in the run, so till then the
   * mark on its earlier one is `kept`.
   */
  private async reproject(run: string, marked: Set<string>, kept: string[]): Promise<void> {
    const commits = (await this.log.read(run)) ?? [];
    const atWork = new Map<Commit, string[]>();
    let state: RunState | undefined;
    for (const commit of commits) {
      state = foldStored(run, state, commit);
      if (marked.has(commitId(run, commit.position))) atWork.set(commit, [...state.inFlight.keys()]);
    }
    if (state) {
      const { inFlight } = state;
      const [first] = atWork.keys();
      const [open, done] = partition([...atWork.keys()], (commit) =>
        atWork.get(commit)?.some((id) => inFlight.has(id)),
      );
      kept.push(...open.map(({ position }) => commitId(run, position)));
      return this.add(state, commits.slice((first?.position ?? 1) - 1), done);
    }
    await this.log.blank(run);
    await this.log.markProjected([...marked].filter((id) => runOfCommit(id) === run));
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
  }
}

/** An insert costs the database an eighth of an upsert, so what is probably new is tried as one. */
async function put<Record>(model: Model<Record>, records: Positioned[], fresh: Set<string>): Promise<void> {
  const collection = collectionOf(model as unknown as Model<Positioned>);
  const [added, changed] = partition(records, ({ _id }) => fresh.has(_id));
  await Promise.all([
    added.length &&
      collection.insertMany(added, { ordered: false }).catch(() => replaceOlder(collection, added)),
    replaceOlder(collection, changed),
  ]);
}

/** A document that is already as new makes its upsert meet its own id, which is the guard. */
async function replaceOlder(collection: mongo.Collection<Positioned>, records: Positioned[]): Promise<void> {
  if (!records.length) return;
  const writes = records.map((replacement) => ({
    replaceOne: {
      filter: { _id: replacement._id, position: { $lt: replacement.position } },
      replacement,
      upsert: true,
    },
  }));
  const write = (): Promise<unknown> => collection.bulkWrite(writes, { ordered: false });
  // Two processes that both insert a document race, and the loser may hold the newer one: so once more.
  await write().catch(() => ignoringDuplicates(write()));
}
