import type { Config } from "../../engine/config.js";
import type { Signals } from "../../engine/signals/signals.js";
import type { Deliveries } from "../../engine/triggers/deliveries.js";
import { healthOf } from "../../engine/workers/records.js";
import type { Workers } from "../../engine/workers/workers.js";
import { deliveriesBlocks } from "../../views/home/deliveries.js";
import { drainActions, signalsBlocks, workersBlocks } from "../../views/home/outside.js";
import { actorOf } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { afterCommit } from "../reply.js";
import type { OperationsSection } from "./draw.js";

const WORKERS_SHOWN = 18;
const SIGNALS_SHOWN = 8;
const DELIVERIES_SHOWN = 15;

export function workersSection(workers: Workers, config: Config): OperationsSection {
  return async (viewer) => {
    if (!Object.keys(config.workerPools).length) return [];
    const found = await workers.list(viewer, WORKERS_SHOWN + 1);
    const rows = found
      .slice(0, WORKERS_SHOWN)
      .sort((one, other) => one.pool.localeCompare(other.pool) || one.name.localeCompare(other.name))
      .map(async (worker) => ({ worker, ...healthOf(worker, config), held: await workers.held(worker) }));
    return workersBlocks(await Promise.all(rows), found.length > WORKERS_SHOWN);
  };
}

export function listenForDraining(listeners: Listeners, workers: Workers): void {
  for (const action of Object.values(drainActions))
    listeners.onClick(action, (click) =>
      afterCommit(async () =>
        workers.drain(await actorOf(click), click.value, action === drainActions.drain),
      ),
    );
}

export function signalsSection(signals: Signals): OperationsSection {
  return async (viewer) => signalsBlocks(await signals.unmatched(viewer, SIGNALS_SHOWN));
}

export function deliveriesSection(deliveries: Deliveries): OperationsSection {
  return async () => deliveriesBlocks(await deliveries.recent(DELIVERIES_SHOWN));
}
