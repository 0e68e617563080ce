// MCP allows schemas that make a provider refuse the whole request. The gateway still checks the original.
import { isObject } from "../workflow/json.js";
import type { Json, JsonObject } from "../workflow/types.js";

/** OpenAI refuses an array without `items`, and Anthropic the older way of writing a tuple. */
function withItems(_key: string, value: unknown): unknown {
  if (!isObject(value) || ![value.type].flat().includes("array")) return value;
  const { items = {} } = value;
  return Array.isArray(items) ? { ...value, prefixItems: items, items: {} } : { ...value, items };
}

/** Each property of any branch, with the different schemas that it has there. */
function propertiesAcross(branches: Json[]): JsonObject {
  const found = new Map<string, Map<string, Json>>();
  for (const branch of branches) {
    const properties = isObject(branch) && isObject(branch.properties) ? branch.properties : {};
    for (const [name, schema] of Object.entries(properties))
      found.set(name, (found.get(name) ?? new Map<string, Json>()).set(JSON.stringify(schema), schema));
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
  const mended = JSON.parse(JSON.stringify(schema, withItems)) as JsonObject;
  const { $schema: _dialect, oneOf, anyOf, allOf, not, enum: choices, ...plain } = mended;
  const branches = [oneOf ?? [], anyOf ?? [], allOf ?? []].flat();
  const properties = { ...propertiesAcross(branches), ...propertiesAcross([plain]) };
  const rules = JSON.stringify({ oneOf, anyOf, allOf, not, enum: choices });
  const description = [plain.description, rules !== "{}" && `The arguments must also fit ${rules}`]
    .filter((text) => typeof text === "string")
    .join(" ");
  return { ...plain, type: "object", properties, ...(description && { description }) };
}
