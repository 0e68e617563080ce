import { describeQueue } from "./locks/ahead.js";
import { isWorking, requestOf, speakerOf } from "./lookup.js";
import { ruleOf } from "./requests/kinds/index.js";
import {
  type Hold,
  type LiveStatus,
  liveStatuses,
  type Request,
  type RunState,
  type RunStatus,
  type Session,
  type SessionStatus,
  type TaskState,
} from "./state.js";

const statusWhile = (request: Request): LiveStatus => ruleOf(request).status(request)[0];

const rank = (status: LiveStatus): number => liveStatuses.indexOf(status);

function mostPressing({ requestsByStatus }: RunState): Request | undefined {
  const [first] = liveStatuses.map((status) => requestsByStatus.get(status)).find(Boolean) ?? [];
  return first;
}

export const isBackingOff = ({ backingOff }: RunState): boolean => backingOff.size > 0;

/** A task that is between two tries of its `until`. */
function pollingIn({ backingOff }: RunState): TaskState | undefined {
  for (const one of backingOff) if ("misses" in one && one.misses > 0 && !one.failure) return one;
  return undefined;
}

function ownStatus(state: RunState): LiveStatus | undefined {
  if (isWorking(state) || state.hold?.reason === "server") return "running";
  if (state.hold) return "queued";
  if (!isBackingOff(state)) return undefined;
  return pollingIn(state) ? "scheduled" : "running";
}

export function statusOf(state: RunState): RunStatus {
  if (state.finishedAt !== undefined && state.outcome) return state.outcome;
  const request = mostPressing(state);
  const own = ownStatus(state);
  if (!request) return own ?? "running";
  return own && rank(own) < rank(statusWhile(request)) ? own : statusWhile(request);
}

const holds: Record<Exclude<Hold, "lock" | "turn">, string> = {
  channel: "Waiting for Slack to make its private channel.",
  capacity: "Queued until one of the runs at work is done.",
  pause: "Changes are paused for all runs; an operator frees them with threadrun unpause.",
  slack: "Waiting for Slack to give a person's details, an upload or the thread's link.",
  server: "About to go on.",
  sessions:
    "Waiting for a session with an MCP server, since other runs are at work in all that limits.serverSessions allows.",
};

/** One sentence: what the run waits for, and who can free it. */
export function waitingFor(state: RunState): string {
  if (state.finishedAt !== undefined) return "This run has ended.";
  if (state.ahead) return describeQueue(state.lock ?? "", state.ahead);
  const request = mostPressing(state);
  const status = statusOf(state);
  if (status === "queued" && state.hold?.reason === "pause") return holds.pause;
  if (request && statusWhile(request) === status) {
    const title = state.tasks.get(request.task ?? "")?.definition.title ?? state.workflow.name;
    return ruleOf(request).describe(state, request, `"${title}"`);
  }
  const { reason, at } = state.hold ?? {};
  if (at && !isWorking(state))
    return `Waiting its turn at the ${at.kind} "${at.name}", which is busy with as many requests as it takes at once (maxConcurrent).`;
  if (reason && reason !== "lock" && reason !== "turn" && !isWorking(state)) return holds[reason];
  const polling = status === "scheduled" && pollingIn(state);
  if (polling) return `Waiting to try "${polling.definition.title}" again. ${polling.lastMiss}`;
  const titles = [...state.active]
    .filter(({ parts }) => !parts.length)
    .slice(0, 3)
    .map((task) => `"${task.definition.title}"`);
  return titles.length ? `Working on ${titles.join(", ")}.` : "Finishing.";
}

/** Whether a person has yet to say what came of a write. */
const isInDoubt = (state: RunState): boolean => state.requestsByStatus.has("needs_recovery");

/** A write with no answer may still be under way, so its run keeps the lock until a person has looked. */
export const keepsLock = (state: RunState): boolean => state.finishedAt === undefined || isInDoubt(state);

export const listedSessions = (state: RunState): Session[] =>
  [...state.sessions.values()].filter((session) => session.kind !== "delegate");

export function sessionStatusOf(
  state: RunState,
  session: Session,
): { status: SessionStatus; until?: number } {
  if (session.isClosed || state.finishedAt !== undefined) return { status: "done" };
  const speaker = speakerOf(state, session);
  const task = session.assignment?.task;
  if (speaker.step) return { status: "running" };
  const isItsOwn = (request: Request): boolean =>
    request.session === session.id && (!task || request.task === task);
  const request = requestOf(state, speaker) ?? [...state.openRequests].find(isItsOwn);
  if (request) {
    const [, status] = ruleOf(request).status(request);
    return status === "scheduled" ? { status, until: request.deadline } : { status };
  }
  if (speaker.turn || speaker.notBefore !== undefined) return { status: "running" };
  if (task) return { status: "queued" };
  return { status: session.kind === "branch" ? "done" : "idle" };
}
