// Finding one's way through a JSON Schema.
import { isObject, valueAt } from "../json.js";
import type { Json, JsonObject } from "../types.js";
import { unescapePointer } from "./long-numbers.js";

/** What a `$ref` within the document points to. No reference to another file or address is ever followed. */
export function referredTo(document: Json, ref: string): Json | undefined {
  if (!/^#(\/|$)/.test(ref)) return undefined;
  try {
    return valueAt(document, decodeURIComponent(ref).split("/").slice(1).map(unescapePointer));
  } catch {
    return undefined;
  }
}

/** These schemas, and all that speak of the same value through `$ref`, `allOf`, `anyOf` and `oneOf`. */
export function branchesOf(root: JsonObject, schemas: Json[]): JsonObject[] {
  const found = new Set(schemas.filter(isObject));
  // The set grows while it is read.
  for (const { $ref, allOf, anyOf, oneOf } of found) {
    const next = [typeof $ref === "string" && referredTo(root, $ref), allOf, anyOf, oneOf].flat();
    for (const branch of next) if (isObject(branch)) found.add(branch);
  }
  return [...found];
}
