// Where a field's type says that 0.50 is a number, so that its spelling does not matter.
import { isObject, type Path, valueAt } from "../json.js";
import type { Json } from "../types.js";

const fieldPlace = /^(inputs|tasks\.[^.]+\.(each\.tasks\.[^.]+\.)*(form\.fields|agent\.output))\./;
const samples = new Set<Path[number]>(["default", "const", "enum", "examples"]);

/** Whether `schema` takes a number and no text at `path` within its value. */
export function takesNumber(schema: Json | undefined, [step, ...rest]: Path): boolean {
  if (!isObject(schema)) return false;
  if (step !== undefined) return takesNumber(valueAt(schema, ["properties", step]) ?? schema.items, rest);
  const types = [schema.type].flat();
  return !types.includes("string") && (types.includes("number") || types.includes("integer"));
}

/** For a path in a workflow as it is written. */
export function wantsNumber(workflow: Json, path: Path): boolean {
  if (path[0] === "schedules" || path[0] === "triggers")
    return takesNumber({ properties: valueAt(workflow, ["inputs"]) ?? {} }, path.slice(3));
  if (!fieldPlace.test(path.join("."))) return false;
  const at = path.findLastIndex((step) => samples.has(step));
  // Any other number in a JSON Schema is a bound or a count.
  if (at < 0) return true;
  const isList = path[at] === "enum" || path[at] === "examples";
  const isBranch = path[at - 2] === "oneOf" || path[at - 2] === "anyOf";
  const within = path.slice(at + (isList ? 2 : 1));
  return [at, ...(isBranch ? [at - 2] : [])].some((end) =>
    takesNumber(valueAt(workflow, path.slice(0, end)), within),
  );
}
