// What a run says of the runs that are in its way. It is stored in its log, so it must be fit for all its readers.
import { quoted } from "../../workflow/suggest.js";
import type { Ahead, OtherRun, RunState } from "../state.js";

/** Only this many queued runs are told of each move, so that a hand-over costs the same in any queue. */
export const FRONT = 10;
const NAMED = 3;

type Readers = Pick<RunState, "audience" | "startedIn" | "participants">;

/** A run that has a lock or queues for it. Of one that is set aside, only the id is known. */
export type Claimant = RunState | { id: string; isSetAside: true };

export function seenBy(readers: Readers, other: Claimant): OtherRun {
  if ("isSetAside" in other) return "set_aside";
  const isShared =
    readers.audience === "channel"
      ? other.audience === "channel" && other.startedIn === readers.startedIn
      : [...readers.participants].every((key) => other.participants.has(key));
  if (!isShared) return other.audience === "channel" ? "elsewhere" : "private";
  const { id, name } = other.initiator;
  return { run: other.id, workflow: other.workflow.name, initiator: { id, name } };
}

export function aheadOf(readers: Readers, others: Claimant[]): Ahead {
  const [first] = others;
  if (others.length > FRONT) return { first: [] };
  return {
    count: others.length,
    first: others.slice(0, NAMED).map((other) => seenBy(readers, other)),
    ...(first && !("isSetAside" in first) && first.finishedAt !== undefined && { isInDoubt: true }),
  };
}

type Naming = (other: Exclude<OtherRun, string>) => string;

const plainly: Naming = ({ workflow, initiator, run }) => `${workflow} by ${initiator.name} (run ${run})`;

export function nameOf(other: OtherRun, naming = plainly): string {
  if (typeof other !== "string") return naming(other);
  if (other === "set_aside") return "a run that is set aside until an admin restores or deletes it";
  return other === "private" ? "a private run" : "a run in another channel";
}

export function describeAhead({ count, first, isInDoubt }: Ahead, naming = plainly): string {
  if (count === undefined) return `More than ${FRONT} runs are ahead.`;
  const names = first.map((other) => nameOf(other, naming)).join(", then ");
  const more = count > first.length ? `, and ${count - first.length} more` : "";
  const doubt = isInDoubt
    ? " The first has ended, but keeps the lock until its initiator or an admin says whether one of its writes happened."
    : "";
  return `${count === 1 ? "1 run is" : `${count} runs are`} ahead: ${names}${more}.${doubt}`;
}

export const describeQueue = (lock: string, ahead: Ahead): string =>
  `Queued for the lock ${quoted(lock)}. ${describeAhead(ahead)}`;
