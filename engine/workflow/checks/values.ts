import { createRequire } from "node:module";
import type * as Cron from "cron-parser";
import { LRUCache } from "lru-cache";
import type { Fault } from "../document.js";
import { checkValues, describeErrors, inPlainWords, schemaOf } from "../fields.js";
import type { Path } from "../json.js";
import { nearest, quoted } from "../suggest.js";
import type { Fields, JsonObject } from "../types.js";
import { strictAjv } from "../validator.js";
import { unknown } from "./names.js";
import type { Subject } from "./subject.js";

export function* checkFields(subject: Subject): Generator<Fault> {
  yield* faultsIn(subject.workflow.inputs, ["inputs"]);
  for (const task of subject.workflow.tasks) {
    if (task.kind === "form") yield* faultsIn(task.fields, subject.bodyOf(task, "fields"));
    if (task.kind === "agent" && task.output) yield* faultsIn(task.output, subject.bodyOf(task, "output"));
  }
}

function* faultsIn(fields: Fields, path: Path): Generator<Fault> {
  for (const [name, field] of Object.entries(fields)) {
    for (const fault of verdicts.memo(JSON.stringify(field))) {
      yield { path: [...path, name, ...fault.path], message: `The field "${name}" ${fault.message}` };
    }
  }
}

/** Compiling a schema is the slowest part of a check, and most fields are alike. */
const verdicts = new LRUCache<string, Fault[]>({
  max: 5000,
  memoMethod: (text) => [...faultsOf(JSON.parse(text) as JsonObject)].slice(0, 1),
});

function* faultsOf({ optional: _, ...field }: JsonObject): Generator<Fault> {
  if (typeof field.required === "boolean") {
    return yield {
      path: ["required"],
      message: "is required unless it has a default or optional: true. Remove required.",
    };
  }
  if (Object.keys(field).every((key) => ["type", "title", "description"].includes(key))) return;
  const ajv = strictAjv();
  if (!ajv.validateSchema(field)) {
    for (const error of ajv.errors ?? []) {
      const path = error.instancePath.split("/").slice(1);
      yield { path, message: `is not a valid JSON Schema: ${path.join(".")} ${inPlainWords(error)}.` };
    }
    return;
  }
  const { default: _default, ...bare } = field;
  const schema = schemaOf({ value: bare });
  try {
    const fits = ajv.compile(schema);
    const samples = [
      ...[field.enum ?? []].flat().map((value) => ["enum", value] as const),
      ["default", field.default] as const,
    ];
    for (const [key, value] of samples) {
      if (value === undefined || fits({ value })) continue;
      const [error] = fits.errors ?? [];
      const quoting =
        typeof value === "string"
          ? "Remove its quotes, or change the type."
          : "Put it in quotes, or change the type.";
      const fix = error?.keyword === "type" ? quoting : "Correct one of the two.";
      yield {
        path: [key],
        message: `does not allow ${JSON.stringify(value).slice(0, 80)} from its own ${key}, which ${error && inPlainWords(error)}. ${fix}`,
      };
    }
  } catch (error) {
    yield refusalOf((error as Error).message);
  } finally {
    ajv.removeSchema(schema);
  }
  for (const [low, high] of [
    ["minimum", "maximum"],
    ["minLength", "maxLength"],
    ["minItems", "maxItems"],
  ] as const) {
    if (Number(field[low]) > Number(field[high]))
      yield { path: [low], message: `has a ${low} above its ${high}, so nothing fits. Swap them.` };
  }
}

function refusalOf(message: string): Fault {
  const [, what, word = ""] = /unknown (keyword|format):? "(.*?)"/.exec(message) ?? [];
  if (what === undefined) return { path: [], message: `is not a valid JSON Schema: ${message}. Correct it.` };
  const { formats, RULES } = strictAjv();
  const meant = nearest(
    word,
    what === "format" ? Object.keys(formats) : ["optional", ...Object.keys(RULES.keywords)],
  );
  return {
    path: [what === "format" ? "format" : word],
    message: `has an unknown ${what} ${quoted(word)}. ${meant ? `Did you mean "${meant}"?` : "Remove it, or use one from JSON Schema."}`,
  };
}

export function* checkSchedules({ workflow, environments }: Subject): Generator<Fault> {
  for (const [index, { cron, channel, environment, inputs }] of workflow.schedules.entries()) {
    const path = ["schedules", index];
    const cause = cronFault(cron);
    if (cause) {
      yield {
        path: [...path, "cron"],
        message: `${quoted(cron)} is not a cron schedule: ${cause}. Write minute, hour, day, month and weekday, such as "0 9 * * 1-5".`,
      };
    }
    if (workflow.audience === "channel" && channel === undefined) {
      yield {
        path,
        message: "This workflow's audience is a channel, and its schedule names none. Add channel.",
      };
    }
    if (environment !== undefined) {
      yield* unknown(
        "environment",
        environment,
        environments.map(({ name }) => name),
        [...path, "environment"],
        "Remove it.",
      );
    }
    const checked = checkValues(schemaOf(workflow.inputs), inputs);
    if (!checked.ok)
      yield {
        path: [...path, "inputs"],
        message: `This schedule could never start a run. Correct its inputs: ${describeErrors(checked.errors)}`,
      };
  }
}

function cronFault(cron: string): string | undefined {
  // The parser would fill in missing fields, and guess wrong.
  if (!cron.startsWith("@") && cron.split(/\s+/).length < 5) return "it has fewer than five fields";
  const { CronExpressionParser } = createRequire(import.meta.url)("cron-parser") as typeof Cron;
  try {
    CronExpressionParser.parse(cron, { currentDate: 0, tz: "UTC" }).next();
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
