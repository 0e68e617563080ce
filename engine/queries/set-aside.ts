import { type Refusal, refuse } from "../rules/commands.js";
import { type Actor, holdsAny, isAdmin } from "../rules/people.js";
import type { Database } from "../store/database.js";
import { describeUnreadable } from "../store/group-reads.js";
import type { RunRecord } from "../store/records.js";

/** The run, if it is set aside and the viewer may know of it, with the answer to whoever asks for it. */
export async function setAsideRun(
  database: Database,
  viewer: Actor,
  run: string,
): Promise<{ record: RunRecord; refusal: Refusal } | undefined> {
  const record = await database.runs.findOne({ _id: run, unreadable: { $exists: true } }).lean<RunRecord>();
  if (!record?.unreadable || !(isAdmin(viewer) || holdsAny(viewer, record.participants ?? [])))
    return undefined;
  return { record, refusal: refuse("conflict", describeUnreadable(run, record.unreadable)) };
}
