// Stored commits on their way to the projector. A run that is busy with quick steps is held back for a
// moment, so that its projections are worked out and written once rather than at every step.
import type { Commit } from "../rules/events.js";
import { isWorking } from "../rules/lookup.js";
import type { RunState } from "../rules/state.js";
import type { Projector } from "../store/projector.js";
import type { Writer } from "./writer.js";

/** Well inside the second after which other processes take a marked commit for abandoned. */
const HOLD_MS = 300;

export class ProjectionBuffer {
  private readonly held = new Map<string, { since: number; commits: Commit[] }>();
  private readonly passing = new Set<Promise<unknown>>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly writer: Writer,
    private readonly projector: Projector,
  ) {}

  add(state: RunState, commit: Commit): void {
    const held = this.held.get(state.id) ?? { since: performance.now(), commits: [] };
    held.commits.push(commit);
    this.held.set(state.id, held);
    if (isWorking(state) && !commit.events.some(({ type }) => type === "request_opened")) return this.watch();
    this.held.delete(state.id);
    this.projector.add(state, held.commits);
  }

  /** Resolves once every commit added before the call is in the projections. */
  async flush(): Promise<void> {
    this.passAll(Infinity);
    await Promise.all(this.passing);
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

  /** In each run's turn, since at any other time its state may be ahead of the log. */
  private passAll(heldBefore: number): void {
    for (const [run, { since, commits }] of this.held) {
      if (since > heldBefore) continue;
      this.held.delete(run);
      const passed: Promise<unknown> = this.writer
        .peek(run, (state) => this.projector.add(state, commits))
        // What fails here stays marked in the log, where the next sweep finds it.
        .catch(() => undefined)
        .then(() => this.passing.delete(passed));
      this.passing.add(passed);
    }
  }
}
