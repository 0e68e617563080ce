// The engine's work that goes by the clock.
import type { Engine } from "../engine/engine.js";
import type { WorkflowLibrary } from "../engine/library/library.js";
import { operator } from "../engine/rules/access.js";
import type { Schedules } from "../engine/schedules/schedules.js";
import type { Signals } from "../engine/signals/signals.js";
import type { Deliveries } from "../engine/triggers/deliveries.js";
import type { Workers } from "../engine/workers/workers.js";
import type { Jobs } from "./jobs.js";

const BATCH_SIZE = 100;
const FOLD_INTERVAL = 5 * 60_000;

interface UpkeepParts {
  engine: Engine;
  library: WorkflowLibrary;
  schedules: Schedules;
  signals: Signals;
  workers: Workers;
  deliveries: Deliveries;
}

export function scheduleUpkeep(
  jobs: Jobs,
  { engine, library, schedules, signals, workers, deliveries }: UpkeepParts,
): void {
  engine.onWake(jobs.alarm("wake", () => engine.wakeDue()));
  jobs.alarm("workers", workers.watchSilence());
  jobs.alarm("deliveries", () => deliveries.sweep());
  // For a run that began to wait just as its sign-in came, or whose waking was cut short by a crash.
  jobs.alarm("sign-ins", async () => engine.signIns?.wake(engine).then(() => undefined));
  jobs.every("totals", FOLD_INTERVAL, () => engine.queries.foldTotals(Date.now()));
  const { retention } = engine.config.limits;
  if (retention !== undefined) jobs.alarm("retention", () => deleteExpired(engine, retention));

  const bookSchedules = jobs.alarm("schedules", () => schedules.fireDue());
  const bookSignals = jobs.alarm("signals", () => signals.match());
  // Every alarm also rings every few seconds, which makes up for a job that could not be booked.
  library.events.on("changed", () => void bookSchedules(Date.now()).catch(() => {}));
  signals.onArrival = () => void bookSignals(Date.now()).catch(() => {});
}

/** Deletes one batch, so that a backlog never holds up a shutdown. Returns when the next run expires. */
async function deleteExpired(engine: Engine, retention: number): Promise<number | undefined> {
  const oldest = await engine.queries.oldestFinished(BATCH_SIZE + 1);
  const expired = oldest
    .slice(0, BATCH_SIZE)
    .filter(({ finishedAt }) => finishedAt + retention <= Date.now());
  await Promise.all(expired.map(({ _id }) => engine.act(_id, operator, { type: "delete" })));
  await engine.projected();
  const next = oldest[expired.length];
  return next && next.finishedAt + retention;
}
