// What a run's record carries so that lists and metrics cost the same however many runs are stored.
import { isDesignSession } from "../design/workflow.js";
import { hasFailedPart } from "../rules/lookup.js";
import type { Ending, FailureKind, RunState } from "../rules/state.js";
import type { Index } from "./database.js";
import type { RunRecord } from "./records.js";

export const listingIndexes: Index[] = [
  [{ facets: 1, startedAt: -1, _id: -1 }],
  [{ isDeleted: 1, finishedAt: 1 }, { partialFilterExpression: { finishedAt: { $exists: true } } }],
];

export const everyRun = "all";
export const liveRun = "live";

export const facet = (name: string, value: string | boolean): string => `${name}=${value}`.toLowerCase();

/** Archived runs stand apart in the index, so that a list never has to step over them. */
export const archived = (key: string): string => `archived/${key}`;

/** Every key under which a run can be listed. One index then serves each filter and each reader. */
export function facetsOf(run: Omit<RunRecord, "facets">): string[] {
  const keys = [
    everyRun,
    facet("workflow", run.workflow),
    facet("status", run.status),
    facet("source", run.source),
    facet("test", run.isTest),
    ...run.tags.map((tag) => facet("tag", tag)),
    ...(run.conversation === run._id ? [] : [facet("conversation", run.conversation)]),
    ...(run.finishedAt === undefined ? [liveRun] : []),
    ...run.participants,
  ];
  return run.isArchived ? keys.map(archived) : keys;
}

/** What a finished run adds to the metrics. It outlives the run, because a counter must never fall. */
export interface Tally {
  workflow: string;
  outcome: Ending;
  leadTime: number;
  usage: RunState["usage"];
  failures: Partial<Record<FailureKind, number>>;
}

export function tallyOf(state: RunState): Tally | undefined {
  const { finishedAt, outcome, usage } = state;
  if (finishedAt === undefined || !outcome || state.test || isDesignSession(state)) return undefined;
  const failures: Tally["failures"] = {};
  for (const task of state.tasks.values()) {
    const { failure, halt } = task;
    // A list or an inner workflow that failed with one of its tasks is no second failure.
    if (failure && (halt || !hasFailedPart(task))) failures[failure.kind] = (failures[failure.kind] ?? 0) + 1;
  }
  return { workflow: state.workflow.name, outcome, leadTime: finishedAt - state.startedAt, usage, failures };
}
