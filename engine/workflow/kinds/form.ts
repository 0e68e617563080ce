import { uniqBy } from "es-toolkit/array";
import { mapValues, omitBy } from "es-toolkit/object";
import { z } from "zod";
import { ExpressionError } from "../cel.js";
import { sitesIn } from "../checks/sites.js";
import { checkFields } from "../checks/values.js";
import { holdsExpression, render, type Scope } from "../expression.js";
import { stringifyJson } from "../json-text.js";
import { isObject, type Path } from "../json.js";
import { askedPeople } from "../shapes.js";
import { duration, fields, prose, type TaskBase } from "../task-parts.js";
import type { Json, JsonObject } from "../types.js";
import { none, type TaskFormat } from "./format.js";

export const formSchema = z
  .strictObject({
    prompt: prose.optional(),
    fields: fields.refine((all) => Object.keys(all).length > 0, "is empty. Add a field to fill in."),
    responder: askedPeople.optional().describe("The initiator unless set."),
    expires: duration.optional(),
  })
  .transform((written) => ({ kind: "form" as const, ...written }));

export type FormTask = TaskBase & z.output<typeof formSchema>;

export const form: TaskFormat<FormTask> = {
  key: "form",
  noun: "form",
  outputBy: "person",
  outputFields: (task) => task.fields,
  sites: ({ prompt, responder, expires, fields: asked }, { body }) => [
    ...sitesIn({ fields: asked }, body).filter(({ path }) => isComputable(path.slice(body.length + 2))),
    ...sitesIn({ prompt, responder }, body),
    ...sitesIn({ expires }, body, "duration"),
  ],
  // Whoever chooses the responder or the choices chooses the answers. A default only proposes one.
  carried: ({ responder, fields: asked }, { body }) => [
    ...sitesIn({ responder }, body),
    ...sitesIn({ fields: asked }, body).filter(({ path }) => path[body.length + 2] !== "default"),
  ],
  tools: none,
  policies: none,
  exposure: none,
  check: (task, subject) =>
    checkFields(
      mapValues(task.fields, (field) => withoutComputed(field, [])),
      subject.bodyOf(task, "fields"),
    ),
};

/** Whether an expression may stand at `path` within a field. */
const isComputable = ([key, next]: Path): boolean =>
  key === "enum" || key === "default" || (key === "items" && next === "enum");

/** What is known of a field before the run. */
function withoutComputed(schema: JsonObject, path: Path): JsonObject {
  const known = omitBy(
    schema,
    (value, key) => isComputable([...path, key]) && holdsExpression(value),
  ) as JsonObject;
  return isObject(known.items)
    ? { ...known, items: withoutComputed(known.items, [...path, "items"]) }
    : known;
}

/** The field with its expressions worked out. A default that yields null is left out. */
export function withComputed(schema: JsonObject, scope: Scope, path: Path = []): JsonObject {
  const entries = Object.entries(schema).flatMap(([key, value]) => {
    if (key === "items" && isObject(value)) return [[key, withComputed(value, scope, [...path, key])]];
    if (!isComputable([...path, key]) || !holdsExpression(value)) return [[key, value]];
    const computed = render(value, scope);
    if (key === "enum") return [[key, choicesIn(computed, value)]];
    return computed === null ? [] : [[key, computed]];
  });
  return Object.fromEntries(entries) as JsonObject;
}

const MOST_CHOICES = 2000;

function choicesIn(list: Json, written: Json): Json[] {
  const fault = (cause: string): Error =>
    new ExpressionError(typeof written === "string" ? written : "enum", cause);
  if (!Array.isArray(list))
    throw fault(`yields ${stringifyJson(list).slice(0, 80)}, not a list. Give enum a list.`);
  const choices = uniqBy(list, (choice) => stringifyJson(choice));
  if (!choices.length)
    throw fault("yields no choices, so nobody could answer. Skip the form with if when there are none.");
  if (choices.length <= MOST_CHOICES) return choices;
  throw fault(`yields ${choices.length} choices, over the limit of ${MOST_CHOICES}. Filter the list.`);
}
