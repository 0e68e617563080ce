// Getting a call into its run's own session with its server, in the one process that can reach it.
import { accepted, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { isDue, known, serverOf } from "../lookup.js";
import type { Call, ServerSession, SessionOutcome } from "../state.js";
import { isHeldByLoss, readsToRebuild, recordLoss } from "./lost-sessions.js";
import { takeCallOutcome } from "./outcomes.js";

export function noticeClosedSessions(decision: Decision): void {
  for (const [server, { live }] of decision.state.serverSessions) {
    if (live && decision.facts.isLost(live.id, live.process))
      decision.emit({ type: "server_session_closed", server });
  }
}

/** The id of the session, once the call can go into it. Until then this does what brings that about. */
export function sessionFor(decision: Decision, call: Call, isFinally: boolean): string | undefined {
  const { state, facts } = decision;
  const server = serverOf(call);
  if (isHeldByLoss(decision, call, isFinally)) return undefined;
  const session = state.serverSessions.get(server);
  const live = session?.live;
  if (!live) {
    const process = decision.processFor(isFinally);
    const id = `${server}/${(session?.openings ?? 0) + 1}`;
    const reads = (session && readsToRebuild(state, session, call))?.map((read) => read.id) ?? [];
    if (process) decision.emit({ type: "server_session_requested", server, id, process, reads });
  } else if (live.status === "waiting") decision.holdFor("sessions");
  else if (live.status === "open" && isItsTurn(session, call)) {
    if (live.process === facts.process) return live.id;
    // A run that the session's process has queued keeps its place in the queue.
    if (state.hold?.at?.kind === "server" && state.hold.at.name === server) decision.waitAt(state.hold.at);
    else decision.holdFor(state.hold?.reason === "capacity" ? "capacity" : "server");
  }
  return undefined;
}

/** An older server does not say which call a question belongs to, so a call that may ask is alone. */
function isItsTurn({ underWay }: ServerSession, call: Call): boolean {
  const [first] = underWay;
  return !first || first === call || (!first.elicits && !call.elicits);
}

export function takeSessionOutcome(
  decision: Decision,
  server: string,
  id: string,
  outcome: SessionOutcome,
): Result {
  const { state } = decision;
  const { live } = known(state.serverSessions, server);
  if (live?.id !== id || live.status === "open") return accepted;
  if (outcome.kind === "waiting" || outcome.kind === "open") {
    decision.emit({ type: "server_session_changed", server, status: outcome.kind });
    if (outcome.kind === "open" && !outcome.isRebuilt) recordLoss(decision, server, true);
    return accepted;
  }
  decision.emit({ type: "server_session_closed", server });
  if (outcome.kind === "aborted") return accepted;
  // To the calls that waited for it, this is a try that found no connection.
  for (const call of state.unsettledCalls) {
    if (!isDue(state, call, decision.now) || call.isMocked || serverOf(call) !== server) continue;
    decision.emit({ type: "call_started", call: call.id, process: live.process });
    takeCallOutcome(decision, call.id, call.attempt, { ...outcome, kind: "unsent" });
  }
  return accepted;
}
