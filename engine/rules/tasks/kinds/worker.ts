import { sumBy } from "es-toolkit/math";
import { redactionIn } from "../../../secrets.js";
import { renderText } from "../../../workflow/expression.js";
import type { WorkerTask } from "../../../workflow/types.js";
import type { Decision } from "../../decision.js";
import { openForTask } from "../../requests/requests.js";
import { scopeOf } from "../../scope.js";
import type { RunState, TaskState } from "../../state.js";
import { openPermissionsOf } from "../../workers/permissions.js";
import { handOver } from "../../workers/replies.js";
import { allWorkIn, outputOfWork, type Work, workOf } from "../../workers/work.js";
import { completeTask, failTask } from "../ending.js";
import type { TaskRule } from "../rule.js";

type Brief = Pick<Work, "prompt" | "continues">;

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

function progress(decision: Decision, task: TaskState<WorkerTask>): void {
  const { state, facts } = decision;
  if (state.test) return openPermissionsOf(task).length > 0 ? undefined : decision.holdFor("server");
  const work = workOf(state, task);
  const outcome = work?.outcome;
  const isDue = !work || outcome?.kind === "resumed";
  if (facts.isPaused && (isDue || work.state === "queued")) decision.holdFor("pause");
  else if (isDue) offer(decision, task, work ? briefAfter(work) : firstBrief(state, task));
  else if (outcome?.kind === "answered")
    completeTask(decision, task, { output: outputOfWork(work), summary: outcome.text });
  else if (outcome)
    failTask(decision, task, { kind: "worker", message: outcome.text ?? "The worker failed." });
}

function firstBrief(state: RunState, task: TaskState<WorkerTask>): Brief {
  const { definition, feedback } = task;
  const prompt = renderText(definition.prompt, scopeOf(state, task));
  if (!feedback) return { prompt };
  const message = `${feedback.from} asked for changes: ${feedback.text}`;
  const attempts = allWorkIn(state).filter((work) => work.task === task.id);
  const reviewed = attempts.findLast((work) => work.state === "complete");
  const [place, session] = [reviewed?.claim?.place, reviewed?.facts?.session];
  const cost = sumBy(attempts, ({ facts }) => (session && facts?.session === session && facts.cost) || 0);
  return {
    prompt: `${prompt}\n\n${message}`,
    continues: place === undefined ? undefined : { place, session, message, cost },
  };
}

/** Work that nobody had claimed was resumed by Start afresh, which gives up on the earlier worker. */
const briefAfter = (work: Work): Brief => (work.claim ? handOver(work) : { prompt: work.prompt });

function offer(decision: Decision, task: TaskState<WorkerTask>, brief: Brief): void {
  // A worker acts on its prompt outside the gateway, where nothing would stop it writing the mark.
  const redaction = redactionIn(brief.prompt);
  const message = `No worker was given the task: its prompt holds ${redaction}`;
  const { pool, requires } = task.definition;
  if (redaction) failTask(decision, task, { kind: "denied", message });
  else openForTask(decision, task, { kind: "worker", pool, requires, ...brief, state: "queued" });
}
