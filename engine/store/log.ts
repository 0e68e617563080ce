// The runs' logs. All that runs want to append while writes are in flight goes out in the next.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { mongo } from "mongoose";
import type { Logger } from "pino";
import { backoff } from "../async/backoff.js";
import type { Refusal } from "../rules/commands.js";
import type { Commit } from "../rules/events.js";
import { parseJson, stringifyJson } from "../workflow/json-text.js";
import { insertUnordered } from "./bulk.js";
import { commitId } from "./commit-ids.js";
import { collectionOf, type Database, ofRun } from "./database.js";
import { Elections } from "./elections.js";
import { type GroupReads, groupReadsOf } from "./group-reads.js";
import { LockMarks, type Marks } from "./lock-marks.js";
import type { CommitRecord } from "./records.js";
import { SetAside } from "./set-aside.js";

/** `taken`: another writer has that position. `locked`: another run has the lock, or that place in its queue. */
export type Appended = "stored" | "taken" | "locked";

/** Below MongoDB's 16 MB for a document, at up to three bytes a character. */
const MAX_COMMIT_BYTES = 15 * 2 ** 20;

/** An upper bound that costs nothing to work out. */
const mostBytesOf = ({ events }: CommitRecord): number => events.length * 3 + 1000;

/** With a large group split in two, the database stores one half while this process works on the other. */
const [WRITES_AT_ONCE, SPLIT_FROM] = [2, 32];

interface Waiting {
  record: CommitRecord;
  resolve: (appended: Appended | Promise<Appended>) => void;
}

export class Log {
  readonly marks: LockMarks;
  readonly setAside: SetAside;
  /** For each run, the position of a commit that the mark on an earlier one stands for too. */
  readonly needsNoMark = new Map<string, number>();
  private readonly commits: mongo.Collection<CommitRecord>;
  private readonly reads: GroupReads;
  private readonly writer = randomUUID().slice(0, 13);
  private written = 0;
  private waiting: Waiting[] = [];
  private writes = 0;
  private isGathering = false;
  private isClosed = false;

  constructor(
    private readonly database: Database,
    private readonly logger: Logger,
  ) {
    this.commits = collectionOf(database.commits);
    this.marks = new LockMarks(database);
    this.setAside = new SetAside(database, logger);
    this.reads = groupReadsOf(this.commits, new Elections(database));
  }

  /** Resolves only once it is certain what became of the commit, however long the database is away. */
  append(run: string, { position, at, command, events }: Commit, marks?: Marks): Promise<Appended> {
    const json = stringifyJson(events);
    if (json.length * 3 > MAX_COMMIT_BYTES && Buffer.byteLength(json) > MAX_COMMIT_BYTES) {
      return Promise.reject(
        new Error(`Run ${run} cannot store more than 15 MB in one step. Make its inputs or results smaller.`),
      );
    }
    const writer = `${this.writer}${(this.written++).toString(36)}`;
    const record = {
      _id: commitId(run, position),
      at,
      events: json,
      writer,
      command,
      unprojected: this.needsNoMark.get(run) === position ? undefined : at,
      ...marks,
    };
    return new Promise((resolve) => {
      this.waiting.push({ record, resolve });
      this.gather();
    });
  }

  /** A turn of the event loop later, so that the runs just answered can join the next write. */
  private gather(): void {
    if (this.isGathering || this.writes >= WRITES_AT_ONCE || !this.waiting.length) return;
    this.isGathering = true;
    setImmediate(() => {
      this.isGathering = false;
      const isSplit = this.writes === 0 && this.waiting.length >= SPLIT_FROM;
      if (isSplit) void this.write(this.take(this.waiting.length / 2));
      void this.write(this.take(Infinity));
    });
  }

  /** A write is one document to MongoDB, so the limit of a commit is that of a group too. */
  private take(most: number): Waiting[] {
    let bytes = 0;
    const end = this.waiting.findIndex(
      ({ record }, index) => index >= most || (bytes += mostBytesOf(record)) > MAX_COMMIT_BYTES,
    );
    return this.waiting.splice(0, end < 0 ? Infinity : Math.max(end, 1));
  }

