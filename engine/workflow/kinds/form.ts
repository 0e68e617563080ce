import { mapValues, omitBy } from "es-toolkit/object";
import { z } from "zod";
import { sitesIn } from "../checks/sites.js";
import { checkFields } from "../checks/values.js";
import { holdsExpression } from "../expression.js";
import { isObject, type Path } from "../json.js";
import { askedPeople } from "../shapes.js";
import { duration, fields, prose, type TaskBase } from "../task-parts.js";
import type { JsonObject } from "../types.js";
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
