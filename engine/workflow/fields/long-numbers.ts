// Ajv knows doubles only. Where a schema or a value has a long number, Ajv is given a stand-in of the same
// type, and each keyword that compares values looks up the real one.
import type { Ajv, ValidateFunction } from "ajv";
import { mapLeaves, stringifyJson, unmark } from "../json-text.js";
import { isObject, valueAt } from "../json.js";
import { compare, isLong, isNumeric, isWhole, type Numeric } from "../numbers.js";
import type { Json } from "../types.js";

export function holdsLong(value: unknown): boolean {
  return (
    isLong(value) || (typeof value === "object" && value !== null && Object.values(value).some(holdsLong))
  );
}

/** The same text for values that JSON Schema counts as equal. */
const keyOf = (value: Json): string =>
  stringifyJson(value, (_key, part) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );

const bounded =
  (holds: (order: number) => boolean) =>
  (value: Json, bound: Json): boolean =>
    !isNumeric(value) || !isNumeric(bound) || holds(compare(value, bound));

function isMultiple(value: Numeric, step: Numeric): boolean {
  const [digits, stepDigits] = [String(value), String(step)];
  if (/^-?\d{1,200}$/.test(digits) && /^[1-9]\d{0,200}$/.test(stepDigits))
    return BigInt(digits) % BigInt(stepDigits) === 0n;
  if (isLong(value)) return isWhole(value) && Number.isInteger(1 / Number(step));
  const times = value / Number(step);
  return Math.abs(Math.round(times) - times) <= 1e-9;
}

const keywords: Record<string, [fits: (value: Json, rule: Json) => boolean, demand: string]> = {
  minimum: [bounded((order) => order >= 0), "must be >="],
  maximum: [bounded((order) => order <= 0), "must be <="],
  exclusiveMinimum: [bounded((order) => order > 0), "must be >"],
  exclusiveMaximum: [bounded((order) => order < 0), "must be <"],
  multipleOf: [
    (value, step) => !isNumeric(value) || !isNumeric(step) || isMultiple(value, step),
    "must be multiple of",
  ],
  const: [(value, only) => keyOf(value) === keyOf(only), "must be"],
  enum: [(value, choices) => [choices].flat().map(keyOf).includes(keyOf(value)), "must be one of"],
  uniqueItems: [
    (value, isAsked) => !isAsked || !Array.isArray(value) || new Set(value.map(keyOf)).size === value.length,
    "must not have duplicate items, as uniqueItems is",
  ],
};

/** For an Ajv with `passContext`, whose schemas are marked, and whose functions go through `validateExactly`. */
export function compareExactly(ajv: Ajv): void {
  for (const [keyword, [fits, demand]] of Object.entries(keywords)) {
    ajv.removeKeyword(keyword).addKeyword({
      keyword,
      errors: false,
      error: { message: ({ schema }) => `${demand} ${stringifyJson(unmark(schema))}` },
      compile(marked: Json) {
        const rule = unmark(marked);
        return function (this: { whole: unknown }, standIn: Json, context) {
          const path = (context?.instancePath ?? "").split("/").slice(1).map(unescapePointer);
          // A property's name is checked at its object's path.
          const real = typeof standIn === "string" ? standIn : valueAt(this.whole, path);
          return fits(real ?? standIn, rule);
        };
      },
    });
  }
}

export const unescapePointer = (step: string): string => step.replaceAll("~1", "/").replaceAll("~0", "~");

function standInFor(leaf: unknown): unknown {
  if (!isLong(leaf)) return leaf;
  return isWhole(leaf) ? Math.max(-Number.MAX_VALUE, Math.min(Number(leaf), Number.MAX_VALUE)) : 0.5;
}

export const withStandIns = (value: unknown): unknown => mapLeaves(value, standInFor);

/** Copies the defaults that Ajv filled in, and says whether one of them was a mark. */
function takeDefaults(value: unknown, filled: unknown): boolean {
  if (typeof filled !== "object" || filled === null) return false;
  const marks = Object.entries(filled).map(([key, item]) => {
    if (Object.hasOwn(value as object, key)) return takeDefaults(Reflect.get(value as object, key), item);
    Reflect.set(value as object, key, unmark(item));
    return holdsLong(Reflect.get(value as object, key));
  });
  return marks.includes(true);
}

export function validateExactly(validate: ValidateFunction, whole: unknown): boolean {
  const standIn = withStandIns(whole);
  const isValid = validate.call({ whole }, standIn);
  return takeDefaults(whole, standIn) ? validateExactly(validate, whole) : isValid;
}
