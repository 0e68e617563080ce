// Whether a name in a workflow names something.
import { type Environment, type Risk, serversOf, whyUnusable } from "../../config.js";
import type { Fault } from "../document.js";
import type { Path } from "../json.js";
import type { Workflows } from "../kinds/workflow.js";
import { quoted, suggestion } from "../suggest.js";
import { isWildcard, splitTool } from "../tool-names.js";
import { answersMentions } from "../triggers.js";
import type { Task } from "../types.js";
import type { Subject } from "./subject.js";

export interface CheckOptions {
  /** Accepts agent tasks while no model at all is configured. */
  allowNoModel?: boolean;
  /** The project's knowledge bases; any name is accepted if this is unset. */
  knowledge?: string[];
  /** What a `workflow` task can name; none unless set. "later" leaves inner workflows to `checkWorkflow`. */
  workflows?: Workflows | "later";
}

export function* unknown(
  what: string,
  name: string,
  known: string[],
  path: Path,
  whenNone: string,
): Generator<Fault> {
  if (!known.includes(name))
    yield { path, message: `Unknown ${what} ${quoted(name)}. ${suggestion(name, known, whenNone)}` };
}

export function* unknownTask(
  { outline, unreadable }: Subject,
  reader: Task | undefined,
  id: string,
  path: Path,
): Generator<Fault> {
  const known = outline.groupsSeenBy(reader).flatMap(({ tasks }) => tasks.map((task) => task.id));
  if (!unreadable.has(id)) yield* unknown("task", id, known, path, "");
}

/** For `needs`, `after`, `changes` and `recheck`, when `id` is not beside the task. */
export function* unknownSibling(subject: Subject, task: Task, id: string, path: Path): Generator<Fault> {
  const outer = subject.outline.find(task, id);
  if (!outer) return yield* unknownTask(subject, task, id, path);
  const list = subject.outline.waiterFor(task, outer);
  yield {
    path,
    message: `"${id}" is not among the tasks beside "${task.id}", and only those can be named here. To wait for a task outside the list, add it to the needs of "${list.id}".`,
  };
}

export function* checkModel(
  subject: Subject,
  model: string,
  path: Path,
  options: CheckOptions,
): Generator<Fault> {
  if (subject.config.environments.every(({ models }) => Object.keys(models).length === 0)) {
    // A new project has an assistant before it has a model. Whoever mentions it is told what is missing.
    if (!options.allowNoModel && !answersMentions(subject.workflow))
      yield {
        path,
        message: `An agent needs a model, and none is configured. Add models.${model} to threadrun.yml.`,
      };
    return;
  }
  yield* checkConfigured(subject, "model", model, path);
}

/** An HTTP server's tools are known from the config, while an MCP server has to be asked. */
export function* checkServer(subject: Subject, tool: string, path: Path): Generator<Fault> {
  const { server, name } = splitTool(tool);
  const off = subject.environments.find(({ disabledServers }) => disabledServers.includes(server));
  if (off) {
    const where = subject.environments.length > 1 ? ` in the environment "${off.name}"` : "";
    yield {
      path,
      message: `The server "${server}" is disabled${where}. Turn it on in threadrun.yml, or use another.`,
    };
  } else yield* checkConfigured(subject, "server", server, path);
  const [message] = subject.environments.flatMap(({ httpServers }) => {
    const entry = Object.hasOwn(httpServers, server) && httpServers[server];
    return (entry && !isWildcard(tool) && whyUnusable(server, entry, name)) || [];
  });
  if (message) yield { path, message };
}

function* checkConfigured(
  { environments }: Subject,
  what: "model" | "server",
  name: string,
  path: Path,
): Generator<Fault> {
  const namesIn = (environment: Environment): string[] =>
    Object.keys(what === "model" ? environment.models : serversOf(environment));
  const section = what === "model" ? "models" : "mcpServers or httpServers";
  const [lacking, ...others] = environments.filter((environment) => !namesIn(environment).includes(name));
  if (!lacking) return;
  if (others.length + 1 < environments.length) {
    yield {
      path,
      message: `The ${what} "${name}" is missing from the environment "${lacking.name}". Add it there, or list this workflow's environments.`,
    };
  } else if (what === "model" && name === "default") {
    yield {
      path,
      message: `No model is named "default". Add one to threadrun.yml, or set model here to one of: ${Object.keys(lacking.models).join(", ")}.`,
    };
  } else yield* unknown(what, name, namesIn(lacking), path, `Add it under ${section} in threadrun.yml.`);
}

/** The last sentence of a message that takes a tool for a write only because its risk is not stated. */
export function readHint(tool: string, risk: Risk | "unknown"): string {
  const { server, name } = splitTool(tool);
  const hint = ` If it only reads, say so in threadrun.yml: risk: { ${name}: read } under the server "${server}".`;
  return risk === "unknown" ? hint : "";
}
