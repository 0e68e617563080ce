import { keyOf } from "../../workflow/cel-lookups.js";
import { newClock } from "../clock.js";
import { Deadlines } from "../deadlines.js";
import type { RunEvent } from "../events.js";
import { known, MAIN } from "../lookup.js";
import { askersOf, keysFor } from "../people.js";
import type { Origin, RunState, Usage, Whole } from "../state.js";
import { addEntry, changeEntry } from "./entries.js";
import { firstGroups } from "./groups.js";
import { newSession } from "./session.js";
import { markReady } from "./task.js";

export const EVENTS_NOTED_AT_ONCE = 3;

export const noUsage = (): Usage => ({ inputTokens: 0, outputTokens: 0, cachedTokens: 0, cost: 0 });

export function initialState(id: string, origin: Origin, at: number): Whole<RunState> {
  const groups = firstGroups(origin);
  return {
    workflow: origin.workflow,
    innerWorkflows: origin.innerWorkflows,
    version: origin.version,
    environment: origin.environment,
    inputs: origin.inputs,
    initiator: origin.initiator,
    onBehalfOf: origin.onBehalfOf,
    source: origin.source,
    audience: origin.audience,
    startedIn: origin.startedIn,
    context: origin.context,
    link: origin.link,
    chat: origin.chat,
    proposable: origin.proposable,
    schedule: origin.schedule,
    trigger: origin.trigger,
    test: origin.test,
    lock: origin.lock,
    timeout: origin.timeout,
    deadline: origin.deadline,
    id,
    position: 0,
    startedAt: at,
    updatedAt: at,
    hasNamedMarks: undefined,
    channel: origin.audience === "channel" || origin.chat ? origin.startedIn : undefined,
    groups,
    tasks: new Map(groups.flatMap(({ tasks }) => [...tasks])),
    requests: new Map(),
    calls: new Map(),
    certificates: new Map(),
    sessions: new Map([[MAIN, newSession({ id: MAIN, name: "Main", kind: "main" })]]),
    serverSessions: new Map(),
    signIns: new Map(),
    steps: new Map(),
    handoffs: [],
    files: new Map(),
    lookups: new Map(),
    entries: new Map(),
    usage: { settled: noUsage(), estimated: noUsage() },
    allowance: { modelTurns: 0, toolCalls: 0 },
    clock: newClock(),
    raised: {},
    hold: undefined,
    ahead: undefined,
    queuedUntil: undefined,
    innerLocks: new Map(),
    interruption: undefined,
    outcome: undefined,
    finishedAt: undefined,
    outputs: undefined,
    isUnstarted: undefined,
    isArchived: undefined,
    isDeleted: undefined,
    laterEvents: 0,
    watchers: new Set(),
    strangers: new Set(),
    discussed: new Set(),
    askers: new Map(),
    threadHeard: new Set(),
    seen: new Set(),
    ready: new Set(),
    active: new Set(),
    unshown: new Set(),
    openRequests: new Set(),
    requestsByStatus: new Map(),
    backingOff: new Set(),
    unsettledCalls: new Set(),
    movableTasks: new Set(),
    movableCalls: new Set(),
    clearedCalls: new Map(),
    leftBehind: new Set(),
    deadlines: new Deadlines(),
    inFlight: new Map(),
    heard: [],
    useIds: new Set(),
    entryOfCall: new Map(),
    participants: new Set(firstParticipants(origin)),
  };
}

export const firstParticipants = (origin: Origin): string[] =>
  [askersOf(origin), origin.workflow.participants ?? []].flat().flatMap((people) => keysFor(people));

export function evolveRun(state: RunState, event: RunEvent): void {
  switch (event.type) {
    case "run_started":
      state.hasNamedMarks = event.hasNamedMarks;
      for (const task of state.groups[0].tasks.values()) markReady(state, task);
      return;
    case "run_placed":
      state.channel = event.channel;
      return;
    case "run_held":
      state.hold = event.reason && {
        reason: event.reason,
        since: state.updatedAt,
        ...(event.at && { at: event.at }),
      };
      return;
    case "run_interrupted":
      state.interruption = { outcome: event.outcome, reason: event.reason, by: event.by };
      if (event.isUnstarted) state.isUnstarted = state.isArchived = true;
      return;
    case "run_closing":
      state.outcome = event.outcome;
      for (const task of state.groups[1].tasks.values()) markReady(state, task);
      return;
    case "run_finished":
      state.outcome = event.outcome;
      state.finishedAt = state.updatedAt;
      state.outputs = event.outputs;
      state.hold = undefined;
      for (const session of state.serverSessions.values()) session.live = undefined;
      addEntry(state, { kind: "result" }, { key: "result" });
      return;
    case "run_event_joined":
      return countEvent(state);
    case "run_watched":
      state.watchers.add(event.by);
      return;
    case "run_heard":
      return;
    case "run_asked":
      state.askers.set(event.by.id, event.by);
      return;
    case "run_workflow_proposed":
      addEntry(state, { kind: "proposal", workflow: event.workflow, inputs: event.inputs }, event);
      return;
    case "run_overheard":
      state.strangers.add(event.by);
      return;
    case "run_archived":
    case "run_unarchived":
      state.isArchived = event.type === "run_archived";
      return;
    case "run_deleted":
      state.isDeleted = true;
      return;
    case "run_budget_raised":
      state.raised[event.limit] = event.to;
      return;
    case "run_noticed":
      addEntry(state, { kind: "notice", text: event.text, by: event.by, threads: event.threads }, event);
      return;
    case "run_looked_up":
      state.lookups.set(keyOf(event.lookup), event.found);
      return;
    case "run_file_added":
      state.files.set(event.file.name, { ...event.file, isFromStart: state.position === 1 });
      if (event.file.call) (known(state.calls, event.file.call).files ??= []).push(event.file.name);
      if (!event.file.from) addEntry(state, { kind: "file", name: event.file.name }, event);
      return;
    case "run_file_fetched": {
      const { blob, error } = event;
      const file = known(state.files, event.name);
      Object.assign(file, { blob, error, status: blob ? "stored" : "failed", size: blob?.size ?? 0 });
    }
  }
}

/** Each change of the thread's note costs a call to Slack, so after the first few it changes once a minute. */
function countEvent(state: RunState): void {
  const content = { kind: "events", count: ++state.laterEvents, asOf: state.updatedAt } as const;
  const note = state.entries.get("events");
  if (note?.kind !== "events") addEntry(state, content, { key: "events" });
  else if (content.count <= EVENTS_NOTED_AT_ONCE || content.asOf - note.asOf >= 60_000)
    changeEntry(state, note.key, content);
}
