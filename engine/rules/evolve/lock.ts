import type { LockEvent } from "../events.js";
import { known, taskOf } from "../lookup.js";
import type { RunState, TaskState } from "../state.js";

export function evolveLock(state: RunState, event: LockEvent): void {
  const { innerLocks } = state;
  switch (event.type) {
    case "lock_queued":
      state.ahead = event.ahead;
      return;
    case "lock_wanted": {
      const { lock, inputs } = event;
      const task = taskOf(state, event);
      task.claim = { lock, inputs };
      if (!innerLocks.has(lock)) innerLocks.set(lock, { isTaken: false, active: new Set(), ended: [] });
      known(innerLocks, lock).active.add(task);
      return;
    }
    case "lock_taken":
      if (state.ahead) [state.ahead, state.queuedUntil] = [undefined, state.updatedAt];
      else known(innerLocks, event.lock).isTaken = true;
      return;
    case "lock_released":
      innerLocks.delete(event.lock);
  }
}

export function dropClaim({ innerLocks }: RunState, task: TaskState): void {
  const lock = task.claim && innerLocks.get(task.claim.lock);
  if (!task.claim || !lock?.active.delete(task)) return;
  lock.ended.push(task);
  if (!lock.isTaken && !lock.active.size) innerLocks.delete(task.claim.lock);
}
