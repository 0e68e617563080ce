// The output that a person supplies for a call that gave no answer. Once taken it is final, so it is tried first.
import { pick, pickBy } from "es-toolkit/object";
import { type Expression, ExpressionError } from "../../workflow/cel.js";
import { sitesIn, wellFormedAt } from "../../workflow/checks/sites.js";
import { conditionOf, holds, render, type Scope, tasksUsedBy } from "../../workflow/expression.js";
import { checkArguments } from "../../workflow/fields/fields.js";
import { stringsIn, valueAt } from "../../workflow/json.js";
import type { Json } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { hasEnded, isFinal, taskNamed } from "../lookup.js";
import { scopeOf } from "../scope.js";
import type { RunState, TaskState } from "../state.js";
import { valueOf, withValues } from "./bound-values.js";
import { isKnown } from "./tool-facts.js";

const conditionKeys = new Set<unknown>(["if", "check", "allow"]);

/** An expression that reads the output. */
interface Reading {
  expression: Expression;
  /** For each of its references to the output, the keys below that. */
  paths: string[][];
  /** Unset in a sub-agent's definition. */
  reader?: TaskState;
}

function laterReadings(state: RunState, task: TaskState): Reading[] {
  const name = task.definition.id;
  const readingsIn = (written: object, reader?: TaskState): Reading[] =>
    sitesIn(written, [])
      .flatMap((site) =>
        conditionKeys.has(site.path.at(-1)) ? [site, { ...site, use: "if" as const }] : site,
      )
      .flatMap(wellFormedAt)
      .map((expression) => ({
        expression,
        paths: expression.references
          .filter(
            ([variable, id, part = "output"]) => variable === "tasks" && id === name && part === "output",
          )
          .map((reference) => reference.slice(3)),
        reader,
      }))
      .filter(({ paths }) => paths.length > 0);
  const readers = [...state.tasks.values()].filter(({ group }) => taskNamed(group, name) === task);
  return [
    ...readingsIn(pick(task.group.workflow, ["agents", "outputs"])),
    ...readers.flatMap((reader) => readingsIn(reader.definition, reader)),
  ];
}

function checkReadings(task: TaskState): Reading[] {
  const { check } = task.definition;
  if (check === undefined) return [];
  const expression = conditionOf(check);
  const paths = expression.references
    .filter(([variable]) => variable === "output")
    .map(([, ...keys]) => keys);
  return [{ expression, paths, reader: task }];
}

