import { isWorking, requestOf, speakerOf } from "./lookup.js";
import {
  type Approval,
  type Hold,
  liveStatuses,
  type Request,
  type RunState,
  type RunStatus,
  type Session,
} from "./state.js";

type LiveStatus = (typeof liveStatuses)[number];

export const isUnderstaffed = ({ eligible, quorum }: Approval): boolean =>
  eligible !== undefined && eligible.length < quorum;

/** A write with no answer may still be under way, so its run keeps the lock until a person has looked. */
export const keepsLock = (state: RunState): boolean =>
  state.finishedAt === undefined || [...state.openRequests].some(({ kind }) => kind === "recovery");

function statusWhile(request: Request): LiveStatus {
  switch (request.kind) {
    case "recovery":
      return "needs_recovery";
    case "stall":
      return "stalled";
    case "approval":
      return isUnderstaffed(request) ? "stalled" : "awaiting_approval";
    case "budget":
      return "awaiting_budget";
    case "signal":
      return "awaiting_event";
    case "timer":
      return "scheduled";
    case "worker":
      if (request.state === "stale") return "stalled";
      if (request.state === "awaiting_input" && !request.reply) return "needs_input";
      return request.state === "queued" ? "queued" : "running";
    default:
      return "needs_input";
  }
}

const rank = (status: LiveStatus): number => liveStatuses.indexOf(status);

function mostPressing(state: RunState): Request | undefined {
  let first: Request | undefined;
  for (const request of state.openRequests) {
    if (!first || rank(statusWhile(request)) < rank(statusWhile(first))) first = request;
  }
  return first;
}

export function isBackingOff(state: RunState): boolean {
  const waiting = [...state.active, ...state.unsettledCalls, ...state.sessions.values()];
  return waiting.some(({ notBefore }) => notBefore !== undefined);
}

function ownStatus(state: RunState): LiveStatus | undefined {
  if (isWorking(state) || state.hold?.reason === "server") return "running";
  if (state.hold) return "queued";
  return isBackingOff(state) ? "running" : undefined;
}

export function statusOf(state: RunState): RunStatus {
  if (state.finishedAt !== undefined && state.outcome) return state.outcome;
  const request = mostPressing(state);
  const own = ownStatus(state);
  if (!request) return own ?? "running";
  return own && rank(own) < rank(statusWhile(request)) ? own : statusWhile(request);
}

const holds: Record<Hold, string> = {
  channel: "Waiting for Slack to make its private channel.",
  capacity: "Queued until one of the runs at work is done.",
  pause: "Changes are paused for all runs; an operator frees them with threadrun unpause.",
  server: "About to go on.",
  sessions:
    "Waiting for a session with an MCP server, since other runs are at work in all that limits.serverSessions allows.",
};

/** One sentence: what the run waits for, and who can free it. */
export function waitingFor(state: RunState): string {
  if (state.finishedAt !== undefined) return "This run has ended.";
  const request = mostPressing(state);
  if (request && statusWhile(request) === statusOf(state)) return describeWait(state, request);
  if (state.hold && !isWorking(state)) return holds[state.hold.reason];
  const titles = [...state.active].slice(0, 3).map((task) => `"${task.definition.title}"`);
  return titles.length ? `Working on ${titles.join(", ")}.` : "Finishing.";
}

function describeWait(state: RunState, request: Request): string {
  const task = `"${state.tasks.get(request.task ?? "")?.definition.title ?? state.workflow.name}"`;
  const initiator = state.initiator.name;
  switch (request.kind) {
    case "approval":
      if (request.isConfirmation) return `Waiting for ${initiator} to confirm a call in ${task}.`;
      if (!isUnderstaffed(request)) return `Waiting for an approver's decision on ${task}.`;
      return `Too few people can approve ${task}; an admin can reassign it, or add approvers to its group.`;
    case "recovery":
      if (request.isHeld)
        return `A call in ${task} is held, since the run's session with "${request.lostSession}" was lost; ${initiator} or an admin must say whether to send it.`;
      return `Nobody knows whether a call in ${task} happened; ${initiator} or an admin must say.`;
    case "stall":
      return `${request.reason} A participant or an admin can continue ${task}.`;
    case "budget":
      return "The budget is used up; an admin can raise it.";
    case "form":
      return `Waiting for the form in ${task} to be answered.`;
    case "question":
      return `Waiting for a participant's reply in ${task}.`;
    case "presence":
      return `Waiting for ${initiator} to resume ${task}.`;
    case "elicitation":
      return `Waiting for ${initiator} to answer a question from ${request.tool}.`;
    case "signal":
      return `Waiting for the signal "${request.name}".`;
    case "timer":
      return `Waiting for the time set in ${task}.`;
    case "worker":
      if (request.state === "stale")
        return `The worker on ${task} went silent; a participant or an admin can try again.`;
      if (request.state === "awaiting_input") return `The worker on ${task} waits for a participant's reply.`;
      if (request.state === "queued" && state.hold?.reason === "pause") return holds.pause;
      if (request.state !== "queued") return `Waiting for the worker that has taken ${task} to finish it.`;
      return `Waiting for a worker of the pool "${request.pool}" to do ${task}.`;
  }
}

export interface SessionStatus {
  status:
    | "queued"
    | "running"
    | "waiting_for_input"
    | "waiting_for_approval"
    | "waiting_for_initiator"
    | "scheduled"
    | "idle"
    | "done"
    | "error";
  until?: number;
}

export const listedSessions = (state: RunState): Session[] =>
  [...state.sessions.values()].filter((session) => session.kind !== "delegate");

export function sessionStatusOf(state: RunState, session: Session): SessionStatus {
  if (session.isClosed || state.finishedAt !== undefined) return { status: "done" };
  const speaker = speakerOf(state, session);
  const task = session.assignment?.task;
  if (speaker.step) return { status: "running" };
  const isItsOwn = (request: Request): boolean =>
    request.session === session.id && (!task || request.task === task);
  const request = requestOf(state, speaker) ?? [...state.openRequests].find(isItsOwn);
  if (request) return sessionStatusWhile(request);
  if (speaker.turn || speaker.notBefore !== undefined) return { status: "running" };
  if (task) return { status: "queued" };
  return { status: session.kind === "branch" ? "done" : "idle" };
}

function sessionStatusWhile(request: Request): SessionStatus {
  switch (request.kind) {
    case "approval":
      return { status: "waiting_for_approval" };
    case "presence":
      return { status: "waiting_for_initiator" };
    case "stall":
      return { status: "error" };
    case "timer":
      return { status: "scheduled", until: request.deadline };
    case "budget":
      return { status: "queued" };
    case "signal":
    case "worker":
      return { status: "idle" };
    default:
      return { status: "waiting_for_input" };
  }
}
