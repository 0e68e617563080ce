import type { Config } from "../config.js";
import type { CheckOptions } from "./checks/configured.js";
import { checkEventTriggers } from "./checks/event-triggers.js";
import { checkExpressions } from "./checks/expressions.js";
import { Gates } from "./checks/gates.js";
import { checkCycles, checkGraph, checkNames } from "./checks/names.js";
import { checkReads } from "./checks/reads.js";
import { Subject } from "./checks/subject.js";
import { checkTriggers } from "./checks/triggers.js";
import { checkFields, checkSchedules, checkShown } from "./checks/values.js";
import { type Fault, MOST_PROBLEMS, parseDocument, type Problem, sorted } from "./document.js";
import { wantsNumber } from "./fields/number-places.js";

import { isObject, type Path, stringsIn } from "./json.js";
import { normalise } from "./normalise.js";
import { workflowSchema, type WrittenWorkflow } from "./schema.js";
import type { Json, Workflow } from "./types.js";

/** Reads a workflow and makes every offline check. There is a workflow only if there are no problems. */
export function parseWorkflow(
  text: string,
  file: string,
  config: Config,
  options: CheckOptions = {},
): { workflow?: Workflow; problems: Problem[] } {
  const unreadable = new Set<string>();
  const { salvaged, problems, problemAt } = parseDocument(text, file, workflowSchema, {
    salvage: (data, path) => setAside(data, path, unreadable),
    wantsNumber,
  });
  if (!salvaged) return { problems };
  const workflow = normalise(salvaged);
  for (const { path, message } of faultsIn(salvaged, workflow, config, unreadable, options)) {
    if (problems.push(problemAt(path, message)) >= MOST_PROBLEMS) break;
  }
  return problems.length > 0 ? { problems: sorted(problems) } : { workflow, problems };
}

function* faultsIn(
  written: WrittenWorkflow,
  workflow: Workflow,
  config: Config,
  unreadable: Set<string>,
  options: CheckOptions,
): Generator<Fault> {
  for (const [id, task] of Object.entries(written.finally)) {
    if (task.call || unreadable.has(id)) continue;
    unreadable.add(id);
    yield {
      path: ["finally", id],
      message: `finally holds only call tasks, since it must run without a model, a person or Slack. Move "${id}" under tasks.`,
    };
  }
  yield* checkWorkflow(workflow, config, options, unreadable);
}

/** The checks on a workflow that has been read, for when a workflow that it uses is new or has changed. */
export function* checkWorkflow(
  workflow: Workflow,
  config: Config,
  options: CheckOptions,
  unreadable?: Set<string>,
): Generator<Fault> {
  const { workflows = new Map() } = options;
  const subject = new Subject(workflow, config, workflows === "later" ? undefined : workflows, unreadable);
  const cycles = [...checkCycles(subject)];
  yield* checkGraph(subject);
  yield* cycles;
  yield* checkNames(subject, options);
  yield* checkFields(workflow.inputs, ["inputs"]);
  yield* checkShown(subject);
  yield* checkSchedules(subject);
  yield* checkTriggers(workflow, options);
  yield* checkEventTriggers(subject);
  yield* checkReads(subject);
  // With a cycle, "earlier" means nothing.
  if (cycles.length > 0) return;
  yield* checkExpressions(subject);
  yield* new Gates(subject).check();
}

/** Puts a blank in the place of a faulty part, where the rest can be checked without it. */
function setAside(data: Json, [section = "", name]: Path, unreadable: Set<string>): void {
  if (!isObject(data)) return;
  const entries = data[section];
  if (section === "name") data.name = "unnamed";
  else if (!["tasks", "finally", "inputs", "agents", "environments"].includes(String(section)))
    delete data[section];
  else if (!isObject(entries) || name === undefined) return;
  else if (section === "inputs") entries[name] = {};
  else if (section === "agents") entries[name] = { prompt: "-" };
  else {
    const task = entries[name];
    const edges = isObject(task) ? stringsIn([task.needs, task.after]).map(({ text }) => text) : [];
    entries[name] = { needs: edges.filter((id) => Object.hasOwn(entries, id)), say: "-" };
    unreadable.add(String(name));
  }
}
