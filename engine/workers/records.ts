// Who the workers are and when each was last heard. Who holds a task is for the run's log to say.
import type { Model } from "mongoose";
import type { Config } from "../config.js";
import { ruleOf } from "../rules/requests/kinds/index.js";
import type { RunState } from "../rules/state.js";
import { type Database, modelOf } from "../store/database.js";

export interface ClaimRecord {
  /** `worker.random`. */
  id: string;
  run: string;
  request: string;
}

export interface WorkerRecord {
  _id: string;
  name: string;
  pool: string;
  user: string;
  capabilities: string[];
  /** Where it keeps work between passes. Workers with the same place can continue each other's. */
  place?: string;
  /** It finishes the task that it has, and is given no other. */
  isDraining?: boolean;
  seenAt: Date;
  /** Its latest claim, written before the run is asked, so that a lost answer does not lose the task. */
  claim?: ClaimRecord;
}

export const healths = ["online", "stale", "offline"] as const;

export interface Health {
  health: (typeof healths)[number];
  seenAt: number;
}

const TIMEOUTS_UNTIL_OFFLINE = 5;
const SECONDS_UNTIL_FORGOTTEN = 7 * 24 * 3600;

export function workersIn({ connection }: Database): Model<WorkerRecord> {
  return (
    (connection.models.workers as Model<WorkerRecord> | undefined) ??
    modelOf(connection, "workers", [[{ seenAt: 1 }, { expireAfterSeconds: SECONDS_UNTIL_FORGOTTEN }]])
  );
}

export const workerOfClaim = (claim: string): string => claim.split(".")[0] as string;

export function healthOf({ seenAt }: WorkerRecord, { limits }: Config): Health {
  const timeouts = (Date.now() - seenAt.getTime()) / limits.workerTimeout;
  const health = timeouts < 1 ? "online" : timeouts < TIMEOUTS_UNTIL_OFFLINE ? "stale" : "offline";
  return { health, seenAt: seenAt.getTime() };
}

export async function workersHolding(
  database: Database,
  claims: string[],
): Promise<Map<string, WorkerRecord>> {
  if (!claims.length) return new Map();
  const workers = await workersIn(database)
    .find({ _id: { $in: claims.map(workerOfClaim) } })
    .lean<WorkerRecord[]>();
  return new Map(workers.map((worker) => [worker._id, worker]));
}

/** By claim id. A worker that has signed off or been forgotten is absent. */
export async function healthOfClaims(
  database: Database,
  config: Config,
  state: RunState,
): Promise<Map<string, Health>> {
  const claims = [...state.requests.values()].flatMap(
    (work) => ruleOf(work).matchedBy?.(work).worker?.claim ?? [],
  );
  const holders = await workersHolding(database, claims);
  return new Map(
    claims.flatMap((claim) => {
      const worker = holders.get(workerOfClaim(claim));
      return worker ? [[claim, healthOf(worker, config)] as const] : [];
    }),
  );
}
