// The documents that the log and its projections are made of.
import type { Tally } from "./listing.js";
import type { Invocation } from "./invocation.js";
import type { RequestKeys } from "../rules/requests/rule.js";
import type * as State from "../rules/state.js";

export interface CommitRecord {
  /** `run/position`, the position padded so that ids sort in order. Being unique, it is the run's only lock. */
  _id: string;
  at: number;
  /** JSON, since BSON would drop empty objects and refuse some keys. Blank once the run is deleted. */
  events: string;
  /** Tells a writer whose answer was lost whether the commit at this position is its own. */
  writer: string;
  /** The identity of the command that made it. */
  command?: string;
  /** When it was written; present until the projections have it and the unmarked commits that follow it. */
  unprojected?: number;
  /** On the commit that took it, for at least as long as the run holds it. */
  lock?: string;
  /** On the first commit of a run that may queue: its lock, and a number above those of earlier such starts. */
  placeFor?: string;
  place?: number;
  /** The same lock, for at least as long as the run is queued. */
  queuedFor?: string;
  /** JSON. A start that was refused under a key stands, with no events, where its run would have begun. */
  refusal?: string;
}

/** Times are ms since the epoch. A deleted run keeps only its id, position, flags and tally. */
export interface RunRecord {
  _id: string;
  position: number;
  workflow: string;
  version: number | null;
  tags: string[];
  /** The start of its inputs, which tells runs of one workflow apart in a list. */
  brief?: string;
  environment: string;
  source: State.Source;
  initiator: { id: string; name: string };
  audience: "participants" | "channel";
  channel?: string;
  status: State.RunStatus;
  /** A query finds what someone may read with `keysHeldBy`. */
  participants: string[];
  /** Set if only these of the participants are put in its private channel without asking. */
  invited?: string[];
  watchers: string[];
  isTest: boolean;
  isMocked: boolean;
  isArchived: boolean;
  isDeleted?: true;
  /** The first run of the linked ones, which may be itself. */
  conversation: string;
  startedAt: number;
  updatedAt: number;
  finishedAt?: number;
  usage: State.RunState["usage"];
  facets: string[];
  tally?: Tally;
  /** When a tick is next due. */
  wakeAt?: number;
  hold?: State.Hold;
  heldSince?: number;
  /** The processes that have its effects in flight; absent when there are none. */
  processes?: string[];
  /** The commit for which the run is set aside. One that was never projected has only this, `_id` and `position`. */
  unreadable?: string;
  /** Slack may not show this position yet. Delivery clears it. */
  isDirty?: true;
}

/** An open request. A closed one keeps `_id` and `position` for a day, so that a slow writer cannot reopen it. */
export interface RequestRecord extends RequestKeys {
  /** `run/request`. */
  _id: string;
  run: string;
  request: string;
  position: number;
  kind: State.Request["kind"];
  workflow: string;
  isTest: boolean;
  /** Keys of those in whose inbox it may belong; `awaits` has the last word. */
  awaited: string[];
  openedAt: number;
}

interface AuditBase {
  /** `run/call` or `run/position/index`. */
  _id: string;
  run: string;
  position: number;
  at: number;
  workflow: string;
  version: number | null;
  isTest: boolean;
  task?: string;
  initiator: string;
  /** On whose behalf the run was started. */
  for?: string;
}

export type InvocationRecord = AuditBase & Omit<Invocation, "id" | "at"> & { type: "invocation" };

export interface DecisionRecord extends AuditBase {
  type: "decision";
  request?: string;
  kind: State.Request["kind"] | "run";
  /** An outcome of a request, or `voted`, `lapsed`, `reassigned`, `escalated`, `canceled`, `deleted`. */
  decision: string;
  by: string | null;
  comment?: string;
  /** Whom it was reassigned or escalated to. */
  to?: string[];
  /** In a chat: those whose mentions led to the request. */
  askedBy?: string[];
  /** What the card showed, with digests in place of values. */
  permits?: { tool: string; argumentsDigest: string }[];
}

/** It outlives the run. */
export type AuditRecord = InvocationRecord | DecisionRecord;

export interface SpendRecord {
  _id: string;
  at: number;
  cost: number;
}

/** What the model has written so far in a step. */
export interface DraftRecord {
  /** `run/step`. */
  _id: string;
  run: string;
  step: string;
  text: string;
  updatedAt: Date;
}

/** A silent process is removed, and that is never taken back: one that wakes must take a new id. */
export interface ProcessRecord {
  _id: string;
  /** On the database's clock. */
  seenAt: Date;
  workingRuns: number;
  isPaused: boolean;
}

export interface SettingsRecord {
  _id: "settings";
  format: number;
  /** Keys the digests of arguments, so that a short value cannot be guessed from the audit record. */
  digestKey: string;
  pause?: { by: string; at: number; reason?: string };
}