  private async write(batch: Waiting[]): Promise<void> {
    this.writes++;
    try {
      const records = batch.map(({ record }) => record);
      const duplicates = await insertUnordered(this.database.commits, records);
      for (const [index, { record, resolve }] of batch.entries())
        resolve(duplicates.has(index) ? this.settle(record) : "stored");
    } catch (error) {
      this.logger.warn(
        { err: error },
        "A write to the log had no clear answer; finding out what became of it",
      );
      for (const { record, resolve } of batch) resolve(this.settle(record));
    }
    this.writes--;
    this.gather();
  }

  /** A majority read says whose commit stands at the position; while none does, ours is offered again. */
  private async settle(record: CommitRecord): Promise<Appended> {
    for (let tries = 0; !this.isClosed; tries++) {
      const appended = await this.offerAgain(record).catch(() => undefined);
      if (appended) return appended;
      await sleep(backoff(tries, 1, 1000));
    }
    throw new Error(
      "This process is shutting down, and could not confirm the change. Another process, or the next start, takes the run up from its log.",
    );
  }

  private async offerAgain(record: CommitRecord): Promise<Appended | undefined> {
    const standing = await this.commits.findOne({ _id: record._id }, { projection: { writer: 1 } });
    if (standing) return standing.writer === record.writer ? "stored" : "taken";
    const duplicate = (await insertUnordered(this.database.commits, [record])).get(0);
    if (duplicate === undefined) return "stored";
    const { lock, placeFor, place } = record;
    const contested = duplicate.includes("lock_1")
      ? { lock }
      : duplicate.includes("placeFor_1") && { placeFor, place };
    const bearer = contested ? await this.marks.bearerOf(contested) : undefined;
    return bearer !== undefined && bearer !== record._id ? "locked" : undefined;
  }

  /**
   * Takes a run's first position for a refusal, so that a start which is still on its way finds it taken.
   * Gives the refusal that stands there, which may be an earlier one, or undefined if a run got there first.
   */
  async refuse(
    run: string,
    { code, message, fields, run: holder, thread }: Refusal,
  ): Promise<Refusal | undefined> {
    const refusal = stringifyJson({ ok: false, code, message, fields, run: holder, thread });
    const first = await this.commits.findOneAndUpdate(
      { _id: commitId(run, 1) },
      { $setOnInsert: { at: Date.now(), events: "", writer: this.writer, refusal } },
      { upsert: true, returnDocument: "after", projection: { refusal: 1 } },
    );
    return first?.refusal === undefined ? undefined : (parseJson(first.refusal) as Refusal);
  }

  /** Also true of a run that has been deleted. */
  async has(run: string): Promise<boolean> {
    return (await this.commits.findOne({ _id: commitId(run, 1) }, { projection: { _id: 1 } })) !== null;
  }

  /** Undefined once the run has been deleted. */
  read(run: string, after = 0): Promise<Commit[] | undefined> {
    return this.reads.load({ run, after });
  }

  /** Positions are never freed, or a slow writer could bring a deleted run back. */
  async blank(run: string): Promise<void> {
    await this.commits.updateMany(
      { _id: ofRun(run) },
      { $set: { events: "" }, $unset: { command: "", lock: "", queuedFor: "", placeFor: "", place: "" } },
    );
  }

  async unprojected(before: number, limit: number, except: string[]): Promise<string[]> {
    const records = await this.commits
      .find(
        { unprojected: { $lt: before }, ...(except.length > 0 && { _id: { $nin: except } }) },
        { projection: { _id: 1 }, limit },
      )
      .toArray();
    return records.map(({ _id }) => _id);
  }

  async markProjected(ids: string[]): Promise<void> {
    if (ids.length) await this.commits.updateMany({ _id: { $in: ids } }, { $unset: { unprojected: "" } });
  }

  close(): void {
    this.isClosed = true;
  }
}
