// After each event, what it touched is filed anew under what it waits for. A command then visits only
// what can move or is due, however much else the run has under way.
import { runsOutAt } from "../clock.js";
import type { Event } from "../events.js";
import { isAssigned, known, openRequestOf, serverOf } from "../lookup.js";
import { ruleOf } from "../requests/kinds/index.js";
import type { Call, Request, RunState, Session, TaskState } from "../state.js";
import { taskRuleOf } from "../tasks/kinds/index.js";

/** What an event is about, and what that belongs to. */
export function subjectsOf(
  state: RunState,
  event: Event,
): { request?: Request; call?: Call; session?: Session; task?: TaskState } {
  const idOf = (subject: string | { id: string }): string =>
    typeof subject === "string" ? subject : subject.id;
  const request = "request" in event ? state.requests.get(idOf(event.request)) : undefined;
  const holder = request?.holder ?? event;
  const call = "call" in holder ? state.calls.get(idOf(holder.call)) : undefined;
  const session = "session" in holder ? state.sessions.get(holder.session ?? "") : undefined;
  const task = "task" in event ? event.task : (request ?? call ?? session?.assignment)?.task;
  return { request, call, session, task: state.tasks.get(task ?? "") };
}

export function reindex(state: RunState, event: Event): void {
  const { deadlines } = state;
  const { request, call, session, task } = subjectsOf(state, event);
  if (request) {
    const dueAt = Math.min(
      request.deadline ?? request.silentAt ?? Infinity,
      ruleOf(request).dueAt?.(request) ?? Infinity,
    );
    deadlines.set(request, request.outcome ? undefined : dueAt);
    placeIn(
      state.requestsByStatus,
      request,
      request.outcome ? undefined : ruleOf(request).status(request)[0],
    );
  }
  if (call) {
    const isUnsettled = state.unsettledCalls.has(call);
    // A cleared call keeps its place among the others while a person is asked about it.
    const canMove = call.status === "cleared" || (call.status !== "started" && !openRequestOf(state, call));
    const isInLine = isUnsettled && call.status === "cleared" && !call.isMocked;
    toggle(state.movableCalls, call, isUnsettled && canMove && !isInLine);
    placeIn(state.clearedCalls, call, isInLine ? serverOf(call) : undefined);
    if (!isUnsettled) state.leftBehind.delete(call);
    deadlines.set(call, isUnsettled ? call.notBefore : undefined);
    toggle(state.backingOff, call, isUnsettled && call.notBefore !== undefined);
    placeIn(state.inFlight, call, call.process);
  }
  if (session) {
    deadlines.set(session, session.notBefore);
    toggle(state.backingOff, session, session.notBefore !== undefined);
    placeIn(state.inFlight, session, session.step?.process);
  }
  if (task) indexTask(state, task);
  if (task?.group.owner && event.type === "task_ended") indexTask(state, task.group.owner);
  if (event.type === "task_sent_back") for (const id of event.tasks) indexTask(state, known(state.tasks, id));
  if ("server" in event || event.type === "run_finished") {
    for (const own of state.serverSessions.values())
      placeIn(state.inFlight, own, own.live?.status === "opening" ? own.live.process : undefined);
  }
}

function indexTask(state: RunState, task: TaskState): void {
  const isActive = state.active.has(task);
  toggle(state.movableTasks, task, isActive && !isWaiting(state, task));
  toggle(state.backingOff, task, isActive && task.notBefore !== undefined);
  state.deadlines.set(task, isActive ? (task.notBefore ?? timeoutAt(task)) : undefined);
}

function isWaiting(state: RunState, task: TaskState): boolean {
  const request = openRequestOf(state, task);
  // Work that is queued for a worker has to notice a pause.
  if (request) return ruleOf(request).status(request)[0] !== "queued";
  if (task.awaitsParts) return !task.halt;
  const call = state.calls.get(task.call ?? "");
  return task.notBefore !== undefined || (call ? state.unsettledCalls.has(call) : isAssigned(state, task));
}

/** When a task's own `timeout` falls. */
export function timeoutAt({
  definition,
  timeout,
  triedAt = 0,
  clock,
  isStalled,
  halt,
}: TaskState): number | undefined {
  if (timeout === undefined || isStalled || halt) return undefined;
  return { wall: triedAt + timeout, work: runsOutAt(clock, timeout), call: undefined }[
    taskRuleOf(definition).clock(definition)
  ];
}

function toggle<Item>(set: Set<Item>, item: Item, isIn: boolean): void {
  if (isIn) set.add(item);
  else set.delete(item);
}

/** Files the item under that key alone, or under none. */
function placeIn<Key, Item>(index: Map<Key, Set<Item>>, item: Item, key: Key | undefined): void {
  for (const [other, all] of index) if (other !== key && all.delete(item) && !all.size) index.delete(other);
  if (key !== undefined) index.set(key, (index.get(key) ?? new Set()).add(item));
}
