import { z } from "zod";
import { bodySchemas } from "./kinds/index.js";
import { anyValues, channelId, count, named, people, text, timeZone, user } from "./shapes.js";
import { commonKeys, duration, fields, names, prose, tools } from "./task-parts.js";

// A workflow as it is written. The descriptions are what editors show.

const MOST_TASKS = 10_000;

export const kindNames = Object.keys(bodySchemas) as (keyof typeof bodySchemas)[];

const task = z
  .strictObject({ ...commonKeys, ...z.object(bodySchemas).partial().shape })
  .superRefine((written, context) => {
    const found = kindNames.filter((kind) => written[kind] !== undefined);
    if (found.length === 0) context.addIssue(`does nothing. Give it one of: ${kindNames.join(", ")}.`);
    if (found.length > 1) {
      const policyHint = found.includes("approval")
        ? " To gate a call or an agent, indent approval under it."
        : "";
      context.addIssue(`has ${found.join(" and ")}, but a task does one thing. Split it.${policyHint}`);
    }
  })
  .meta({ id: "task" });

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
    lock: text.optional().describe("Only one unfinished run may hold this key."),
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
    inputs: fields.default({}),
    agents: named(
      z.strictObject({ prompt: prose, model: text.optional(), tools, transfers: names, delegates: names }),
    ).default({}),
    tasks: named(task)
      .refine(
        (all) => Object.keys(all).length > 0,
        "is empty, and a workflow needs at least one task. Add one.",
      )
      .refine(
        (all) => Object.keys(all).length <= MOST_TASKS,
        `is over the limit of ${MOST_TASKS} tasks. Split the workflow.`,
      ),
    finally: named(task).default({}).describe("Calls that run however the run ends."),
  })
  .meta({ title: "Threadrun workflow" });

export type WrittenWorkflow = z.output<typeof workflowSchema>;
export type WrittenTask = z.output<typeof task>;
