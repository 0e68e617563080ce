import type { RequestEvent } from "../events.js";
import { known, taskOf } from "../lookup.js";
import { keysFor } from "../people.js";
import { ruleOf } from "../requests/kinds/index.js";
import { admittingRequests } from "../requests/rights.js";
import type { Opening, Outcome, Request, RunState, Terms } from "../state.js";
import { addEntry, changeEntry } from "./entries.js";
import { firstParticipants } from "./run.js";
import { useOf } from "./session.js";

export function evolveRequest(state: RunState, event: RequestEvent): void {
  const request =
    event.type === "request_opened" ? open(state, event.request) : known(state.requests, event.request);
  const rule = ruleOf(request);
  changeEntry(state, request.id);
  if (event.type === "request_closed") close(state, request, event.outcome);
  rule.evolve?.(state, request, event);
  if (event.type === "request_reassigned") {
    const asked = admittingRequests(state).flatMap(({ who, role }) => keysFor(who, role));
    state.participants = new Set([...firstParticipants(state), ...asked]);
  } else if (!request.outcome && rule.admits(request))
    for (const key of keysFor(request.who, request.role)) state.participants.add(key);
}

function open(state: RunState, opening: Terms & Opening): Request {
  const request = { ...opening, openedAt: state.updatedAt };
  const { id, holder, session, task } = request;
  state.requests.set(id, request);
  state.openRequests.add(request);
  state.tasks.get(task ?? "")?.openRequests.add(request);
  addEntry(state, { kind: "request", request: id }, { key: id, session, task });
  if (holder.of === "task") taskOf(state, request).request = id;
  else if (holder.of === "call") known(state.calls, holder.call).request = id;
  else if (holder.of === "session") known(state.sessions, holder.session).request = id;
  else if (holder.of === "use") {
    const asker = known(state.sessions, holder.session);
    useOf(asker, holder.use).request = id;
    if (asker.assignment) asker.assignment.postponements = undefined;
  }
  return request;
}

function close(state: RunState, request: Request, outcome: Outcome): void {
  request.outcome = outcome;
  request.closedAt = state.updatedAt;
  state.openRequests.delete(request);
  state.tasks.get(request.task ?? "")?.openRequests.delete(request);
  if (request.holder.of !== "session") return;
  const session = known(state.sessions, request.holder.session);
  Object.assign(session, {
    request: undefined,
    failures: 0,
    hasGivenUp: false,
    notBefore: undefined,
    busy: undefined,
  });
  if (session.assignment) session.assignment.phase = "working";
}