/** The keys to ask for; undefined if no later task reads the output, which then need not be given. */
export function keysReadFrom(state: RunState, task: TaskState): string[] | undefined {
  const later = laterReadings(state, task);
  // What is read from a list's results is picked out in a loop, which only its text gives away.
  const isReadInLoop = (): boolean =>
    stringsIn(task.group.workflow).some(({ text }) =>
      text.replace(/\[["']([\w-]+)["']\]/g, ".$1").includes(`.tasks.${task.definition.id}.output`),
    );
  if (!later.length && !(task.group.variables && isReadInLoop())) return undefined;
  const readings = [...later, ...checkReadings(task)];
  return [...new Set(readings.flatMap(({ paths }) => paths.flatMap((path) => path.slice(0, 1))))];
}

/** Whether the author has provided for the lack of this key, by `has(…)` or `"key" in …`. */
function isGuarded({ expression, reader }: Reading, path: string[]): boolean {
  const source = `${expression.source} ${reader?.definition.if ?? ""}`
    .replace(/\s/g, "")
    .replaceAll("'", '"');
  const tested = source.match(/has\([^)]*\)/g) ?? [];
  return (
    source.includes(`"${path.at(-1)}"in`) || tested.some((test) => test.endsWith(`output.${path.join(".")})`))
  );
}

/** The part of `path` that ends at its first missing key, if it has one. */
function gapIn(output: Json, path: string[]): string[] | undefined {
  const end = path.findIndex((_key, at) => valueAt(output, path.slice(0, at + 1)) === undefined);
  return end < 0 ? undefined : path.slice(0, end + 1);
}

function faultOf(evaluate: () => unknown): ExpressionError | undefined {
  try {
    evaluate();
    return undefined;
  } catch (error) {
    if (error instanceof ExpressionError) return error;
    throw error;
  }
}

/** The run as it would be with this output. */
class Trial {
  private readonly scope: Scope;

  constructor(
    private readonly state: RunState,
    private readonly task: TaskState,
    private readonly output: Json,
  ) {
    const values = [
      { path: ["tasks", task.definition.id, "output"], value: output },
      { path: ["tasks", task.definition.id, "status"], value: "completed" },
    ];
    this.scope = { ...withValues(scopeOf(state, task), values), output };
  }

  /** Whether nothing but this output can make the expression fail, or change its value. */
  private decides({ references }: Expression, reader: TaskState | undefined): boolean {
    return references.every((path) => {
      const [variable, id] = path;
      if (variable === "output") return reader === this.task;
      if (variable === "tasks" && id === this.task.definition.id) return true;
      return (
        (variable !== "tasks" || hasEnded(this.task, id ?? "")) && valueOf(this.scope, path) !== undefined
      );
    });
  }

  willRead({ reader }: Reading): boolean {
    if (!reader || reader === this.task) return true;
    const condition = reader.definition.if;
    if (isFinal(reader)) return false;
    if (condition === undefined || !this.decides(conditionOf(condition), reader)) return true;
    return faultOf(() => holds(condition, this.scope)) !== undefined || holds(condition, this.scope);
  }

  /** The keys that it needs and does not find, and else why it cannot be evaluated. */
  shortfallOf(reading: Reading): { missing: string[]; fault?: string } {
    const { expression, paths, reader } = reading;
    const isDecided = this.decides(expression, reader);
    const fault = isDecided ? faultOf(() => render(`\${{ ${expression.source} }}`, this.scope)) : undefined;
    if (isDecided && !fault) return { missing: [] };
    const missing = paths.flatMap((path) => {
      const gap = gapIn(this.output, path);
      return gap && !isGuarded(reading, gap) ? path.join(".") : [];
    });
    const hasGuardedGap = !missing.length && paths.some((path) => gapIn(this.output, path));
    return { missing, fault: hasGuardedGap ? undefined : fault?.message };
  }

  /** How the arguments that a later call takes from the output miss its tool's schema. */
  misfitOf({ facts }: Decision, { definition }: TaskState): string | undefined {
    if (definition.kind !== "call") return undefined;
    const tool = facts.tool(this.state.environment.name, definition.tool, this.state.initiator.id);
    const taken = pickBy(
      definition.with,
      (template) => tasksUsedBy(template).join() === this.task.definition.id,
    ) as Json;
    if (!isKnown(tool) || faultOf(() => render(taken, this.scope))) return undefined;
    const misfit = checkArguments({ ...tool.inputSchema, required: [] }, render(taken, this.scope));
    return misfit && `With this output, the call of ${definition.tool} would be refused: ${misfit}`;
  }
}

/** Why later tasks, or the task's own check, could not use this output. One that merely misses the check is usable. */
export function objectionToOutput(decision: Decision, task: TaskState, output: Json): string | undefined {
  const { state } = decision;
  const trial = new Trial(state, task, output);
  const readings = [...laterReadings(state, task), ...checkReadings(task)].filter((reading) =>
    trial.willRead(reading),
  );
  const shortfalls = readings.map((reading) => trial.shortfallOf(reading));
  const missing = [...new Set(shortfalls.flatMap((shortfall) => shortfall.missing))];
  if (missing.length) {
    const keys = missing.map((key) => `"${key}"`).join(", ");
    const sample = (missing[0] ?? "").split(".").reduceRight((inner, key) => `{"${key}": ${inner}}`, "…");
    return `This output lacks ${keys}, which the run goes on to read. Give it as JSON, such as ${sample}.`;
  }
  const fault = shortfalls.find((shortfall) => shortfall.fault)?.fault;
  if (fault) return `The run could not use this output. ${fault}`;
  const readers = new Set(readings.flatMap(({ reader }) => (reader && reader !== task ? reader : [])));
  return [...readers].map((reader) => trial.misfitOf(decision, reader)).find(Boolean);
}
