// What can be known of a task before it starts, for the card of an approval that stands before it.
import { holds, render, tasksUsedBy, tasksUsedByCondition } from "../../workflow/expression.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import { hasEnded } from "../lookup.js";
import { isAuthorsFault, scopeOf } from "../scope.js";
import type { Permit, RunState, TaskState } from "../state.js";

/** The value of an expression that nothing can change any more; undefined while something can. */
export function ifSettled<Value>(
  reader: TaskState,
  uses: string[],
  evaluate: () => Value,
): Value | undefined {
  if (!uses.every((name) => hasEnded(reader, name))) return undefined;
  try {
    return evaluate();
  } catch (error) {
    if (isAuthorsFault(error)) return undefined;
    throw error;
  }
}

export function willRun(state: RunState, task: TaskState): boolean | undefined {
  const condition = task.definition.if;
  if (condition === undefined) return true;
  return ifSettled(task, tasksUsedByCondition(condition), () => holds(condition, scopeOf(state, task)));
}

export function splitByKnown(
  state: RunState,
  task: TaskState,
  templates: JsonObject,
): Pick<Permit, "args" | "unknown"> {
  const scope = scopeOf(state, task);
  const [args, unknown]: [[string, Json][], [string, Json][]] = [[], []];
  for (const [name, template] of Object.entries(templates)) {
    const value = ifSettled(task, tasksUsedBy(template), () => render(template, scope));
    if (value === undefined) unknown.push([name, template]);
    else args.push([name, value]);
  }
  return {
    args: Object.fromEntries(args),
    unknown: unknown.length ? Object.fromEntries(unknown) : undefined,
  };
}
