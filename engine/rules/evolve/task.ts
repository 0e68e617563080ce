import { isApproval } from "../../workflow/kinds/approval.js";
import { newClock } from "../clock.js";
import type { TaskEvent } from "../events.js";
import {
  agentTaskOf,
  approvalOf,
  earlierThan,
  hasFailed,
  holdsBack,
  isFinal,
  isInBranch,
  known,
  MAIN,
  ownersOf,
  reachedFrom,
  taskOf,
  wasSent,
} from "../lookup.js";
import type { Approval, Change, RunState, Shown, TaskState } from "../state.js";
import { taskRuleOf } from "../tasks/kinds/index.js";
import { addEntry, changeEntry } from "./entries.js";
import { listOutputOf, makeGroup, pendingTask, promisesOf } from "./groups.js";
import { dropClaim } from "./lock.js";

/** A long list would flood the thread with what its items show. */
const SHOWN_ITEMS = 10;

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
  if (!earlier.length) return task.group.owner?.session;
  const lines = new Set(earlier.map(({ session }) => session));
  if (lines.size <= 1) return [...lines][0];
  if (!earlier.some(isInBranch)) return MAIN;
  const behind = reachedFrom(task, (from) =>
    from === task ? earlier.flatMap(earlierThan) : earlierThan(from),
  );
  const ends = new Set(earlier.filter((other) => !behind.has(other)).map(({ session }) => session));
  return ends.size > 1 ? MAIN : [...ends][0];
}

function approvalsBefore({ needs, group }: TaskState): TaskState[] {
  if (!needs.length) return group.owner?.approvalsBefore ?? [];
  const isGiven = ({ definition, status }: TaskState): boolean =>
    isApproval(definition) && status === "completed";
  return [...new Set(needs.flatMap((needed) => (isGiven(needed) ? needed : needed.approvalsBefore)))];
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
      task.approvalsBefore = approvalsBefore(task);
      state.ready.delete(task);
      state.active.add(task);
      if (taskRuleOf(task.definition).nextPart) task.promised = promisesOf(task);
      return;
    case "task_said":
      addEntry(state, { kind: "say", text: event.text }, { task: task.id });
      return;
    case "task_shown":
      return show(state, task, event.shown);
    case "task_tools_excluded":
      task.excluded = event.excluded;
      return;
    case "task_retried":
      task.retries++;
      task.tries++;
      task.failure = event.failure;
      task.notBefore = task.triedAt = event.notBefore;
      task.request = task.call = task.isStalled = undefined;
      task.recheck &&= { ...task.recheck, reads: [] };
      task.clock = newClock();
      return;
    case "task_stalled":
      task.failure = event.failure;
      task.isStalled = true;
      return markFailing(task, !task.definition.optional);
    case "task_missed":
      task.misses++;
      task.lastMiss = event.reading;
      task.notBefore = event.notBefore;
      task.call = task.failure = undefined;
      return;
    case "task_rechecking":
      task.recheck = { approval: task.request ?? "", reads: [] };
      return;
    case "task_lapsed":
      return lapse(state, task, approvalOf(state, event.approval), event.changes);
    case "task_listed":
      task.items = event.items;
      return;
    case "task_part_opened":
      return openPart(state, task, event);
    case "task_halted":
      task.halt = event.failure;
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
  else if (task.items) task.output = listOutputOf(task);
  else task.output = "outputOf" in event ? known(state.calls, event.outputOf).output : event.output;
  task.finishedAt = state.updatedAt;
  task.notBefore = task.isStalled = undefined;
  if (task.recheck && task.status !== "completed") voidGrants(task, task.recheck.approval);
  countEnding(task);
  if (!wasStarted) Object.assign(task, { session: lineOf(task), approvalsBefore: approvalsBefore(task) });
  deactivate(state, task);
  showEnding(state, task);
  if (hasResultToShow(task)) state.unshown.add(task);

  if (task.skipped !== "upstream" || isUnblocked(task)) markOver(state, task);
  if (!holdsBack(task)) return;
  for (const dependent of task.dependents) {
    if (dependent.status === "pending" && dependent.needs.includes(task)) state.ready.add(dependent);
  }
}

