// Moves a run as far as it can go. Every command ends here, so one commit records a result and starts what follows.
import { keyOf } from "../workflow/cel-lookups.js";
import { formatDuration } from "../workflow/time.js";
import type { JsonObject } from "../workflow/types.js";
import { progressSession } from "./agents/session.js";
import { endInSilence } from "./agents/silence.js";
import { takeLostStep } from "./agents/step.js";
import { takeCallOutcome, takeSilence } from "./calls/outcomes.js";
import { progressCall } from "./calls/progress.js";
import { noticeClosedSessions } from "./calls/server-sessions.js";
import { spentBy } from "./clock.js";
import type { Decision } from "./decision.js";
import { isQueued } from "./locks/holding.js";
import { releaseLocks } from "./locks/taking.js";
import { hasFailed, isFinal, openRequestOf } from "./lookup.js";
import { ruleOf } from "./requests/kinds/index.js";
import { askAfterTheEnd } from "./requests/kinds/recovery.js";
import { settleSignIns } from "./requests/kinds/sign-in.js";
import { closeRequest, withdrawRequests } from "./requests/requests.js";
import { isAuthorsFault, renderObject, scopeOf } from "./scope.js";
import type { Call, Ending, RunState, TaskState } from "./state.js";
import { windDown } from "./tasks/cutting-short.js";
import { endTask } from "./tasks/ending.js";
import { outcomeOf } from "./tasks/parts.js";
import { progressTask, startTask } from "./tasks/progress.js";
import { showResult } from "./tasks/show.js";

/**
 * Before the time is looked at, so that an outage does not count as work. What this process has in flight
 * itself is looked over only on a tick, which its sweep sends if an effect has ended without a report.
 */
export function noticeLosses(decision: Decision, isTick: boolean): void {
  const { state, facts } = decision;
  noticeClosedSessions(decision);
  if (!isTick && [...state.inFlight.keys()].every((process) => process === facts.process)) return;
  const inFlight = [...state.inFlight.values()].flatMap((effects) => [...effects]);
  for (const call of inFlight.filter((effect) => "tool" in effect)) {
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
    else if ((request.silentAt ?? Infinity) <= now && !request.outcome) endInSilence(decision, request);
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
    decision.signIns.clear();
    for (const task of state.unshown) decision.unlessLacking(() => showResult(decision, task));
    noticeTime(decision);
    if (state.interruption && !state.outcome) windDown(decision, state.interruption.reason);
    releaseLocks(decision);
    if (state.channel === undefined && !state.interruption) decision.holdFor("channel");
    else if (isQueued(state)) decision.holdFor("lock");
    else {
      if (!state.leftBehind.size) for (const task of state.ready) startTask(decision, task);
      for (const task of state.movableTasks) progressTask(decision, task);
      for (const task of dueTasks(decision)) if (state.active.has(task)) progressTask(decision, task);
    }
    for (const session of state.sessions.values()) progressSession(decision, session);
    for (const call of state.movableCalls) decision.unlessLacking(() => progressCall(decision, call));
    for (const [server, calls] of state.clearedCalls) moveLine(decision, server, calls);
    settleSignIns(decision);
    decision.unlessLacking(() => closeIfOver(decision));
  }
  if (state.finishedAt === undefined) decision.logHold();
}

/** Those behind a call that has to wait its turn are not visited, unless some may have to be withdrawn. */
function moveLine(decision: Decision, name: string, calls: Set<Call>): void {
  const { state, wanted } = decision;
  const mayBeWithdrawn = state.leftBehind.size > 0 || (state.interruption && !state.outcome);
  const turn = keyOf({ kind: "server", name });
  for (const call of calls) {
    decision.unlessLacking(() => progressCall(decision, call));
    if (wanted.has(turn) && !mayBeWithdrawn) return;
  }
}

function closeIfOver(decision: Decision): void {
  const { state } = decision;
  if (state.ready.size || state.active.size || state.unsettledCalls.size || state.unshown.size) return;
  withdrawRequests(decision, "The run has ended.", state.openRequests);
  // A run that was refused its channel, or never had its lock, never started, so it has no ending to tidy after.
  const finals = [...state.groups[1].tasks.values()].filter((task) => !isFinal(task));
  if (state.isUnstarted || state.ahead)
    for (const task of finals) endTask(decision, task, { status: "skipped", skipped: "ending" });
  else if (finals.length) return decision.emit({ type: "run_closing", outcome: outcomeOfRun(state) });
  for (const session of state.sessions.values()) progressSession(decision, session);
  const outputs = outcomeOfRun(state) === "completed" ? outputsOf(decision) : undefined;
  decision.emit({ type: "run_finished", outcome: outcomeOfRun(state), outputs });
  askAfterTheEnd(decision);
}

function outcomeOfRun(state: RunState): Ending {
  // An inner workflow's clean-up that failed counts, whatever became of the task that ran it.
  const failed = [...state.tasks.values()].filter(
    (task) => hasFailed(task) && (task.isFinally || !task.group.owner),
  );
  return outcomeOf(failed, state.interruption?.outcome);
}

/** They are worked out after `finally`, so that a slip in one of them rolls back no work that went well. */
function outputsOf(decision: Decision): JsonObject | undefined {
  const { state } = decision;
  try {
    return (
      state.workflow.outputs &&
      renderObject(state.workflow.outputs, scopeOf(state, { group: state.groups[0] }))
    );
  } catch (error) {
    if (!isAuthorsFault(error)) throw error;
    const reason = `All its tasks completed, but its outputs could not be worked out. ${error.message}`;
    decision.emit({ type: "run_interrupted", outcome: "failed", reason });
    return undefined;
  }
}
