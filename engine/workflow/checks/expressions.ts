import { endings, taskStatuses } from "../../rules/state.js";
import { type Expression, ExpressionError, type Reference } from "../cel.js";
import type { Fault } from "../document.js";
import { isTemplate } from "../expression.js";
import { subAgentSites } from "../kinds/agent.js";
import { formatOf } from "../kinds/index.js";
import { quoted, suggestion } from "../suggest.js";
import { parseDuration, parseMoment, TimeError } from "../time.js";
import type { Json, Task } from "../types.js";
import { unknown, unknownTask } from "./configured.js";
import { expressionsAt, type Site, sitesIn } from "./sites.js";
import type { Subject } from "./subject.js";
import { checkFieldsRead } from "./value-types.js";
import { checkPlain } from "./values.js";

/** Who evaluates an expression: a task, a trigger, the run as it starts or ends, or a sub-agent that no task uses. */
type Reader = Task | "trigger" | "start" | "end" | "nobody";

const taskOf = (reader: Reader): Task | undefined => (typeof reader === "object" ? reader : undefined);

export function* checkExpressions(subject: Subject): Generator<Fault> {
  const { lock, limits, agents, description, tags, schedules, outputs } = subject.workflow;
  for (const site of [...sitesIn({ lock }, []), ...sitesIn({ limits }, [], "duration")])
    yield* checkSite(subject, site, "start");
  const unused = new Map(Object.entries(agents));
  for (const task of subject.ownTasks) {
    const title = isTemplate(task.title) ? sitesIn({ title: task.title }, subject.pathOf(task), "title") : [];
    for (const site of [...subject.sitesOf(task), ...title]) {
      if (site.path[0] === "agents") unused.delete(String(site.path[1]));
      yield* checkSite(subject, site, task);
    }
  }
  for (const [name, agent] of unused) {
    for (const site of subAgentSites(name, agent)) yield* checkSite(subject, site, "nobody");
  }
  for (const site of sitesIn({ outputs }, [])) yield* checkSite(subject, site, "end");
  for (const [index, { if: condition, cancelIf, key, inputs }] of (
    subject.workflow.triggers ?? []
  ).entries()) {
    const path = ["triggers", index];
    for (const site of [
      ...sitesIn({ if: condition, cancelIf }, path, "if"),
      ...sitesIn({ key, inputs }, path),
    ])
      yield* checkSite(subject, site, "trigger");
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
      (["template", "title", "shown"].includes(use) &&
        /(?<!\$)\{\{\s*(inputs|tasks|vars|run)\.|\$\{\s*(inputs|tasks|vars|run)\./.test(text)) ||
      (reader === "trigger" &&
        use === "template" &&
        /(?<!\$\{?)\{\s*(event|headers)\.|\$\{\s*(event|headers)\./.test(text))
    ) {
      yield {
        path,
        message: `${quoted(text)} would be used as it stands. An expression is written \${{ … }}.`,
      };
    }
    for (const expression of expressionsAt(site)) {
      const faults = expression.references.flatMap((reference) => [
        ...checkReference(subject, reference, expression, site, reader),
        ...checkFieldsRead(subject, taskOf(reader), reference, path),
      ]);
      yield* faults.length > 0 ? faults : checkType(expression, site);
      yield* checkComparisons(subject, expression, site);
      const isAtStart =
        use === "title" ? !subject.outline.listsAround(reader as Task).length : reader === "start";
      if (isAtStart) yield* checkKnownAtStart(expression, site);
    }
  } catch (error) {
    if (!(error instanceof ExpressionError || error instanceof TimeError)) throw error;
    yield { path, message: error.message };
  }
}

function* checkKnownAtStart({ functions, references }: Expression, { path }: Site): Generator<Fault> {
  const readsLink = references.some(([variable, key]) => variable === "run" && key === "url");
  const late = functions.includes("fileText") ? "fileText" : readsLink && "run.url";
  if (late)
    yield {
      path,
      message: `This is worked out before the run has its files or its thread, so it cannot use ${late}. Use inputs or vars.`,
    };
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
  const task = taskOf(reader);
  const items = task ? subject.outline.listsAround(task).flatMap((list) => [list.as, "index"]) : [];
  const variables =
    reader === "trigger"
      ? ["event", "headers", "vars"]
      : [
          "inputs",
          "vars",
          "run",
          "tasks",
          ...(use === "check" || use === "shown" ? ["output"] : use === "allow" ? ["args"] : []),
          ...new Set(items),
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
  if (variable === "tasks")
    return yield* checkTaskReference(subject, reference, path, use === "title" ? "start" : reader);
  if (key === undefined) return;
  if (reader === "trigger" && variable === "headers" && key !== key.toLowerCase())
    yield fault(`Headers have lower-case names. Write "${key.toLowerCase()}".`);
  if (variable === "inputs")
    yield* unknown("input", key, Object.keys(subject.workflow.inputs), path, "Declare it under inputs.");
  if (variable === "output" && task) yield* checkOutputField(subject, task, key, path);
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
  if (key === "outcome" && !(task && use !== "title" && subject.isFinally(task))) {
    yield fault("run.outcome is known only in finally. Move the task there, or use a task's status.");
  }
  yield* unknown("part of run", key, ["id", "url", "initiator", "outcome"], path, "");
  if (key === "initiator" && deeper[0] !== undefined)
    yield* unknown("part of run.initiator", deeper[0], ["id", "name", "email"], path, "");
}

function* checkTaskReference(
  subject: Subject,
  [, id, part, field]: Reference,
  path: Site["path"],
  reader: Reader,
): Generator<Fault> {
  if (reader === "start" || reader === "trigger")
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
  const task = subject.outline.find(taskOf(reader), id);
  if (!task) return yield* unknownTask(subject, taskOf(reader), id, path);
  if (reader === task)
    return yield { path, message: `"${id}" cannot read itself. In its check, its result is named output.` };
  const message = whyUnready(subject, reader, task, id);
  if (message) yield { path, message };
  if (part !== undefined)
    yield* unknown(`part of tasks.${id}`, part, ["status", "attempted", "output", "summary"], path, "");
  if (part === "output" && field !== undefined) yield* checkOutputField(subject, task, field, path);
}

function whyUnready(
  subject: Subject,
  reader: Exclude<Reader, "start" | "trigger">,
  task: Task,
  id: string,
): string | undefined {
  const { graph, outline } = subject;
  if (reader === "nobody") return undefined;
  if (reader === "end")
    return subject.isFinally(task)
      ? `outputs cannot read the finally task "${id}". Move it under tasks.`
      : undefined;
  if (
    graph.has(graph.upstream(reader.id), task.id) ||
    (subject.isFinally(reader) && !subject.isFinally(task))
  )
    return undefined;
  const waiter = outline.waiterFor(reader, task);
  if (waiter === task)
    return `"${reader.id}" cannot read the list that it is part of. Read ${outline.listsAround(reader)[0]?.as}, or a task beside it.`;
  const whose = waiter === reader ? "its needs or after" : `the needs or after of "${waiter.id}"`;
  return `"${reader.id}" reads tasks.${id}, which may not have run by then. Add "${id}" to ${whose}.`;
}

function* checkOutputField(
  subject: Subject,
  task: Task,
  field: string,
  path: Site["path"],
): Generator<Fault> {
  const format = formatOf(task);
  const declared = subject.outputFieldsOf(task);
  if (!declared || subject.unreadable.has(task.id)) return;
  const whenNone = format.whenNoFields ?? `A ${format.noun} task has no output; remove this.`;
  yield* unknown(`output field of "${task.id}":`, field, Object.keys(declared), path, whenNone);
}
