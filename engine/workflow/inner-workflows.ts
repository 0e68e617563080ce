import { workflowsUsedBy } from "./kinds/index.js";
import type { Workflows } from "./kinds/workflow.js";
import type { Workflow } from "./types.js";

/**
 * Those of `all` that the workflow runs, however deep, by their names in lower case; or why it cannot run
 * them. `check` finds that too, but one of them may have been changed or retired since.
 */
export function innerWorkflowsOf(outer: Workflow, all: Workflows): Record<string, Workflow> | string {
  const found: Record<string, Workflow> = {};
  function objectionTo(workflow: Workflow, path: string[]): string | undefined {
    for (const name of workflowsUsedBy(workflow)) {
      const key = name.toLowerCase();
      const inner = all.get(key);
      if (path.includes(key))
        return `its workflows run each other in a cycle: ${[...path, key].join(" → ")}.`;
      if (!inner) return `it runs the workflow "${name}", which does not exist or is not active.`;
      const objection = found[key] ? undefined : objectionTo(inner, [...path, key]);
      if (objection) return objection;
      found[key] = inner;
    }
    return undefined;
  }
  return objectionTo(outer, [outer.name.toLowerCase()]) ?? found;
}
