import type { Fault } from "../document.js";
import { cyclesIn } from "../graph.js";
import { checkSubAgents } from "../kinds/agent.js";
import { formatOf } from "../kinds/index.js";
import type { Task } from "../types.js";
import { type CheckOptions, unknown, unknownSibling } from "./configured.js";
import type { Subject } from "./subject.js";

export function* checkGraph(subject: Subject): Generator<Fault> {
  const { outline, workflow } = subject;
  yield* outline.faults;
  const ids = new Set(workflow.tasks.map(({ id }) => id.toLowerCase()));
  for (const { id } of workflow.finally) {
    if (ids.has(id.toLowerCase()))
      yield { path: ["finally", id], message: `"${id}" is in both tasks and finally. Rename one.` };
  }
  for (const task of subject.ownTasks) {
    const { group, written = task } = outline.originOf(task);
    if (group.holder && outline.find(group.holder, written.id))
      yield {
        path: subject.pathOf(task),
        message: `"${written.id}" is also a task outside the list "${group.holder.id}", so tasks.${written.id} could mean either. Rename one.`,
      };
    for (const edge of ["needs", "after"] as const) {
      for (const [index, id] of written[edge].entries()) {
        const path = subject.pathOf(task, edge, index);
        const parent = outline.sibling(task, id);
        if (!parent) yield* unknownSibling(subject, task, id, path);
        else if (subject.isFinally(parent) !== subject.isFinally(task)) {
          yield {
            path,
            message: `"${task.id}" cannot wait for "${id}": finally starts once all other tasks have ended. Remove it, and use if to ask how a task ended.`,
          };
        }
      }
    }
  }
}

export function* checkCycles(subject: Subject): Generator<Fault> {
  const { outline } = subject;
  const cycles = outline
    .ownGroups()
    .flatMap((group) => cyclesIn(group.tasks).map((cycle) => ({ group, cycle })));
  for (const { group, cycle } of cycles) {
    const [first, second = first] = cycle as [Task, ...Task[]];
    const chain = [
      ...cycle.slice(0, 20).map(({ id }) => id),
      ...(cycle.length > 20 ? ["…"] : []),
      first.id,
    ].join(" → ");
    yield {
      path: subject.pathOf(
        outline.member(group, first.id) as Task,
        first.needs.includes(second.id) ? "needs" : "after",
      ),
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
  for (const task of subject.ownTasks) yield* formatOf(task).check?.(task, subject, options) ?? [];
}
