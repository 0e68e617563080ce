// Taking a session off its work, so that its history stays valid for the provider.
import type { Decision } from "../decision.js";
import type { Session, TaskState } from "../state.js";

/** `stoppedText` is what the model had written of its reply, if that is to stay. */
export function abortStep(
  decision: Decision,
  { id, step }: Session,
  error: string,
  stoppedText?: string,
): void {
  if (step) decision.emit({ type: "session_step_ended", session: id, step: step.id, error, stoppedText });
}

export function releaseSession(decision: Decision, session: Session, reason: string): void {
  abortStep(decision, session, reason);
  if (session.turn) decision.emit({ type: "session_turn_closed", session: session.id });
  const lasts = session.kind === "main" || session.kind === "branch";
  decision.emit({ type: lasts ? "session_released" : "session_closed", session: session.id });
}

export function releaseSessions(decision: Decision, { id: task }: TaskState, reason: string): void {
  for (const session of decision.state.sessions.values()) {
    if (session.assignment?.task === task) releaseSession(decision, session, reason);
  }
}
