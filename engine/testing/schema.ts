import { z } from "zod";
import { risks } from "../config.js";
import { endings, liveStatuses, type Mock, taskStatuses } from "../rules/state.js";
import { schemaOf } from "../workflow/fields/fields.js";
import { fields } from "../workflow/task-parts.js";
import { anyValues, text, time } from "../workflow/shapes.js";
import { parseDuration, parseMoment } from "../workflow/time.js";
import { type Fields, type Json, roles } from "../workflow/types.js";

// A test file as it is written. The descriptions are what editors show.

const json = z.unknown() as z.ZodType<Json>;

/** Where the clock starts unless a test says otherwise: a Monday, at 09:00 UTC. */
export const DEFAULT_START = Date.UTC(2030, 0, 7, 9);

const duration = time(parseDuration);
const oneOrMore = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  z.union([z.array(item).min(1), item]).transform((written) => [written].flat() as z.output<T>[]);

const mock = z
  .strictObject({
    result: json.optional().describe("The tool's structured content, or its text."),
    error: text.optional().describe("The tool fails with this message."),
    unknown: text.optional().describe("The call is sent and no answer comes, for this reason."),
    asks: text
      .optional()
      .describe(
        "A tool asks the initiator this, or a worker asks to run this command. The next mock follows.",
      ),
    fields: fields.optional().describe("What the question asks for."),
    task: text
      .optional()
      .describe("Answers only this task's calls. In a list, each item goes through these by itself."),
  })
  .refine(
    ({ result, error, unknown, asks }) =>
      [result, error, unknown, asks].filter((one) => one !== undefined).length === 1,
    "needs exactly one of result, error, unknown and asks.",
  );

export const mocksSchema = z
  .record(text, oneOrMore(mock))
  .describe("Answers by server.tool, or by task:ID for a signal or a worker. The last of a list repeats.");
export type Mocks = z.output<typeof mocksSchema>;

export function mockOf({ result = null, error, unknown, asks, fields = {} }: z.output<typeof mock>): Mock {
  if (asks !== undefined) return { asks: { message: asks, schema: schemaOf(fields as Fields) } };
  if (unknown !== undefined) return { unknown };
  return error === undefined ? { result } : { error };
}

const reply = z
  .strictObject({
    text: z.string().optional().describe("What the model writes."),
    calls: z
      .array(
        z.strictObject({
          tool: text.describe("server.tool, or a built-in such as request_approval."),
          with: json.default({}),
        }),
      )
      .optional(),
    ask: anyValues.optional().describe("question, with draft, suggestions, choices or fields."),
    finish: anyValues.optional().describe("summary and output; outcome is completed unless set."),
    tokens: z.int().nonnegative().optional().describe("What this reply counts against limits.tokens."),
    cost: z.number().nonnegative().optional().describe("What this reply costs, in USD."),
  })
  .refine((written) => Object.keys(written).length > 0, "is empty. Give it text, calls, ask or finish.");
export type Reply = z.output<typeof reply>;

const calls = z
  .array(
    z.strictObject({
      tool: text,
      with: anyValues.optional().describe("Arguments that it must have, among others."),
      status: z
        .enum([
          "succeeded",
          "failed",
          "denied",
          "rejected",
          "expired",
          "withdrawn",
          "unknown",
          "awaiting_approval",
        ])
        .default("succeeded"),
    }),
  )
  .describe("Every call, in order, whether it was sent or not.");
export type ExpectedCalls = z.output<typeof calls>;

const taskStatus = z.enum(taskStatuses);

