// Moves a run as far as it can go. Every command ends here, so one commit records a result and starts what follows.
import { formatDuration } from "../workflow/time.js";
import { progressSession } from "./agents/session.js";
import { takeLostStep } from "./agents/step.js";
import { hasWriteInDoubt, withdrawCalls } from "./calls/ending.js";
import { takeCallOutcome, takeSilence } from "./calls/outcomes.js";
import { progressCall } from "./calls/progress.js";
import { noticeClosedSessions } from "./calls/server-sessions.js";
import { spentBy } from "./clock.js";
import type { Decision } from "./decision.js";
import { isFinal, known, openRequestOf } from "./lookup.js";
import { ruleOf } from "./requests/kinds/index.js";
import { askAfterTheEnd } from "./requests/kinds/recovery.js";
import { closeRequest, withdrawRequests } from "./requests/requests.js";
import type { Ending, RunState, TaskState } from "./state.js";
import { endTask, onBehalfOf } from "./tasks/ending.js";
import { settleCallTask } from "./tasks/kinds/call.js";
import { progressTask, startTask } from "./tasks/progress.js";

/**
 * Before the time is looked at, so that an outage does not count as work. What this process has in flight
 * itself is looked over only on a tick, which its sweep sends if an effect has ended without a report.
 */
export function noticeLosses(decision: Decision, isTick: boolean): void {
  const { state, facts } = decision;
  noticeClosedSessions(decision);
  if (!isTick && [...state.inFlight.keys()].every((process) => process === facts.process)) return;
  for (const call of state.unsettledCalls) {
    if (call.process === undefined || !facts.isLost(call.id, call.process)) continue;
    // A mocked call was never going to leave, so there is nothing to ask a person.
    if (call.isMocked) takeCallOutcome(decision, call.id, call.attempt, { kind: "withheld" });
    else takeSilence(decision, call, "The process that sent it stopped before the answer came.", true);
  }
  for (const session of state.sessions.values()) {
    const { step } = session;
    if (step && facts.isLost(step.id, step.process)) takeLostStep(decision, session, step.id);
  }
}

const dueTasks = ({ state, now }: Decision): TaskState[] =>
  state.deadlines.dueBy(now).filter((due) => "definition" in due);

/** Runs before every command: what is overdue has expired, even if its wake-up has not come yet. */
export function noticeTime(decision: Decision): void {
  const { state, now } = decision;
  const isPastDeadline = state.deadline !== undefined && state.deadline <= now;
  const isOverworked = spentBy(state.clock, now) >= state.timeout;
  if ((isPastDeadline || isOverworked) && !state.interruption && !state.outcome) {
    const reason = isPastDeadline
      ? `The run passed its deadline of ${formatDuration((state.deadline ?? now) - state.startedAt)} (limits.deadline).`
      : `The run used up its working time of ${formatDuration(state.timeout)} (limits.timeout).`;
    decision.emit({ type: "run_interrupted", outcome: "timed_out", reason });
    windDown(decision, reason);
  }
  for (const request of state.deadlines.dueBy(now).filter((due) => "holder" in due)) {
    if ((request.deadline ?? Infinity) <= now) closeRequest(decision, request, { kind: "expired" });
    else ruleOf(request).age?.(decision, request);
  }
  // A late wake-up must not let an answer in past its task's timeout either.
  for (const task of dueTasks(decision)) if (openRequestOf(state, task)) progressTask(decision, task);
}

export function advance(decision: Decision): void {
  const { state, events } = decision;
  for (let before = -1; events.length > before && state.finishedAt === undefined;) {
    before = events.length;
    decision.hold = undefined;
    decision.wanted.clear();
    noticeTime(decision);
    if (state.interruption && !state.outcome) windDown(decision, state.interruption.reason);
    else if (state.channel === undefined && !state.interruption) decision.holdFor("channel");
    else {
      if (!state.leftBehind.size) for (const task of state.ready) startTask(decision, task);
      for (const task of state.movableTasks) progressTask(decision, task);
      for (const task of dueTasks(decision)) if (state.active.has(task)) progressTask(decision, task);
    }
    for (const session of state.sessions.values()) progressSession(decision, session);
    for (const call of state.movableCalls) progressCall(decision, call);
    closeIfOver(decision);
  }
  if (state.finishedAt === undefined && decision.hold !== state.hold?.reason) {
    decision.emit({ type: "run_held", reason: decision.hold });
  }
}

/** Ends every task, except that one whose write is on its way is heard out first. */
export function windDown(decision: Decision, reason: string): void {
  const { state } = decision;
  withdrawRequests(decision, reason, state.openRequests);
  withdrawCalls(decision, reason, state.unsettledCalls);
  for (const task of state.active) {
    const call = task.call === undefined ? undefined : known(state.calls, task.call);
    if (call && hasWriteInDoubt(state, task)) continue;
    if (call?.status === "succeeded" || call?.status === "failed")
      onBehalfOf(decision, task, () => settleCallTask(decision, task));
    else if (task.attempted)
      endTask(
        decision,
        task,
        { status: "failed", failure: { kind: "interrupted", message: reason } },
        reason,
      );
    else endTask(decision, task, { status: "skipped", skipped: "ending" }, reason);
  }
  for (const task of state.tasks.values()) {
    if (!task.isFinally && task.status === "pending")
      endTask(decision, task, { status: "skipped", skipped: "ending" });
  }
}

const hasFailed = (task: TaskState): boolean => task.status === "failed" && !task.definition.optional;

function outcomeOf(state: RunState): Ending {
  const failed = [...state.tasks.values()].filter(hasFailed);
  if (failed.some((task) => task.isFinally)) return "failed";
  if (state.interruption) return state.interruption.outcome;
  if (!failed.length) return "completed";
  return failed.every((task) => task.failure?.kind === "rejected") ? "rejected" : "failed";
}

function closeIfOver(decision: Decision): void {
  const { state } = decision;
  if (state.ready.size || state.active.size || state.unsettledCalls.size) return;
  withdrawRequests(decision, "The run has ended.", state.openRequests);
  // A run that was refused its channel never started, so it has no ending to tidy after.
  const finals = [...state.tasks.values()].filter((task) => task.isFinally && !isFinal(task));
  if (state.isUnstarted)
    for (const task of finals) endTask(decision, task, { status: "skipped", skipped: "ending" });
  else if (finals.length) return decision.emit({ type: "run_closing", outcome: outcomeOf(state) });
  for (const session of state.sessions.values()) progressSession(decision, session);
  decision.emit({ type: "run_finished", outcome: outcomeOf(state) });
  askAfterTheEnd(decision);
}
