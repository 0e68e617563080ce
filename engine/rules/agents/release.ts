// Taking a session off its work, so that its history stays valid for the provider.
import { withdrawCalls } from "../calls/ending.js";
import { accepted, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { speakerOf, threadOf } from "../lookup.js";
import type { Person } from "../people.js";
import { withdrawRequests } from "../requests/requests.js";
import type { Call, Session, TaskState } from "../state.js";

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

export function releaseSessions(decision: Decision, { id: task }: TaskState, reason: string): void {
  for (const session of decision.state.sessions.values()) {
    if (session.assignment?.task === task) releaseSession(decision, session, reason);
  }
}

/** Nothing of it has reached the server. */
const hasNotLeft = ({ status, isInDoubt, questionState }: Call): boolean =>
  status !== "started" && !isInDoubt && questionState === undefined;

/** Ends the turn before its next call; calls that have left are heard out. */
export function stop(decision: Decision, by: Person, thread: string | undefined): Result {
  const { state } = decision;
  const sessions = [...state.sessions.values()].filter(
    ({ id, assignment }) => assignment && (thread === undefined || thread === threadOf(state, id)),
  );
  const speakers = sessions.filter(
    (session) =>
      speakerOf(state, session) === session &&
      session.request === undefined &&
      session.assignment?.phase !== "stopped",
  );
  if (!speakers.length) return refuse("closed", "No agent is at work now, so there is nothing to stop.");
  const reason = `${by.name} stopped the agent.`;
  for (const session of speakers) {
    const { id, assignment } = session;
    decision.emit({ type: "session_steered", session: id, change: { isStopped: true } });
    decision.emit({
      type: "run_noticed",
      text: "stopped the agent.",
      by,
      session: id,
      task: assignment?.task,
    });
    abortStep(decision, session, reason);
  }
  // An agent that waits for its delegate may have calls and questions of its own.
  const ids = new Set<string | undefined>(sessions.map(({ id }) => id));
  withdrawCalls(
    decision,
    reason,
    [...state.unsettledCalls].filter((call) => ids.has(call.session) && hasNotLeft(call)),
  );
  withdrawRequests(
    decision,
    reason,
    [...state.openRequests].filter(({ holder }) => holder.of === "use" && ids.has(holder.session)),
  );
  return accepted;
}
