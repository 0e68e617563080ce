import type { Task, Workflow } from "../../workflow/types.js";
import { newClock } from "../clock.js";
import type { TaskEvent } from "../events.js";
import { holdsBack, isFinal, known, MAIN, requestOf } from "../lookup.js";
import type { RunState, TaskState } from "../state.js";
import { addEntry } from "./entries.js";

type Lasting = "id" | "number" | "definition" | "isFinally" | "dependents" | "pass" | "attempted" | "grants";

function pendingTask(lasting: Pick<TaskState, Lasting>): TaskState {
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
  for (const { id, definition } of tasks.values()) {
    for (const earlier of [...definition.needs, ...definition.after])
      known(tasks, earlier).dependents.push(id);
  }
  return tasks;
}

export function markReady(state: RunState, task: TaskState): void {
  const isOver = (id: string): boolean => isFinal(known(state.tasks, id));
  const { needs, after } = task.definition;
  // From the end, where the unfinished ones usually are, so that a wide join stays cheap.
  const isAllOver = (ids: string[]): boolean => ids.findLast((id) => !isOver(id)) === undefined;
  if (task.status === "pending" && isAllOver(needs) && isAllOver(after)) state.ready.add(task);
}

/** A task continues the one session that leads to it; where several meet, it is a join and Main's. */
function lineOf(state: RunState, { definition }: TaskState): string | undefined {
  const lines = new Set([...definition.needs, ...definition.after].map((id) => state.tasks.get(id)?.session));
  lines.delete(undefined);
  return lines.size > 1 ? MAIN : [...lines][0];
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
      for (const id of event.tasks) reopen(state, known(state.tasks, id));
      for (const id of event.tasks) markReady(state, known(state.tasks, id));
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

  const isHoldingBack = holdsBack(task);
  for (const id of task.dependents) {
    const dependent = known(state.tasks, id);
    const isDoomed =
      isHoldingBack && dependent.status === "pending" && dependent.definition.needs.includes(task.id);
    if (isDoomed) state.ready.add(dependent);
    else markReady(state, dependent);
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

function reopen(state: RunState, task: TaskState): void {
  const approval = requestOf(state, task);
  for (const { task: id } of approval?.kind === "approval" ? approval.permits : []) {
    const permitted = known(state.tasks, id);
    permitted.grants = permitted.grants.filter((grant) => grant.approval !== approval);
  }
  const used = new Set(
    task.calls.map((id) => known(state.calls, id)).flatMap((call) => (call.attempt ? [call.tool] : [])),
  );
  const grants = task.grants.map((grant) =>
    used.has(grant.permit.tool) ? { ...grant, isSpent: true } : grant,
  );
  state.ready.delete(task);
  state.active.delete(task);
  state.tasks.set(task.id, pendingTask({ ...task, pass: task.pass + 1, grants }));
}
