import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../store/database.js";
import type { SettingsRecord } from "../store/records.js";

/** Resolves once every process that could still send a call has seen the change. */
export async function setPause(
  { settings, processes }: Database,
  pause: SettingsRecord["pause"],
  processTimeout: number,
): Promise<void> {
  await settings.updateOne({ _id: "settings" }, pause ? { $set: { pause } } : { $unset: { pause: "" } });
  // One that stays silent for this long sends nothing until its next heartbeat, which reads the setting.
  const patience = Date.now() + processTimeout;
  const isLive = { $gt: ["$seenAt", { $subtract: ["$$NOW", processTimeout] }] };
  while (Date.now() < patience && (await processes.collection.findOne({ isPaused: !pause, $expr: isLive })))
    await sleep(50);
}
