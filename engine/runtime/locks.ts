// Hands locks to the runs that wait for them. Any process may do so at any time: it goes by the logs, and
// the commit that takes a lock is stored only if the lock is free.
import { isDeepStrictEqual } from "node:util";
import { uniq } from "es-toolkit/array";
import type { Logger } from "pino";
import { Background } from "../async/background.js";
import { systemClock } from "../async/clock.js";
import type { Commit } from "../rules/events.js";
import { aheadOf, type Claimant, FRONT, seenBy } from "../rules/locks/ahead.js";
import { holdsLock, isQueued, wantedLocks } from "../rules/locks/holding.js";
import type { RunState } from "../rules/state.js";
import { keepsLock } from "../rules/status.js";
import { runOfCommit } from "../store/commit-ids.js";
import { UnreadableLog } from "../store/group-reads.js";
import type { LockMarks } from "../store/lock-marks.js";
import type { Heartbeat } from "./heartbeat.js";
import type { Reader } from "./reader.js";
import type { Writer } from "./writer.js";

interface LocksParts {
  marks: LockMarks;
  reader: Reader;
  writer: Writer;
  heartbeat: Heartbeat;
  logger: Logger;
}

export class Locks {
  private readonly background = new Background(systemClock, (error) =>
    this.parts.logger.warn({ err: error }, "Could not hand a lock over"),
  );

  constructor(private readonly parts: LocksParts) {}

  /** The run that holds a lock, and then the front of its queue. Marks that the logs have outdated are cleared. */
  async claimants(lock: string): Promise<Claimant[]> {
    // The queue first, or a run that moves from it to the lock meanwhile would be seen in neither.
    const queued = await this.front(lock);
    const holder = await this.holder(lock);
    return holder ? [holder, ...queued.filter(({ id }) => id !== holder.id)] : queued;
  }

  /** Acts at once on what this process has stored. After a crash, the sweep does the same. */
  follow(state: RunState, commit: Commit | undefined): void {
    for (const lock of wantedLocks(state))
      this.inBackground(`answer ${state.id} ${lock}`, () => this.answer(state.id, lock));
    if (!commit) return;
    const released = commit.events.flatMap((event) => (event.type === "lock_released" ? event.lock : []));
    const left = keepsLock(state) ? [] : [state.lock ?? [], ...state.innerLocks.keys()].flat();
    for (const lock of uniq([...released, ...left])) this.moveQueue(lock);
  }

  /** For a run that was set aside, and so lost its place in the queue. */
  async restore(state: RunState): Promise<void> {
    if (state.lock !== undefined && isQueued(state)) await this.parts.marks.requeue(state.id, state.lock);
  }

  async sweep(): Promise<void> {
    for (const lock of await this.parts.marks.locksWithQueues()) this.moveQueue(lock);
  }

  stop(): Promise<void> {
    return this.background.stop();
  }

  private inBackground(key: string, work: () => Promise<void>): void {
    if (this.parts.heartbeat.isServing) this.background.start(key, work);
  }

  private moveQueue(lock: string): void {
    const { writer } = this.parts;
    this.inBackground(`queue ${lock}`, async () => {
      const claimants = await this.claimants(lock);
      const moves = claimants.map(async (state, index) => {
        if ("isSetAside" in state || !isQueued(state)) return;
        if (index === 0) return writer.submit(state.id, { type: "lock_offered", lock });
        const ahead = aheadOf(state, claimants.slice(0, index));
        if (!isDeepStrictEqual(ahead, state.ahead))
          return writer.submit(state.id, { type: "queue_moved", lock, ahead });
      });
      await Promise.all(moves);
    });
  }

  /** An inner workflow never queues, nor goes before a run that does. */
  private async answer(run: string, lock: string): Promise<void> {
    const { reader, writer } = this.parts;
    for (;;) {
      const [first] = await this.claimants(lock);
      const state = await reader.read(run);
      if (!state || !wantedLocks(state).includes(lock)) return;
      if (first?.id === run) continue;
      const result = await writer.submit(
        run,
        first ? { type: "lock_refused", lock, holder: seenBy(state, first) } : { type: "lock_offered", lock },
      );
      if (result.ok) return;
    }
  }

  private async holder(lock: string): Promise<Claimant | undefined> {
    const { marks, reader } = this.parts;
    for (let commit; (commit = await marks.bearerOf({ lock }));) {
      const state = await reader.find(runOfCommit(commit));
      if (state instanceof UnreadableLog) return { id: state.run, isSetAside: true };
      if (state && holdsLock(state, lock)) return state;
      await marks.unlock(commit);
    }
    return undefined;
  }

  private async front(lock: string): Promise<RunState[]> {
    const { marks, reader } = this.parts;
    for (;;) {
      // One more than are told of each move, which shows a newcomer that it is further back.
      const runs = (await marks.front(lock, FRONT + 1)).map(runOfCommit);
      const states = await Promise.all(runs.map((run) => reader.read(run)));
      const queued = states.filter((state) => state !== undefined).filter(isQueued);
      if (queued.length === runs.length) return queued;
      await marks.dequeue(runs.filter((run) => !queued.some(({ id }) => id === run)));
    }
  }
}
