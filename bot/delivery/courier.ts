import type { RunState } from "../../engine/rules/state.js";
import type { Term } from "./context.js";
import { erase } from "./erase.js";
import { Lanes } from "./lanes.js";
import { Ledger } from "./ledger.js";
import { Mirror } from "./mirror.js";

/** Commits that come faster than this are drawn together. */
const DRAW_GAP_MS = 40;

/** A run that is only waiting for a tool server to start is about to look different, so its card waits a moment. */
function isTakingOff({ hold, entries, startedAt }: RunState): boolean {
  return hold?.reason === "server" && entries.size === 0 && Date.now() - startedAt < 2000;
}

/** All the work for one run, from reading its state to clearing its dirty mark. */
export class Courier {
  #lanes: Lanes;
  #mirror: Mirror | undefined;
  #check: { isUrgent: boolean } | undefined;
  #erasure: Promise<void> | undefined;
  #isStopped = false;

  /** `onRest` is called when Slack shows all that there is. */
  constructor(
    private readonly term: Term,
    readonly run: string,
    private readonly onRest: () => void,
  ) {
    this.#lanes = new Lanes(term.report, () => void this.#rest().catch(term.report));
  }

  get drafts(): Map<string, string> | undefined {
    return this.#mirror?.drafts;
  }

  get isBusy(): boolean {
    return !this.#lanes.isIdle || (this.drafts?.size ?? 0) > 0;
  }

  /** Whether its work in hand will cover that position of the run. */
  covers(position: number): boolean {
    return this.isBusy && (this.#mirror?.position ?? 0) >= position;
  }

  draw(): void {
    if (!this.#erasure) this.#lanes.run("draw", () => this.#draw());
  }

  check(isUrgent: boolean): void {
    this.#check = { isUrgent: isUrgent || (this.#check?.isUrgent ?? false) };
    this.draw();
  }

  erase(): void {
    this.#erasure ??= this.#lanes.stop().then(() => {
      if (this.#isStopped) return;
      const { term, run } = this;
      const lanes = (this.#lanes = new Lanes(term.report, this.onRest));
      this.#mirror = undefined;
      lanes.run("erase", async () => {
        await erase({ ...term, lanes, ledger: await Ledger.load(term.records, run) });
        await term.engine.database.runs.updateOne({ _id: run }, { $unset: { isDirty: "" } });
        this.#erasure = undefined;
      });
    });
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#lanes.stop();
  }

  async #draw(): Promise<void> {
    const { term, run } = this;
    const state = await term.engine.read(run);
    if (!state) return;
    if (isTakingOff(state)) return this.#lanes.sleep(DRAW_GAP_MS).then(() => this.draw());
    this.#mirror ??= new Mirror(
      { ...term, lanes: this.#lanes, ledger: await Ledger.load(term.records, run) },
      () => this.draw(),
    );
    await this.#mirror.draw(state);
    if (this.#check) this.#mirror.venue.check(this.#check.isUrgent);
    this.#check = undefined;
    await this.#lanes.sleep(DRAW_GAP_MS);
  }

  async #rest(): Promise<void> {
    // The mark stays while a reply is written, so that a process that takes over goes on streaming it.
    if (this.isBusy) return;
    const drawn = {
      _id: this.run,
      position: { $lte: this.#mirror?.position ?? 0 },
      isDeleted: { $exists: false },
    };
    await this.term.engine.database.runs.updateOne(drawn, { $unset: { isDirty: "" } });
    if (!this.isBusy) this.onRest();
  }
}
