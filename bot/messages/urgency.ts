import { liveStatuses, type Request } from "../../engine/rules/state.js";
import type { Database } from "../../engine/store/database.js";

/** A message is what these wait for. */
const listening: Request["kind"][] = ["question", "presence", "worker"];

/** These take a message too: an agent at work, a form, and an approval's consultation. */
const attentive = ["running", "needs_input", "awaiting_approval"];

/** The unfinished runs: first those where a missed message holds up most, and of those the latest. */
export async function runsByUrgency({ runs, requests }: Database): Promise<string[]> {
  const [live, asked] = await Promise.all([
    runs.find({ status: { $in: liveStatuses } }, "status updatedAt").lean(),
    requests.find({ kind: { $in: listening } }, "run worker.state").lean(),
  ]);
  const waiting = new Set(
    asked.filter(({ worker }) => !worker || worker.state === "awaiting_input").map(({ run }) => run),
  );
  const ranked = live.map(({ _id, status, updatedAt }) => ({
    _id,
    updatedAt,
    rank: waiting.has(_id) ? 0 : attentive.indexOf(status) + 1 || attentive.length + 1,
  }));
  return ranked
    .sort((one, other) => one.rank - other.rank || other.updatedAt - one.updatedAt)
    .map(({ _id }) => _id);
}
