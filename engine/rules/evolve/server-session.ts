import type { ServerSessionEvent } from "../events.js";
import { known } from "../lookup.js";
import type { RunState } from "../state.js";
import { changeEntry } from "./entries.js";

/** An approval's card names the sessions that its calls have lost. */
function redrawOpenCards(state: RunState): void {
  for (const { id } of state.openRequests) changeEntry(state, id);
}

export function evolveServerSession(state: RunState, event: ServerSessionEvent): void {
  const { server } = event;
  if (!state.serverSessions.has(server))
    state.serverSessions.set(server, {
      openings: 0,
      calls: new Set(),
      underWay: new Set(),
      repeatedReads: 0,
    });
  const session = known(state.serverSessions, server);
  switch (event.type) {
    case "server_session_requested":
      session.live = { id: event.id, process: event.process, status: "opening" };
      session.openings++;
      session.repeatedReads += event.reads.length;
      return;
    case "server_session_changed":
      if (session.live) session.live.status = event.status;
      return;
    case "server_session_closed":
      session.live = undefined;
      return redrawOpenCards(state);
    case "server_session_lost": {
      const callers = [...(session.loss?.callers ?? []), ...[...session.calls].map((call) => call.session)];
      session.loss = { callers: new Set(callers), told: new Map() };
      session.lostAt ??= state.updatedAt;
      session.calls.clear();
      return redrawOpenCards(state);
    }
    case "server_session_loss_told":
      session.loss?.told.set(event.session, event.step);
      return;
    case "server_session_loss_accepted":
      session.loss = undefined;
  }
}
