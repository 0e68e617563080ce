// A person stops the agents, which then do nothing until someone writes to them.
import { withdrawCalls } from "../calls/ending.js";
import { accepted, refuse, type Result, type Unfinished } from "../commands.js";
import type { Decision } from "../decision.js";
import { MAIN, speakerOf, threadOf } from "../lookup.js";
import type { Person } from "../people.js";
import { withdrawRequests } from "../requests/requests.js";
import type { Call, RunState, Session } from "../state.js";
import { abortStep } from "./release.js";
import { tellSession } from "./replies.js";

/** Nothing of it has reached the server. */
const hasNotLeft = ({ status, isInDoubt, questionState }: Call): boolean =>
  status !== "started" && !isInDoubt && questionState === undefined;

export const canBeStopped = ({ assignment, request, step }: Session): boolean =>
  assignment !== undefined && request === undefined && (assignment.phase !== "stopped" || step !== undefined);

export const isStopped = (state: RunState, session: Session): boolean =>
  speakerOf(state, session).assignment?.phase === "stopped";

/** Ends the steps of which people have seen a part, and keeps that part. */
export function keepUnfinished(
  decision: Decision,
  sessions: Iterable<Session>,
  reason: string,
  unfinished: Unfinished = {},
): void {
  for (const session of sessions) {
    const text = unfinished[session.step?.id ?? ""];
    if (text?.trim()) abortStep(decision, session, reason, text);
  }
}

/** Ends the turn before its next call; calls that have left are heard out. */
export function stop(decision: Decision, by: Person, thread?: string, unfinished?: Unfinished): Result {
  const { state } = decision;
  const sessions = [...state.sessions.values()].filter(
    ({ id, assignment }) => assignment && (thread === undefined || thread === threadOf(state, id)),
  );
  const speakers = sessions.filter(
    (session) => speakerOf(state, session) === session && canBeStopped(session),
  );
  if (!speakers.length) return refuse("closed", "No agent is at work now, so there is nothing to stop.");
  const reason = `${by.name} stopped the agent.`;
  const told = {
    text: `${by.name} pressed Stop, which ended the work where it stood. No call is made until someone writes again.`,
  };
  keepUnfinished(decision, speakers, reason, unfinished);
  const hasTurnLeft = state.allowance.modelTurns < state.workflow.limits.modelTurns;
  for (const session of speakers) {
    const { id, assignment, inbox } = session;
    const owesReply = hasTurnLeft && inbox.some(({ from }) => from);
    decision.emit({ type: "session_steered", session: id, change: { isStopped: true, owesReply } });
    decision.emit({
      type: "run_noticed",
      text: "stopped the agent.",
      by,
      session: id,
      task: assignment?.task,
    });
    abortStep(decision, session, reason);
    tellSession(decision, id, told);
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
  if (thread === undefined) pointToStopped(decision, MAIN);
  return accepted;
}

/** A message reaches only its own thread's agent, so that thread is told which others still wait for one. */
export function pointToStopped(decision: Decision, thread: string): void {
  const { state } = decision;
  const threads = [...state.sessions.values()]
    .filter((session) => session.kind !== "delegate" && session.id !== thread && isStopped(state, session))
    .map(({ id }) => id);
  const text = "Stopped, and waiting for a message in its own thread:";
  if (threads.length) decision.emit({ type: "run_noticed", session: thread, text, threads });
}
