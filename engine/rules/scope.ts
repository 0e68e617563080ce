import { ExpressionError } from "../workflow/cel.js";
import { expressionsIn, render, renderText, type Scope } from "../workflow/expression.js";
import { stringsIn } from "../workflow/json.js";
import { parseDuration, TimeError } from "../workflow/time.js";
import type { JsonObject, People, Template } from "../workflow/types.js";
import { taskNamed } from "./lookup.js";
import { lookUpIn } from "./lookups.js";
import type { Origin, RunState, TaskState } from "./state.js";

/** What a workflow's author, not the engine, got wrong. It fails the task that met it. */
export const isAuthorsFault = (error: unknown): error is Error =>
  error instanceof ExpressionError || error instanceof TimeError;

/** Undefined if the author's expression cannot be evaluated. */
export function unlessFaulty<Value>(evaluate: () => Value): Value | undefined {
  try {
    return evaluate();
  } catch (error) {
    if (isAuthorsFault(error)) return undefined;
    throw error;
  }
}

export function startScope(id: string, origin: Pick<Origin, "inputs" | "environment" | "initiator">): Scope {
  const run = { id, initiator: { email: "", ...origin.initiator } };
  return { inputs: origin.inputs, vars: origin.environment.vars, run, tasks: {} };
}

export function scopeOf(state: RunState, { group }: Pick<TaskState, "group">): Scope {
  const scope = {
    ...startScope(state.id, state),
    inputs: group.inputs,
    variables: group.variables,
    lookUp: lookUpIn(state),
  };
  const outcome = group.owner ? group.outcome : state.outcome;
  if (outcome) scope.run = { ...scope.run, outcome };
  const get = (_target: object, name: string): object | undefined => {
    const task = taskNamed(group, name);
    if (!task) return undefined;
    return {
      status: task.status,
      attempted: task.attempted,
      output: task.output ?? {},
      summary: task.summary ?? "",
    };
  };
  scope.tasks = new Proxy({}, { get });
  return scope;
}

/** For a rule that emits before it renders `written`: throws now for the lookups that it would lack then. */
export function lookUpAhead(state: RunState, task: TaskState, written: unknown): void {
  for (const { text } of stringsIn(written).filter((found) => /person|fileText|run/.test(found.text)))
    for (const { source } of unlessFaulty(() => expressionsIn(text)) ?? [])
      unlessFaulty(() => render(`\${{ ${source} }}`, scopeOf(state, task)));
}

export const renderObject = (values: JsonObject, scope: Scope): JsonObject =>
  render(values, scope) as JsonObject;

export function renderOptional(template: Template | undefined, scope: Scope): string | undefined {
  return template === undefined ? undefined : renderText(template, scope);
}

export function renderDuration(template: Template | undefined, scope: Scope): number | undefined {
  return template === undefined ? undefined : parseDuration(renderText(template, scope));
}

export function renderPeople(people: People, scope: Scope): People {
  const names = (templates: string[]): string[] =>
    templates.flatMap((template) =>
      [render(template, scope)].flat().map((name) => {
        if (typeof name === "string" && name.trim()) return name.trim().replace(/^@/, "");
        throw new ExpressionError(template, "must yield a Slack id, an email or a group, or a list of them.");
      }),
    );
  return { ...people, users: names(people.users), groups: names(people.groups) };
}
