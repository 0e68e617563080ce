// What an event does to the unfinished run that has its key.
import { accepted, type Notice, refuse, type Result } from "./commands.js";
import type { Decision } from "./decision.js";
import { agentTaskOf, known, MAIN } from "./lookup.js";
import { closeRequest } from "./requests/requests.js";
import type { Request, RunState } from "./state.js";

/** An alert may repeat for days, and must not fill an agent's context. */
const MOST_TOLD = 20;

export function takeEvent(
  decision: Decision,
  { from, text, cancels }: Extract<Notice, { type: "event" }>,
): Result {
  const { state } = decision;
  if (state.interruption ?? state.outcome) return refuse("closed", "This run has ended, or is ending.");
  if (cancels !== undefined) {
    const reason = `An event from ${from} canceled the run, since it met ${cancels}.`;
    decision.emit({ type: "run_interrupted", outcome: "canceled", reason });
    return accepted;
  }
  decision.emit({ type: "run_event_joined" });
  if (state.laterEvents > MOST_TOLD) return accepted;
  const rest = state.laterEvents === MOST_TOLD ? " Further ones will not be passed on to you." : "";
  const input = {
    text: `Another event with this run's key has come.${rest}`,
    quoted: [{ source: `an event from ${from}`, text }],
    isLasting: true,
  };
  // With no agent at work, it waits in the main session for the next one.
  const working = [...state.sessions.values()].filter(({ assignment }) => assignment).map(({ id }) => id);
  for (const session of working.length ? working : [MAIN]) {
    // As with a message, so that a repeating alert does not use up a conversation's turns.
    const renews = agentTaskOf(state, known(state.sessions, session).assignment)?.interactive;
    decision.emit({ type: "session_told", session, input, renews });
  }
  for (const request of [...state.openRequests].filter((open) => isIdleWait(state, open)))
    closeRequest(decision, request, { kind: "resumed" });
  return accepted;
}

/** A sleep, or the wait after a plain reply. An agent that asked or was stopped hears the event with the next message. */
function isIdleWait({ sessions }: RunState, request: Request): boolean {
  const { holder } = request;
  const phase = "session" in holder ? known(sessions, holder.session).assignment?.phase : undefined;
  const isIdle = request.kind === "timer" || (request.kind === "question" && request.text === undefined);
  return isIdle && phase !== undefined && phase !== "stopped";
}
