// How a run comes by a lock after its start: its own at the front of the queue, and an inner workflow's.
import { isDeepStrictEqual } from "node:util";
import { quoted } from "../../workflow/suggest.js";
import { accepted, type LockNotice, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { known, ownersOf } from "../lookup.js";
import { isYetToBeAskedAbout } from "../requests/kinds/recovery.js";
import type { RunState, TaskState } from "../state.js";
import { failTask } from "../tasks/ending.js";
import { nameOf } from "./ahead.js";
import { holdsLock, isQueued, wantedLocks } from "./holding.js";

/** A notice that has been overtaken changes nothing, so any process may send one at any time. */
export function takeLockNotice(decision: Decision, notice: LockNotice): Result {
  const { state } = decision;
  const { lock } = notice;
  const isOwn = isQueued(state) && state.lock === lock;
  const isWanted = wantedLocks(state).includes(lock);
  if (notice.type === "lock_offered") {
    if (isOwn || isWanted) decision.emit({ type: "lock_taken", lock });
    if (isOwn)
      decision.emit({ type: "run_noticed", text: `This run has the lock ${quoted(lock)} now, and begins.` });
  } else if (notice.type === "queue_moved") {
    if (isOwn && !isDeepStrictEqual(notice.ahead, state.ahead))
      decision.emit({ type: "lock_queued", ahead: notice.ahead });
  } else if (isWanted) {
    // A failure stays on show, and a private run may gain readers whom the other run does not have.
    const holder = state.audience === "channel" ? `: ${nameOf(notice.holder)}` : "";
    const message = `Nothing was done, because another run holds the lock ${quoted(lock)}${holder}. Try again once the lock is free.`;
    for (const task of known(state.innerLocks, lock).active)
      failTask(decision, task, { kind: "locked", message });
  }
  return accepted;
}

/** The task of the same run that works under the lock which `task` waits for. One that it is a part of shares it. */
function blockerOf(state: RunState, task: TaskState): TaskState | undefined {
  if (!task.claim || task.parts.length) return undefined;
  const owners = ownersOf(task.group);
  for (const other of known(state.innerLocks, task.claim.lock).active)
    if (other.parts.length && !owners.includes(other)) return other;
  return undefined;
}

/** Whether what `task` waits for waits in turn, however indirectly, for a lock that one of its owners has. */
function isDeadlocked(state: RunState, task: TaskState): boolean {
  const owners = ownersOf(task.group).filter(({ claim }) => claim);
  if (!owners.length) return false;
  const claimants = [...state.innerLocks.values()].flatMap(({ active }) => [...active]);
  const blockers = new Set([blockerOf(state, task)]);
  for (const blocker of blockers)
    for (const other of claimants)
      if (blocker && ownersOf(other.group).includes(blocker)) blockers.add(blockerOf(state, other));
  return owners.some((owner) => blockers.has(owner));
}

/** Whether the task may begin to work under the lock that it has claimed. */
export function hasTurn(decision: Decision, task: TaskState, lock: string): boolean {
  const { state } = decision;
  if (!state.test && !holdsLock(state, lock)) decision.holdFor("server");
  else if (!blockerOf(state, task)) return true;
  else if (isDeadlocked(state, task)) {
    const message = `Nothing was done: another part of this run has the lock ${quoted(lock)}, and waits for one that this part has. Have both take their locks in the same order.`;
    failTask(decision, task, { kind: "locked", message });
  }
  return false;
}

function hasWriteUnderWay(state: RunState, { calls, parts }: TaskState): boolean {
  return (
    calls.some((call) => state.unsettledCalls.has(call) || isYetToBeAskedAbout(state, call)) ||
    parts.some(({ tasks }) => [...tasks.values()].some((task) => hasWriteUnderWay(state, task)))
  );
}

/** Like a run's own lock, an inner one is kept for as long as a write that was made under it may be under way. */
export function releaseLocks(decision: Decision): void {
  const { state } = decision;
  for (const [lock, { active, ended }] of state.innerLocks)
    if (!active.size && !ended.some((task) => hasWriteUnderWay(state, task)))
      decision.emit({ type: "lock_released", lock });
}
