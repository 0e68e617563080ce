// Finds the runs that need a tick: those that are due, held, or waiting on a process that is gone.
import { setTimeout as sleep } from "node:timers/promises";
import { chunk } from "es-toolkit/array";
import type { QueryFilter } from "mongoose";
import type { RunRecord } from "../store/records.js";
import type { Runtime } from "./runtime.js";

/** Enough at once to fill a group commit, and few enough to leave room for clicks. */
const TICKS_AT_ONCE = 200;
/** A commit or a hold that is younger is still in the hands of the process that made it. */
const GRACE_MS = 1000;

export class Sweeper {
  private readonly stopping = new AbortController();
  private loops: Promise<void>[] = [];
  private isAdmitting = false;
  private hasAdmissionWaiting = false;

  constructor(private readonly runtime: Runtime) {}

  async start(): Promise<void> {
    const { presence, capacity, config } = this.runtime;
    const interval = Math.min(1000, config.limits.processTimeout / 6);
    const beat = (): Promise<void> => presence.beat(capacity.workingRuns);
    await beat();
    // Known before any tick, so that the time of an outage is not taken for work.
    await this.lostProcesses();
    await this.countSpending();
    // Apart, so that a long sweep never makes this process look silent.
    this.loops = [
      this.repeat(beat, interval, "send its heartbeat"),
      this.repeat(() => this.sweep(), interval, "sweep"),
    ];
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.loops);
    await this.runtime.sessionWatch?.stop();
  }

  private async repeat(work: () => Promise<void>, interval: number, what: string): Promise<void> {
    const { signal } = this.stopping;
    for (let isFailing = false; await sleep(interval, true, { signal }).catch(() => false);) {
      try {
        await work();
        isFailing = false;
      } catch (error) {
        if (!isFailing)
          this.runtime.logger.warn({ err: error }, `This process could not ${what}; it keeps trying`);
        isFailing = true;
      }
    }
  }

  async sweep(): Promise<void> {
    const { projector, backlog, presence, effects, writer, database } = this.runtime;
    const settledAt = Date.now() - GRACE_MS;
    await projector.recover(settledAt, () => backlog.flush());
    const lost = await this.lostProcesses();
    if (lost.length) await this.tickAll({ processes: { $exists: true, $in: lost } });

    // Of this process's own: effects without an executor, and runs that another process has moved on.
    const own = await this.find({
      processes: { $exists: true, $in: [presence.id] },
      updatedAt: { $lt: settledAt },
    });
    const busy = await database.runs
      .find({ _id: { $in: effects?.runsBusySince(Date.now() - 200) ?? [] } }, { position: 1 })
      .lean();
    const overtaken = busy
      .filter(({ _id, position }) => position > writer.positionOf(_id))
      .map(({ _id }) => _id);
    await this.tick([...own.filter((run) => !effects?.has(run)), ...overtaken]);

    await this.runtime.sessionWatch?.sweep(presence.hasOthers);
    await this.tickAll({ hold: "server", heldSince: { $lt: settledAt } });
    await this.tickAll(presence.isPaused ? await this.queuedForWorkers() : { hold: "pause" });
    await this.countSpending();
    this.admit();
  }

  /** Ticks every run that is due, and returns when the next one is. */
  async wakeDue(): Promise<number | undefined> {
    const { backlog, database } = this.runtime;
    const now = Date.now();
    await this.tickAll({ wakeAt: { $lte: now } });
    await backlog.flush();
    const next = await database.runs
      .findOne({ wakeAt: { $gt: now } }, { wakeAt: 1 })
      .sort({ wakeAt: 1 })
      .lean();
    return next?.wakeAt;
  }

  /** Lets queued runs in, oldest first, while there is room. */
  admit(): void {
    this.hasAdmissionWaiting = true;
    if (this.isAdmitting) return;
    this.isAdmitting = true;
    void this.admitQueued()
      .catch((error: unknown) => this.runtime.logger.warn({ err: error }, "Could not let queued runs in"))
      .finally(() => (this.isAdmitting = false));
  }

  private async admitQueued(): Promise<void> {
    const { runtime } = this;
    const { capacity, backlog, database } = runtime;
    while (this.hasAdmissionWaiting && runtime.isServing) {
      this.hasAdmissionWaiting = false;
      if (capacity.hasQueue) await backlog.flush();
      const room = Math.max(capacity.room, 0);
      const queued = await database.runs
        .find({ hold: "capacity" }, { _id: 1 })
        .sort({ heldSince: 1 })
        .limit(room + 1)
        .lean();
      capacity.hasQueue = queued.length > room;
      await Promise.all(queued.slice(0, room).map(({ _id }) => runtime.tick(_id, true)));
    }
  }

  /** Nothing else would tell these runs of a pause. */
  private async queuedForWorkers(): Promise<QueryFilter<RunRecord>> {
    const { requests } = this.runtime.database;
    const runs = await requests.distinct("run", { kind: "worker", "worker.state": "queued" });
    return { _id: { $in: runs }, hold: null };
  }

  private async lostProcesses(): Promise<string[]> {
    const { database, presence } = this.runtime;
    return presence.findLost(await database.runs.distinct("processes", { processes: { $exists: true } }));
  }

  private async countSpending(): Promise<void> {
    const { config, spending, backlog } = this.runtime;
    if (config.limits.dailyCost !== undefined) await spending.count(() => backlog.flush());
  }

  private async find(filter: QueryFilter<RunRecord>): Promise<string[]> {
    const runs = await this.runtime.database.runs.find(filter, { _id: 1 }).batchSize(10_000).lean();
    return runs.map(({ _id }) => _id);
  }

  private async tickAll(filter: QueryFilter<RunRecord>): Promise<void> {
    await this.tick(await this.find(filter));
  }

  private async tick(runs: string[]): Promise<void> {
    for (const some of chunk(runs, TICKS_AT_ONCE))
      await Promise.all(some.map((run) => this.runtime.tick(run)));
  }
}
