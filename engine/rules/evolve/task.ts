import type { Task, Workflow } from "../../workflow/types.js";
import { newClock } from "../clock.js";
import type { TaskEvent } from "../events.js";
import {
  earlierThan,
  holdsBack,
  isFinal,
  isInBranch,
  known,
  MAIN,
  reachedFrom,
  requestOf,
  wasSent,
} from "../lookup.js";
import type { RunState, TaskState, Whole } from "../state.js";
import { addEntry } from "./entries.js";

type Lasting = "id" | "number" | "definition" | "isFinally" | "dependents" | "pass" | "attempted" | "grants";

function pendingTask(lasting: Pick<TaskState, Lasting>): Whole<TaskState> {
  const { id, number, definition, isFinally, dependents, pass, attempted, grants } = lasting;
  return {
    id,
    number,
    definition,
    isFinally,
    dependents,
    pass,
    attempted,
    grants,
    status: "pending",
    retries: 0,
    calls: [],
    certificates: [],
    clock: newClock(),
    isOver: undefined,
    output: undefined,
    summary: undefined,
    failure: undefined,
    skipped: undefined,
    session: undefined,
    request: undefined,
    call: undefined,
    feedback: undefined,
    isAttended: undefined,
    excluded: undefined,
    notBefore: undefined,
    timeout: undefined,
    triedAt: undefined,
    startedAt: undefined,
    finishedAt: undefined,
  };
}

export function newTasks(workflow: Workflow): Map<string, TaskState> {
  const tasks = new Map<string, TaskState>();
  const add = (definition: Task, isFinally: boolean): void => {
    const { id } = definition;
    const fresh = { dependents: [], pass: 1, attempted: false, grants: [] };
    tasks.set(id, pendingTask({ id, number: tasks.size + 1, definition, isFinally, ...fresh }));
  };
  for (const definition of workflow.tasks) add(definition, false);
  for (const definition of workflow.finally) add(definition, true);
  for (const task of tasks.values()) {
    for (const earlier of earlierThan(task)) known(tasks, earlier).dependents.push(task.id);
  }
  return tasks;
}

function isUnblocked(state: RunState, { definition: { needs, after } }: TaskState): boolean {
  // From the end, where the unfinished ones usually are, so that a wide join stays cheap.
  const isAllOver = (ids: string[]): boolean =>
    ids.findLast((id) => !known(state.tasks, id).isOver) === undefined;
  return isAllOver(needs) && isAllOver(after);
}

export function markReady(state: RunState, task: TaskState): void {
  if (task.status === "pending" && isUnblocked(state, task)) state.ready.add(task);
}

/** Frees what waited for this task, directly or through tasks that were skipped ahead of their turn. */
function markOver(state: RunState, ended: TaskState): void {
  const over = [ended];
  ended.isOver = true;
  for (const task of over) {
    for (const dependent of task.dependents.map((id) => known(state.tasks, id))) {
      markReady(state, dependent);
      if (dependent.isOver || !isFinal(dependent) || !isUnblocked(state, dependent)) continue;
      dependent.isOver = true;
      over.push(dependent);
    }
  }
}

/**
 * A task continues the session that leads to it. Where a branch meets another line of work, with or without
 * an agent, it is a join and Main's. A task that another of the earlier ones came after is no line of its own.
 */
function lineOf(state: RunState, task: TaskState): string | undefined {
  const earlier = earlierThan(task).map((id) => known(state.tasks, id));
  const lines = new Set(earlier.map(({ session }) => session));
  if (lines.size <= 1) return [...lines][0];
  if (!earlier.some(isInBranch)) return MAIN;
  const behind = reachedFrom(state, task.id, (from) =>
    from === task ? earlier.flatMap(earlierThan) : earlierThan(from),
  );
  const ends = new Set(earlier.filter(({ id }) => !behind.has(id)).map(({ session }) => session));
  return ends.size > 1 ? MAIN : [...ends][0];
}

