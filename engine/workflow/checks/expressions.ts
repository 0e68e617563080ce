import { endings, taskStatuses } from "../../rules/state.js";
import { type Expression, ExpressionError, type Reference } from "../cel.js";
import type { Fault } from "../document.js";
import { isTemplate } from "../expression.js";
import { subAgentSites } from "../kinds/agent.js";
import { formatOf, usesModel } from "../kinds/index.js";
import { quoted, suggestion } from "../suggest.js";
import { parseDuration, parseMoment, TimeError } from "../time.js";
import type { Json, Task } from "../types.js";
import { unknown, unknownTask } from "./configured.js";
import { expressionsAt, type Site, sitesIn } from "./sites.js";
import type { Subject } from "./subject.js";
import { checkPlain } from "./values.js";

/** Who evaluates an expression: a task, the run as it starts, or a sub-agent that no task uses. */
type Reader = Task | "start" | "nobody";

export function* checkExpressions(subject: Subject): Generator<Fault> {
  const { lock, limits, agents, description, tags, schedules } = subject.workflow;
  for (const site of [...sitesIn({ lock }, []), ...sitesIn({ limits }, [], "duration")])
    yield* checkSite(subject, site, "start");
  for (const [name, agent] of Object.entries(agents)) {
    for (const site of subAgentSites(name, agent)) yield* checkSite(subject, site, "nobody");
  }
  for (const task of subject.graph.tasks) {
    for (const site of subject.sitesOf(task)) yield* checkSite(subject, site, task);
    if (isTemplate(task.title))
      yield* checkSite(
        subject,
        { text: task.title, path: subject.pathOf(task, "title"), use: "template" },
        "start",
      );
  }
  yield* checkPlain({ description, tags, schedules }, []);
}

