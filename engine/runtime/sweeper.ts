// Finds the runs that need a tick: those that are due, held, or waiting on a process that is gone.
import { setTimeout as sleep } from "node:timers/promises";
import { chunk, sortBy } from "es-toolkit/array";
import type { QueryFilter } from "mongoose";
import type { RunRecord } from "../store/records.js";
import type { Projector } from "../store/projector.js";
import type { Quiet } from "../store/quiet.js";
import type { Capacity, CapacityParts } from "./capacity.js";
import type { Effects } from "./effects.js";
import type { Locks } from "./locks.js";
import type { SessionWatch } from "./session-watch.js";
import type { Spending } from "./spending.js";
import type { Turns } from "./turns.js";
import type { Writer } from "./writer.js";

interface SweeperParts extends CapacityParts {
  writer: Writer;
  projector: Projector;
  capacity: Capacity;
  turns: Turns;
  locks: Locks;
  spending: Spending;
  quiet: Quiet;
  effects?: Effects;
  sessionWatch?: SessionWatch;
}

/** Enough at once to fill a group commit, and few enough to leave room for clicks. */
const TICKS_AT_ONCE = 200;
/** A commit or a hold that is younger is still in the hands of the process that made it. */
const GRACE_MS = 1000;

export class Sweeper {
  private readonly stopping = new AbortController();
  private loops: Promise<void>[] = [];

  constructor(private readonly parts: SweeperParts) {}

  async start(): Promise<void> {
    const { heartbeat, capacity, config, quiet } = this.parts;
    const { processTimeout } = config.limits;
    const interval = Math.min(1000, processTimeout / 6);
    const beat = (): Promise<void> => heartbeat.beat(capacity.working.size);
    await beat();
    // Known before any tick, so that the time of an outage is not taken for work.
    await this.lostProcesses();
    await this.countSpending();
    quiet.start();
    const [isBeatDue, isSweepDue] = [quiet.pace(processTimeout / 6), quiet.pace(processTimeout * 2)];
    // Apart, so that a long sweep never makes this process look silent.
    this.loops = [
      this.repeat(beat, isBeatDue, interval, "send its heartbeat"),
      this.repeat(
        () => this.sweep(),
        () => isSweepDue() || heartbeat.mayHaveLostOne,
        interval,
        "sweep",
      ),
    ];
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    const { capacity, locks, quiet, sessionWatch } = this.parts;
    await Promise.all([...this.loops, capacity.admissions.stop(), locks.stop(), quiet.stop()]);
    await sessionWatch?.stop();
  }

  private async repeat(
    work: () => Promise<void>,
    isDue: () => boolean,
    interval: number,
    what: string,
  ): Promise<void> {
    const { signal } = this.stopping;
    for (let isFailing = false; await sleep(interval, true, { signal }).catch(() => false);) {
      // An effect can end without a write, so a process with work in hand keeps its pace.
      if (!isDue() && !isFailing && !this.parts.capacity.working.size) continue;
      try {
        await work();
        isFailing = false;
      } catch (error) {
        if (!isFailing)
          this.parts.logger.warn({ err: error }, `This process could not ${what}; it keeps trying`);
        isFailing = true;
      }
    }
  }

  async sweep(): Promise<void> {
    const { projector, projections, heartbeat, effects, writer, database } = this.parts;
    const settledAt = Date.now() - GRACE_MS;
    await projector.recover(settledAt, () => projections.flush());
    const lost = await this.lostProcesses();
    if (lost.length) await this.tickAll({ processes: { $exists: true, $in: lost } });

    // Among this process's own runs: those with an effect that ended without a report, and those that
    // another process has moved on, which may have canceled an effect or answered its question.
    const own = await this.find({
      processes: { $exists: true, $in: [heartbeat.process] },
      updatedAt: { $lt: settledAt },
    });
    const busy = await database.runs
      .find({ _id: { $in: effects?.runsBusySince(Date.now() - 200) ?? [] } }, { position: 1 })
      .lean();
    const overtaken = busy
      .filter(({ _id, position }) => position > writer.positionOf(_id))
      .map(({ _id }) => _id);
    await this.tick([...own.filter((run) => !effects?.has(run)), ...overtaken]);

    await this.parts.sessionWatch?.sweep(heartbeat.hasOthers);
    await this.tick(await this.heldAndUnattended(settledAt));
    await this.tickAll(heartbeat.isPaused ? await this.queuedForWorkers() : { hold: "pause" });
    await this.parts.locks.sweep();
    await this.countSpending();
    this.parts.capacity.admit();
  }

  /** Ticks every run that is due, and returns when the next one is. */
  async wakeDue(): Promise<number | undefined> {
    const { projections, database } = this.parts;
    const now = Date.now();
    await this.tickAll({ wakeAt: { $lte: now } });
    await projections.flush();
    const next = await database.runs
      .findOne({ wakeAt: { $gt: now } }, { wakeAt: 1 })
      .sort({ wakeAt: 1 })
      .lean();
    return next?.wakeAt;
  }

  private async heldAndUnattended(since: number): Promise<string[]> {
    const { database, turns } = this.parts;
    const held = await database.runs
      .find(
        { hold: { $in: ["server", "slack", "turn"] }, heldSince: { $lt: since } },
        { hold: 1, position: 1, heldSince: 1 },
      )
      .batchSize(10_000)
      .lean();
    const unattended = held.filter(
      ({ _id, hold, position }) => hold !== "turn" || !turns.isQueuedAt(_id, position),
    );
    return sortBy(unattended, ["heldSince"]).map(({ _id }) => _id);
  }

  /** Nothing else would tell these runs of a pause. */
  private async queuedForWorkers(): Promise<QueryFilter<RunRecord>> {
    const { requests } = this.parts.database;
    const runs = await requests.distinct("run", { kind: "worker", "worker.state": "queued" });
    return { _id: { $in: runs }, hold: null };
  }

  private async lostProcesses(): Promise<string[]> {
    const { database, heartbeat } = this.parts;
    return heartbeat.findLost(await database.runs.distinct("processes", { processes: { $exists: true } }));
  }

  private async countSpending(): Promise<void> {
    const { config, spending, projections } = this.parts;
    if (config.limits.dailyCost !== undefined) await spending.count(() => projections.flush());
  }

  private async find(filter: QueryFilter<RunRecord>): Promise<string[]> {
    const runs = await this.parts.database.runs.find(filter, { _id: 1 }).batchSize(10_000).lean();
    return runs.map(({ _id }) => _id);
  }

  private async tickAll(filter: QueryFilter<RunRecord>): Promise<void> {
    await this.tick(await this.find(filter));
  }

  private async tick(runs: string[]): Promise<void> {
    for (const some of chunk(runs, TICKS_AT_ONCE)) await Promise.all(some.map((run) => this.parts.tick(run)));
  }
}
