// The schemas in an OpenAPI document, which refer to each other and often in circles.
import { omitBy } from "es-toolkit/object";
import { referredTo } from "../../workflow/fields/branches.js";
import { isObject } from "../../workflow/json.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import { mapSubschemas, mendSchema } from "../schemas.js";

/** References are written out, which models and forms read best, until a tool's schema has had this many. */
const MOST_WRITTEN_OUT = 100;

/** What costs a model tokens and tells it nothing, or would make a reference mean something else. */
const isNoise = (_: Json, keyword: string | number): boolean =>
  /^(x-.*|xml|example|examples|externalDocs|discriminator|\$id|\$schema)$/.test(String(keyword));

export const objectOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
export const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

class BrokenReference extends Error {
  constructor(ref: string) {
    super(
      ref.startsWith("#")
        ? `it refers to "${ref}", which leads nowhere. Mend the file.`
        : `it refers to "${ref}", and other files are not read. Bundle them into one.`,
    );
  }
}

/** The object itself, or the one that its `$ref` leads to. */
export function resolved(document: JsonObject, value: Json | undefined, passed: string[] = []): JsonObject {
  const { $ref, ...own } = objectOf(value);
  if (typeof $ref !== "string") return own;
  const target = passed.includes($ref) ? undefined : referredTo(document, $ref);
  if (target === undefined) throw new BrokenReference($ref);
  return { ...resolved(document, target, [...passed, $ref]), ...own };
}

export interface Fields {
  /** Each with the schemas that it has in the different branches. */
  properties: Map<string, Json[]>;
  required: Set<Json>;
  isOpen: boolean;
}

/** The fields of a body, across `allOf` and the choices. Undefined if it cannot be an object. */
export function fieldsOf(
  document: JsonObject,
  written: Json | undefined,
  passed = new Set<Json>(),
): Fields | undefined {
  const fields: Fields = { properties: new Map(), required: new Set(), isOpen: false };
  const { $ref } = objectOf(written);
  if ($ref && passed.has($ref)) return fields;
  if ($ref) passed.add($ref);
  const schema = resolved(document, written);
  const within = (branches: Json[]): Fields[] =>
    branches.flatMap((branch) => fieldsOf(document, branch, passed) ?? []);
  const choices = [...listOf(schema.oneOf), ...listOf(schema.anyOf)];
  const [parts, chosen] = [within(listOf(schema.allOf)), within(choices)];
  const mayBeObject = [schema.type ?? (schema.items ? "array" : "object")].flat().includes("object");
  if (!mayBeObject || parts.length < listOf(schema.allOf).length || (choices.length && !chosen.length))
    return undefined;

  const own = Object.entries(objectOf(schema.properties)).map(([name, one]) => [name, [one]] as const);
  for (const [name, schemas] of [...own, ...[...parts, ...chosen].flatMap((each) => [...each.properties])])
    fields.properties.set(name, [...(fields.properties.get(name) ?? []), ...schemas]);
  fields.required = new Set([...listOf(schema.required), ...parts.flatMap((part) => [...part.required])]);
  fields.isOpen =
    Boolean(schema.additionalProperties || schema.patternProperties) ||
    [...parts, ...chosen].some(({ isOpen }) => isOpen);
  return fields;
}

/** The server fills in such a property, so a request need not, although the schema requires it. */
export function isReadOnly(document: JsonObject, property: Json | undefined): boolean {
  const { $ref, readOnly } = objectOf(property);
  return (readOnly ?? (typeof $ref === "string" && objectOf(referredTo(document, $ref)).readOnly)) === true;
}

/** A schema that stands by itself: what it refers to is written out, or else copied into its `$defs`. */
export function selfContained(document: JsonObject, root: JsonObject): JsonObject {
  const defined = new Map<string, string>();
  let writtenOut = 0;

  function copy(written: Json, within: string[]): Json {
    if (!isObject(written)) return written;
    const { $ref, ...schema } = omitBy(written, isNoise) as JsonObject;
    const target = typeof $ref === "string" ? referredTo(document, $ref) : undefined;
    const own = mapSubschemas(schema, (subschema) => copy(subschema, within));
    if (Array.isArray(own.required)) {
      const properties = objectOf(schema.properties);
      own.required = own.required.filter((name) => !isReadOnly(document, properties[name as string]));
    }
    if (typeof $ref !== "string" || target === undefined) return own;
    if (!within.includes($ref) && writtenOut++ < MOST_WRITTEN_OUT)
      return { ...objectOf(copy(target, [...within, $ref])), ...own };
    if (!defined.has($ref))
      defined.set($ref, `${$ref.split("/").at(-1)?.replace(/\W/g, "")}_${defined.size}`);
    return { $ref: `#/$defs/${defined.get($ref)}`, ...own };
  }

  const schema = objectOf(copy(root, []));
  writtenOut = MOST_WRITTEN_OUT;
  const $defs: JsonObject = {};
  // The map grows while it is read, as one definition refers to the next.
  for (const [ref, name] of defined) $defs[name] = copy(referredTo(document, ref) ?? {}, []);
  return mendSchema({ ...schema, ...(defined.size > 0 && { $defs }) });
}
