// Moves a run as far as it can go. Every command ends here, so one commit records a result and starts what follows.
import { formatDuration } from "../workflow/time.js";
import { progressSession } from "./agent/session.js";
import { takeLostStep } from "./agent/step.js";
import { hasWriteInDoubt, hasWriteLeftBehind, progressCall, withdrawCalls } from "./calls/calls.js";
import { takeSilence } from "./calls/outcomes.js";
import { askAfterTheEnd } from "./calls/recovery.js";
import { noticeClosedSessions } from "./calls/server-sessions.js";
import { spentBy } from "./clock.js";
import type { Decision } from "./decision.js";
import { isFinal, known } from "./lookup.js";
import { ageRequests, withdrawRequests } from "./requests/requests.js";
import type { Ending, RunState, TaskState } from "./state.js";
import { settleCallTask } from "./tasks/call.js";
import { endTask, onBehalfOf } from "./tasks/ending.js";
import { progressTask, startTask } from "./tasks/progress.js";
import { timeoutAt } from "./wake.js";

/** Before the time is looked at, so that an outage does not count as work. */
export function noticeLosses(decision: Decision): void {
  const { state, facts } = decision;
  noticeClosedSessions(decision);
  for (const call of state.unsettledCalls) {
    if (call.process !== undefined && facts.isLost(call.id, call.process)) {
      takeSilence(decision, call, "The process that sent it stopped before the answer came.", true);
    }
  }
  for (const session of state.sessions.values()) {
    const { step } = session;
    if (step && facts.isLost(step.id, step.process)) takeLostStep(decision, session, step.id);
  }
}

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
  ageRequests(decision);
  // A late wake-up must not let an answer in past its task's timeout either.
  for (const request of state.openRequests) {
    const task = request.holder.of === "task" ? known(state.tasks, request.task) : undefined;
    if (task && (timeoutAt(task) ?? Infinity) <= now) progressTask(decision, task);
  }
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
      if (state.ready.size && !hasWriteLeftBehind(state))
        for (const task of state.ready) startTask(decision, task);
      for (const task of state.active) progressTask(decision, task);
    }
    for (const session of state.sessions.values()) progressSession(decision, session);
    for (const call of state.unsettledCalls) progressCall(decision, call);
    closeIfOver(decision);
  }
  if (state.finishedAt === undefined && decision.hold !== state.hold?.reason) {
    decision.emit({ type: "run_held", reason: decision.hold });
  }
}

/** Ends every task, except that one whose write is on its way is heard out first. */
export function windDown(decision: Decision, reason: string): void {
  const { state } = decision;
  withdrawRequests(decision, reason, () => true);
  withdrawCalls(decision, reason, () => true);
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
  withdrawRequests(decision, "The run has ended.", () => true);
  // A run that was refused its channel never started, so it has no ending to tidy after.
  const finals = [...state.tasks.values()].filter((task) => task.isFinally && !isFinal(task));
  if (state.isUnstarted)
    for (const task of finals) endTask(decision, task, { status: "skipped", skipped: "ending" });
  else if (finals.length) return decision.emit({ type: "run_closing", outcome: outcomeOf(state) });
  for (const session of state.sessions.values()) progressSession(decision, session);
  decision.emit({ type: "run_finished", outcome: outcomeOf(state) });
  askAfterTheEnd(decision);
}
