// Warns where what a person typed reaches a tool that may write, with nobody having seen it.
import type { Risk } from "../../config.js";
import type { Expression, Reference } from "../cel.js";
import type { Fault } from "../document.js";
import { takesFreeText } from "../fields/free-text.js";
import type { TaskSet } from "../graph.js";
import { isApproval, isFirmApproval } from "../kinds/approval.js";
import { formatOf, usesModel } from "../kinds/index.js";
import type { Fields, Task } from "../types.js";
import { readHint } from "./configured.js";
import { type Site, sitesIn, wellFormedAt } from "./sites.js";
import type { Subject } from "./subject.js";

/** Where some free text was typed: in an input, of which one is named, and in forms and approvals. */
interface Typed {
  input?: string;
  tasks: TaskSet;
}

interface Sink {
  tool: string;
  path: Fault["path"];
  typed: Typed;
  /** An approval that stands before this tool, beside those before its task. */
  gate?: string;
}

const NOTHING: Typed = { tasks: 0n };

const together = (all: Typed[]): Typed =>
  all.reduce((sum, { input, tasks }) => ({ input: sum.input ?? input, tasks: sum.tasks | tasks }), NOTHING);

/** Among those that `name` selects; without a name, among all. */
const freeFieldIn = (fields: Fields, name?: string): string | undefined =>
  (name === undefined ? Object.keys(fields) : [name]).find((each) => takesFreeText(fields[each] ?? false));

/** A text that is only measured, or compared with a fixed one, is not passed on. */
function carriedBy(expression: Expression): Reference[] {
  const checked = expression.check();
  if ("type" in checked && ["bool", "int", "uint", "double"].includes(checked.type)) return [];
  const carried = [...expression.references];
  for (const compared of new Set(expression.comparisons.map(({ reference }) => reference))) {
    const at = carried.findIndex((reference) => reference.join() === compared.join());
    if (at >= 0) carried.splice(at, 1);
  }
  return carried;
}

