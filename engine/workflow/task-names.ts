// How mocks and workflow tests name tasks, also those inside lists and inner workflows.
import { isEach } from "./kinds/each.js";
import { isWorkflowTask } from "./kinds/workflow.js";
import type { Task, Workflow } from "./types.js";

/** A workflow, and by their names in lower case those that it runs. */
export interface WholeWorkflow {
  workflow: Workflow;
  innerWorkflows?: Record<string, Workflow>;
}

export interface PlacedTask {
  /** As in a run: `roll[3].restart`. A `*` stands for the items of a list that has none yet. */
  id: string;
  definition: Task;
  /** The one in which it is written. */
  workflow: Workflow;
  /** The id of the `each` or `workflow` task that it is inside. */
  owner?: string;
}

export const ANY_ITEM = "[*]";

export const withAnyItem = (name: string): string => name.replace(/\[\d+\]/g, ANY_ITEM);

/** Every task, each owner before those inside it. `sizeOf` says how many items a list has. */
export function placedTasksOf(
  { workflow: outer, innerWorkflows = {} }: WholeWorkflow,
  sizeOf?: (list: string) => number | undefined,
): PlacedTask[] {
  const placed: PlacedTask[] = [];
  function place(workflow: Workflow, definitions: Task[], owner?: string, item = ""): void {
    for (const definition of definitions) {
      const id = owner ? `${owner}${item}.${definition.id}` : definition.id;
      placed.push({ id, definition, workflow, owner });
      const inner = isWorkflowTask(definition) && innerWorkflows[definition.name.toLowerCase()];
      if (inner) place(inner, [...inner.tasks, ...inner.finally], id);
      if (!isEach(definition)) continue;
      const items = Array.from({ length: sizeOf?.(id) ?? 0 }, (_, index) => `[${index}]`);
      for (const one of items.length > 0 ? items : [ANY_ITEM]) place(workflow, definition.tasks, id, one);
    }
  }
  place(outer, [...outer.tasks, ...outer.finally]);
  return placed;
}

/**
 * What a task answers to, the most exact first: `roll[3].restart`, `roll.restart`, `restart`.
 * The workflow's own tasks keep their ids to themselves, so an inner `review` does not answer to the outer one's.
 */
export function namesOf(id: string, { tasks, finally: cleanUp }: Workflow): string[] {
  const steps = id.split(".");
  const names: string[] = [];
  let tails = [""];
  for (const [depth, step] of [...steps.entries()].reverse()) {
    const bare = step.replace(/\[.*/, "");
    tails = [...new Set([step, bare])].flatMap((form) =>
      tails.map((tail) => (tail ? `${form}.${tail}` : form)),
    );
    if (depth === 0 || ![...tasks, ...cleanUp].some((task) => task.id === bare)) names.unshift(...tails);
  }
  const indexesIn = (name: string): number => name.split("[").length;
  return names.sort((one, other) => indexesIn(other) - indexesIn(one));
}
