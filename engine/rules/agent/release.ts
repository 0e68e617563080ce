// Taking a session off its work, so that its history stays valid for the provider.
import { withdrawCalls } from "../calls.js";
import { accepted, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { speakerOf, threadOf } from "../lookup.js";
import type { Person } from "../people.js";
import { withdrawRequests } from "../requests.js";
import type { Session } from "../state.js";

function abortStep(decision: Decision, session: Session, error: string): void {
  if (session.step)
    decision.emit({ type: "session_step_ended", session: session.id, step: session.step.id, error });
}

export function releaseSession(decision: Decision, session: Session, reason: string): void {
  abortStep(decision, session, reason);
  if (session.turn) decision.emit({ type: "session_turn_closed", session: session.id });
  const lasts = session.kind === "main" || session.kind === "branch";
  decision.emit({ type: lasts ? "session_released" : "session_closed", session: session.id });
}

export function releaseSessions(decision: Decision, task: string, reason: string): void {
  for (const session of decision.state.sessions.values()) {
    if (session.assignment?.task === task) releaseSession(decision, session, reason);
  }
}

/** Ends the turn before its next call; calls that have left are heard out. */
export function stop(decision: Decision, by: Person, thread: string | undefined): Result {
  const { state } = decision;
  const isAtWork = (session: Session): boolean =>
    speakerOf(state, session) === session &&
    session.request === undefined &&
    session.assignment?.isStopped !== true;
  const sessions = [...state.sessions.values()].filter(
    (session) =>
      session.assignment &&
      isAtWork(session) &&
      (thread ?? threadOf(state, session.id)) === threadOf(state, session.id),
  );
  if (!sessions.length) return refuse("closed", "No agent is at work now, so there is nothing to stop.");
  const reason = `${by.name} stopped the agent.`;
  for (const session of sessions) {
    decision.emit({ type: "session_steered", session: session.id, change: { isStopped: true } });
    decision.emit({
      type: "run_noticed",
      text: "stopped the agent.",
      by,
      session: session.id,
      task: session.assignment?.task,
    });
    abortStep(decision, session, reason);
    withdrawCalls(decision, reason, (call) => call.session === session.id && call.attempt === 0);
    withdrawRequests(decision, reason, ({ holder }) => holder.of === "use" && holder.session === session.id);
  }
  return accepted;
}
