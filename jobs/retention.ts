import type { Engine } from "../engine/engine.js";
import { foldTotals } from "../engine/queries/totals.js";
import { operator } from "../engine/rules/access.js";
import type { Jobs } from "./jobs.js";

const BATCH_SIZE = 100;
const FOLD_INTERVAL = 5 * 60_000;

export function keepHouse(jobs: Jobs, engine: Engine): void {
  jobs.every("totals", FOLD_INTERVAL, () => foldTotals(engine.database, Date.now()));
  const { retention } = engine.config.limits;
  if (retention !== undefined) jobs.alarm("retention", () => deleteExpired(engine, retention));
}

/** Deletes one batch, so that a backlog never holds up a shutdown. Returns when the next run expires. */
async function deleteExpired(engine: Engine, retention: number): Promise<number | undefined> {
  const { requests, runs } = engine.database;
  // Deleting such a run would withdraw the question whether its write happened.
  const unsettled = await requests.distinct("run", { kind: "recovery" });
  const oldest = await runs
    .find({ _id: { $nin: unsettled }, isDeleted: null, finishedAt: { $gte: 0 } }, { finishedAt: 1 })
    .sort({ finishedAt: 1 })
    .limit(BATCH_SIZE + 1)
    .lean<{ _id: string; finishedAt: number }[]>();
  const expired = oldest
    .slice(0, BATCH_SIZE)
    .filter(({ finishedAt }) => finishedAt + retention <= Date.now());
  await Promise.all(expired.map(({ _id }) => engine.act(_id, operator, { type: "delete" })));
  await engine.projected();
  const next = oldest[expired.length];
  return next && next.finishedAt + retention;
}
