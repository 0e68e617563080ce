// MCP allows schemas that make a provider refuse the whole request. The gateway still checks the original.
import { omit } from "es-toolkit/object";
import { parseJson, stringifyJson } from "../workflow/json-text.js";
import { isObject } from "../workflow/json.js";
import { isNumeric } from "../workflow/numbers.js";
import type { Json, JsonObject } from "../workflow/types.js";

/** OpenAI refuses an array without `items`, and Anthropic the older way of writing a tuple. */
function withItems(value: unknown): unknown {
  if (!isObject(value) || ![value.type].flat().includes("array")) return value;
  const { items = {} } = value;
  return Array.isArray(items) ? { ...value, prefixItems: items, items: {} } : { ...value, items };
}

/** OpenAI and Google refuse a pattern in syntax that Python lacks, such as `\p{L}` or a named group. */
function withPlainPattern(value: unknown): unknown {
  if (!isObject(value) || typeof value.pattern !== "string") return value;
  const { pattern, description, ...rest } = value;
  if (!/\\[pPu]\{|\(\?<|\[\^\]/.test(pattern)) return value;
  return { ...rest, description: sentences(description, `Must match /${pattern}/u.`) };
}

/**
 * Gemini refuses a request whose `maxItems` add up to about a thousand. llama.cpp cannot build a grammar with a
 * `maxLength` of two thousand, and then holds none of the model's calls to their schemas.
 */
function withoutMaximums(value: unknown): unknown {
  if (!isObject(value)) return value;
  const bounded = Object.entries({ maxItems: "items", maxLength: "characters" }).filter(([key]) =>
    isNumeric(value[key]),
  );
  if (bounded.length === 0) return value;
  const words = bounded.map(([key, unit]) => `At most ${stringifyJson(value[key])} ${unit}.`);
  return {
    ...omit(
      value,
      bounded.map(([key]) => key),
    ),
    description: sentences(value.description, ...words),
  };
}

const sentences = (...texts: unknown[]): string => texts.filter((text) => typeof text === "string").join(" ");

/** Anthropic refuses other names for arguments, such as `$filter` or `ids[]`. */
const isPlainName = (name: Json): boolean => typeof name === "string" && /^[\w.-]{1,64}$/.test(name);

/** Each property of any branch, with the different schemas that it has there. */
function propertiesAcross(branches: Json[]): JsonObject {
  const found = new Map<string, Map<string, Json>>();
  for (const branch of branches) {
    const properties = isObject(branch) && isObject(branch.properties) ? branch.properties : {};
    for (const [name, schema] of Object.entries(properties))
      found.set(name, (found.get(name) ?? new Map<string, Json>()).set(stringifyJson(schema), schema));
  }
  return Object.fromEntries(
    [...found].map(([name, schemas]) => {
      const anyOf = [...schemas.values()];
      return [name, anyOf.length > 1 ? { anyOf } : (anyOf[0] ?? {})];
    }),
  );
}

/** Providers want a plain object with `properties` at the top, so other rules there are put in words. */
export function portable(schema: JsonObject): JsonObject {
  const mend = (_key: string, value: unknown): unknown => withoutMaximums(withPlainPattern(withItems(value)));
  const mended = parseJson(stringifyJson(schema, mend)) as JsonObject;
  const { $schema: _dialect, oneOf, anyOf, allOf, not, enum: choices, ...plain } = mended;
  const branches = [oneOf ?? [], anyOf ?? [], allOf ?? []].flat();
  const all = Object.entries({ ...propertiesAcross(branches), ...propertiesAcross([plain]) });
  const properties = Object.fromEntries(all.filter(([name]) => isPlainName(name)));
  const odd = all.filter(([name]) => !isPlainName(name));
  const required = Array.isArray(plain.required) ? plain.required : undefined;
  const others = odd.length > 0 && { properties: Object.fromEntries(odd), required };
  const rules = stringifyJson({ oneOf, anyOf, allOf, not, enum: choices, ...others });
  const description = sentences(plain.description, rules !== "{}" && `The arguments must also fit ${rules}`);
  return {
    ...plain,
    type: "object",
    properties,
    ...(others && { required: required?.filter(isPlainName) ?? [], additionalProperties: true }),
    ...(description && { description }),
  };
}
