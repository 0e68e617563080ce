// Stored commits on their way to the projector. A run that is busy with quick steps is held back for a
// moment, so that its projections are worked out and written once rather than at every step. Only the first
// of the commits that are held together is marked, since taking a mark off costs more than the commit did.
import type { Commit } from "../rules/events.js";
import { isWorking } from "../rules/lookup.js";
import type { RunState } from "../rules/state.js";
import type { Projector } from "../store/projector.js";
import type { Writer } from "./writer.js";

/** Well inside the second after which other processes take a marked commit for abandoned. */
const HOLD_MS = 300;

/** Commits in a row, after each of which the run had work under way in `process`. */
interface Held {
  since: number;
  process: string;
  commits: Commit[];
}

export class ProjectionBuffer {
  private readonly held = new Map<string, Held>();
  private readonly passing = new Map<Held, Promise<unknown>>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly writer: Writer,
    private readonly projector: Projector,
  ) {}

  add(state: RunState, commit: Commit): void {
    const { id: run } = state;
    // Another process has come between, so this commit has a mark of its own.
    if (this.projector.log.needsNoMark.get(run) !== commit.position) this.pass(run, state);
    const [process = ""] = state.inFlight.keys();
    const held = this.held.get(run) ?? { since: performance.now(), process, commits: [] };
    held.commits.push(commit);
    this.held.set(run, held);
    if (!isWorking(state, held.process) || commit.events.some(({ type }) => type === "request_opened"))
      return this.pass(run, state);
    this.projector.log.needsNoMark.set(run, commit.position + 1);
    this.watch();
  }

  /** Resolves once every commit added before the call is in the projections. */
  async flush(): Promise<void> {
    this.passAll(Infinity);
    await Promise.all(this.passing.values());
    await this.projector.flush();
  }

  private watch(): void {
    if (this.timer) return;
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.passAll(performance.now() - HOLD_MS);
      if (this.held.size) this.watch();
    }, HOLD_MS / 3).unref();
  }

  /** Without a state, the commits stay marked in the log, where a sweep finds them. */
  private pass(run: string, state?: RunState): void {
    const commits = this.held.get(run)?.commits;
    this.held.delete(run);
    this.projector.log.needsNoMark.delete(run);
    if (state && commits) this.projector.add(state, commits, commits.slice(0, 1));
  }

  /** In each run's turn, since at any other time its state may be ahead of the log. */
  private passAll(heldBefore: number): void {
    for (const [run, held] of this.held) {
      if (held.since > heldBefore || this.passing.has(held)) continue;
      const passed = this.writer
        .peek(run, (state) => this.pass(run, state))
        .catch(() => undefined)
        .then(() => {
          if (this.held.get(run) === held) this.pass(run);
          this.passing.delete(held);
        });
      this.passing.set(held, passed);
    }
  }
}
