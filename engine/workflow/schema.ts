import { z } from "zod";

import { anyValues, channelId, count, named, people, text, timeZone, user } from "./shapes.js";
import { duration, fields, names, prose, tools } from "./task-parts.js";
import { taskSchema } from "./task-schema.js";
import { triggersSchema } from "./triggers.js";
import type { JsonObject } from "./types.js";

// A workflow as it is written. The descriptions are what editors show.

export const MOST_TASKS = 10_000;

export const workflowSchema = z
  .strictObject({
    $schema: z.string().optional(),
    name: text
      .regex(
        /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u,
        "must be one word of up to 64 letters, digits, _, . and -, such as deploy-api.",
      )
      .refine(
        (word) => word.toLowerCase() !== "help" && !(word in Object.prototype),
        "is reserved. Choose another.",
      )
      .meta({ pattern: "^\\S+$", description: "What people type after /run." }),
    description: z.string().trim().nullish(),
    tags: names,
    audience: z.enum(["participants", "channel"]).default("participants").describe("Who can read a run."),
    initiators: people.optional().describe("Who may start it; every requester unless set."),
    participants: people.optional().describe("Who may talk to a run, besides the initiator and approvers."),
    lock: z
      .union([text, z.strictObject({ key: text, whenHeld: z.enum(["refuse", "queue"]).default("refuse") })])
      .optional()
      .describe("Only one unfinished run may hold this key."),
    knowledge: names.describe("Folders under knowledge/ that its agents may search."),
    environments: z.array(text).min(1).optional(),
    limits: z
      .strictObject({
        timeout: duration.optional().describe("Agents' working time; 1h unless set."),
        deadline: duration.optional().describe("Time on the wall clock."),
        modelTurns: count.default(50),
        toolCalls: count.default(100),
        tokens: count.optional(),
        cost: z.number().positive().optional().describe("USD."),
      })
      .prefault({}),
    schedules: z
      .array(
        z.strictObject({
          cron: text,
          timezone: timeZone.optional(),
          as: user.describe("The user whose rights the run has."),
          channel: channelId.optional(),
          environment: text.optional(),
          inputs: anyValues.default({}),
        }),
      )
      .default([]),
    triggers: triggersSchema.optional(),
    inputs: fields.default({}),
    agents: named(
      z.strictObject({ prompt: prose, model: text.optional(), tools, transfers: names, delegates: names }),
    ).default({}),
    tasks: named(taskSchema)
      .refine(
        (all) => Object.keys(all).length > 0,
        "is empty, and a workflow needs at least one task. Add one.",
      )
      .refine(
        (all) => Object.keys(all).length <= MOST_TASKS,
        `is over the limit of ${MOST_TASKS} tasks. Split the workflow.`,
      ),
    finally: named(taskSchema).default({}).describe("Calls that run however the run ends."),
    outputs: (named(z.unknown()) as z.ZodType<JsonObject>)
      .optional()
      .describe("The run's result: names, each with a value or an expression."),
  })
  .meta({ title: "Threadrun workflow" });

export type WrittenWorkflow = z.output<typeof workflowSchema>;
