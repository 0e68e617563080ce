// The programs outside, as Operations lists them.
import type { KnownBlock } from "@slack/types";
import type { SignalRecord } from "../../engine/signals/records.js";
import type { Health, WorkerRecord } from "../../engine/workers/records.js";
import type { Held } from "../../engine/workers/workers.js";
import { dotted, inWords, lines } from "../layout.js";
import { button, code, codes, context, date, header, inline, mention, section } from "../text.js";

interface WorkerRow extends Health {
  worker: WorkerRecord;
  held?: Held;
}

export const drainActions = { drain: "home.drain", undrain: "home.undrain" };

const healthLabels = { online: "🟢 Online", stale: "🟡 Stale", offline: "⚪ Offline" };

export const healthLine = ({ health, seenAt }: Health): string =>
  health === "online" ? healthLabels.online : `${healthLabels[health]}, last heard ${date(seenAt)}`;

function workerRow(row: WorkerRow): KnownBlock {
  const { worker, held } = row;
  const isBusy = held && !held.work.outcome;
  const doing = isBusy
    ? `Task ${code(held.work.task ?? "")} of ${inline(held.state.workflow.name)} ${code(held.state.id)}: ${inWords(held.work.state)}`
    : "No task";
  return section(
    lines(
      dotted(code(worker.name), `pool ${code(worker.pool)}`, mention(worker.user), healthLine(row)),
      doing,
      worker.capabilities.length > 0 && `Capabilities: ${codes(worker.capabilities, 8, 40, " ")}`,
      worker.isDraining &&
        (isBusy ? "🚰 Draining: this is its last task." : "🚰 Drained: it is safe to stop."),
    ),
    worker.isDraining
      ? button("Take tasks again", drainActions.undrain, worker._id)
      : button("Drain", drainActions.drain, worker._id),
  );
}

export function workersBlocks(rows: WorkerRow[], hasMore: boolean): KnownBlock[] {
  const none = section("No worker has registered. Start one with `threadrun worker`.");
  return [
    header("Workers"),
    ...(rows.length ? rows.map(workerRow) : [none]),
    ...(hasMore ? [context("These were heard last. `GET /api/workers` lists the others.")] : []),
  ];
}

export function signalsBlocks(signals: SignalRecord[]): KnownBlock[] {
  if (!signals.length) return [];
  const rows = signals.map(({ name, key, sender, sentAt }) =>
    dotted(code(name, 80), key && `key ${code(key, 80)}`, `from ${mention(sender)}`, date(sentAt)),
  );
  return [
    header("Unmatched signals"),
    section(lines(...rows)),
    context("The newest that no run has taken. `GET /api/signals` has the others, and the payloads."),
  ];
}
