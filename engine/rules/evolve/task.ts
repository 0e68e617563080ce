import type { Task } from "../../workflow/types.js";
import { newClock } from "../clock.js";
import type { TaskEvent } from "../events.js";
import {
  agentTaskOf,
  earlierThan,
  holdsBack,
  isFinal,
  isInBranch,
  known,
  MAIN,
  reachedFrom,
  taskOf,
  wasSent,
} from "../lookup.js";
import type { Origin, RunState, TaskGroup, TaskState, Whole } from "../state.js";
import { taskRuleOf } from "../tasks/kinds/index.js";
import { addEntry } from "./entries.js";

type Lasting = Pick<
  TaskState,
  | "id"
  | "group"
  | "number"
  | "definition"
  | "isFinally"
  | "needs"
  | "after"
  | "dependents"
  | "pass"
  | "tries"
  | "attempted"
  | "grants"
>;

function pendingTask(lasting: Lasting): Whole<TaskState> {
  return {
    id: lasting.id,
    group: lasting.group,
    number: lasting.number,
    definition: lasting.definition,
    isFinally: lasting.isFinally,
    needs: lasting.needs,
    after: lasting.after,
    dependents: lasting.dependents,
    pass: lasting.pass,
    tries: lasting.tries,
    attempted: lasting.attempted,
    grants: lasting.grants,
    status: "pending",
    retries: 0,
    calls: [],
    certificates: [],
    openRequests: new Set(),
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

/** Makes an instance of each definition. They must be in order, each after those that it waits for. */
function addGroup(
  all: RunState["tasks"],
  place: Omit<TaskGroup, "tasks">,
  definitions: Task[],
  isFinally: boolean,
): TaskGroup {
  const group: TaskGroup = { ...place, tasks: new Map() };
  const named = (names: string[]): TaskState[] => names.map((name) => known(group.tasks, name));
  for (const definition of definitions) {
    const [id, number] = [group.prefix + definition.id, all.size + 1];
    const edges = { needs: named(definition.needs), after: named(definition.after), dependents: [] };
    const task = pendingTask({
      id,
      group,
      number,
      definition,
      isFinally,
      ...edges,
      pass: 1,
      tries: 0,
      attempted: false,
      grants: [],
    });
    for (const earlier of earlierThan(task)) earlier.dependents.push(task);
    group.tasks.set(definition.id, task);
    all.set(id, task);
  }
  return group;
}

export function firstTasks({ workflow, inputs }: Origin): RunState["tasks"] {
  const all = new Map<string, TaskState>();
  const outer = addGroup(all, { prefix: "", workflow, inputs }, workflow.tasks, false);
  addGroup(all, { prefix: "", workflow, inputs, outer }, workflow.finally, true);
  return all;
}

function isUnblocked({ needs, after }: TaskState): boolean {
  // From the end, where the unfinished ones usually are, so that a wide join stays cheap.
  const isAllOver = (tasks: TaskState[]): boolean => !tasks.findLast(({ isOver }) => !isOver);
  return isAllOver(needs) && isAllOver(after);
}

export function markReady(state: RunState, task: TaskState): void {
  if (task.status === "pending" && isUnblocked(task)) state.ready.add(task);
}

/** Frees what waited for this task, directly or through tasks that were skipped ahead of their turn. */
function markOver(state: RunState, ended: TaskState): void {
  const over = [ended];
  ended.isOver = true;
  for (const task of over) {
    for (const dependent of task.dependents) {
      markReady(state, dependent);
      if (dependent.isOver || !isFinal(dependent) || !isUnblocked(dependent)) continue;
      dependent.isOver = true;
      over.push(dependent);
    }
  }
}

/**
 * A task continues the session that leads to it. Where a branch meets another line of work, with or without
 * an agent, it is a join and Main's. A task that another of the earlier ones came after is no line of its own.
 */
function lineOf(task: TaskState): string | undefined {
  const earlier = earlierThan(task);
  const lines = new Set(earlier.map(({ session }) => session));
  if (lines.size <= 1) return [...lines][0];
  if (!earlier.some(isInBranch)) return MAIN;
  const behind = reachedFrom(task, (from) =>
    from === task ? earlier.flatMap(earlierThan) : earlierThan(from),
  );
  const ends = new Set(earlier.filter((other) => !behind.has(other)).map(({ session }) => session));
  return ends.size > 1 ? MAIN : [...ends][0];
}

export function evolveTask(state: RunState, event: TaskEvent): void {
  const task = taskOf(state, event);
  const now = state.updatedAt;
  switch (event.type) {
    case "task_started":
      task.status = "in_progress";
      task.tries++;
      task.startedAt = task.triedAt = now;
      task.timeout = event.timeout;
      task.session = lineOf(task);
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
      task.tries++;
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
      taskOf(state, event).feedback = event.feedback;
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
  if (!wasStarted) task.session = lineOf(task);
  deactivate(state, task);
  showEnding(state, task);

  if (task.skipped !== "upstream" || isUnblocked(task)) markOver(state, task);
  if (!holdsBack(task)) return;
  for (const dependent of task.dependents) {
    if (dependent.status === "pending" && dependent.needs.includes(task)) state.ready.add(dependent);
  }
}

function deactivate(state: RunState, task: TaskState): void {
  state.ready.delete(task);
  state.active.delete(task);
  for (const call of task.calls) if (state.unsettledCalls.has(call)) state.leftBehind.add(call);
}

function showEnding(state: RunState, task: TaskState): void {
  const { doneBy } = taskRuleOf(task.definition);
  // A request's own card already says that it was rejected or expired, and the result that the run was ended.
  const isShownElsewhere = ["rejected", "expired", "interrupted"].includes(task.failure?.kind ?? "");
  const isAgentsVerdict = doneBy === "model" && !agentTaskOf(state, { task: task.id });
  const failure = isShownElsewhere && !isAgentsVerdict ? undefined : task.failure?.message;
  const text = failure ?? (doneBy === "model" || doneBy === "worker" ? task.summary : undefined);
  const place = { task: task.id, session: doneBy === "model" ? task.session : undefined };
  if (text !== undefined) addEntry(state, { kind: "ending", status: task.status, text }, place);
}

function sendBack(state: RunState, ids: string[]): void {
  const tasks = ids.map((id) => known(state.tasks, id));
  const requests = tasks.map(({ request }) => request);
  for (const task of tasks) reopen(state, task);
  for (const [index, task] of tasks.entries()) {
    voidGrants(task, requests[index]);
    for (const dependent of task.dependents) state.ready.delete(dependent);
  }
  for (const task of tasks) markReady(state, task);
}

/**
 * Request changes reopens an approval, and the tasks that have yet to start wait for the new decision.
 * One that has already started does not, so it keeps the arguments that the first card showed.
 */
function voidGrants(reopened: TaskState, request: string | undefined): void {
  if (request === undefined) return;
  for (const waiting of reachedFrom(reopened, (from) =>
    from.dependents.filter(({ status }) => status === "pending"),
  ))
    waiting.grants = waiting.grants.filter(({ approval }) => approval.id !== request);
}

function reopen(state: RunState, task: TaskState): void {
  const used = new Set(task.calls.filter(wasSent).map(({ tool }) => tool));
  const grants = task.grants.map((grant) =>
    used.has(grant.permit.tool) ? { ...grant, isSpent: true } : grant,
  );
  deactivate(state, task);
  Object.assign(task, pendingTask({ ...task, pass: task.pass + 1, grants }));
}