const expectation = z
  .strictObject({
    status: z.enum([...endings, ...liveStatuses]).optional(),
    tasks: z
      .record(
        text,
        z.union([
          z.string().pipe(taskStatus).meta({ examples: taskStatus.options }),
          z.strictObject({
            status: taskStatus.optional(),
            output: json.optional().describe("Values that it must have, among others."),
            error: text.optional().describe("Text that its failure must contain."),
            calls: calls.optional(),
          }),
        ]),
      )
      .optional()
      .describe("By task. In a list, restart is every item's and roll[0].restart the first item's."),
    calls: calls.optional(),
    outputs: anyValues.optional().describe("Values that the run's outputs must have, among others."),
    says: z.array(text).optional().describe("Texts that say tasks or agents must have posted."),
    elapsed: duration.optional().describe("The time since the start."),
  })
  .refine(
    ({ status, tasks = {}, calls, outputs = {}, says = [], elapsed }) =>
      (status ?? calls ?? elapsed) !== undefined ||
      Object.keys({ ...tasks, ...outputs }).length + says.length > 0,
    "checks nothing. Give it status, tasks, calls, outputs, says or elapsed.",
  );
export type Expectation = z.output<typeof expectation>;

/** Each of these names the task whose open request it answers. */
export const answerVerbs = [
  "approve",
  "reject",
  "changes",
  "edit",
  "reassign",
  "answer",
  "signal",
  "resume",
  "finish",
  "decline",
  "happened",
  "not_happened",
  "resend",
  "send_anyway",
  "fail",
] as const;
export type AnswerVerb = (typeof answerVerbs)[number];

const event = z
  .strictObject({
    body: json.optional().describe("What a webhook is sent."),
    headers: z.record(z.string(), z.string()).default({}),
    post: z.string().optional().describe("The text of an app's post."),
    from: text
      .optional()
      .describe("A webhook's name or a bot id; the first that a trigger names unless set."),
  })
  .refine(
    ({ body, post }) => (body === undefined) !== (post === undefined),
    "needs exactly one of body and post.",
  );
export type WrittenEvent = z.output<typeof event>;

const verbs = {
  approve: text.describe("The task whose approval is given."),
  reject: text.describe("The task whose approval is rejected."),
  changes: text.describe("The task on which changes are requested, with a comment."),
  edit: text.describe("The task whose approval is edited, with values."),
  reassign: text.describe("The task whose approval goes to others."),
  answer: text.describe("The task whose form or tool gets values, or whose agent gets text."),
  signal: text.describe("The task that gets its signal, with a payload."),
  resume: text.describe("The task on which Resume, Resume now or Try again is pressed."),
  finish: text.describe("The interactive task on which Finish run is pressed."),
  decline: text.describe("The task whose tool's question is declined."),
  happened: text.describe("The task whose call of unknown outcome happened, with its output."),
  not_happened: text.describe("The ended task whose call of unknown outcome did not happen."),
  resend: text.describe("The task on which Send again is pressed."),
  send_anyway: text.describe("The task on which Send anyway is pressed."),
  fail: text.describe("The task on which Fail task is pressed."),
  mention: text.describe("What someone writes to the bot, in a test that starts with a mention."),
  raise: z.number().positive().describe("What an admin raises the budget to."),
  expire: text.describe("The task whose request is left until it expires."),
  lose_session: text.describe("The MCP server with which the run loses its session."),
  connect: text.describe("The server of notConnected whose sign-in now comes."),
  wait: duration.describe("Time that passes, such as 3d."),
  event: event.describe("A later event with the run's key."),
  cancel: z.boolean().describe("Presses Cancel run."),
  expect: expectation.describe("What must hold at this moment."),
};

const details = {
  as: text.describe("initiator, an entry of people, a Slack id or an email. Unless set, someone who may."),
  comment: z.string(),
  text: z.string(),
  values: anyValues,
  payload: json,
  output: json,
  tool: text.describe("Which call, when several wait or can be edited."),
  to: z.array(text).describe("The new approvers."),
  refused: z.union([z.boolean(), text]).describe("The step must be refused, with this text if one is given."),
};

