import { DateTime } from "luxon";
import { stringifyJson } from "../json-text.js";
import { isObject } from "../json.js";
import { type Numeric, numberSpelt } from "../numbers.js";
import { suggestion } from "../suggest.js";
import { parseMoment, TimeError } from "../time.js";
import type { Fields, Json, JsonObject } from "../types.js";
import { parseTypedJson } from "./typed-json.js";

class Unreadable extends Error {}

/** Turns `key=value` words into typed values. Bounds and missing fields are left to `checkValues`. */
export function valuesFromText(
  fields: Fields,
  typed: Record<string, string>,
): { values: JsonObject; errors: Record<string, string> } {
  const known = new Map(Object.entries(fields).map((entry) => [entry[0].toLowerCase(), entry]));
  const values = new Map<string, Json>();
  const errors = new Map<string, string>();
  for (const [word, text] of Object.entries(typed)) {
    const [name = word, field] = known.get(word.toLowerCase()) ?? [];
    try {
      if (!field)
        throw new Unreadable(`is not expected. ${suggestion(word, Object.keys(fields), "Leave it out.")}`);
      if (values.has(name)) throw new Unreadable("is given twice. Give it once.");
      values.set(name, valueFromText(field, text));
    } catch (error) {
      if (!(error instanceof Unreadable || error instanceof TimeError)) throw error;
      errors.set(name, error instanceof TimeError ? `cannot be read: ${error.message}` : error.message);
    }
  }
  return { values: Object.fromEntries(values), errors: Object.fromEntries(errors) };
}

function valueFromText(field: JsonObject, text: string): Json {
  const word = text.trim();
  const choice = choiceOf(field, word);
  if (choice !== undefined) return choice;
  const types = [field.type].flat();
  switch (types.includes("string") ? "string" : types.find((type) => type !== "null")) {
    case "integer":
    case "number":
      return numberOf(word);
    case "boolean":
      if (/^(true|yes|y|on|1)$/i.test(word)) return true;
      if (/^(false|no|n|off|0)$/i.test(word)) return false;
      throw new Unreadable("must be true or false");
    case "array": {
      if (word.startsWith("[")) return jsonOf(word);
      const items = word.split(",").map((item) => item.trim());
      return items
        .filter(Boolean)
        .map((item) => valueFromText(isObject(field.items) ? field.items : {}, item));
    }
    case "object":
      return jsonOf(word);
    default:
      return field.format === "date" || field.format === "date-time"
        ? dateOf(word, field.format)
        : field.format === "user"
          ? word.replace(/^<@(\w+)(\|[^>]*)?>$/, "$1")
          : text;
  }
}

function choiceOf(field: JsonObject, word: string): Json | undefined {
  const branches = [field.oneOf ?? field.anyOf ?? []].flat().filter(isObject);
  const choices = [
    ...[field.enum ?? []].flat().map((value) => ({ value, label: value })),
    ...branches.flatMap(({ const: value, title }) => [
      { value, label: value },
      { value, label: title },
    ]),
  ].map(({ value, label }) => ({
    value,
    label: typeof label === "string" ? label : stringifyJson(label ?? null),
  }));
  const exact = choices.find(({ label }) => label === word);
  if (exact) return exact.value;
  const alike = new Set(
    choices.filter(({ label }) => label.toLowerCase() === word.toLowerCase()).map(({ value }) => value),
  );
  return alike.size === 1 ? [...alike][0] : undefined;
}

function numberOf(word: string): Numeric {
  const plain = word.normalize("NFKC").replace("−", "-");
  if (/^[+-]?[\d.]*\d,\d[\d,.]*$/.test(plain)) {
    throw new Unreadable("has a comma, which could mark thousands or decimals. Write it like 1500 or 1.5");
  }
  const number = numberSpelt(plain);
  if (number === undefined) throw new Unreadable("must be a number");
  return number;
}

function jsonOf(word: string): Json {
  try {
    return parseTypedJson(word);
  } catch {
    throw new Unreadable('must be JSON, such as {"size": 2} or ["a", "b"]');
  }
}

/** No clock or zone is known here, so only a text that needs neither is respelt; the rest meet the format check. */
function dateOf(word: string, format: "date" | "date-time"): string {
  if (!/\d{4}/.test(word)) return word;
  const moment = parseMoment(word, 0, "UTC");
  const utc = DateTime.fromMillis(moment, { zone: "UTC" });
  if (format === "date") return /\d:\d/.test(word) ? word : (utc.toISODate() ?? word);
  if (moment === parseMoment(word, 0, "Asia/Tokyo")) return utc.toISO({ suppressMilliseconds: true }) ?? word;
  throw new Unreadable("has no time zone. Add one, such as UTC, +01:00 or Europe/Berlin");
}
