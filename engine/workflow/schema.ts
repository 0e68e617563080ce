import { z } from "zod";
import { anyValues, askedPeople, channelId, count, named, people, text, timeZone, user } from "./shapes.js";

// A workflow as it is written. The descriptions are what editors show.

const MOST_TASKS = 10_000;

const prose = z.string().min(1);
const duration = text.describe("A duration, such as 90s, 1h30m or 2 days. May hold expressions.");
const condition = text.describe('A CEL condition, such as inputs.service == "api".');
const tool = text.regex(
  /^[^\s.$]+\.[^\s$]+$/,
  "must name a server and one of its tools, such as ops.restart.",
);
const names = z.array(text).default([]);

const fieldType = z.enum(["string", "integer", "number", "boolean", "array", "object", "null"]);
const bound = z.union([z.number(), z.unknown().pipe(z.bigint()).meta({ type: "number" })]).optional();
const field = z.looseObject({
  type: z
    .union([z.string().pipe(fieldType), z.array(fieldType)])
    .optional()
    .meta({ examples: fieldType.options }),
  title: z.string().optional().describe("The label in a form."),
  description: z.string().optional(),
  optional: z.boolean().optional().describe("A field is required unless it has this or a default."),
  minimum: bound,
  maximum: bound,
});
export const fields = named(field).describe("Names, each with its JSON Schema.");

const policyKeys = {
  approvers: askedPeople,
  quorum: z
    .union([
      z.number().pipe(count),
      z.string().regex(/\$\{\{/, { error: "must be a whole number or an expression." }),
    ])
    .default(1)
    .describe("How many different people must approve."),
  allowSelf: z.boolean().default(false).describe("Whether the initiator may approve."),
  expires: duration.optional(),
  remind: duration.optional(),
  escalate: z
    .strictObject({ after: duration, to: askedPeople })
    .optional()
    .describe("Adds approvers after a time."),
  editable: names.describe("Arguments that an approver may change."),
};
const policy = z.strictObject(policyKeys);

const binding = z.strictObject({
  tool,
  approval: z
    .union([text, policy])
    .optional()
    .describe("An approval task that this task needs, a policy, or none."),
  pin: anyValues.optional().describe("Arguments that the engine sets, hidden from the model."),
  allow: condition.optional().describe("A condition over args that every call must meet."),
  maxCalls: count.optional(),
  elicits: z.boolean().optional().describe("Whether the tool may ask the initiator questions."),
});
const tools = z.array(z.union([tool, binding])).default([]);

const agent = z
  .strictObject({
    prompt: prose.optional(),
    model: text.optional(),
    tools,
    output: fields.optional(),
    approval: policy.optional().describe("Who decides what this agent asks for."),
    interactive: z.boolean().optional().describe("Keeps talking until someone presses Finish run."),
    use: text.optional().describe("The entry of `agents` to start with."),
  })
  .refine(({ prompt, use }) => prompt ?? use, "has no prompt. Add one that says what to do.");

const call = z.strictObject({
  tool,
  with: anyValues.default({}).describe("The tool's arguments."),
  elicits: z.boolean().optional().describe("Whether the tool may ask the initiator questions."),
  approval: policy.optional(),
});

const approval = z
  .strictObject({
    ...policyKeys,
    approvers: askedPeople.optional(),
    agent: z
      .strictObject({ prompt: prose, model: text.optional() })
      .optional()
      .describe("An agent reviews in place of approvers."),
    summary: prose.optional(),
    changes: text.optional().describe('The task that "Request changes" returns to.'),
    maxPasses: count.default(3),
  })
  .refine(
    ({ approvers, agent }) => !approvers !== !agent,
    "needs either approvers or agent. Give exactly one.",
  )
  .refine(
    ({ agent, quorum, allowSelf, expires, remind, escalate, editable }) =>
      !agent || !(quorum !== 1 || allowSelf || expires || remind || escalate || editable.length > 0),
    "is reviewed by an agent, which has no use for a policy. Keep only agent, summary, changes and maxPasses.",
  );

const kinds = {
  agent,
  call,
  approval,
  form: z.strictObject({
    prompt: prose.optional(),
    fields: fields.refine((all) => Object.keys(all).length > 0, "is empty. Add a field to fill in."),
    responder: askedPeople.optional().describe("The initiator unless set."),
    expires: duration.optional(),
  }),
  wait: z
    .strictObject({
      for: duration.optional(),
      until: text.optional().describe("A time, such as 2027-03-01 09:00 or tomorrow 9am."),
      timezone: text.optional().describe("An IANA time zone, such as Europe/Berlin. May hold expressions."),
      wakeEarly: z.boolean().optional().describe("Gives the initiator Resume now."),
      wakeLabel: text.max(75).optional().describe("What that button says instead, such as End access now."),
    })
    .refine((wait) => !wait.for !== !wait.until, "needs either for or until. Give exactly one.")
    .refine(
      (wait) => wait.wakeEarly || !wait.wakeLabel,
      "has a wakeLabel but no button. Add wakeEarly: true.",
    ),
  signal: z.strictObject({
    name: text,
    key: text.optional(),
    from: askedPeople.optional().describe("The initiator unless set."),
    expires: duration.optional(),
  }),
  say: prose.describe("Markdown to post in the thread."),
  worker: z.strictObject({ pool: text, prompt: prose }),
};
const kindNames = Object.keys(kinds) as (keyof typeof kinds)[];

const task = z
  .strictObject({
    title: text.max(200).optional(),
    needs: names.describe("Tasks that must succeed first."),
    after: names.describe("Tasks that must end first, whatever their outcome."),
    if: condition.optional(),
    check: condition.optional().describe("A condition over output that the result must meet."),
    optional: z.boolean().optional().describe("Its failure does not hold back other tasks."),
    retries: z.int().min(0).max(100).optional(),
    timeout: duration.optional(),
    ...z.object(kinds).partial().shape,
  })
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
export type WrittenTools = z.output<typeof tools>;