const acting = ["as", "refused"] as const;
const detailsOf: Record<keyof typeof verbs, (keyof typeof details)[]> = {
  approve: [...acting, "comment", "tool"],
  reject: [...acting, "comment", "tool"],
  changes: [...acting, "comment", "tool"],
  edit: [...acting, "comment", "tool", "values"],
  reassign: [...acting, "to", "tool"],
  answer: [...acting, "text", "values"],
  signal: [...acting, "payload"],
  resume: [...acting],
  finish: [...acting],
  decline: [...acting],
  happened: [...acting, "output"],
  not_happened: [...acting],
  resend: [...acting],
  send_anyway: [...acting],
  fail: [...acting],
  mention: [...acting],
  raise: [...acting],
  cancel: [...acting],
  event: ["refused"],
  expire: ["tool"],
  lose_session: [],
  connect: [],
  wait: [],
  expect: [],
};

const step = z
  .strictObject({ ...verbs, ...details })
  .partial()
  .superRefine((written, context) => {
    const keys = Object.keys(written);
    const [verb, second] = keys.filter((key): key is keyof typeof verbs => key in verbs);
    if (!verb) return context.addIssue(`does nothing. Give it one of: ${Object.keys(verbs).join(", ")}.`);
    if (second)
      return context.addIssue(
        `has ${verb} and ${second}, but a step does one thing. Begin each with a dash.`,
      );
    const stray = keys.find((key) => key !== verb && !(detailsOf[verb] as string[]).includes(key));
    if (stray) context.addIssue(`has ${stray}, which ${verb} does not take. Remove it.`);
    if (written.cancel === false) context.addIssue("does nothing. Write cancel: true, or remove it.");
  });
export type Step = z.output<typeof step>;

export const INITIATOR = "initiator";

const person = z.strictObject({
  id: text.optional().describe("A Slack id."),
  name: text.optional(),
  email: text.optional(),
  groups: z
    .array(text)
    .default([])
    .describe("Slack user groups; those of threadrun.yml count by themselves."),
  roles: z.array(z.enum(roles)).default([]).describe("Besides those that threadrun.yml gives them."),
});
export type WrittenPerson = z.output<typeof person>;

export const testSchema = z
  .strictObject({
    $schema: z.string().optional(),
    name: text.max(200).optional().describe("What the test shows; the file's name unless set."),
    workflow: text,
    environment: text.optional(),
    inputs: anyValues.default({}),
    event: event.optional().describe("The event that starts the run. Its trigger gives the inputs."),
    mention: text.optional().describe("Starts the run as a mention with these words would."),
    runId: text.default("test").describe("The value of run.id."),
    runUrl: z
      .string()
      .default("https://example.slack.com/archives/C0TEST/p1")
      .describe("The value of run.url."),
    startsAt: time((written) => parseMoment(written, DEFAULT_START, "UTC"))
      .optional()
      .describe("Where the clock starts; UTC unless it names a zone."),
    people: z
      .record(text, person)
      .default({})
      .describe("People for steps to act as. The one named initiator starts the run."),
    for: text
      .optional()
      .describe("On whose behalf it is started: an entry of people, a Slack id or an email."),
    risk: z
      .record(text, z.enum(risks))
      .default({})
      .describe("By server.tool: what the server would say of a tool whose risk threadrun.yml does not set."),
    notConnected: z.array(text).default([]).describe("Servers whose sign-in is missing at the start."),
    mocks: mocksSchema.default({}),
    files: z
      .record(z.string(), z.string())
      .default({})
      .describe("The text of each file that an input or a form's answer names."),
    replies: z
      .record(text, oneOrMore(reply))
      .default({})
      .describe("What the model replies, by task. The last of a list repeats."),
    repliesIfRejected: z
      .record(text, oneOrMore(reply))
      .default({})
      .describe("By task: the replies that take over once an approval is rejected or has expired."),
    steps: z
      .array(step)
      .default([])
      .describe(
        "What people and time do, in order. A task in a list means every item's, and roll[0].ask one.",
      ),
    expect: expectation,
  })
  .meta({ title: "Threadrun workflow test" });

export type TestFile = z.output<typeof testSchema>;
export type WrittenTest = z.input<typeof testSchema>;
