// Budgets in USD that cannot hold a model, because nobody knows its price.
import { hasPrice } from "../../engine/agent/catalog.js";
import { type Config, environmentsFor } from "../../engine/config.js";
import type { Fault } from "../../engine/workflow/document.js";
import { allTasksIn, usesModel } from "../../engine/workflow/kinds/index.js";
import type { Workflow } from "../../engine/workflow/types.js";

function modelsOf(workflow: Workflow): Set<string> {
  const ofTasks = allTasksIn(workflow)
    .filter(usesModel)
    .map((task) => ("model" in task ? task.model : undefined) ?? "default");
  return new Set([...ofTasks, ...Object.values(workflow.agents).flatMap(({ model }) => model ?? [])]);
}

export function unpricedModels(workflow: Workflow, config: Config): Fault[] {
  const hasOwnLimit = workflow.limits.cost !== undefined;
  if (!hasOwnLimit && config.limits.dailyCost === undefined) return [];
  const isUnpriced = (name: string): boolean =>
    environmentsFor(config, workflow).some(({ models }) => models[name] && !hasPrice(models[name]));
  return [...modelsOf(workflow)].filter(isUnpriced).map((name) => ({
    path: hasOwnLimit ? ["limits", "cost"] : ["tasks"],
    message:
      `No price is known for the model "${name}", so ${hasOwnLimit ? "limits.cost" : "limits.dailyCost"} cannot hold it. ` +
      `Set price under models.${name} in threadrun.yml, with input and output 0 if it is free.`,
  }));
}
