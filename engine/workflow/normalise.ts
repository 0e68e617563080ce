import { inOrder } from "./graph.js";
import { parseJson, stringifyJson } from "./json-text.js";
import { kindNames, type WrittenTask, type WrittenWorkflow } from "./schema.js";
import type { Task, Workflow } from "./types.js";

const FINALLY_RETRIES = 10;

/** Leaves out a `finally` task that is not a call; the caller reports it. */
export function normalise(written: WrittenWorkflow): Workflow {
  const { $schema: _, inputs, agents, tasks, finally: closing, ...rest } = written;
  // The library compares versions as text, so another order of keys would republish every workflow.
  const workflow: Workflow = {
    ...rest,
    description: rest.description ?? "",
    inputs,
    agents,
    tasks: tasksOf(tasks, 0),
    finally: tasksOf(closing, FINALLY_RETRIES).filter((task) => task.kind === "call"),
  };
  // Runs store this, and MongoDB would turn an undefined value into null.
  return parseJson(stringifyJson(workflow)) as Workflow;
}

function tasksOf(written: Record<string, WrittenTask>, retries: number): Task[] {
  return inOrder(Object.entries(written).map(([id, task]) => taskOf(id, task, retries)));
}

/** The schema has let through exactly one kind's key, and that kind has normalised what is under it. */
function taskOf(id: string, written: WrittenTask, retries: number): Task {
  const key = kindNames.find((name) => written[name]) as (typeof kindNames)[number];
  const { [key]: body, ...common } = written;
  const edges = { needs: [...new Set(written.needs)], after: [...new Set(written.after)] };
  return { id, title: id, retries, ...common, ...edges, ...body } as Task;
}
