// Pieces of schema that several kinds of task share. The descriptions are what editors show.
import { z } from "zod";
import { anyValues, askedPeople, count, named, text } from "./shapes.js";
import type { Fields, Json, Template } from "./types.js";

export const prose = z.string().min(1);
export const duration = text.describe("A duration, such as 90s, 1h30m or 2 days. May hold expressions.");
export const condition = text.describe('A CEL condition, such as inputs.service == "api".');
export const tool = text.regex(
  /^[^\s.$]+\.[^\s$]+$/,
  "must name a server and one of its tools, such as ops.restart.",
);
export const elicits = z.boolean().optional().describe("Whether the tool may ask the initiator questions.");
export const names = z.array(text).default([]);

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
export const fields = named(field).describe("Names, each with its JSON Schema.") as z.ZodType<Fields, object>;

export const policyKeys = {
  approvers: askedPeople,
  quorum: z
    .union([
      z.number().pipe(count),
      z.string().regex(/\$\{\{/, { error: "must be a whole number or an expression." }),
    ])
    .default(1)
    .describe("How many different people must approve."),
  allowSelf: z.boolean().default(false).describe("Whether those who asked for it may approve."),
  exclude: askedPeople.optional().describe("People who have no vote, whatever else names them."),
  expires: duration.optional(),
  remind: duration.optional(),
  escalate: z
    .strictObject({ after: duration, to: askedPeople })
    .optional()
    .describe("Adds approvers after a time."),
  editable: names.describe("Arguments that an approver may change."),
};
export const policy = z.strictObject(policyKeys);

const binding = z.strictObject({
  tool,
  approval: z
    .union([text, policy])
    .transform((named): Gate => {
      if (typeof named !== "string") return { kind: "policy", policy: named };
      return named === "none" ? { kind: "none" } : { kind: "task", task: named };
    })
    .optional()
    .describe("An approval task that this task needs, a policy, or none."),
  pin: anyValues.optional().describe("Arguments that the engine sets, hidden from the model."),
  allow: condition.optional().describe("A condition over args that every call must meet."),
  maxCalls: count.optional(),
  elicits,
});
export const tools = z
  .array(z.union([tool, binding]))
  .default([])
  .transform((entries) =>
    entries.map((entry): Binding => (typeof entry === "string" ? { tool: entry } : entry)),
  );

/** A list written out, or an expression that yields one. */
export const listOrExpression = z.union([z.array(z.unknown()), text]) as z.ZodType<Json>;

export type Show = { title?: Template } & (
  | { table: Json }
  | { code: Template; language?: string }
  | { diff: Template }
  | { link: Template }
  | { file: Template }
);

const showKinds = {
  table: listOrExpression.describe("A list of objects, one for each row."),
  code: prose,
  diff: prose,
  link: text.describe("An http or https address."),
  file: text.describe("The name of a file of the run."),
};
const show = z
  .strictObject({
    title: text.max(200).optional(),
    ...z.object(showKinds).partial().shape,
    language: text.regex(/^[\w+#.-]{1,30}$/, "must be one word, such as sql.").optional(),
  })
  .refine(
    (entry) => Object.keys(showKinds).filter((key) => key in entry).length === 1,
    `needs exactly one of: ${Object.keys(showKinds).join(", ")}. To show several things, give each its own entry.`,
  )
  .refine(
    ({ code, language }) => code ?? !language,
    "has a language but no code. Remove language.",
  ) as z.ZodType<Show>;

/** The keys that a task of any kind has. */
export const commonKeys = {
  title: text.max(200).optional(),
  needs: names.describe("Tasks that must succeed first."),
  after: names.describe("Tasks that must end first, whatever their outcome."),
  if: condition.optional(),
  check: condition.optional().describe("A condition over output that the result must meet."),
  optional: z.boolean().optional().describe("Its failure does not hold back other tasks."),
  retries: z.int().min(0).max(100).optional(),
  timeout: duration.optional(),
  onFailure: z.enum(["ask"]).optional().describe("Stalls the run with Try again and Fail task."),
  show: z.array(show).max(20).optional().describe("Shown when it ends, or on its card if it asks people."),
};

export type TaskBase = z.output<z.ZodObject<typeof commonKeys>> & {
  id: string;
  /** The id when the file gives none. */
  title: string;
  retries: number;
};
export type Policy = z.output<typeof policy>;
export type Gate = { kind: "none" } | { kind: "task"; task: string } | { kind: "policy"; policy: Policy };
export type Binding = z.output<typeof binding>;
