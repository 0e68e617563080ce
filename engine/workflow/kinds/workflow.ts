import { z } from "zod";
import { environmentsFor } from "../../config.js";
import { unknown } from "../checks/configured.js";
import { sitesIn } from "../checks/sites.js";
import type { Subject } from "../checks/subject.js";
import { schemaOfValue, typesOf } from "../checks/value-types.js";
import type { Fault } from "../document.js";
import { holdsExpression } from "../expression.js";
import { checkValues, schemaOf } from "../fields/fields.js";
import { anyValues, text } from "../shapes.js";
import type { TaskBase } from "../task-parts.js";
import type { Task, Workflow } from "../types.js";
import { none, refuseKeys, type TaskFormat } from "./format.js";

export const workflowTaskSchema = z
  .strictObject({
    name: text.describe("Another workflow, whose tasks run inside this run."),
    inputs: anyValues.default({}),
  })
  .transform((written) => ({ kind: "workflow" as const, ...written }));

export type WorkflowTask = TaskBase & z.output<typeof workflowTaskSchema>;

export const isWorkflowTask = (task: Task): task is WorkflowTask => task.kind === "workflow";

/** The workflows that a `workflow` task can name, by their names in lower case. */
export type Workflows = ReadonlyMap<string, Workflow>;

export const byName = (all: Workflow[]): Workflows =>
  new Map(all.map((one) => [one.name.toLowerCase(), one]));

/** The inner tasks have their own sites, tools and exposure, which the checks reach through the outline. */
export const workflow: TaskFormat<WorkflowTask> = {
  key: "workflow",
  noun: "workflow",
  outputBy: "engine",
  outputFields(task, { outline }) {
    const inner = outline.innerWorkflowOf(task);
    return inner && Object.fromEntries(Object.keys(inner.outputs ?? {}).map((name) => [name, {}]));
  },
  whenNoFields: "Declare it under that workflow's outputs.",
  sites: ({ inputs }, { body }) => sitesIn({ inputs }, body),
  carried: none,
  tools: none,
  policies: none,
  exposure: (task, { outline }) =>
    outline.innerWorkflowOf(task) ? [] : [{ tool: `workflow ${task.name}`, why: "its tasks are not known" }],
  *check(task, subject) {
    const reason = `it would repeat the calls already made. Put it on a task in ${task.name}.`;
    yield* refuseKeys(task, subject, { retries: reason, onFailure: reason });
    const inner = subject.outline.innerWorkflowOf(task);
    if (!inner) return;
    const path = subject.bodyOf(task, "name");
    if (subject.workflow.audience === "channel" && inner.audience !== "channel")
      yield {
        path,
        message: `${inner.name} is private, and a whole channel can read this workflow's runs. Remove audience: channel here, or set it in ${inner.name}.`,
      };
    const allowed = environmentsFor(subject.config, inner);
    const lacking = subject.environments.find((environment) => !allowed.includes(environment));
    if (lacking)
      yield {
        path,
        message: `${inner.name} cannot run in the environment "${lacking.name}". Add it to the environments of ${inner.name}, or list this workflow's environments.`,
      };
    yield* checkInputs(task, inner, subject);
  },
};

function* checkInputs(task: WorkflowTask, inner: Workflow, subject: Subject): Generator<Fault> {
  const at = subject.bodyOf(task, "inputs");
  for (const name of Object.keys(task.inputs))
    yield* unknown(
      `input of ${inner.name}:`,
      name,
      Object.keys(inner.inputs),
      [...at, name],
      "It has no inputs; remove this.",
    );
  const checked = checkValues(schemaOf(inner.inputs), task.inputs);
  for (const [name, field] of Object.entries(inner.inputs)) {
    const value = task.inputs[name];
    const start = `The input "${name}" of ${inner.name}`;
    const path = [...at, name];
    if (holdsExpression(value)) {
      const [given, wanted] = [typesOf(schemaOfValue(subject, task, value)), typesOf(field)];
      if (given && wanted && !given.some((type) => wanted.includes(type)))
        yield {
          path,
          message: `${start} takes ${wanted.join(" or ")}, and this gives ${given.join(" or ")}. Convert it, or change the type.`,
        };
    } else if (!checked.ok && checked.errors[name]) {
      const fix = value === undefined ? "Add it under inputs." : "Correct it.";
      yield { path, message: `${start} ${checked.errors[name].replace(/(?<![.?])$/, ".")} ${fix}` };
    }
  }
}
