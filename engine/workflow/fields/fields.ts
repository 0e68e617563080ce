import type { ErrorObject } from "ajv";
import { mapValues, omit } from "es-toolkit/object";
import truncate from "es-toolkit/compat/truncate";
import { LRUCache } from "lru-cache";
import { mapLeaves, parseJson, stringifyJson } from "../json-text.js";
import { isObject } from "../json.js";
import type { Fields, Json, JsonObject } from "../types.js";
import { unescapePointer } from "./long-numbers.js";
import { constantsOf, inPlainWords } from "./plain-words.js";
import { argumentsValidator, type Validator, valuesValidator } from "./validator.js";

/** Errors are by top-level field name, or "" for the whole. Each reads on from the name: "is required". */
export type Checked = { ok: true; values: JsonObject } | { ok: false; errors: Record<string, string> };

const schemas = new LRUCache<string, JsonObject>({
  max: 2000,
  memoMethod(text) {
    const fields = Object.entries(parseJson(text) as Fields);
    return {
      type: "object",
      properties: Object.fromEntries(fields.map(([name, { optional: _, ...schema }]) => [name, schema])),
      required: fields.filter(([, field]) => isRequired(field)).map(([name]) => name),
      additionalProperties: false,
    };
  },
});

export function isRequired(field: JsonObject): boolean {
  return field.default === undefined && field.optional !== true;
}

export function schemaOf(fields: Fields): JsonObject {
  return schemas.memo(stringifyJson(fields));
}

/** For our own and people's values: fills in defaults on a copy, and converts nothing. */
export function checkValues(schema: JsonObject, values: unknown): Checked {
  if (!isObject(values))
    return { ok: false, errors: { "": "The values must be an object of names and values" } };
  const copy = mapLeaves(values, (leaf) => leaf) as JsonObject;
  const errors = errorsOf(valuesValidator, schema, copy);
  return errors ? { ok: false, errors } : { ok: true, values: copy };
}

/** For a form that showed its defaults: an optional field that someone emptied is to stay out. */
export function withoutDefaults(schema: JsonObject): JsonObject {
  if (!isObject(schema.properties)) return schema;
  const required = Array.isArray(schema.required) ? schema.required : [];
  const properties = mapValues(schema.properties, (field, name) =>
    isObject(field) && !required.includes(name) ? omit(field, ["default"]) : field,
  );
  return { ...schema, properties };
}

/** Takes a name in any letter case. Of one that is given twice, the misspelt is reported as not expected. */
export function checkInputs(fields: Fields, inputs: Record<string, unknown>): Checked {
  const lacking = Object.keys(fields).filter((name) => !Object.hasOwn(inputs, name));
  const open = new Map(lacking.map((name) => [name.toLowerCase(), name]));
  const nameOf = (given: string): string => {
    const name = open.get(given.toLowerCase()) ?? given;
    open.delete(given.toLowerCase());
    return name;
  };
  const values = Object.fromEntries(Object.entries(inputs).map(([given, value]) => [nameOf(given), value]));
  const checked = checkValues(schemaOf(fields), values);
  const blank = Object.entries(fields).filter(([name, field]) => isLeftBlank(field, values[name]));
  if (blank.length === 0) return checked;
  const errors = Object.fromEntries(blank.map(([name]) => [name, "must not be empty"]));
  return { ok: false, errors: { ...errors, ...(!checked.ok && checked.errors) } };
}

/** A form takes no blank for a required text, so no other way in does. A menu may offer one, and `minLength: 0` allows it. */
const isLeftBlank = (field: JsonObject, value: unknown): boolean =>
  typeof value === "string" &&
  !value.trim() &&
  isRequired(field) &&
  field.minLength !== 0 &&
  !(field.enum ?? field.oneOf ?? field.anyOf);

export const hasFormat = (field: Json | undefined, format: "user" | "file"): boolean =>
  isObject(field) && (isObject(field.items) ? field.items : field).format === format;

/** Changes each value of a field of that format, and each item of a list of them, in the order of the fields. */
export function mapFormat(
  fields: JsonObject,
  values: JsonObject,
  format: "user" | "file",
  change: (text: string, field: string) => string,
): JsonObject {
  const changed = Object.entries(fields).flatMap(([name, field]): [string, Json][] => {
    if (!hasFormat(field, format) || !Object.hasOwn(values, name)) return [];
    const one = (item: Json): Json => (typeof item === "string" ? change(item, name) : item);
    const value = values[name] ?? null;
    return [[name, Array.isArray(value) ? value.map(one) : one(value)]];
  });
  return changed.length ? { ...values, ...Object.fromEntries(changed) } : values;
}

export function valuesWithFormat(fields: JsonObject, values: JsonObject, format: "user" | "file"): string[] {
  const found: string[] = [];
  mapFormat(fields, values, format, (text) => (found.push(text), text));
  return found;
}

export const filesNamedIn = (fields: JsonObject, values: JsonObject): string[] =>
  valuesWithFormat(fields, values, "file");

/** Why these arguments do not fit a tool's schema, if they do not. A broken schema fits nothing. */
export function checkArguments(schema: JsonObject, args: unknown): string | undefined {
  const errors = argumentErrors(schema, args);
  return errors && describeErrors(errors);
}

export function argumentErrors(schema: JsonObject, args: unknown): Record<string, string> | undefined {
  return errorsOf(argumentsValidator, schema, args);
}

export function describeErrors(errors: Record<string, string>): string {
  return Object.entries(errors)
    .map(([name, error]) => `${name} ${error}`.trim())
    .join("; ");
}

const MOST_ERRORS = 50;
const LONGEST_NAME = 200;

function errorsOf(
  validatorOf: (schema: JsonObject) => Validator,
  schema: JsonObject,
  value: unknown,
): Record<string, string> | undefined {
  let found: ErrorObject[];
  try {
    found = validatorOf(schema)(value);
  } catch (error) {
    return { "": `The values cannot be checked against their schema: ${(error as Error).message}` };
  }
  if (found.length === 0) return undefined;
  const errors = new Map<string, string>();
  // A failed choice comes after its branches, and says more than any one of them.
  const choices = found.filter(({ keyword }) => keyword === "oneOf" || keyword === "anyOf");
  for (const error of [...choices.filter((choice) => constantsOf(choice.schema)), ...found]) {
    const { missingProperty, additionalProperty } = error.params as Record<string, string | undefined>;
    const steps = error.instancePath.split("/").slice(1);
    const named =
      missingProperty ?? (additionalProperty && truncate(additionalProperty, { length: LONGEST_NAME }));
    const [name = "", ...within] = [...steps.map(unescapePointer), ...(named === undefined ? [] : [named])];
    if (errors.has(name)) continue;
    const place = within.length > 0 ? `at ${within.join(".")} ` : name === "" ? "The whole " : "";
    if (errors.set(name, place + inPlainWords(error)).size === MOST_ERRORS) break;
  }
  return Object.fromEntries(errors);
}
