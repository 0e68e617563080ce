import type { Logger } from "pino";
import { Background } from "../async/background.js";
import { systemClock } from "../async/clock.js";
import type { Config } from "../config.js";
import { isWorking } from "../rules/lookup.js";
import type { RunState } from "../rules/state.js";
import type { Database } from "../store/database.js";
import type { Heartbeat } from "./heartbeat.js";
import type { ProjectionBuffer } from "./projection-buffer.js";
import type { Tick } from "./tick.js";

export interface CapacityParts {
  database: Database;
  config: Config;
  logger: Logger;
  heartbeat: Heartbeat;
  projections: ProjectionBuffer;
  tick: Tick;
}

/** Keeps the runs at work within `activeRuns`: counted exactly in this process, and by heartbeat across them. */
export class Capacity {
  /** Runs are queued, so a newcomer waits behind them even when a place is free. */
  hasQueue = false;
  readonly working = new Set<string>();
  readonly admissions = new Background(systemClock, (error) =>
    this.parts.logger.warn({ err: error }, "Could not let queued runs in"),
  );

  constructor(private readonly parts: CapacityParts) {}

  get room(): number {
    return this.parts.config.limits.activeRuns - this.working.size - this.parts.heartbeat.othersWorking;
  }

  track(run: string, state: RunState | undefined): void {
    if (state?.hold?.reason === "capacity") this.hasQueue = true;
    if (state && isWorking(state, this.parts.heartbeat.process)) this.working.add(run);
    // One that was let in only to wait for a server or a model leaves its place to the next.
    else if ((this.working.delete(run) || state?.hold?.reason === "turn") && this.hasQueue) this.admit();
  }

  /** Lets queued runs in, oldest first, while there is room. */
  admit(): void {
    const { database, heartbeat, projections, tick } = this.parts;
    this.admissions.start("admit", async () => {
      if (!heartbeat.isServing) return;
      if (this.hasQueue) await projections.flush();
      const room = Math.max(this.room, 0);
      const queued = await database.runs
        .find({ hold: "capacity" }, { _id: 1 })
        .sort({ heldSince: 1 })
        .limit(room + 1)
        .lean();
      this.hasQueue = queued.length > room;
      await Promise.all(queued.slice(0, room).map(({ _id }) => tick(_id, true)));
    });
  }
}
