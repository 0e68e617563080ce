// The values that an `allow` reads. A card shows them, and from then on they are the ones that bind.
import { uniqBy } from "es-toolkit/array";
import { omit } from "es-toolkit/object";
import { conditionOf, type Scope } from "../../workflow/expression.js";
import { isObject, valueAt } from "../../workflow/json.js";
import type { Json } from "../../workflow/types.js";
import { isSettled } from "../lookup.js";
import { scopeOf } from "../scope.js";
import type { BoundValue, RunState, TaskState } from "../state.js";

/** A path as far as its first missing key, since nothing may come to lie below that later. */
function readAt(scope: Scope, path: string[]): BoundValue {
  const value = valueOf(scope, path);
  if (value !== undefined) return { path, value };
  const parent = path.slice(0, -1);
  return valueOf(scope, parent) === undefined && parent.length > 1 ? readAt(scope, parent) : { path };
}

/** The scope's `tasks` is a lazy view, with no keys of its own. */
export function valueOf(scope: Scope, path: string[]): Json | undefined {
  const [variable, id = "", ...keys] = path;
  return variable === "tasks"
    ? valueAt(Reflect.get(scope.tasks, id), keys)
    : valueAt({ ...scope, ...scope.variables }, path);
}

/** Those that are known now; undefined if there are none. */
export function valuesReadBy(
  state: RunState,
  task: TaskState,
  allow: string | undefined,
): BoundValue[] | undefined {
  if (allow === undefined) return undefined;
  const scope = scopeOf(state, task);
  const isKnown = (path: string[]): boolean => path[0] !== "args" && isSettled(task, path);
  const read = conditionOf(allow)
    .references.filter(isKnown)
    .map((path) => readAt(scope, path));
  const isWithinAnother = ({ path }: BoundValue): boolean =>
    read.some((outer) => outer.path.length < path.length && outer.path.every((key, at) => key === path[at]));
  const values = uniqBy(read, ({ path }) => path.join("\n")).filter((value) => !isWithinAnother(value));
  return values.length ? values : undefined;
}

function replaced(whole: unknown, [key, ...keys]: string[], value: Json | undefined): unknown {
  if (key === undefined) return value;
  const parts = isObject(whole) ? whole : {};
  const part = replaced(parts[key], keys, value);
  return part === undefined ? omit(parts, [key]) : { ...parts, [key]: part };
}

/** The scope with these values in place of today's. */
export function withValues(scope: Scope, values: BoundValue[] = []): Scope {
  const tasks = new Map<string, unknown>();
  const taskAt = (id: string): unknown => tasks.get(id) ?? Reflect.get(scope.tasks, id);
  // A run's inputs and variables never change, but a review can have a task done again.
  for (const { path, value } of values) {
    const [variable, id = "", ...keys] = path;
    if (variable === "tasks") tasks.set(id, replaced(taskAt(id), keys, value));
  }
  return { ...scope, tasks: new Proxy({}, { get: (_target, id: string) => taskAt(id) }) };
}
