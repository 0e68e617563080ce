import { mapValues } from "es-toolkit/object";
import { ExpressionError } from "../../../workflow/cel.js";
import { holdsExpression, type Scope } from "../../../workflow/expression.js";
import { faultsIn } from "../../../workflow/fields/field-schemas.js";
import { filesNamedIn, schemaOf } from "../../../workflow/fields/fields.js";
import { withComputed } from "../../../workflow/kinds/form.js";
import type { Fields, FormTask, JsonObject, People, Template } from "../../../workflow/types.js";
import type { Decision } from "../../decision.js";
import { awaitsFiles } from "../../files.js";
import { requestOf } from "../../lookup.js";
import { renderProse } from "../../prose.js";
import { openForTask } from "../../requests/requests.js";
import { renderDuration, renderPeople, scopeOf } from "../../scope.js";
import type { TaskState, Terms } from "../../state.js";
import { completeTask, failTask } from "../ending.js";
import { harmless, type TaskRule } from "../rule.js";
import { shownOnCard } from "../show.js";

export const form: TaskRule<FormTask> = {
  ...harmless,
  doneBy: "person",
  clock: () => "wall",
  progress(decision, task) {
    const { prompt, fields, responder, expires } = task.definition;
    const values = requestOf(decision.state, task)?.outcome?.values ?? {};
    const uploads = filesNamedIn(fields, values as JsonObject);
    if (awaitsFiles(decision, uploads)) return;
    const lost = uploads.find((name) => decision.state.files.get(name)?.status !== "stored");
    if (lost !== undefined)
      return failTask(decision, task, { kind: "unavailable", message: `"${lost}" could not be stored.` });
    awaitValues(decision, task, responder, expires, (scope) => ({
      kind: "form",
      prompt: prompt && renderProse(prompt, decision.state, task),
      shown: shownOnCard(decision.state, task),
      schema: schemaOf(fieldsAsked(fields, scope)),
    }));
  },
};

function fieldsAsked(written: Fields, scope: Scope): Fields {
  if (!holdsExpression(written)) return written;
  const fields = mapValues(written, (field) => withComputed(field, scope));
  for (const { path, message } of faultsIn(fields, []))
    throw new ExpressionError(path.join("."), `yields a value that does not fit. ${message}`);
  return fields;
}

/** Asks once, and makes the answer the task's output. */
export function awaitValues(
  decision: Decision,
  task: TaskState,
  from: People | undefined,
  expires: Template | undefined,
  terms: (scope: Scope) => Terms,
): void {
  const request = requestOf(decision.state, task);
  if (!request) {
    const scope = scopeOf(decision.state, task);
    const who = from && renderPeople(from, scope);
    const expiry = renderDuration(expires, scope);
    const deadline = expiry === undefined ? undefined : decision.now + expiry;
    openForTask(decision, task, terms(scope), { who, deadline });
  } else if (request.outcome?.kind === "answered")
    completeTask(decision, task, { output: request.outcome.values });
  else if (request.outcome)
    failTask(decision, task, { kind: "expired", message: `Its ${request.kind} expired unanswered.` });
}
