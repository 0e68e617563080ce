import type { Fault } from "../document.js";
import { cyclesIn } from "../graph.js";
import { checkSubAgents } from "../kinds/agent.js";
import { formatOf } from "../kinds/index.js";
import type { Task } from "../types.js";
import { type CheckOptions, unknown, unknownTask } from "./configured.js";
import type { Subject } from "./subject.js";

export function* checkGraph(subject: Subject): Generator<Fault> {
  const { graph, workflow } = subject;
  const ids = new Set(workflow.tasks.map(({ id }) => id.toLowerCase()));
  for (const task of workflow.finally) {
    if (ids.has(task.id.toLowerCase()))
      yield { path: subject.pathOf(task), message: `"${task.id}" is in both tasks and finally. Rename one.` };
  }
  for (const task of graph.tasks) {
    for (const edge of ["needs", "after"] as const) {
      for (const [index, id] of task[edge].entries()) {
        const path = subject.pathOf(task, edge, index);
        const parent = graph.task(id);
        if (!parent) yield* unknownTask(subject, id, path);
        else if (subject.isFinally(parent) !== subject.isFinally(task)) {
          yield {
            path,
            message: `"${task.id}" cannot wait for "${id}": finally starts once all other tasks have ended. Remove it, and use if to ask how a task ended.`,
          };
        }
      }
    }
  }
  for (const cycle of cyclesIn(graph.tasks)) {
    const [first, second = first] = cycle as [Task, ...Task[]];
    const chain = [
      ...cycle.slice(0, 20).map(({ id }) => id),
      ...(cycle.length > 20 ? ["…"] : []),
      first.id,
    ].join(" → ");
    yield {
      path: subject.pathOf(first, first.needs.includes(second.id) ? "needs" : "after"),
      message: `These tasks wait for each other in a cycle: ${chain}. Remove one link; to send work back, give an approval "changes".`,
    };
  }
}

export function* checkNames(subject: Subject, options: CheckOptions): Generator<Fault> {
  const { workflow, config } = subject;
  const environments = config.environments.map(({ name }) => name);
  for (const [index, name] of (workflow.environments ?? []).entries()) {
    yield* unknown("environment", name, environments, ["environments", index], "");
  }
  for (const [index, name] of workflow.knowledge.entries()) {
    yield* unknown(
      "knowledge base",
      name,
      options.knowledge ?? [name],
      ["knowledge", index],
      `Create the folder knowledge/${name}.`,
    );
  }
  yield* checkSubAgents(subject, options);
  for (const task of subject.graph.tasks) yield* formatOf(task).check?.(task, subject, options) ?? [];
}
