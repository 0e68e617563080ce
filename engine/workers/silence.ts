import type { Engine } from "../engine.js";
import { workersHolding, workerOfClaim } from "./records.js";
import type { Database } from "../store/database.js";

/** Returns the function that marks the claims of silent workers as stale, and gives the time of its next look. */
export function watchSilence(engine: Engine, database: Database): () => Promise<number | undefined> {
  // While Threadrun itself is down no heartbeat can arrive, and that silence is not the worker's.
  let listeningSince = Date.now();

  async function look(): Promise<number | undefined> {
    const held = await database.requests
      .find({
        "worker.pool": { $exists: true },
        "worker.state": { $in: ["pending", "active", "awaiting_input"] },
      })
      .lean();
    const claims = held.map(({ run, request, worker }) => ({ run, request, claim: worker?.claim ?? "" }));
    const holders = await workersHolding(
      database,
      claims.map(({ claim }) => claim),
    );
    if (!engine.isHealthy) listeningSince = Date.now();
    let next: number | undefined;
    for (const { run, request, claim } of claims) {
      const worker = holders.get(workerOfClaim(claim));
      const staleAt =
        worker?.claim?.id === claim
          ? Math.max(worker.seenAt.getTime(), listeningSince) + engine.config.limits.workerTimeout
          : 0;
      if (staleAt <= Date.now()) await engine.tell(run, { type: "worker_silent", request, claim });
      else next = Math.min(next ?? Infinity, staleAt);
    }
    return next;
  }

  return () =>
    look().catch((error: unknown) => {
      listeningSince = Date.now();
      throw error;
    });
}
