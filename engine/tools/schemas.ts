// Tools' schemas come from many generators and drafts. A validator or a provider refuses a whole schema
// over one keyword, so each is rewritten to what its author meant, and left out if it can mean nothing.
import { mapValues } from "es-toolkit/object";
import { referredTo } from "../workflow/fields/branches.js";
import { isObject, stringsIn } from "../workflow/json.js";
import { isNumeric } from "../workflow/numbers.js";
import type { Json, JsonObject } from "../workflow/types.js";

const words = (text: string): Set<string> => new Set(text.split(/\s+/));

const holdingSchemas = words(`items prefixItems additionalItems contains additionalProperties propertyNames
  unevaluatedItems unevaluatedProperties not if then else allOf anyOf oneOf`);
const namingSchemas = words("properties patternProperties dependentSchemas $defs definitions");
const holdingLists = words("allOf anyOf oneOf prefixItems enum");
const holdingNumbers = words(`minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
  minItems maxItems minProperties maxProperties minContains maxContains`);
const types = words("string number integer boolean array object null");

/** A copy of `schema`, with `change` applied to the schemas directly within it. */
export function mapSubschemas(schema: JsonObject, change: (subschema: Json) => Json): JsonObject {
  return mapValues(schema, (value, keyword) => {
    if (namingSchemas.has(String(keyword)) && isObject(value))
      return mapValues(value, (each) => change(each));
    if (!holdingSchemas.has(String(keyword)) || value === null) return value;
    return Array.isArray(value) ? value.map((each) => change(each)) : change(value);
  });
}

function isPattern(value: Json): boolean {
  try {
    return typeof value === "string" && Boolean(new RegExp(value));
  } catch {
    return false;
  }
}

function isUsable(keyword: string, value: Json): boolean {
  if (holdingNumbers.has(keyword)) return isNumeric(value);
  if (holdingLists.has(keyword)) return Array.isArray(value) && value.length > 0;
  if (namingSchemas.has(keyword)) return isObject(value);
  if (keyword === "pattern") return isPattern(value);
  if (keyword === "required") return Array.isArray(value) && value.every((name) => typeof name === "string");
  if (keyword === "uniqueItems") return typeof value === "boolean";
  if (keyword === "format") return typeof value === "string";
  return value !== null || keyword === "const" || keyword === "default";
}

/** Draft 4 has `exclusiveMinimum: true` beside `minimum`. */
function withNumericBounds(schema: JsonObject): JsonObject {
  const { minimum = null, maximum = null } = schema;
  return {
    ...schema,
    ...(schema.exclusiveMinimum === true && { exclusiveMinimum: minimum, minimum: null }),
    ...(schema.exclusiveMaximum === true && { exclusiveMaximum: maximum, maximum: null }),
  };
}

/** Draft 3 has `required: true` on the property itself. */
function withRequiredListed(schema: JsonObject): JsonObject {
  const marked = Object.entries(isObject(schema.properties) ? schema.properties : {}).flatMap(
    ([name, property]) => (isObject(property) && property.required === true ? name : []),
  );
  const listed = Array.isArray(schema.required) ? schema.required : [];
  return marked.length > 0 ? { ...schema, required: [...new Set([...listed, ...marked])] } : schema;
}

/** A type of some programming language, such as `any` or `int`, says nothing that can be checked. */
function withKnownTypes({ type, ...rest }: JsonObject): JsonObject {
  const named = [type].flat().map((name) => (typeof name === "string" ? name.toLowerCase() : "null"));
  if (!type || !named.every((name) => types.has(name))) return rest;
  return { type: Array.isArray(type) ? named : (named[0] ?? []), ...rest };
}

/** OpenAPI 3.0 has `nullable: true` in place of a type. */
function withNull({ nullable, ...schema }: JsonObject): JsonObject {
  if (nullable !== true) return schema;
  if (["$ref", "allOf", "anyOf", "oneOf", "const"].some((keyword) => keyword in schema))
    return { anyOf: [schema, { type: "null" }] };
  const also = (listed: Json, one: Json): Json[] => [...new Set([listed, one].flat())];
  return {
    ...schema,
    ...(schema.type && { type: also(schema.type, "null") }),
    ...(schema.enum && { enum: also(schema.enum, null) }),
  };
}

/** The schema of a tool's arguments, which are always an object. */
export function mendSchema(root: unknown): JsonObject {
  if (!isObject(root)) return { type: "object" };
  const hasOlderTuples = typeof root.$schema === "string" && root.$schema.includes("draft-0");
  const anchors = new Set(
    stringsIn(root).flatMap(
      ({ text, path }) => ({ $id: text, $anchor: `#${text}` })[path.at(-1) ?? ""] ?? [],
    ),
  );
  const resolves = (ref: Json | undefined): ref is string =>
    typeof ref === "string" && (anchors.has(ref) || referredTo(root, ref) !== undefined);

  function mend(written: Json): Json {
    if (!isObject(written)) return typeof written === "boolean" ? written : {};
    const { $ref, id: _draft4Id, ...rest } = withRequiredListed(withNumericBounds(withKnownTypes(written)));
    const usable = Object.entries(rest).filter(([keyword, value]) => isUsable(keyword, value));
    const schema = mapSubschemas({ ...(resolves($ref) && { $ref }), ...Object.fromEntries(usable) }, mend);
    if (hasOlderTuples || !Array.isArray(schema.items)) return withNull(schema);
    const { items: prefixItems, additionalItems: items = {}, ...others } = schema;
    return withNull({ ...others, prefixItems, items });
  }
  return mend({ ...root, type: "object", nullable: false }) as JsonObject;
}
