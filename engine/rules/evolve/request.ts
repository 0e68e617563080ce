import { partition } from "es-toolkit/array";
import type { RequestEvent } from "../events.js";
import { known } from "../lookup.js";
import { keysFor, together } from "../people.js";
import type { Approval, Outcome, Request, RunState } from "../state.js";
import { resumeCallClocks, stopCallClocks } from "./call.js";
import { addEntry, changeEntry } from "./entries.js";
import { admits, participantKeys } from "./run.js";
import { useOf } from "./session.js";

export function evolveRequest(state: RunState, event: RequestEvent): void {
  if (event.type === "request_opened") return open(state, { ...event.request, openedAt: state.updatedAt });
  const request = known(state.requests, event.request);
  changeEntry(state, request.id);
  if (event.type === "request_closed") close(state, request, event.outcome);
  else if (event.type === "request_worked" && request.kind === "worker") {
    const worker = event.change.claim?.worker ?? request.claim?.worker ?? "";
    for (const [key, value] of Object.entries(event.change))
      Object.assign(request, { [key]: value ?? undefined });
    if (event.activity)
      addEntry(state, { kind: "activity", worker, text: event.activity }, { task: request.task });
  } else if (request.kind === "approval") changeApproval(state, request, event);
}

function open(state: RunState, request: Request): void {
  state.requests.set(request.id, request);
  state.openRequests.add(request);
  admit(state, request);
  const { id, holder, session, task } = request;
  addEntry(state, { kind: "request", request: id }, { key: id, session, task });
  switch (holder.of) {
    case "run":
      return;
    case "task":
      known(state.tasks, task).request = id;
      return;
    case "session":
      known(state.sessions, holder.session).request = id;
      return;
    case "use":
      useOf(known(state.sessions, holder.session), holder.use).request = id;
      return;
    case "call": {
      const call = known(state.calls, holder.call);
      if (request.kind !== "elicitation") call.request = id;
      else {
        call.questions.push(id);
        stopCallClocks(state, call);
      }
      // After an Edit, the call's line belongs below the new card, where it is read as following from it.
      const line = request.kind === "approval" && request.replaces && state.entryOfCall.get(call.id);
      if (line && state.entries.delete(line.key)) state.entries.set(line.key, line);
    }
  }
}

function admit(state: RunState, request: Request): void {
  if (admits(request)) for (const key of keysFor(request.who, request.role)) state.participants.add(key);
}

function close(state: RunState, request: Request, outcome: Outcome): void {
  request.outcome = outcome;
  request.closedAt = state.updatedAt;
  state.openRequests.delete(request);
  const { holder } = request;
  if (holder.of === "session") {
    const session = known(state.sessions, holder.session);
    Object.assign(session, { request: undefined, failures: 0, notBefore: undefined });
    if (session.assignment) Object.assign(session.assignment, { isReminded: false, isStopped: false });
  }
  if (request.kind === "presence" && outcome.kind === "resumed") {
    Object.assign(known(state.tasks, request.task), { isAttended: true, request: undefined });
  }
  if (request.kind === "elicitation") {
    const call = known(state.calls, request.call);
    if (call.status === "started") resumeCallClocks(state, call);
  }
  if (request.kind === "recovery" && outcome.by) {
    const call = known(state.calls, request.call);
    if (outcome.kind === "resend") (call.sentAgainBy ??= []).push(outcome.by);
    if (outcome.kind === "send_anyway") (call.sentAnywayBy ??= []).push(outcome.by);
  }
  if (request.kind === "worker") {
    const ended = { answered: "complete", failed: "error" } as const;
    request.state =
      outcome.kind === "answered" || outcome.kind === "failed" ? ended[outcome.kind] : "cancelled";
  }
  if (request.kind === "approval" && request.subject === "task" && outcome.kind === "approved") {
    for (const permit of request.permits)
      known(state.tasks, permit.task).grants.push({ approval: request, permit });
  }
}

function lapse(approval: Approval, voters: string[] | undefined, at: number): void {
  const hasLapsed = (id: string): boolean => voters?.includes(id) ?? false;
  const [lapsed, standing] = partition(approval.votes, (vote) => hasLapsed(vote.by.id));
  for (const vote of lapsed) (approval.lapses ??= []).push({ vote, at });
  approval.eligible &&= approval.eligible.filter((id) => !hasLapsed(id));
  approval.votes = standing;
}

function changeApproval(state: RunState, approval: Approval, event: RequestEvent): void {
  const at = state.updatedAt;
  switch (event.type) {
    case "request_voted":
      lapse(approval, event.lapsed, at);
      approval.votes.push({ by: event.by, at, comment: event.comment });
      return;
    case "request_reassigned":
      lapse(approval, event.lapsed, at);
      // The other votes were acknowledged, so those who gave them stay.
      approval.eligible = [...new Set([...event.to, ...approval.votes.map((vote) => vote.by.id)])].sort();
      approval.firstAsked ??= approval.who;
      approval.who = { users: approval.eligible, groups: [] };
      (approval.reassignments ??= []).push({
        by: event.by,
        to: event.to.map((id) => ({ id, name: event.names?.[id] ?? id })),
        at,
      });
      state.participants = new Set(participantKeys(state, [...state.requests.values()]));
      return;
    case "request_escalated":
      approval.firstAsked ??= approval.who;
      approval.who = together(approval.who, event.to);
      approval.escalatedAt = at;
      return admit(state, approval);
    case "request_reminded":
      approval.reminders = { count: (approval.reminders?.count ?? 0) + 1, at };
      return;
    case "request_staffed":
      approval.eligible = event.eligible;
      return;
    default:
  }
}
