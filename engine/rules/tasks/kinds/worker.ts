import { redactionIn } from "../../../secrets.js";
import { renderText } from "../../../workflow/expression.js";
import type { WorkerTask } from "../../../workflow/types.js";
import type { Decision } from "../../decision.js";
import { requestOf } from "../../lookup.js";
import { promptAfter, type Work } from "../../requests/kinds/worker.js";
import { openForTask } from "../../requests/requests.js";
import { scopeOf } from "../../scope.js";
import type { RunState, TaskState } from "../../state.js";
import { completeTask, failTask } from "../ending.js";
import type { TaskRule } from "../rule.js";

export const worker: TaskRule<WorkerTask> = {
  doneBy: "worker",
  isMockable: true,
  clock: () => "wall",
  progress,
  permits: () => [],
  // Its work counts as a write that happened, unless the worker itself says that it failed.
  mayHaveActed: (state, task, { kind }) =>
    kind === "check" || (kind === "timeout" && workOf(state, task)?.claim !== undefined),
};

function workOf(state: RunState, task: TaskState): Work | undefined {
  const request = requestOf(state, task);
  return request?.kind === "worker" ? request : undefined;
}

function progress(decision: Decision, task: TaskState<WorkerTask>): void {
  const { state, facts } = decision;
  if (state.test) return decision.holdFor("server");
  const work = workOf(state, task);
  const outcome = work?.outcome;
  const isDue = !work || outcome?.kind === "resumed";
  if (facts.isPaused && (isDue || work.state === "queued")) decision.holdFor("pause");
  else if (isDue) offer(decision, task, work ? promptAfter(work) : firstPrompt(state, task));
  else if (outcome?.kind === "answered")
    completeTask(decision, task, { output: outcome.values, summary: outcome.text });
  else if (outcome)
    failTask(decision, task, { kind: "worker", message: outcome.text ?? "The worker failed." });
}

function firstPrompt(state: RunState, task: TaskState<WorkerTask>): string {
  const { definition, feedback } = task;
  const prompt = renderText(definition.prompt, scopeOf(state, task));
  return feedback ? `${prompt}\n\n${feedback.from} asked for changes: ${feedback.text}` : prompt;
}

function offer(decision: Decision, task: TaskState<WorkerTask>, prompt: string): void {
  // A worker acts on its prompt outside the gateway, where nothing would stop it writing the mark.
  const redaction = redactionIn(prompt);
  const message = `No worker was given the task: its prompt holds ${redaction}`;
  if (redaction) failTask(decision, task, { kind: "denied", message });
  else openForTask(decision, task, { kind: "worker", pool: task.definition.pool, prompt, state: "queued" });
}
