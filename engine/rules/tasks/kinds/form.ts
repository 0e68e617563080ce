import type { Scope } from "../../../workflow/expression.js";
import { schemaOf } from "../../../workflow/fields/fields.js";
import type { FormTask, People, Template } from "../../../workflow/types.js";
import type { Decision } from "../../decision.js";
import { requestOf } from "../../lookup.js";
import { openForTask } from "../../requests/requests.js";
import { renderDuration, renderOptional, renderPeople, scopeOf } from "../../scope.js";
import type { TaskState, Terms } from "../../state.js";
import { completeTask, failTask } from "../ending.js";
import { harmless, type TaskRule } from "../rule.js";

export const form: TaskRule<FormTask> = {
  ...harmless,
  doneBy: "person",
  clock: () => "wall",
  progress(decision, task) {
    const { prompt, fields, responder, expires } = task.definition;
    awaitValues(decision, task, responder, expires, (scope) => ({
      kind: "form",
      prompt: renderOptional(prompt, scope),
      schema: schemaOf(fields),
    }));
  },
};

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
