// The built-in tools' names, descriptions and arguments.
import { z } from "zod";
import type { Json, JsonObject } from "../../workflow/types.js";
import { asMeant } from "../calls/as-meant.js";

const text = z.string().min(1);
const object = z.record(z.string(), z.unknown());
const replies = z.array(text.max(2000)).max(100);
const offset = z.number().optional().describe("Where the last page said to go on.");
const handoff = z.object({ agent: text, message: text });

export const builtins = {
  finish_task: {
    description: "Ends your task. Call it once the work is done, or cannot be done.",
    input: z.object({
      outcome: z.enum(["completed", "failed", "skipped"]),
      summary: z.string().describe("What was done or found, for people to read."),
      output: z.unknown().optional(),
    }),
  },
  ask: {
    description: "Asks the people in the thread a question, and waits for the answer.",
    input: z.object({
      question: text,
      draft: z
        .string()
        .optional()
        .describe(
          "The whole text that the question is about, such as a draft to check. It is shown below the question.",
        ),
      suggestions: replies.optional().describe("Likely replies, which people may edit before sending."),
      choices: replies.optional().describe("A fixed set of answers."),
      fields: z
        .record(z.string(), object)
        .optional()
        .describe("A form: each field's name and its JSON Schema."),
    }),
  },
  request_approval: {
    description:
      "Asks for one decision on a plan. Once it is approved, make each listed call exactly as listed, once.",
    input: z.object({
      title: text,
      details: z.string().optional(),
      calls: z
        .array(z.object({ tool: text, with: object.optional() }))
        .max(100)
        .optional(),
    }),
  },
  start_workflow: {
    description:
      "Proposes a workflow. People get its form, filled in with your inputs, and only they can start it. The workflows:",
    input: z.object({ workflow: text, inputs: object.optional() }),
  },
  sleep: {
    description: "Waits for a time. A person's message ends the wait early.",
    input: z.object({
      for: text.optional().describe("A duration, such as 15m or 2h."),
      until: text.optional().describe("An ISO 8601 time."),
    }),
  },
  list_files: { description: "Lists the run's files.", input: z.object({}) },
  read_file: {
    description:
      "Reads one page of one of the run's files: text, PDF, Word or Excel (as CSV, without number formats). It also shows an image.",
    input: z.object({
      name: text,
      offset,
    }),
  },
  write_file: {
    description: "Adds a text file to the run, for people to download. It never replaces one.",
    input: z.object({ name: text, content: z.string() }),
  },
  search_knowledge: {
    description: "Searches the workflow's knowledge bases. Cite what you use by its path.",
    input: z.object({ query: text }),
  },
  read_knowledge: {
    description: "Reads a document of a knowledge base.",
    input: z.object({
      path: text,
      offset,
    }),
  },
  list_tasks: {
    description: "Lists the run's tasks and approvals, with their results.",
    input: z.object({ offset }),
  },
  note: {
    description: "Keeps a fact or your plan word for word, even when older messages are summarised.",
    input: z.object({ text: text.max(4000) }),
  },
  read_history: {
    description:
      "Reads earlier messages as they were written: those that contain `query`, or a range of numbers.",
    input: z.object({
      query: text.optional(),
      from: z.number().optional(),
      to: z.number().optional(),
      offset,
    }),
  },
  transfer: { description: "Hands the rest of the task to another agent.", input: handoff },
  delegate: {
    description: "Has another agent do a part of the task, and returns its result.",
    input: handoff,
  },
  give_verdict: {
    description: "Ends your review.",
    input: z.object({ verdict: z.enum(["approve", "changes", "reject"]), comment: z.string().optional() }),
  },
};

export type Builtin = keyof typeof builtins;
export type InputOf<Name extends Builtin> = z.infer<(typeof builtins)[Name]["input"]>;

export const isBuiltin = (name: string): name is Builtin => Object.hasOwn(builtins, name);

const schemas = new Map<Builtin, JsonObject>();

export function schemaOfBuiltin(name: Builtin): JsonObject {
  let schema = schemas.get(name);
  if (!schema) {
    const { $schema: _dialect, ...rest } = z.toJSONSchema(builtins[name].input, { io: "input" });
    schemas.set(name, (schema = rest as JsonObject));
  }
  return schema;
}

/** Models often send null for what they mean to leave out. */
export function parseInput<Name extends Builtin>(name: Name, input: unknown): InputOf<Name> | string {
  const given = object.safeParse(input).data;
  const present = given && Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  const parsed = builtins[name].input.safeParse(asMeant(schemaOfBuiltin(name), (present ?? input) as Json));
  return parsed.success
    ? (parsed.data as InputOf<Name>)
    : `The arguments are not valid.\n${z.prettifyError(parsed.error)}`;
}