export function evolveTask(state: RunState, event: TaskEvent): void {
  const task = known(state.tasks, event.task);
  const now = state.updatedAt;
  switch (event.type) {
    case "task_started":
      task.status = "in_progress";
      task.startedAt = task.triedAt = now;
      task.timeout = event.timeout;
      task.session = lineOf(state, task);
      state.ready.delete(task);
      state.active.add(task);
      return;
    case "task_said":
      addEntry(state, { kind: "say", text: event.text }, { task: task.id });
      return;
    case "task_tools_excluded":
      task.excluded = event.excluded;
      return;
    case "task_retried":
      task.retries++;
      task.failure = event.failure;
      task.notBefore = task.triedAt = event.notBefore;
      task.request = task.call = undefined;
      task.clock = newClock();
      return;
    case "task_resumed":
      task.notBefore = undefined;
      return;
    case "task_ended":
      return end(state, task, event);
    case "task_sent_back":
      sendBack(state, event.tasks);
      known(state.tasks, event.task).feedback = event.feedback;
  }
}

function end(state: RunState, task: TaskState, event: Extract<TaskEvent, { type: "task_ended" }>): void {
  const wasStarted = task.status === "in_progress";
  task.status = event.status;
  task.summary = event.summary;
  task.failure = event.status === "failed" ? event.failure : undefined;
  if (event.status === "skipped") task.skipped = event.skipped;
  else task.output = "outputOf" in event ? known(state.calls, event.outputOf).output : event.output;
  task.finishedAt = state.updatedAt;
  task.notBefore = undefined;
  if (!wasStarted) task.session = lineOf(state, task);
  state.ready.delete(task);
  state.active.delete(task);
  showEnding(state, task);

  if (task.skipped !== "upstream" || isUnblocked(state, task)) markOver(state, task);
  if (!holdsBack(task)) return;
  for (const dependent of task.dependents.map((id) => known(state.tasks, id))) {
    if (dependent.status === "pending" && dependent.definition.needs.includes(task.id))
      state.ready.add(dependent);
  }
}

function showEnding(state: RunState, task: TaskState): void {
  const { kind } = task.definition;
  // A request's own card already says that it was rejected or expired, and the result that the run was ended.
  const isShownElsewhere = ["rejected", "expired", "interrupted"].includes(task.failure?.kind ?? "");
  const failure = isShownElsewhere && kind !== "review" ? undefined : task.failure?.message;
  const speaks = kind === "agent" || kind === "review";
  const text = failure ?? (speaks || kind === "worker" ? task.summary : undefined);
  if (text === undefined) return;
  const place = { task: task.id, session: speaks ? task.session : undefined };
  addEntry(state, { kind: "ending", status: task.status, text }, place);
}

function sendBack(state: RunState, ids: string[]): void {
  const before = ids.map((id) => known(state.tasks, id));
  for (const task of before) reopen(state, task);
  for (const task of before) {
    voidGrants(state, task);
    for (const id of task.dependents) state.ready.delete(known(state.tasks, id));
  }
  for (const id of ids) markReady(state, known(state.tasks, id));
}

/** A task that will not wait for the approval to be given again keeps to what was approved. */
function voidGrants(state: RunState, reopened: TaskState): void {
  const approval = requestOf(state, reopened);
  if (approval?.kind !== "approval") return;
  const isPending = (id: string): boolean => known(state.tasks, id).status === "pending";
  for (const id of reachedFrom(state, reopened.id, (from) => from.dependents.filter(isPending))) {
    const waiting = known(state.tasks, id);
    waiting.grants = waiting.grants.filter((grant) => grant.approval !== approval);
  }
}

function reopen(state: RunState, task: TaskState): void {
  const used = new Set(
    task.calls.map((id) => known(state.calls, id)).flatMap((call) => (wasSent(call) ? [call.tool] : [])),
  );
  const grants = task.grants.map((grant) =>
    used.has(grant.permit.tool) ? { ...grant, isSpent: true } : grant,
  );
  state.ready.delete(task);
  state.active.delete(task);
  state.tasks.set(task.id, pendingTask({ ...task, pass: task.pass + 1, grants }));
}
