// What can be known of a task before it starts, for the card of an approval that stands before it.
import type { Expression } from "../../workflow/cel.js";
import {
  conditionOf,
  expressionsIn,
  holds,
  piecesOfTemplate,
  render,
  renderText,
  type Scope,
} from "../../workflow/expression.js";
import { mapStrings, stringsIn } from "../../workflow/json.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import { withValues } from "../calls/bound-values.js";
import type { Decision } from "../decision.js";
import { isSettled } from "../lookup.js";
import { scopeOf, unlessFaulty } from "../scope.js";
import type { Permit, TaskState } from "../state.js";

const readsOnlySettled = (reader: TaskState, expressions: Expression[]): boolean =>
  expressions.every(({ references }) => references.every((path) => isSettled(reader, path)));

/** What `evaluate` makes of a template whose value nothing can change any more; undefined while something can. */
export function ifSettled<Value>(
  decision: Decision,
  reader: TaskState,
  template: Json,
  evaluate: (scope: Scope) => Value,
): Value | undefined {
  const expressions = stringsIn(template).flatMap(({ text }) => expressionsIn(text));
  return readsOnlySettled(reader, expressions)
    ? decision.unlessLacking(() => unlessFaulty(() => evaluate(scopeOf(decision.state, reader))))
    : undefined;
}

/** `approved` is the name of an approval that is taken to have completed. */
export function willRun(decision: Decision, task: TaskState, approved?: string): boolean | undefined {
  const condition = task.definition.if;
  if (condition === undefined) return true;
  const isAssumed = ([variable, name]: string[]): boolean => variable === "tasks" && name === approved;
  if (!conditionOf(condition).references.every((path) => isAssumed(path) || isSettled(task, path)))
    return undefined;
  const assumed =
    approved === undefined ? [] : [{ path: ["tasks", approved], value: { status: "completed" } }];
  const scope = withValues(scopeOf(decision.state, task), assumed);
  return decision.unlessLacking(() => unlessFaulty(() => holds(condition, scope)));
}

/** The template, with each expression whose value is known replaced by that value. */
function withKnownParts(decision: Decision, task: TaskState, template: Json): Json {
  return mapStrings(template, (text) => {
    const whole = ifSettled(decision, task, text, (scope) => render(text, scope));
    if (whole !== undefined) return whole;
    const pieces = piecesOfTemplate(text);
    return pieces
      .map((piece) => ifSettled(decision, task, piece, (scope) => renderText(piece, scope)) ?? piece)
      .join("");
  });
}

export function splitByKnown(
  decision: Decision,
  task: TaskState,
  templates: JsonObject,
): Pick<Permit, "args" | "unknown"> {
  const [args, unknown]: [[string, Json][], [string, Json][]] = [[], []];
  for (const [name, template] of Object.entries(templates)) {
    const value = ifSettled(decision, task, template, (scope) => render(template, scope));
    if (value === undefined) unknown.push([name, withKnownParts(decision, task, template)]);
    else args.push([name, value]);
  }
  return {
    args: Object.fromEntries(args),
    unknown: unknown.length ? Object.fromEntries(unknown) : undefined,
  };
}
