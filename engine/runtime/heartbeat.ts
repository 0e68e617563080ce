// This process among the others: its heartbeat, who has fallen silent, and what all of them share.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { difference, sumBy } from "es-toolkit";
import type { Logger } from "pino";
import { collectionOf, type Database } from "../store/database.js";

/** The ms since a process's last heartbeat, on the database's clock. */
const SILENCE = { $subtract: ["$$NOW", "$seenAt"] };

export class Heartbeat {
  process = newId();
  /** Only then does this process start effects. */
  isServing = false;
  isPaused = false;
  /** Runs at work in the other processes, as of their last heartbeats. */
  othersWorking = 0;
  hasOthers = false;
  private readonly lost = new Set<string>();
  private beatAt = { wall: -Infinity, steady: -Infinity };
  private steadySince = -Infinity;
  /** The soonest that another process can have been silent for too long. */
  private nextLossAt = Infinity;
  private isRegistered = false;
  private hasLeft = false;

  constructor(
    private readonly database: Database,
    private readonly timeout: number,
    private readonly logger: Logger,
  ) {}

  /** Both clocks, since one stands still while the machine sleeps and the other can be set back. */
  private get silence(): number {
    return Math.max(Date.now() - this.beatAt.wall, performance.now() - this.beatAt.steady);
  }

  /** With a margin, so that this process stops sending before any other may take over. */
  get isFresh(): boolean {
    return !this.hasLeft && this.silence < this.timeout * 0.8;
  }

  get mayHaveLostOne(): boolean {
    return performance.now() >= this.nextLossAt;
  }

  isLost(process: string): boolean {
    return this.lost.has(process);
  }

  /** Waits out a lapse of the heartbeat; false if the others took over meanwhile. */
  async isStill(process: string): Promise<boolean> {
    while (process === this.process && !this.hasLeft && !this.isFresh) await sleep(50);
    return process === this.process && !this.hasLeft;
  }

  async beat(workingRuns: number): Promise<void> {
    const { processes, settings } = this.database;
    const sentAt = { wall: Date.now(), steady: performance.now() };
    const pause = (await settings.findById("settings").lean())?.pause;
    this.isPaused = pause !== undefined;
    const update = {
      $set: { workingRuns, isPaused: this.isPaused },
      $currentDate: { seenAt: true as const },
    };
    const { matchedCount } = await collectionOf(processes).updateOne({ _id: this.process }, update, {
      upsert: !this.isRegistered,
    });
    if (this.isRegistered && !matchedCount) {
      this.logger.warn(
        { process: this.process },
        "This process was silent for too long and its work was taken over; it goes on under a new id",
      );
      this.lost.add(this.process);
      [this.process, this.isRegistered] = [newId(), false];
      return this.beat(0);
    }
    if (this.silence >= this.timeout && this.beatAt.wall > 0) this.steadySince = performance.now();
    this.isRegistered = true;
    this.beatAt = sentAt;
  }

  /** `named` are the processes that runs wait on, read before this call: any of them that has no record is lost. */
  async findLost(named: string[]): Promise<string[]> {
    const { processes } = this.database;
    let others = await this.others();
    // After a lapse of our own, the database may have been away for everyone: give the others their time.
    const isSteady = performance.now() - this.steadySince >= this.timeout;
    if (isSteady && others.some(({ silence }) => silence > this.timeout)) {
      const isSilent = { $gt: [SILENCE, this.timeout] };
      await collectionOf(processes).deleteMany({ _id: { $ne: this.process }, $expr: isSilent });
      others = await this.others();
    }
    this.nextLossAt = performance.now() + Math.min(...others.map(({ silence }) => this.timeout - silence));
    this.hasOthers = others.length > 0;
    this.othersWorking = sumBy(others, ({ workingRuns }) => workingRuns);
    const lost = difference(named, [this.process, ...others.map(({ _id }) => _id)]);
    for (const process of lost) this.lost.add(process);
    return lost;
  }

  private others(): Promise<{ _id: string; workingRuns: number; silence: number }[]> {
    return this.database.processes.aggregate([
      { $match: { _id: { $ne: this.process } } },
      { $project: { workingRuns: 1, silence: SILENCE } },
    ]);
  }

  async leave(): Promise<void> {
    this.hasLeft = true;
    if (this.isRegistered) await this.database.processes.deleteOne({ _id: this.process });
  }
}

const newId = (): string => randomUUID().slice(0, 13);
