// Takes one run's commands in turn: decide, append at the expected position, and on losing that race
// reload and decide again.
import { EventEmitter } from "node:events";
import { noSuchRun } from "../rules/access.js";
import { type Command, type Notice, refuse, type Result } from "../rules/commands.js";
import { decide, type Decided, decideTogether } from "../rules/decide.js";
import type { Commit, Event } from "../rules/events.js";
import type { Facts, Wanted } from "../rules/facts.js";
import { lockTakenIn } from "../rules/locks/holding.js";
import type { RunState } from "../rules/state.js";
import { UnreadableLog } from "../store/group-reads.js";
import type { Appended, Log } from "../store/log.js";
import { caughtUp, stateCache } from "./reader.js";

interface WriterEvents {
  /** The run's state has run ahead of the log; undefined when that state had to be dropped. */
  decided: [run: string, state: RunState | undefined, events?: Event[]];
  /** The state matches the log. `commit` is what the command added, and `wanted` what to look up. */
  stored: [state: RunState, commit: Commit | undefined, wanted: Wanted];
}

/** Reports that wait for their turn together. */
interface Reports {
  notices: Notice[];
  done: Promise<unknown>;
}

/** One run's commands, and the state that they are decided on. */
interface RunQueue {
  state: RunState | undefined;
  tail: Promise<unknown>;
  /** The commands and effects that need the state to stay in memory. */
  users: number;
  reports?: Reports;
}

export class Writer extends EventEmitter<WriterEvents> {
  private readonly queues = new Map<string, RunQueue>();
  private readonly idle = stateCache();

  constructor(
    private readonly log: Log,
    private readonly facts: (run: string, isAdmission: boolean) => Facts,
  ) {
    super();
  }

  /** Stores a run's first commit. `place` is its number among the starts that may queue for its lock. */
  open(run: string, begun: Decided & { state: RunState }, place?: number): Promise<Appended> {
    this.emit("decided", run, begun.state, begun.events);
    return this.inTurn(run, async (queue) => {
      const { state } = queue;
      const appended = await this.commit(queue, begun.state, begun, undefined, place);
      queue.state ??= state;
      return appended;
    });
  }

  /** With `isAdmission` the run may take a free place although others are queued, being first among them. */
  submit(run: string, command: Command, isAdmission = false): Promise<Result> {
    const decideOn = (state: RunState): Decided => decide(state, command, this.facts(run, isAdmission));
    return this.inTurn(run, (queue) => this.decideUntilStored(run, queue, decideOn, command.id));
  }

  /** For what needs no answer of its own: reports that pile up behind a commit share the next one. */
  async report(run: string, notice: Notice): Promise<void> {
    const reports = this.queues.get(run)?.reports ?? this.gatherReports(run);
    reports.notices.push(notice);
    try {
      await reports.done;
    } catch (error) {
      if (reports.notices.length === 1) throw error;
      // Together they may be too large, and one that cannot be stored must not take the others with it.
      await this.submit(run, notice);
    }
  }

  private gatherReports(run: string): Reports {
    const notices: Notice[] = [];
    const decideOn = (state: RunState): Decided => decideTogether(state, notices, this.facts(run, false));
    const done = this.inTurn(run, (queue) => {
      queue.reports = undefined;
      return this.decideUntilStored(run, queue, decideOn);
    });
    return (this.queueOf(run).reports = { notices, done });
  }

  /** Reads from the state at hand, which may be behind the log. */
  peek<Value>(run: string, read: (state: RunState) => Value): Promise<Value | undefined> {
    return this.inTurn(run, async (queue) => {
      if (!queue.state) await this.catchUp(run, queue);
      return queue.state && read(queue.state);
    });
  }

  positionOf(run: string): number {
    return this.queues.get(run)?.state?.position ?? 0;
  }

  async drained(): Promise<void> {
    await Promise.all([...this.queues.values()].map(({ tail }) => tail));
  }

  /** Keeps the run's state in memory until the returned function is called. */
  retain(run: string): () => void {
    const queue = this.queueOf(run);
    queue.users++;
    return () => {
      if (--queue.users > 0) return;
      this.queues.delete(run);
      if (queue.state && queue.state.finishedAt === undefined) this.idle.set(run, queue.state);
    };
  }

  private queueOf(run: string): RunQueue {
    let queue = this.queues.get(run);
    if (!queue) {
      this.queues.set(run, (queue = { state: this.idle.get(run), tail: Promise.resolve(), users: 0 }));
      this.idle.delete(run);
    }
    return queue;
  }

  private inTurn<Value>(run: string, job: (queue: RunQueue) => Promise<Value>): Promise<Value> {
    const queue = this.queueOf(run);
    const release = this.retain(run);
    const done = queue.tail.then(() => job(queue));
    queue.tail = done.then(release, release);
    return done;
  }

  private async catchUp(run: string, queue: RunQueue): Promise<void> {
    try {
      queue.state = caughtUp(run, queue.state, await this.log.read(run, queue.state?.position));
    } catch (error) {
      if (!(error instanceof UnreadableLog)) throw error;
      queue.state = undefined;
      this.emit("decided", run, undefined);
      await this.log.setAside.add(error);
    }
  }

  private async decideUntilStored(
    run: string,
    queue: RunQueue,
    decideOn: (state: RunState) => Decided,
    id?: string,
  ): Promise<Result> {
    for (let isCurrent = false; ;) {
      if (!queue.state) {
        await this.catchUp(run, queue);
        isCurrent = true;
      }
      const { state } = queue;
      if (!state) {
        await this.log.setAside.addIfLogIsGone(run);
        return noSuchRun;
      }
      // Deciding changes the state, so it is not to be trusted again until its events are stored.
      queue.state = undefined;
      let decided: Decided;
      try {
        decided = decideOn(state);
      } catch (error) {
        // A notice can be about something that another process made, and that this state lacks.
        if (!isCurrent) continue;
        throw error;
      }
      if (decided.events.length) {
        this.emit("decided", run, state, decided.events);
        const appended = await this.commit(queue, state, decided, id);
        if (appended === "stored") return decided.result;
        if (appended === "locked") return refuse("conflict", "Another run has taken the lock meanwhile.");
        continue;
      }
      queue.state = state;
      // The command will come again and be judged again, so a stale state does no harm here.
      if (!decided.result.ok && decided.result.needs) return decided.result;
      // With nothing to append, no conflict would show that another process has moved the run on.
      const { position } = state;
      if (!isCurrent) await this.catchUp(run, queue);
      isCurrent = true;
      if (queue.state?.position !== position) continue;
      this.emit("stored", state, undefined, decided.wanted);
      return decided.result;
    }
  }

  private async commit(
    queue: RunQueue,
    state: RunState,
    { events, result, wanted }: Decided,
    id?: string,
    place?: number,
  ): Promise<Appended> {
    // A refused command is not remembered, or its redelivery would read as accepted.
    if (id !== undefined && !result.ok) state.seen.delete(id);
    const commit = {
      position: state.position,
      at: state.updatedAt,
      command: result.ok ? id : undefined,
      events,
    };
    const lock = lockTakenIn(events);
    const queuedFor = lock === undefined ? state.lock : undefined;
    const marks = { lock, ...(place !== undefined && { placeFor: state.lock, place, queuedFor }) };
    let appended: Appended | undefined;
    try {
      appended = await this.log.append(state.id, commit, marks);
    } finally {
      if (appended !== "stored") this.emit("decided", state.id, undefined);
    }
    if (appended !== "stored") return appended;
    queue.state = state;
    this.emit("stored", state, commit, wanted);
    return appended;
  }
}