/** The tasks that a condition lets nothing run without, and whether they must also have completed. */
function requiredBy(condition = ""): { id: string; isCompleted: boolean }[] {
  if (/\|\||\?|!\s*\(/.test(condition)) return [];
  return condition.split("&&").flatMap((part) => {
    const [, id, completed] =
      /^tasks\.(\w+)\.(?:attempted|status\s*==\s*["'](completed)["'])$/.exec(part.trim()) ?? [];
    return id === undefined ? [] : { id, isCompleted: completed !== undefined };
  });
}

export class FreeText {
  /** For a task, the free text that it was given, which its output may repeat. */
  private readonly given = new Map<string, Typed>();
  private readonly firmApprovals: TaskSet;
  /** For a task, what had ended before a firm approval that it needs. */
  private readonly seen: (id: string) => TaskSet;

  /** `riskOf` knows more than the config where servers have been asked. */
  constructor(
    private readonly subject: Subject,
    private readonly riskOf: (tool: string) => Risk | "unknown" = (tool) => subject.riskOf(tool),
  ) {
    const { graph } = subject;
    this.firmApprovals = graph.where(isFirmApproval);
    this.seen = graph.gather(
      ({ needs }) => needs,
      (parent) => (isFirmApproval(parent) ? graph.upstream(parent.id) : 0n),
    );
    for (const task of graph.tasks) this.given.set(task.id, this.givenTo(task));
  }

  *warnings(): Generator<Fault> {
    for (const task of this.subject.graph.tasks) {
      for (const sink of this.sinksOf(task)) {
        const risk = this.riskOf(sink.tool);
        const source = risk === "read" ? undefined : this.unseenSource(task, sink);
        if (!source) continue;
        yield this.subject.outline.located(task, {
          path: sink.path,
          message:
            `Free text from ${source} reaches ${sink.tool}, which may write, and no approval sees it first. ` +
            `It could hold a statement or a command of its own. Put an approval between them, or limit the text with enum or pattern.${readHint(sink.tool, risk)}`,
        });
      }
    }
  }

  private sinksOf(task: Task): Sink[] {
    return this.subject.toolsOf(task).flatMap(({ tool, path, key, args, allow, gate }) => {
      if (["policy", "initiator", "read"].includes(gate.kind)) return [];
      const named = gate.kind === "task" ? this.subject.outline.find(task, gate.task)?.id : undefined;
      const sinks = sitesIn({ [key]: args }, path).map((site): Sink => ({
        tool,
        path: site.path,
        typed: this.typedAt([site], task),
        gate: named,
      }));
      const isUnbounded = gate.kind === "none" && allow === undefined;
      return isUnbounded ? [...sinks, { tool, path, typed: this.given.get(task.id) ?? NOTHING }] : sinks;
    });
  }

  private unseenSource(task: Task, { typed, gate }: Sink): string | undefined {
    if (typed.input === undefined && typed.tasks === 0n) return undefined;
    const { graph, outline } = this.subject;
    // What holds back a list or an inner workflow holds back the tasks inside it.
    const guarded = this.subject.isFinally(task) ? [task] : [task, ...outline.holdersOf(task)];
    const required = guarded.flatMap((one) =>
      requiredBy(one.if).map(({ id, isCompleted }) => ({ id: outline.find(one, id)?.id ?? "", isCompleted })),
    );
    const alongside = guarded.flatMap((one) => one.needs.filter((id) => graph.task(id)?.if === one.if));
    const passed = [
      ...required.flatMap(({ id, isCompleted }) => (isCompleted ? id : [])),
      ...alongside,
      gate ?? "",
    ].filter((id) => isApproval(graph.task(id)));
    const started = [task.id, ...required.map(({ id }) => id)];
    const isGated = passed.length > 0 || started.some((id) => (graph.needed(id) & this.firmApprovals) !== 0n);
    if (!isGated && typed.input !== undefined) return `the input "${typed.input}"`;
    const seen = [...started.map(this.seen), ...passed.map(graph.upstream)].reduce((all, set) => all | set);
    const [source] = graph.members(typed.tasks & ~seen);
    return source && `the ${isApproval(source) ? "comment on" : formatOf(source).noun} "${source.id}"`;
  }

  private givenTo(task: Task): Typed {
    const { outline } = this.subject;
    if (!takesFreeText(outline.originOf(task).fits)) return NOTHING;
    const parents = [...task.needs, ...task.after].map((id): Reference => ["tasks", id]);
    // Whatever its prompt says, an agent is told the inputs and what the tasks before it gave.
    const told = usesModel(task) ? [...outline.resolve(task, ["inputs"]), ...parents] : [];
    return together([
      this.typedAt(this.subject.carriedBy(task), task),
      ...[...told, ...outline.resultsOf(task)].map((each) => this.typedIn(each)),
    ]);
  }

  private typedAt(sites: Site[], reader: Task): Typed {
    const references = sites.flatMap(wellFormedAt).flatMap(carriedBy);
    const resolved = references.flatMap((reference) => this.subject.outline.resolve(reader, reference));
    return together(resolved.map((reference) => this.typedIn(reference)));
  }

  private typedIn([variable, name, part, field]: Reference): Typed {
    const { graph, workflow } = this.subject;
    if (variable === "inputs") return { input: freeFieldIn(workflow.inputs, name), tasks: 0n };
    const task = variable === "tasks" ? graph.task(name ?? "") : undefined;
    if (!task || part === "status" || part === "attempted") return NOTHING;
    const format = formatOf(task);
    const fields = this.subject.outputFieldsOf(task) ?? {};
    const isFree = freeFieldIn(fields, field) !== undefined;
    if (format.outputBy === "person") return isFree ? { tasks: graph.only(task.id) } : NOTHING;
    if (part === "output" && Object.keys(fields).length > 0 && !isFree) return NOTHING;
    return this.given.get(task.id) ?? NOTHING;
  }
}
