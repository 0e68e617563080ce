import { keyOf } from "../workflow/cel-lookups.js";
import { mayManage, mayRead, mayTalk, noSuchRun } from "./access.js";
import { advance, noticeLosses, noticeTime } from "./advance.js";
import { takeMention } from "./agents/chat.js";
import { takeMessage } from "./agents/messages.js";
import { takeStepOutcome } from "./agents/step.js";
import { keepUnfinished, stop } from "./agents/stop.js";
import { takeCallOutcome, takeQuestion } from "./calls/outcomes.js";
import { takeSessionOutcome } from "./calls/server-sessions.js";
import { accepted, type Command, type Notice, refuse, type Result, type Unfinished } from "./commands.js";
import { Decision } from "./decision.js";
import type { Event } from "./events.js";
import type { Facts, Wanted } from "./facts.js";
import { addFile, takeFetched } from "./files.js";
import { takeEvent } from "./later-events.js";
import { takeLockNotice } from "./locks/taking.js";
import { callsInDoubt, taskOf } from "./lookup.js";
import { type Actor, personOf } from "./people.js";
import { takeAnswer } from "./requests/answers.js";
import { takeSeen } from "./requests/expiry.js";
import { takeSignIn } from "./requests/kinds/sign-in.js";
import { withdrawRequests } from "./requests/requests.js";
import { countApprovers } from "./requests/staffing.js";
import type { RunState } from "./state.js";
import { lookUpForCheck } from "./tasks/check.js";
import { windDown } from "./tasks/cutting-short.js";
import { completeTask, failTask, onBehalfOf } from "./tasks/ending.js";
import { askForMock } from "./workers/permissions.js";
import { markWorkerSilent, takeReport } from "./workers/reports.js";

export interface Decided {
  events: Event[];
  result: Result;
  wanted: Wanted;
}

/**
 * The same state, command and facts always give the same events, and they are folded into `state`
 * as they are decided: a caller who then fails to store them must drop that state. A refusal can
 * come with events, when the command found that a deadline had passed. It throws `LookupsNeeded`
 * if the command itself cannot be judged without them.
 */
export function decide(state: RunState, command: Command, facts: Facts): Decided {
  const decision = new Decision(state, facts, command.id);
  const { events, wanted } = decision;
  if (state.isDeleted) return { events, wanted, result: noSuchRun };
  if (command.id !== undefined && state.seen.has(command.id)) return { events, wanted, result: accepted };
  noticeLosses(decision, command.type === "tick");
  noticeTime(decision);
  const result = take(decision, command);
  advance(decision);
  return { events, wanted, result };
}

/** Takes several reports of finished effects in one commit, so that a wide fan-in costs one write. */
export function decideTogether(state: RunState, notices: Notice[], facts: Facts): Decided {
  const decision = new Decision(state, facts);
  if (!state.isDeleted) {
    noticeLosses(
      decision,
      notices.some(({ type }) => type === "tick"),
    );
    noticeTime(decision);
    for (const notice of notices) take(decision, notice);
    advance(decision);
  }
  return { events: decision.events, wanted: decision.wanted, result: accepted };
}

