import type { KnownBlock } from "@slack/types";
import type { Config } from "../../engine/config.js";
import type { Actor } from "../../engine/rules/people.js";
import type { Signals } from "../../engine/signals/signals.js";
import { healthOf } from "../../engine/workers/records.js";
import type { Workers } from "../../engine/workers/workers.js";
import { signalsBlocks, workersBlocks } from "../../views/home/outside.js";

type Slot = (viewer: Actor) => Promise<KnownBlock[]>;

const workersShown = 18;
const signalsShown = 8;

export function workersSlot(workers: Workers, config: Config): Slot {
  return async (viewer) => {
    if (!Object.keys(config.workerPools).length) return [];
    const found = await workers.list(viewer, workersShown + 1);
    const rows = found
      .slice(0, workersShown)
      .sort((one, other) => one.pool.localeCompare(other.pool) || one.name.localeCompare(other.name))
      .map(async (worker) => ({ worker, ...healthOf(worker, config), held: await workers.held(worker) }));
    return workersBlocks(await Promise.all(rows), found.length > workersShown);
  };
}

export function signalsSlot(signals: Signals): Slot {
  return async (viewer) => signalsBlocks(await signals.unmatched(viewer, signalsShown));
}
