// What the declared fields say of a value's type, before any run.
import type { Reference } from "../cel.js";
import type { Fault } from "../document.js";
import { isTemplate, wholeExpression } from "../expression.js";
import { isObject, type Path, valueAt } from "../json.js";
import { suggestion } from "../suggest.js";
import type { Json, JsonObject, Task } from "../types.js";
import { wellFormedAt } from "./sites.js";
import type { Subject } from "./subject.js";

/** Unset if any type may come. Whole numbers count as numbers. */
export function typesOf(schema: Json | undefined): string[] | undefined {
  if (!isObject(schema)) return undefined;
  const isText =
    schema.format !== undefined ||
    (Array.isArray(schema.enum) && schema.enum.every((one) => typeof one === "string"));
  const types = [schema.type ?? (isText ? "string" : [])].flat() as string[];
  return types.length > 0 ? types.map((type) => (type === "integer" ? "number" : type)) : undefined;
}

/** The declared field in which a reference begins, and how many of its steps lead there. */
function fieldOf(
  subject: Subject,
  reader: Task | undefined,
  reference: Reference,
): [Json | undefined, number] {
  const [variable, key = "", part, field = ""] = reference;
  const outputField = (task: Task | undefined, name: string): Json | undefined =>
    task && valueAt(subject.outputFieldsOf(task), [name]);
  if (variable === "inputs") return [valueAt(subject.workflow.inputs, [key]), 2];
  if (variable === "output") return [outputField(reader, key), 2];
  if (variable === "tasks" && part === "output")
    return [outputField(subject.outline.find(reader, key), field), 4];
  const list = reader && subject.outline.listOf(reader, variable);
  if (!list) return [undefined, 1];
  return [
    variable === "index" ? { type: "integer" } : valueAt(schemaOfValue(subject, list, list.in), ["items"]),
    1,
  ];
}

const propertyOf = (schema: Json | undefined, key: string): Json | undefined =>
  valueAt(schema, ["properties", key]);

/** Unset where it is not known. */
export function schemaOfValue(subject: Subject, reader: Task, value: Json | undefined): Json | undefined {
  if (typeof value !== "string") return Array.isArray(value) ? { type: "array" } : undefined;
  const [expression] = wellFormedAt({ text: value, path: [], use: "template" });
  if (!expression) return isTemplate(value) ? undefined : { type: "string" };
  if (!wholeExpression(value)) return { type: "string" };
  const [reference] = expression.references;
  if (reference?.join(".") !== expression.source) return undefined;
  const [field, steps] = fieldOf(subject, reader, reference);
  return reference.slice(steps).reduce(propertyOf, field);
}

export function* checkList(subject: Subject, reader: Task, value: Json, path: Path): Generator<Fault> {
  const types = typesOf(schemaOfValue(subject, reader, value));
  if (types && !types.includes("array"))
    yield {
      path,
      message: `${path.join(".")} must be a list, and this gives ${types.join(" or ")}. Write [a, b], or one \${{ … }} that yields a list, with no text around it.`,
    };
}

/** Refuses a field of a value that cannot have it, which would fail only when the task is reached. */
export function* checkFieldsRead(
  subject: Subject,
  reader: Task | undefined,
  reference: Reference,
  path: Path,
): Generator<Fault> {
  let [schema, steps] = fieldOf(subject, reader, reference);
  for (const key of reference.slice(steps)) {
    const name = reference.slice(0, steps++).join(".");
    const fix = isObject(schema) && whyNoField(schema, name, key);
    if (fix) return yield { path, message: `${name} has no field "${key}"${fix}` };
    schema = propertyOf(schema, key);
  }
}

function whyNoField(schema: JsonObject, name: string, key: string): string | undefined {
  const types = typesOf(schema);
  if (schema.format === "user") return `: it is a person's id. Write person(${name}).${key}.`;
  if (schema.format === "file") return `: it is a file's name. Read the file with fileText(${name}).`;
  if (types && !types.includes("object"))
    return `: its type is ${types.join(" or ")}. Remove .${key}, or change the type.`;
  const isClosed = schema.additionalProperties === false && !schema.patternProperties;
  if (!isClosed || propertyOf(schema, key) !== undefined) return undefined;
  return `. ${suggestion(key, Object.keys(schema.properties ?? {}), "Declare it under properties.")}`;
}
