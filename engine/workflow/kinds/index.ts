// The table of the kinds of task, and what can be asked of a task whatever its kind.
import type { z } from "zod";
import { conditionSites, policySites, showSites, type Site, sitesIn, toolSites } from "../checks/sites.js";
import type { Path } from "../json.js";
import type { Task, Workflow } from "../types.js";
import { agent, agentSchema } from "./agent.js";
import { approval, approvalSchema } from "./approval.js";
import { call, callSchema } from "./call.js";
import { each, type EachBody, isEach } from "./each.js";
import { form, formSchema } from "./form.js";
import type { TaskLocation, TaskFormat } from "./format.js";
import { review } from "./review.js";
import { say, saySchema } from "./say.js";
import { signal, signalSchema } from "./signal.js";
import { wait, waitSchema } from "./wait.js";
import { worker, workerSchema } from "./worker.js";
import { isWorkflowTask, workflow as workflowTask, workflowTaskSchema } from "./workflow.js";

/**
 * By the key in a file. Each reads what is under that key, and gives it in the shape that runs store.
 * `each` holds tasks, so it joins these where the schema of a task is made.
 */
export const bodySchemas = {
  agent: agentSchema,
  call: callSchema,
  approval: approvalSchema,
  form: formSchema,
  wait: waitSchema,
  signal: signalSchema,
  say: saySchema,
  worker: workerSchema,
  workflow: workflowTaskSchema,
};

export type TaskBody = z.output<(typeof bodySchemas)[keyof typeof bodySchemas]> | EachBody;

const formats: { [Kind in Task["kind"]]: TaskFormat<Extract<Task, { kind: Kind }>> } = {
  agent,
  call,
  approval,
  review,
  form,
  wait,
  signal,
  say,
  worker,
  each,
  workflow: workflowTask,
};

export const formatOf = (task: Task): TaskFormat<Task> => formats[task.kind];

export const usesModel = (task: Task): boolean => formatOf(task).outputBy === "model";

/** Whether a model or an outside party makes its output. */
export const isUntrusted = (task: Task): boolean => usesModel(task) || formatOf(task).outputBy === "outsider";

/** `path` is the task's own, and matters only for messages. */
export function placeOf(workflow: Workflow, task: Task, path: Path = []): TaskLocation {
  return { workflow, body: [...path, formatOf(task).key] };
}

/** Every `server.tool` that the task can reach, also through its sub-agents. */
export function toolsOf(workflow: Workflow, task: Task): string[] {
  const uses = formatOf(task).tools(task, placeOf(workflow, task));
  return [...new Set(uses.map(({ tool }) => tool))];
}

const withNested = (tasks: Task[]): Task[] =>
  tasks.flatMap((task) => (isEach(task) ? [task, ...withNested(task.tasks)] : task));

/** Its tasks, those inside its lists and its `finally`, but not those of the workflows that it uses. */
export const allTasksIn = (workflow: Workflow): Task[] =>
  withNested([...workflow.tasks, ...workflow.finally]);

/** The workflows that it names itself, in lower case. */
export function workflowsUsedBy(workflow: Workflow): string[] {
  const uses = allTasksIn(workflow).filter(isWorkflowTask);
  return [...new Set(uses.map(({ name }) => name.toLowerCase()))];
}

/** The workflows that its agents may propose, in lower case. */
export function workflowsProposedBy(workflow: Workflow): string[] {
  const names = allTasksIn(workflow).flatMap((task) => ("workflows" in task && task.workflows) || []);
  return [...new Set(names.map((name) => name.toLowerCase()))];
}

/** Everything that is evaluated for a task, its sub-agents included, but not the tasks inside it. */
export function sitesOf(workflow: Workflow, task: Task, path: Path = []): Site[] {
  const format = formatOf(task);
  const place = placeOf(workflow, task, path);
  return [
    ...conditionSites(task, path),
    ...sitesIn({ timeout: task.timeout }, path, "duration"),
    ...format.policies(task, place).flatMap(policySites),
    ...format.sites(task, place),
    ...format.tools(task, place).flatMap(toolSites),
    // What a task shows while it asks people comes before its output.
    ...showSites(task, path, format.outputBy === "person" ? "template" : "shown"),
  ];
}
