// The table of the kinds of task, and what can be asked of a task whatever its kind.
import type { z } from "zod";
import { conditionSites, policySites, type Site, sitesIn, toolSites } from "../checks/sites.js";
import type { Path } from "../json.js";
import type { Task, Workflow } from "../types.js";
import { agent, agentSchema } from "./agent.js";
import { approval, approvalSchema } from "./approval.js";
import { call, callSchema } from "./call.js";
import { form, formSchema } from "./form.js";
import type { Place, TaskFormat } from "./format.js";
import { review } from "./review.js";
import { say, saySchema } from "./say.js";
import { signal, signalSchema } from "./signal.js";
import { wait, waitSchema } from "./wait.js";
import { worker, workerSchema } from "./worker.js";

/** By the key in a file. Each reads what is under that key, and gives it in the shape that runs store. */
export const bodySchemas = {
  agent: agentSchema,
  call: callSchema,
  approval: approvalSchema,
  form: formSchema,
  wait: waitSchema,
  signal: signalSchema,
  say: saySchema,
  worker: workerSchema,
};

export type TaskBody = z.output<(typeof bodySchemas)[keyof typeof bodySchemas]>;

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
};

export const formatOf = (task: Task): TaskFormat<Task> => formats[task.kind];

export const usesModel = (task: Task): boolean => formatOf(task).outputBy === "model";

/** Whether a model or an outside party makes its output. */
export const isUntrusted = (task: Task): boolean => usesModel(task) || formatOf(task).outputBy === "outsider";

/** `path` is the task's own, and matters only for messages. */
export function placeOf(workflow: Workflow, task: Task, path: Path = []): Place {
  return { workflow, body: [...path, formatOf(task).key] };
}

/** Every `server.tool` that the task can reach, also through its sub-agents. */
export function toolsOf(workflow: Workflow, task: Task): string[] {
  const uses = formatOf(task).tools(task, placeOf(workflow, task));
  return [...new Set(uses.map(({ tool }) => tool))];
}

/** Everything that is evaluated for a task, its sub-agents included. */
export function sitesOf(workflow: Workflow, task: Task, path: Path = []): Site[] {
  const format = formatOf(task);
  const place = placeOf(workflow, task, path);
  return [
    ...conditionSites(task, path),
    ...sitesIn({ timeout: task.timeout }, path, "duration"),
    ...format.policies(task, place).flatMap(policySites),
    ...format.sites(task, place),
    ...format.tools(task, place).flatMap(toolSites),
  ];
}
