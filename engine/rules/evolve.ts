// State is the fold of the log. The fold changes the state in place, since a copy per event would
// make a long run quadratic; whoever folds a state owns it.
import type { Commit, Event } from "./events.js";
import { evolveCall } from "./evolve/call.js";
import { reindex } from "./evolve/indexes.js";
import { evolveLock } from "./evolve/lock.js";
import { evolveRequest } from "./evolve/request.js";
import { evolveRun, initialState } from "./evolve/run.js";
import { evolveServerSession } from "./evolve/server-session.js";
import { evolveSession } from "./evolve/session.js";
import { evolveTask } from "./evolve/task.js";
import type { RunState } from "./state.js";

const isAbout = <Subject extends string>(
  event: Event,
  subject: Subject,
): event is Extract<Event, { type: `${Subject}${string}` }> => event.type.startsWith(subject);

export function evolve(state: RunState, event: Event): void {
  if (isAbout(event, "call_")) evolveCall(state, event);
  else if (isAbout(event, "task_")) evolveTask(state, event);
  else if (isAbout(event, "session_")) evolveSession(state, event);
  else if (isAbout(event, "request_")) evolveRequest(state, event);
  else if (isAbout(event, "server_session_")) evolveServerSession(state, event);
  else if (isAbout(event, "lock_")) evolveLock(state, event);
  else evolveRun(state, event);
  reindex(state, event);
}

export function openCommit(state: RunState, at: number, command: string | undefined): void {
  state.position++;
  state.updatedAt = at;
  if (command !== undefined) state.seen.add(command);
}

/** Folds the next commit in; without a state it must be the run's first. */
export function fold(id: string, before: RunState | undefined, { at, command, events }: Commit): RunState {
  const [first] = events;
  const state = before ?? (first?.type === "run_started" ? initialState(id, first.origin, at) : undefined);
  if (!state) throw new Error(`The log of run ${id} does not begin with its start.`);
  openCommit(state, at, command);
  for (const event of events) evolve(state, event);
  return state;
}