function* checkSite(subject: Subject, site: Site, reader: Reader): Generator<Fault> {
  const { path, text, use } = site;
  try {
    if (use === "duration" && !isTemplate(text) && parseDuration(text) === 0 && path.at(-1) !== "for") {
      yield { path, message: `${path.join(".")} is zero. Give it a longer duration, or remove it.` };
    }
    if (use === "moment" && !isTemplate(text)) parseMoment(text, 0, "UTC");
    if (use === "zone" && !isTemplate(text)) parseMoment("2000-01-01", 0, text);
    if (
      use === "template" &&
      /(?<!\$)\{\{\s*(inputs|tasks|vars|run)\.|\$\{\s*(inputs|tasks|vars|run)\./.test(text)
    ) {
      yield {
        path,
        message: `${quoted(text)} would be used as it stands. An expression is written \${{ … }}.`,
      };
    }
    for (const expression of expressionsAt(site)) {
      const faults = expression.references.flatMap((reference) => [
        ...checkReference(subject, reference, expression, site, reader),
      ]);
      yield* faults.length > 0 ? faults : checkType(expression, site);
      yield* checkComparisons(subject, expression, site);
    }
  } catch (error) {
    if (!(error instanceof ExpressionError || error instanceof TimeError)) throw error;
    yield { path, message: error.message };
  }
}

function* checkType(expression: Expression, { path, use }: Site): Generator<Fault> {
  const checked = expression.check();
  const start = `The expression ${quoted(expression.source)}`;
  if ("fault" in checked) {
    yield { path, message: `${start} is not valid: ${checked.fault}. Check its functions and types.` };
  } else if (["if", "check", "allow"].includes(use) && checked.type !== "bool" && checked.type !== "dyn") {
    yield {
      path,
      message: `${start} yields a ${checked.type}, not true or false. Compare it with something.`,
    };
  }
}

/** `run.outcome != "success"` is always true, and would undo every run that went well. */
function* checkComparisons(subject: Subject, { comparisons }: Expression, { path }: Site): Generator<Fault> {
  for (const { reference, text } of comparisons) {
    const values = valuesOf(subject, reference);
    if (!values || values.includes(text)) continue;
    const fix = suggestion(text, values.map(String), "");
    yield { path, message: `${reference.join(".")} is never ${quoted(text)}. ${fix}` };
  }
}

/** Unset unless they are a known few. */
function valuesOf({ workflow }: Subject, reference: Reference): readonly Json[] | undefined {
  const [variable, key = "", part] = reference;
  if (variable === "run" && key === "outcome") return endings;
  if (variable === "tasks" && part === "status") return taskStatuses;
  const choices = variable === "inputs" && part === undefined && workflow.inputs[key]?.enum;
  return Array.isArray(choices) ? choices : undefined;
}

function* checkReference(
  subject: Subject,
  reference: Reference,
  { source }: Expression,
  { path, use }: Site,
  reader: Reader,
): Generator<Fault> {
  const [variable, key, ...deeper] = reference;
  const fault = (message: string): Fault => ({ path, message });
  const variables = [
    "inputs",
    "vars",
    "run",
    "tasks",
    ...(use === "check" ? ["output"] : use === "allow" ? ["args"] : []),
  ];
  if (variable === "env" || variable === "secrets") {
    return yield fault(
      `A workflow cannot read ${variable}, so that no secret reaches a run. Use it in threadrun.yml: in a server's env, or in vars if it is not secret.`,
    );
  }
  if (!variables.includes(variable)) {
    const hyphenated = /\b(inputs|tasks|vars|output|args)\.(\w+(-\w+)+)/.exec(source);
    const fix = hyphenated
      ? `A name with a hyphen is written ${hyphenated[1]}["${hyphenated[2]}"].`
      : `${suggestion(variable, variables, "")} Text needs quotes.`;
    return yield fault(`Unknown name "${variable}" in ${quoted(source)}. ${fix}`);
  }
  if (variable === "tasks") return yield* checkTaskReference(subject, reference, path, reader);
  if (key === undefined) return;
  if (variable === "inputs")
    yield* unknown("input", key, Object.keys(subject.workflow.inputs), path, "Declare it under inputs.");
  if (variable === "output" && typeof reader === "object")
    yield* checkOutputField(subject, reader, key, path);
  if (variable === "vars") {
    const { environments } = subject;
    const lacking = environments.filter(({ vars }) => !Object.hasOwn(vars, key));
    if (lacking[0] && lacking.length === environments.length) {
      yield* unknown(
        "var",
        key,
        Object.keys(lacking[0].vars),
        path,
        "Add it to an environment's vars in threadrun.yml.",
      );
    } else if (lacking[0] && !source.includes("has(")) {
      yield fault(
        `The var "${key}" is missing from the environment "${lacking[0].name}". Add it there, or guard it with has(…).`,
      );
    }
  }
  if (variable !== "run") return;
  if (key === "outcome" && !(typeof reader === "object" && subject.isFinally(reader))) {
    yield fault("run.outcome is known only in finally. Move the task there, or use a task's status.");
  }
  yield* unknown("part of run", key, ["id", "initiator", "outcome"], path, "");
  if (key === "initiator" && deeper[0] !== undefined)
    yield* unknown("part of run.initiator", deeper[0], ["id", "name", "email"], path, "");
}

function* checkTaskReference(
  subject: Subject,
  [, id, part, field]: Reference,
  path: Site["path"],
  reader: Reader,
): Generator<Fault> {
  if (reader === "start")
    return yield {
      path,
      message: "This is evaluated before any task runs, so it cannot read tasks. Use inputs or vars.",
    };
  if (id === undefined)
    return yield {
      path,
      message:
        "An expression must name each task that it reads, so that it can be checked. Write tasks.NAME.",
    };
  const { graph } = subject;
  const task = graph.task(id);
  if (!task) return yield* unknownTask(subject, id, path);
  if (reader === task)
    return yield { path, message: `"${id}" cannot read itself. In its check, its result is named output.` };
  if (
    reader !== "nobody" &&
    !graph.has(graph.upstream(reader.id), id) &&
    !(subject.isFinally(reader) && !subject.isFinally(task))
  ) {
    yield {
      path,
      message: `"${reader.id}" reads tasks.${id}, which may not have run by then. Add "${id}" to its needs or after.`,
    };
  }
  if (part !== undefined)
    yield* unknown(`part of tasks.${id}`, part, ["status", "attempted", "output", "summary"], path, "");
  if (part === "output" && field !== undefined) yield* checkOutputField(subject, task, field, path);
}

function* checkOutputField(
  subject: Subject,
  task: Task,
  field: string,
  path: Site["path"],
): Generator<Fault> {
  const format = formatOf(task);
  const declared = format.outputFields(task);
  if (!declared || subject.unreadable.has(task.id)) return;
  const whenNone = usesModel(task)
    ? "Declare it under that agent's output."
    : `A ${format.noun} task has no output; remove this.`;
  yield* unknown(`output field of "${task.id}":`, field, Object.keys(declared), path, whenNone);
}
