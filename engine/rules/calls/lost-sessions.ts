// What follows when a run's session with a server is gone. A write that relied on it, say on a chosen
// cluster or an open page, would otherwise land somewhere that nobody approved.
import { stringifyJson } from "../../workflow/json-text.js";
import { splitTool } from "../../workflow/tool-names.js";
import type { Decision } from "../decision.js";
import { known, serverOf, taskOf, wasSent } from "../lookup.js";
import { openForCall } from "../requests/requests.js";
import type { Approval, Call, RunState, ServerSession, SessionLoss } from "../state.js";

const MOST_READS = 100;

export const describeLoss = (server: string): string =>
  `This run's session with the MCP server "${server}" was lost, and with it what earlier calls had set up there.`;

const keyOf = (read?: Call): string => stringifyJson([read?.tool, read?.args]);

/** A write that had no answer, and that its `verify` is about to look into. No call can have relied on it. */
function awaitsEvidence(state: RunState, call: Call): boolean {
  const { definition } = taskOf(state, call);
  const isOpen = call.status === "unknown" && call.request === undefined && state.unsettledCalls.has(call);
  return isOpen && definition.kind === "call" && definition.verify !== undefined;
}

/**
 * The reads that bring a new session to where this one was; undefined if none can. `next` is left out,
 * since it is about to be sent, and so are the writes in doubt if it is to verify one of them.
 */
export function readsToRebuild(state: RunState, { calls }: ServerSession, next?: Call): Call[] | undefined {
  const isVerified = (call: Call): boolean =>
    next?.verifies !== undefined && (call.id === next.verifies || awaitsEvidence(state, call));
  const sent = [...calls].filter((call) => call !== next && !isVerified(call) && wasSent(call));
  // A read that goes again in any case needs no repeat. One that asks questions cannot have one unasked.
  const isOver = (call: Call): boolean => call.finishedAt !== undefined;
  if (sent.some((call) => call.risk !== "read" || (call.elicits && isOver(call)))) return undefined;
  const answered = sent.filter(
    ({ status, isInDoubt }) => status === "succeeded" || (status === "failed" && !isInDoubt),
  );
  // A read that was tried again had a passing fault, which would not recur and so would pass for a change.
  const reads = answered.filter(
    (read, at) => read.status === "succeeded" || keyOf(read) !== keyOf(answered[at + 1]),
  );
  if (reads.length <= MOST_READS) return reads;
  // Of equal reads the last counts, as the last visit to a page does.
  const last = new Map(reads.map((read) => [keyOf(read), read]));
  const kept = new Set(last.values());
  return kept.size <= MOST_READS ? reads.filter((read) => kept.has(read)) : undefined;
}

const isBeyondRebuilding = (state: RunState, session: ServerSession | undefined, next?: Call): boolean =>
  session !== undefined && !session.live && !readsToRebuild(state, session, next);

/** `isUnmentioned`: no card and no line of a call will speak of it. */
export function recordLoss(decision: Decision, server: string, isUnmentioned: boolean): void {
  const { state } = decision;
  decision.emit({ type: "server_session_lost", server });
  const text = `${describeLoss(server)} Reads now go into a fresh one.`;
  if (isUnmentioned) decision.emit({ type: "run_noticed", text });
  for (const session of known(state.serverSessions, server).loss?.callers ?? []) {
    if (session && known(state.sessions, session).assignment)
      decision.emit({ type: "session_told", session, input: { text } });
  }
}

/** Whether a card about this call has to say that its session is gone. */
export function hasLostSession(state: RunState, call: Call): boolean {
  const session = state.serverSessions.get(serverOf(call));
  return session?.loss !== undefined || isBeyondRebuilding(state, session);
}

/** The servers of an approval's calls whose sessions were lost before it was decided. */
export function lostServersOf(state: RunState, { permits, holder, closedAt }: Approval): string[] {
  const next = holder.of === "call" ? state.calls.get(holder.call) : undefined;
  return [...new Set(permits.map(({ tool }) => splitTool(tool).server))].filter((server) => {
    const session = state.serverSessions.get(server);
    const lostAt = session?.lostAt ?? Infinity;
    return closedAt === undefined
      ? lostAt < Infinity || isBeyondRebuilding(state, session, next)
      : lostAt < closedAt;
  });
}

/** A person who was told of the loss chose to go on, so nobody is asked about it again. */
export function acceptLoss(decision: Decision, server: string, next?: Call): void {
  const session = known(decision.state.serverSessions, server);
  if (isBeyondRebuilding(decision.state, session, next)) recordLoss(decision, server, false);
  if (session.loss) decision.emit({ type: "server_session_loss_accepted", server });
}

/** True if the call must not go now: it was turned back to its agent, or waits for a person. */
export function isHeldByLoss(decision: Decision, call: Call, isFinally = false): boolean {
  const server = serverOf(call);
  const { state, facts } = decision;
  const session = state.serverSessions.get(server);
  if (!session || call.isMocked || !facts.hasSessions(state.environment.name, server, state.initiator.id))
    return false;
  if (isBeyondRebuilding(state, session, call)) recordLoss(decision, server, call.risk === "read");
  const { loss } = session;
  if (!loss || call.risk === "read" || isFinally) return false;
  return call.session ? turnBack(decision, call, call.session, loss) : askToSendAnyway(decision, call, loss);
}

function turnBack(decision: Decision, call: Call, session: string, { told }: SessionLoss): boolean {
  const server = serverOf(call);
  // The other calls of the same reply were proposed in the same ignorance.
  const step = known(decision.state.sessions, session).turn?.step ?? "";
  if ((told.get(session) ?? step) !== step) return false;
  if (call.isInDoubt) {
    // It may have happened at an earlier try, so the agent cannot be told that it was not sent.
    decision.emit({ type: "call_silent", call: call.id, reason: call.reason ?? describeLoss(server) });
    return true;
  }
  decision.emit({ type: "server_session_loss_told", server, session, step });
  const reason = `${describeLoss(server)} The agent may set up again what the call relies on, and then propose it again.`;
  decision.emit({ type: "call_ended", call: call.id, status: "withdrawn", reason });
  return true;
}

function askToSendAnyway(decision: Decision, call: Call, { callers, told }: SessionLoss): boolean {
  const { state } = decision;
  const server = serverOf(call);
  // An agent that was told answers for what it had set up itself, but not for what a task had.
  if (callers.size && [...callers].every((caller) => caller && told.has(caller))) return false;
  for (const request of state.openRequests)
    if (request.kind === "recovery" && request.lostSession === server) return true;
  const reason = describeLoss(server);
  openForCall(decision, call, {
    kind: "recovery",
    call: call.id,
    reason,
    needsOutput: false,
    lostSession: server,
    isHeld: true,
  });
  return true;
}
