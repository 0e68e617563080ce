// Takes one run's commands in turn: decide, append at the expected position, and on losing that race
// reload and decide again.
import { noSuchRun } from "../rules/access.js";
import type { Command, Notice, Result } from "../rules/commands.js";
import { decide, type Decided, decideTogether } from "../rules/decide.js";
import type { Commit } from "../rules/events.js";
import type { Facts } from "../rules/facts.js";
import type { RunState } from "../rules/state.js";
import type { Appended, Log } from "../store/log.js";
import { caughtUp, stateCache } from "./reader.js";

export interface Surroundings {
  facts(run: string, isAdmission: boolean): Facts;
  /** The run's state has run ahead of the log; undefined when that state had to be dropped. */
  decided(run: string, state: RunState | undefined): void;
  /** The state matches the log, and `commit` is this process's own if there is one. */
  settled(state: RunState, commit: Commit | undefined, wanted: Set<string>): void;
  /** Whether the run's state must stay at hand. */
  isBusy(run: string): boolean;
}

/** Reports that wait for their turn together. */
interface Reports {
  notices: Notice[];
  done: Promise<unknown>;
}

interface Seat {
  state: RunState | undefined;
  tail: Promise<unknown>;
  jobs: number;
  reports?: Reports;
}

export interface Submission {
  /** The run is let in ahead of the queue for capacity, being at its head. */
  isAdmission?: boolean;
}

export class Writer {
  private readonly seats = new Map<string, Seat>();
  private readonly idle = stateCache();

  constructor(
    private readonly log: Log,
    private readonly surroundings: Surroundings,
  ) {}

  /** Stores a run's first commit. */
  open(run: string, begun: Decided & { state: RunState }): Promise<Appended> {
    this.surroundings.decided(run, begun.state);
    return this.inTurn(run, async (seat) => {
      const { state } = seat;
      const appended = await this.commit(seat, begun.state, begun, undefined, begun.state.lock);
      seat.state ??= state;
      return appended;
    });
  }

  submit(run: string, command: Command, { isAdmission = false }: Submission = {}): Promise<Result> {
    const decideOn = (state: RunState): Decided =>
      decide(state, command, this.surroundings.facts(run, isAdmission));
    return this.inTurn(run, (seat) => this.decideUntilStored(run, seat, decideOn, command.id));
  }

  /** For what needs no answer of its own: reports that pile up behind a commit share the next one. */
  async report(run: string, notice: Notice): Promise<void> {
    const reports = this.seats.get(run)?.reports ?? this.gatherReports(run);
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
    const decideOn = (state: RunState): Decided =>
      decideTogether(state, notices, this.surroundings.facts(run, false));
    const done = this.inTurn(run, (seat) => {
      seat.reports = undefined;
      return this.decideUntilStored(run, seat, decideOn);
    });
    return (this.seatOf(run).reports = { notices, done });
  }

  /** Reads from the state at hand, which may be behind the log. */
  peek<Value>(run: string, read: (state: RunState) => Value): Promise<Value | undefined> {
    return this.inTurn(run, async (seat) => {
      if (!seat.state) await this.catchUp(run, seat);
      return seat.state && read(seat.state);
    });
  }

  positionOf(run: string): number {
    return this.seats.get(run)?.state?.position ?? 0;
  }

  async drained(): Promise<void> {
    await Promise.all([...this.seats.values()].map(({ tail }) => tail));
  }

  /** Lets go of a run whose last effect has ended. */
  release(run: string): void {
    const seat = this.seats.get(run);
    if (!seat || seat.jobs > 0 || this.surroundings.isBusy(run)) return;
    this.seats.delete(run);
    if (seat.state && seat.state.finishedAt === undefined) this.idle.set(run, seat.state);
  }

  private seatOf(run: string): Seat {
    let seat = this.seats.get(run);
    if (!seat) {
      this.seats.set(run, (seat = { state: this.idle.get(run), tail: Promise.resolve(), jobs: 0 }));
      this.idle.delete(run);
    }
    return seat;
  }

  private inTurn<Value>(run: string, job: (seat: Seat) => Promise<Value>): Promise<Value> {
    const seat = this.seatOf(run);
    seat.jobs++;
    const done = seat.tail.then(() => job(seat));
    const leave = (): void => {
      seat.jobs--;
      this.release(run);
    };
    seat.tail = done.then(leave, leave);
    return done;
  }

  private async catchUp(run: string, seat: Seat): Promise<void> {
    seat.state = caughtUp(run, seat.state, await this.log.read(run, seat.state?.position));
  }

  private async decideUntilStored(
    run: string,
    seat: Seat,
    decideOn: (state: RunState) => Decided,
    id?: string,
  ): Promise<Result> {
    for (let isCurrent = false; ;) {
      if (!seat.state) {
        await this.catchUp(run, seat);
        isCurrent = true;
      }
      const { state } = seat;
      if (!state) return noSuchRun;
      // Deciding changes the state, so it is not to be trusted again until its events are stored.
      seat.state = undefined;
      const decided = decideOn(state);
      if (decided.events.length) {
        this.surroundings.decided(run, state);
        if ((await this.commit(seat, state, decided, id)) === "stored") return decided.result;
        continue;
      }
      seat.state = state;
      // The command will come again and be judged again, so a stale state does no harm here.
      if (!decided.result.ok && decided.result.needs) return decided.result;
      // With nothing to append, no conflict would show that another process has moved the run on.
      const { position } = state;
      if (!isCurrent) await this.catchUp(run, seat);
      isCurrent = true;
      if (seat.state?.position !== position) continue;
      this.surroundings.settled(state, undefined, decided.wanted);
      return decided.result;
    }
  }

  private async commit(
    seat: Seat,
    state: RunState,
    { events, result, wanted }: Decided,
    id?: string,
    lock?: string,
  ): Promise<Appended> {
    // A refused command is not remembered, or its redelivery would read as accepted.
    if (id !== undefined && !result.ok) state.seen.delete(id);
    const commit = {
      position: state.position,
      at: state.updatedAt,
      command: result.ok ? id : undefined,
      events,
    };
    let appended: Appended | undefined;
    try {
      appended = await this.log.append(state.id, commit, lock);
    } finally {
      if (appended !== "stored") this.surroundings.decided(state.id, undefined);
    }
    if (appended !== "stored") return appended;
    seat.state = state;
    this.surroundings.settled(state, commit, wanted);
    return appended;
  }
}
