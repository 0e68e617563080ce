import { parseJson, stringifyJson } from "./json-text.js";
import { isCall } from "./kinds/call.js";
import type { WrittenWorkflow } from "./schema.js";
import { tasksOf } from "./task-schema.js";
import type { Workflow } from "./types.js";

const FINALLY_RETRIES = 10;

/** Leaves out a `finally` task that is not a call; the caller reports it. */
export function normalise(written: WrittenWorkflow): Workflow {
  const { $schema: _, inputs, agents, tasks, finally: closing, ...rest } = written;
  const { lock } = rest;
  // The library compares versions as text, so another order of keys would republish every workflow.
  const workflow: Workflow = {
    ...rest,
    lock: typeof lock === "object" ? lock.key : lock,
    whenHeld: typeof lock === "object" && lock.whenHeld === "queue" ? "queue" : undefined,
    description: rest.description ?? "",
    inputs,
    agents,
    tasks: tasksOf(tasks, 0),
    finally: tasksOf(closing, FINALLY_RETRIES).filter(isCall),
  };
  // Runs store this, and MongoDB would turn an undefined value into null.
  return parseJson(stringifyJson(workflow)) as Workflow;
}