function take(decision: Decision, command: Command): Result {
  switch (command.type) {
    case "tick":
      return accepted;
    case "call_ended":
      return takeCallOutcome(decision, command.call, command.attempt, command.outcome);
    case "server_session":
      return takeSessionOutcome(decision, command.server, command.session, command.outcome);
    case "signed_in":
      return takeSignIn(decision, command);
    case "attach":
      addFile(decision, command, {});
      return accepted;
    case "call_asked":
      return takeQuestion(decision, command.call, command.attempt, command.question);
    case "task_mocked": {
      const { tries, output, failure } = command;
      const task = taskOf(decision.state, command);
      if (task.status !== "in_progress" || task.tries !== tries) return refuse("closed", "That try is over.");
      if (!failure) lookUpForCheck(decision.state, task, output);
      onBehalfOf(decision, task, () =>
        failure ? failTask(decision, task, failure) : completeTask(decision, task, { output }),
      );
      return accepted;
    }
    case "step_ended":
      return takeStepOutcome(decision, command.step, command.outcome);
    case "answer":
      return takeAnswer(decision, command);
    case "message":
      return takeMessage(decision, command.actor, command);
    case "mention":
      return takeMention(decision, command.actor, command);
    case "stop":
      if (!mayTalk(decision.state, command.actor))
        return refuse("forbidden", "Only this run's participants can stop its agent.");
      return stop(decision, personOf(command.actor), command.session, command.unfinished);
    case "work":
      return takeReport(decision, command.request, personOf(command.actor), command.report);
    case "worker_mock_asked":
      return askForMock(decision, command);
    case "worker_silent":
      return markWorkerSilent(decision, command.request, command.claim);
    case "count_approvers":
      return countApprovers(decision, command);
    case "seen":
      return takeSeen(decision, command);
    case "looked_up":
      if (!decision.state.lookups.has(keyOf(command.lookup)))
        decision.emit({ type: "run_looked_up", lookup: command.lookup, found: command.found });
      return accepted;
    case "fetched":
      return takeFetched(decision, command.name, command.blob, command.error);
    case "lock_offered":
    case "lock_refused":
    case "queue_moved":
      return takeLockNotice(decision, command);
    case "event":
      return takeEvent(decision, command);
    case "announce":
      decision.emit({ type: "run_noticed", text: command.text });
      return accepted;
    case "placed":
    case "unplaceable":
      if (decision.state.channel !== undefined) return refuse("conflict", "The run has its channel already.");
      if (command.type === "placed") decision.emit({ type: "run_placed", channel: command.channel });
      else if (!decision.state.interruption) {
        decision.emit({
          type: "run_interrupted",
          outcome: "failed",
          reason: command.reason,
          isUnstarted: true,
        });
      }
      return accepted;
    case "watch":
      if (!mayRead(decision.state, command.actor)) return noSuchRun;
      if (!decision.state.watchers.has(command.actor.id))
        decision.emit({ type: "run_watched", by: command.actor.id });
      return accepted;
    case "cancel":
      return manage(decision, command.actor, command.type, command.unfinished);
    case "archive":
    case "unarchive":
      return manage(decision, command.actor, command.type);
    case "delete":
      return (
        objectionToDeleting(decision.state, command.actor, command.lacksOption) ??
        manage(decision, command.actor, command.type)
      );
  }
}

function objectionToDeleting(state: RunState, actor: Actor, option?: string): Result | undefined {
  const [call] =
    option && state.finishedAt !== undefined && mayManage(state, actor) ? callsInDoubt(state) : [];
  const fix = `Answer that in Slack, or add ${option} to delete the question too.`;
  return call && refuse("conflict", `Nobody knows yet whether ${call.tool} happened. ${fix}`);
}

function manage(
  decision: Decision,
  actor: Actor,
  action: "cancel" | "archive" | "unarchive" | "delete",
  unfinished?: Unfinished,
): Result {
  const { state } = decision;
  if (!mayManage(state, actor)) {
    return refuse(
      mayRead(state, actor) ? "forbidden" : "not_found",
      `Only a run's initiator or an admin can ${action} it.`,
    );
  }
  const isFinished = state.finishedAt !== undefined;
  if (action !== "cancel") {
    if (!isFinished)
      return refuse("conflict", `This run has not ended. Cancel it, or wait for it, and then ${action} it.`);
    if (action === "delete") withdrawRequests(decision, "The run was deleted.", state.openRequests);
    decision.emit({ type: `run_${action}d`, by: actor.id });
    return accepted;
  }
  if (isFinished) return refuse("closed", "This run has ended already.");
  if (state.interruption || state.outcome)
    return refuse("closed", "This run is ending already; only its last calls are left.");
  const reason = `${actor.name} canceled the run.`;
  decision.emit({ type: "run_interrupted", outcome: "canceled", reason, by: personOf(actor) });
  keepUnfinished(decision, state.sessions.values(), reason, unfinished);
  windDown(decision, reason);
  return accepted;
}
