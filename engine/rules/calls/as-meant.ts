// Models send null for what they mean to leave out, and a list or an object as JSON text. Both are put
// right before any gate or card, so that what is checked and approved is what is sent.
import { branchesOf } from "../../workflow/fields/branches.js";
import { parseJson } from "../../workflow/json-text.js";
import { isObject, valueAt } from "../../workflow/json.js";
import type { Json, JsonObject } from "../../workflow/types.js";

/** Below this a value is left as it came. */
const MOST_DEPTH = 20;

const typesOf = (branches: JsonObject[]): Json[] => branches.flatMap(({ type }) => type ?? []);

function fromText(text: string, types: Json[]): Json {
  const opening = text.trimStart()[0];
  const wanted = opening === "[" ? "array" : opening === "{" && "object";
  if (!wanted || !types.includes(wanted) || types.includes("string")) return text;
  try {
    return parseJson(text) as Json;
  } catch {
    return text;
  }
}

/** A null stays where the schema names it as a value, or does not know the key: there it may mean "clear this". */
export function asMeant(root: JsonObject, input: Json): Json {
  function read(given: Json, schemas: Json[], depth: number): Json {
    const branches = branchesOf(root, schemas);
    if (branches.length === 0 || depth > MOST_DEPTH) return given;
    const value = typeof given === "string" ? fromText(given, typesOf(branches)) : given;
    const under = (...path: string[]): Json[] => branches.flatMap((branch) => valueAt(branch, path) ?? []);
    if (Array.isArray(value)) return value.map((item) => read(item, under("items"), depth + 1));
    if (!isObject(value)) return value;

    const isRequiredOrUnknown = (name: string): boolean =>
      branches.every(
        (branch) => !valueAt(branch, ["properties", name]) || [branch.required].flat().includes(name),
      );
    const isLeftOut = (name: string): boolean =>
      !isRequiredOrUnknown(name) && !typesOf(branchesOf(root, under("properties", name))).includes("null");
    const kept = Object.entries(value).filter(([name, item]) => item !== null || !isLeftOut(name));
    return Object.fromEntries(
      kept.map(([name, item]) => [name, read(item, under("properties", name), depth + 1)]),
    );
  }
  return read(input, [root], 0);
}