function openPart(
  state: RunState,
  owner: TaskState,
  event: Extract<TaskEvent, { type: "task_part_opened" }>,
): void {
  const plan = taskRuleOf(owner.definition).nextPart?.(state, owner, event);
  if (!plan) throw new Error(`The task "${owner.id}" has no parts.`);
  const part = makeGroup(plan, event.titles);
  owner.parts.push(part);
  owner.partsUnderWay++;
  owner.awaitsParts = true;
  for (const task of part.tasks.values()) {
    state.tasks.set(task.id, task);
    markReady(state, task);
  }
}

function countEnding(task: TaskState): void {
  const { group } = task;
  group.unfinished--;
  if (!group.owner) return;
  markFailing(task, hasFailed(task));
  if (group.unfinished > 0) return;
  group.owner.partsUnderWay--;
  group.owner.awaitsParts = false;
}

/** Its owners know at once, so that a list starts no further item while the failed one is still winding up. */
function markFailing(task: TaskState, isFailing: boolean): void {
  for (const owner of ownersOf(task.group)) {
    if (isFailing) (owner.failing ??= new Set()).add(task);
    else owner.failing?.delete(task);
    if (owner.definition.optional) return;
  }
}

function lapse(state: RunState, task: TaskState, approval: Approval, changes: Change[]): void {
  approval.lapsedAt = state.updatedAt;
  approval.lapsedBy = task.changes = changes;
  changeEntry(state, approval.id);
  voidGrants(task, approval.id);
  for (const change of changes)
    Object.assign(taskOf(state, change), {
      call: change.after,
      output: known(state.calls, change.after).output,
    });
  task.lapses++;
  task.request = task.call = task.recheck = undefined;
}

function deactivate(state: RunState, task: TaskState): void {
  state.ready.delete(task);
  state.active.delete(task);
  dropClaim(state, task);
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
  // A long list would flood the thread with failures, so its owner names the first few.
  const isLeftToOwner = failure !== undefined && task.group.label !== undefined && doneBy !== "model";
  if (text !== undefined && !isLeftToOwner)
    addEntry(state, { kind: "ending", status: task.status, text }, place);
}

/** A result that missed its `check` is worth seeing too. A task that asks people has had its `show` on its card. */
const hasResultToShow = ({ definition, status, output }: TaskState): boolean =>
  definition.show !== undefined &&
  taskRuleOf(definition).doneBy !== "person" &&
  (status === "completed" || (status === "failed" && output !== undefined));

function show(state: RunState, task: TaskState, shown: Shown[]): void {
  task.shown = shown;
  state.unshown.delete(task);
  const owners = ownersOf(task.group);
  const isEarly = [task, ...owners].every(({ group }) => Number(group.variables?.index ?? 0) < SHOWN_ITEMS);
  const place = { session: task.session, task: task.id };
  if (isEarly) return void addEntry(state, { kind: "shown", shown }, place);
  const list = owners.at(-1)?.id;
  const key = `${list}-shown`;
  const text = `Only the first ${SHOWN_ITEMS} items of a list show their results here. The transcript, in Details, has every item's.`;
  if (!state.entries.has(key)) addEntry(state, { kind: "notice", text }, { ...place, key, task: list });
}

function sendBack(state: RunState, ids: string[]): void {
  const tasks = ids.map((id) => known(state.tasks, id));
  const requests = tasks.map(({ request, recheck }) => recheck?.approval ?? request);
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
  state.unshown.delete(task);
  for (const undone of [task, ...(task.failing ?? [])]) markFailing(undone, false);
  if (isFinal(task)) task.group.unfinished++;
  Object.assign(task, pendingTask({ ...task, pass: task.pass + 1, grants }));
}
