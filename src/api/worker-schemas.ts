// The claim protocol's messages. `threadrun worker` is typed by them too.
import { z } from "zod";
import { planStatuses, toolUseStatuses, workerStates } from "../../engine/rules/state.js";
import { permissionStates } from "../../engine/rules/workers/permissions.js";
import { healths } from "../../engine/workers/records.js";
import { shallowJson } from "./json.js";

const text = z.string().max(20_000).regex(/\S/, "Write some text");
const line = z.string().min(1).max(300);

export const registration = z.strictObject({
  pool: z.string().min(1).max(200),
  name: z.string().trim().min(1).max(80).describe("Shown in the thread and under Operations."),
  capabilities: z.array(z.string().min(1).max(80)).max(100).default([]),
  place: z
    .string()
    .min(1)
    .max(500)
    .optional()
    .describe("Where it keeps its work. After Request changes, a task goes to a worker with the same place."),
});

export const workerSchema = z.object({
  id: z.string(),
  name: z.string(),
  pool: z.string(),
  user: z.string(),
  capabilities: z.array(z.string()),
  health: z.enum(healths),
  draining: z.boolean().describe("It is given no new task."),
  seenAt: z.iso.datetime(),
  heartbeatMs: z.int().describe("How often to send a heartbeat."),
});

export const claimSchema = z.object({
  id: z.string(),
  run: z.string(),
  workflow: z.string(),
  task: z.string(),
  prompt: z.string(),
  context: z
    .string()
    .optional()
    .describe("The message that the run started from, or the run that it follows."),
  state: z.enum(workerStates),
  reply: z
    .object({ id: z.string(), from: z.string(), text: z.string() })
    .optional()
    .describe("The next reply to it, repeated until the worker confirms it."),
  continues: z
    .object({
      message: z.string().describe("What `prompt` adds to the last pass's."),
      session: z.string().optional(),
      cost: z.number().optional().describe("What that session has been reported to cost so far."),
    })
    .optional()
    .describe("Set after Request changes, for a worker that has the earlier work."),
  permissions: z
    .array(
      z.object({
        id: z.string(),
        state: z.enum(permissionStates).describe("`held` is approved, while changes are paused."),
        outcome: z.string().optional().describe("approved, rejected, expired or withdrawn."),
        by: z.string().optional(),
        comment: z.string().optional(),
      }),
    )
    .optional(),
});

/** A diff has a report of its own, with more room than the others. */
export const CHANGES_LIMIT = 4 * 1024 * 1024;

export const standing = z.object({ claim: claimSchema.nullable() });

export const detailsSchema = z
  .strictObject({
    tokens: z.strictObject({ input: z.int().min(0), output: z.int().min(0) }),
    cost: z.number().min(0).max(1e6).describe("In USD."),
    session: line.describe("Given back in `continues`."),
    folder: z.string().max(500),
    links: z.array(z.url({ protocol: /^https?$/ }).max(300)).max(5),
    reopen: z.string().max(500).describe("The command that reopens the work."),
  })
  .partial();

const details = detailsSchema.optional().describe("Shown in Details. Each key replaces its earlier value.");

export const reportBodies = {
  activity: z.strictObject({
    text: text.optional(),
    plan: z
      .array(z.strictObject({ text: line, status: z.enum(planStatuses) }))
      .max(100)
      .optional()
      .describe("A checklist, which replaces the last."),
    tools: z
      .array(z.strictObject({ id: line, title: line, status: z.enum(toolUseStatuses) }))
      .max(50)
      .optional()
      .describe("Its own tool calls. One with a known id changes that line."),
    details,
  }),
  listen: z.strictObject({ on: z.boolean().default(true) }),
  permission: z.strictObject({
    id: line.describe("The worker's own name for this request."),
    title: line,
    kind: z
      .string()
      .regex(/^\w{1,40}$/)
      .optional()
      .describe("Such as execute or edit. The audit record has it as the tool worker.KIND."),
    reason: text.optional(),
    input: z
      .record(z.string(), shallowJson)
      .optional()
      .describe("Exactly what it would do, such as `{ command }`."),
    diff: z.string().optional().describe("The change that it would make to files."),
    refusal: line.optional().describe("Why the worker has refused this itself. Nobody is asked."),
  }),
  use: z.strictObject({ permission: line }),
  withdraw: z.strictObject({ permission: line }),
  changes: z.strictObject({
    branch: line,
    diff: z.string(),
    tree: line.optional(),
    folder: z.string().max(4096).optional(),
  }),
  ask: z.strictObject({ question: text, details }),
  received: z.strictObject({ reply: z.string().describe("The reply's id."), details }),
  complete: z.strictObject({ summary: text.optional(), output: shallowJson.optional(), details }),
  fail: z.strictObject({ error: text, details }),
  release: z.strictObject({}),
  reclaim: z.strictObject({ details }),
};

export type ReportName = keyof typeof reportBodies;
export type ReportBody<Name extends ReportName> = z.infer<(typeof reportBodies)[Name]>;
export type Worker = z.infer<typeof workerSchema>;
export type Claim = z.infer<typeof claimSchema>;
export type Standing = z.infer<typeof standing>;
export type Details = z.infer<typeof detailsSchema>;
