// A run as programs see it, through the API and `--json`.
import { z } from "zod";
import { topTasksOf } from "../rules/lookup.js";
import {
  endings,
  liveStatuses,
  type RunState,
  sources,
  type TaskState,
  taskStatuses,
} from "../rules/state.js";
import { listedSessions, sessionStatusOf, waitingFor } from "../rules/status.js";
import { allWorkIn } from "../rules/workers/work.js";
import { runRecord } from "../store/projections.js";
import type { RunRecord } from "../store/records.js";
import { decisionSchema, decisionsOf } from "./decisions.js";
import { itemCountsOf, itemCountsSchema } from "./items.js";

const time = z.iso.datetime();
const amounts = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cachedTokens: z.number(),
  cost: z.number().describe("USD; 0 when the model has no price."),
});

export const runSummarySchema = z.object({
  id: z.string(),
  workflow: z.string(),
  version: z.number().nullable().describe("Null in a test run."),
  status: z.enum([...liveStatuses, ...endings]),
  queuedFor: z
    .string()
    .nullable()
    .describe("What a queued run waits for, such as `channel`, `lock` or `capacity`."),
  source: z.enum(sources),
  initiator: z.string().describe("A Slack user id."),
  environment: z.string(),
  tags: z.array(z.string()),
  test: z.boolean(),
  mocked: z.boolean(),
  archived: z.boolean(),
  conversation: z.string().describe("The first of the linked runs, which may be this one."),
  startedAt: time,
  finishedAt: time.nullable(),
  usage: amounts.extend({
    estimated: amounts.describe(
      "Steps whose usage the provider never reported. Not part of the other figures.",
    ),
  }),
});

export const taskSchema = z.object({
  id: z.string(),
  title: z.string(),
  kind: z.string(),
  status: z.enum(taskStatuses),
  items: itemCountsSchema.optional().describe("How far an `each` has got."),
  summary: z.string().optional(),
  output: z.unknown().optional(),
  failure: z.object({ kind: z.string(), message: z.string() }).optional(),
  startedAt: time.nullable(),
  finishedAt: time.nullable(),
});

export const runDetailSchema = runSummarySchema.extend({
  for: z.string().nullable().describe("The Slack id of the person on whose behalf it was started."),
  inputs: z.record(z.string(), z.unknown()),
  waitingFor: z.string().nullable(),
  outputs: z
    .record(z.string(), z.unknown())
    .nullable()
    .describe("The workflow's `outputs`, once the run has completed."),
  tasks: z.array(taskSchema).describe("The workflow's own, without those of its lists and inner workflows."),
  sessions: z.array(z.object({ name: z.string(), status: z.string() })),
  workers: z
    .array(
      z.object({
        task: z.string(),
        worker: z.string(),
        tokens: z.object({ input: z.int(), output: z.int() }).optional(),
        cost: z.number().optional().describe("In USD. It is not part of `usage`."),
        links: z.array(z.string()).optional(),
      }),
    )
    .describe("Each attempt that a worker claimed, with what the worker reported."),
  decisions: z.array(decisionSchema).describe("Every vote, reassignment and outcome, oldest first."),
});

export type RunSummary = z.infer<typeof runSummarySchema>;
export type RunDetail = z.infer<typeof runDetailSchema>;

export const iso = (at: number): string => new Date(at).toISOString();
const isoOrNull = (at?: number): string | null => (at === undefined ? null : iso(at));

export function summaryOf(run: RunRecord): RunSummary {
  return {
    id: run._id,
    workflow: run.workflow,
    version: run.version,
    status: run.status,
    queuedFor: run.status === "queued" ? (run.hold ?? null) : null,
    source: run.source,
    initiator: run.initiator.id,
    environment: run.environment,
    tags: run.tags,
    test: run.isTest,
    mocked: run.isMocked,
    archived: run.isArchived,
    conversation: run.conversation,
    startedAt: iso(run.startedAt),
    finishedAt: isoOrNull(run.finishedAt),
    usage: { ...run.usage.settled, estimated: run.usage.estimated },
  };
}

export const taskDetailOf = (task: TaskState): z.infer<typeof taskSchema> => ({
  id: task.id,
  title: task.definition.title,
  kind: task.definition.kind,
  status: task.status,
  items: itemCountsOf(task),
  summary: task.summary,
  output: task.output,
  failure: task.failure,
  startedAt: isoOrNull(task.startedAt),
  finishedAt: isoOrNull(task.finishedAt),
});

export function detailOf(state: RunState): RunDetail {
  return {
    ...summaryOf(runRecord(state)),
    for: state.onBehalfOf?.id ?? null,
    inputs: state.inputs,
    waitingFor: state.finishedAt === undefined ? waitingFor(state) : null,
    outputs: state.outputs ?? null,
    tasks: topTasksOf(state).map(taskDetailOf),
    sessions: listedSessions(state).map((session) => ({
      name: session.name,
      status: sessionStatusOf(state, session).status,
    })),
    workers: allWorkIn(state).flatMap(({ task = "", claim, facts: { tokens, cost, links } = {} }) =>
      claim ? { task, worker: claim.worker, tokens, cost, links } : [],
    ),
    decisions: decisionsOf(state).map(({ at, request, decision, by, comment, to }) => ({
      at: iso(at),
      request: request.id,
      kind: request.kind,
      task: request.task,
      decision,
      by: by?.id ?? null,
      comment,
      to: to?.map(({ id }) => id),
    })),
  };
}
