// What commits change in the collections that lists, inboxes and the audit record are read from.
import type { Commit } from "../rules/events.js";
import { briefOf, firstRunOf, hasMocks, known } from "../rules/lookup.js";
import { holdersOf, keysFor, only } from "../rules/people.js";
import { invitedTo } from "../rules/requests/rights.js";
import { ruleOf } from "../rules/requests/kinds/index.js";
import type { Request, RunState } from "../rules/state.js";
import { keepsLock, statusOf } from "../rules/status.js";
import { wakeAt } from "../rules/wake.js";
import { decisionRows, type Digest, invocationRow } from "./audit-rows.js";
import { commitId } from "./commit-ids.js";
import { facetsOf, tallyOf } from "./listing.js";
import type { AuditRecord, RequestRecord, RunRecord, SpendRecord } from "./records.js";

export interface Positioned {
  _id: string;
  position: number;
}

/** Documents by id, so that a run which takes ten steps between two flushes is written once. */
export class Changes {
  readonly runs = new Map<string, RunRecord>();
  readonly requests = new Map<string, RequestRecord | (Positioned & { closedAt: Date })>();
  readonly audit = new Map<string, AuditRecord>();
  readonly spend: SpendRecord[] = [];
  readonly unlocked: string[] = [];
  readonly deleted: string[] = [];
  /** The ids of the commits whose marks come off. */
  readonly marked: string[] = [];
  /** The ids of the documents that these commits bring into being. */
  readonly fresh = new Set<string>();

  /** `state` must have these commits folded in, and none that is not yet stored. */
  add(state: RunState, commits: Commit[], digest: Digest): void {
    const [requests, calls] = [new Set<string>(), new Set<string>()];
    for (const commit of commits) {
      for (const row of decisionRows(state, commit, digest)) {
        this.audit.set(row._id, row);
        this.fresh.add(row._id);
      }
      let cost = 0;
      for (const event of commit.events) {
        if (event.type === "call_cleared") this.fresh.add(`${state.id}/${event.call}`);
        if (event.type === "request_opened") this.fresh.add(`${state.id}/${event.request.id}`);
        if (event.type === "session_step_ended") cost += event.usage?.cost ?? 0;
        else if ("call" in event && typeof event.call === "string") calls.add(event.call);
        else if ("request" in event)
          requests.add(typeof event.request === "string" ? event.request : event.request.id);
      }
      if (cost > 0) this.spend.push({ _id: commitId(state.id, commit.position), at: commit.at, cost });
    }

    keepNewest(this.runs, state.isDeleted ? tombstoneOf(state) : runRecord(state));
    if ((state.lock !== undefined || state.innerWorkflows) && !keepsLock(state)) this.unlocked.push(state.id);
    if (state.isDeleted) this.deleted.push(state.id);
    if (commits[0]?.position === 1) this.fresh.add(state.id);
    for (const id of requests) keepNewest(this.requests, requestRecord(state, known(state.requests, id)));
    for (const id of calls) keepNewest(this.audit, invocationRow(state, known(state.calls, id), digest));
  }
}

function keepNewest<Record extends Positioned>(
  records: Map<string, Record>,
  record: Record | undefined,
): void {
  if (record && record.position >= (records.get(record._id)?.position ?? 0)) records.set(record._id, record);
}

function processesOf({ inFlight, serverSessions, hold }: RunState): string[] | undefined {
  const processes = new Set(inFlight.keys());
  // A held run may wait for the process that has its session, and must learn it if that one is gone.
  for (const { live } of serverSessions.values()) if (live && hold) processes.add(live.process);
  return processes.size ? [...processes] : undefined;
}

export function runRecord(state: RunState): RunRecord {
  const { id, workflow, initiator, usage, test } = state;
  const record: RunRecord = {
    _id: id,
    position: state.position,
    workflow: workflow.name,
    version: state.version,
    tags: workflow.tags,
    brief: briefOf(state) || undefined,
    environment: state.environment.name,
    source: state.source,
    initiator: { id: initiator.id, name: initiator.name },
    audience: state.audience,
    channel: state.channel,
    status: statusOf(state),
    participants: state.chat?.isDirect ? keysFor(only(state.initiator.id)) : [...state.participants],
    invited: invitedTo(state),
    watchers: [...state.watchers],
    isTest: test !== undefined,
    isMocked: hasMocks(state),
    isArchived: state.isArchived === true,
    conversation: firstRunOf(state),
    startedAt: state.startedAt,
    updatedAt: state.updatedAt,
    finishedAt: state.finishedAt,
    usage: { settled: { ...usage.settled }, estimated: { ...usage.estimated } },
    facets: [],
    tally: tallyOf(state),
    wakeAt: wakeAt(state),
    hold: state.hold?.reason,
    heldSince: state.hold?.since,
    processes: processesOf(state),
    isDirty: true,
  };
  record.facets = facetsOf(record);
  return record;
}

function tombstoneOf(state: RunState): RunRecord {
  const { id: _id, position, finishedAt } = state;
  return { _id, position, isDeleted: true, isDirty: true, finishedAt, tally: tallyOf(state) } as RunRecord;
}

function requestRecord(state: RunState, request: Request): RequestRecord | (Positioned & { closedAt: Date }) {
  const { id: run, position } = state;
  const _id = `${run}/${request.id}`;
  if (request.closedAt !== undefined) return { _id, position, closedAt: new Date(request.closedAt) };
  const { kind, who, role, openedAt } = request;
  const admins = ruleOf(request).needsAdmin(request) && holdersOf("admin");
  const isForPeople = ruleOf(request).audience === "person";
  return {
    _id,
    run,
    request: request.id,
    position,
    kind,
    openedAt,
    workflow: state.workflow.name,
    isTest: state.test !== undefined,
    awaited: isForPeople ? [...keysFor(who, role), ...(admins ? keysFor(admins) : [])] : [],
    ...ruleOf(request).matchedBy?.(request),
  };
}
