// A task's check, and what to tell people when a result misses it.
import { ExpressionError, textOnlyFix } from "../../workflow/cel.js";
import { conditionInWords } from "../../workflow/cel-words.js";
import { conditionOf, holds } from "../../workflow/expression.js";
import { stringifyJson } from "../../workflow/json-text.js";
import { valueAt } from "../../workflow/json.js";
import type { Json } from "../../workflow/types.js";
import { scopeOf, unlessFaulty } from "../scope.js";
import type { RunState, TaskState } from "../state.js";

const VALUE_LENGTH = 60;

/** The parts of the result that a check reads, by name. */
function readings(check: string, output: Json): Map<string, Json | undefined> {
  const paths = conditionOf(check).references.filter((path) => path[0] === "output" && path.length > 1);
  return new Map(paths.map(([, ...keys]) => [keys.join("."), valueAt(output, keys)]));
}

function describe([name, value]: [string, Json | undefined]): string {
  const text = value === undefined ? "missing" : stringifyJson(value);
  return `${name} is ${text.length > VALUE_LENGTH ? `${text.slice(0, VALUE_LENGTH)}…` : text}`;
}

/** Throws if the check cannot be evaluated, since that never counts as false. */
export const missedCheck = (state: RunState, task: TaskState, result: Json | undefined): string | undefined =>
  missOf(state, task, "check", task.definition.check, result);

/** What is polled for may be missing until it is there, so that is a miss like any other. */
export const missedUntil = (
  state: RunState,
  task: TaskState,
  until?: string,
  result?: Json,
): string | undefined => missOf(state, task, "condition", until, result, true);

/** Throws for the lookups that the check lacks, for a caller who could not complete the task a second time. */
export function lookUpForCheck(state: RunState, task: TaskState, result?: Json): void {
  unlessFaulty(() => missedCheck(state, task, result));
}

/** What to tell people if the result does not meet the condition, which they know as `name`. */
function missOf(
  state: RunState,
  task: TaskState,
  name: string,
  condition: string | undefined,
  result: Json | undefined,
  mayLackKeys = false,
): string | undefined {
  if (condition === undefined) return undefined;
  const output = result ?? {};
  const miss = (): string => {
    const found = [...readings(condition, output)].map(describe).join(", ");
    const words = conditionInWords(condition);
    return words
      ? `The result does not meet its ${name}: expected that ${words}${found && `, but ${found}`}.`
      : `The result does not meet its ${name} (${condition})${found && `: ${found}`}.`;
  };
  try {
    return holds(condition, { ...scopeOf(state, task), output }) ? undefined : miss();
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    if (![...readings(condition, output).values()].includes(undefined)) throw error;
    const fix = textOnlyFix(conditionOf(condition).references, { output });
    if (mayLackKeys && !fix) return miss();
    // Advice on writing expressions is no use to someone whose metric has gone missing.
    error.message = `${miss()} ${fix ?? ""}`.trimEnd();
    throw error;
  }
}
