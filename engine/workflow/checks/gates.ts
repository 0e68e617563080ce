import type { Fault } from "../document.js";
import type { TaskSet } from "../graph.js";
import { givesVerdict, isApproval, isFirmApproval } from "../kinds/approval.js";
import type { ToolUse } from "../kinds/format.js";
import { formatOf } from "../kinds/index.js";
import type { Policy, Task } from "../types.js";
import { readHint, unknownTask } from "./configured.js";
import { Influence } from "./influence.js";
import { deciderSites, type Site, sitesIn, toolSites } from "./sites.js";
import type { Subject } from "./subject.js";

const label = (task: Task): string => `the ${formatOf(task).noun} "${task.id}"`;

/** Refuses every shape in which something could get round a person's approval. */
export class Gates {
  readonly #influence: Influence;
  readonly #approvals: TaskSet;
  readonly #firmApprovals: TaskSet;
  readonly #mayWrite: TaskSet;
  /** For a task, what lies before a firm approval that it needs. */
  readonly #superseded: (id: string) => TaskSet;
  /** For a task, the reviews that can send it back. */
  readonly #sentBackBy = new Map<string, TaskSet>();

  constructor(private readonly subject: Subject) {
    const { graph } = subject;
    this.#influence = new Influence(subject);
    this.#approvals = graph.where(isApproval);
    this.#firmApprovals = graph.where(isFirmApproval);
    this.#mayWrite = graph.where((task) => this.#writesWithoutPolicy(task).length > 0);
    this.#superseded = graph.gather(
      ({ needs }) => needs,
      (parent) => (isFirmApproval(parent) ? graph.upstream(parent.id) : 0n),
    );
    for (const review of graph.tasks) {
      if (!givesVerdict(review) || review.changes === undefined) continue;
      for (const { id } of this.#from(review.changes, graph.upstream(review.id))) {
        this.#sentBackBy.set(id, (this.#sentBackBy.get(id) ?? 0n) | graph.only(review.id));
      }
    }
  }

  *check(): Generator<Fault> {
    const { subject } = this;
    for (const task of subject.workflow.tasks) {
      const policies = formatOf(task).policies(task, subject.placeOf(task));
      yield* this.#refuseSway(task, policies.flatMap(deciderSites), "Who approves");
      for (const use of subject.toolsOf(task)) yield* this.#checkTool(task, use);
      if (!givesVerdict(task)) continue;
      const condition = sitesIn({ if: task.if }, subject.pathOf(task), "if");
      yield* this.#refuseSway(task, condition, "Whether an approval is asked for");
      if (task.changes !== undefined) yield* this.#checkLoop(task, task.changes);
    }
  }

  *#refuseSway(task: Task, sites: Site[], what: string): Generator<Fault> {
    for (const site of sites) {
      const [source] = this.subject.graph.members(this.#influence.swaying([site], task));
      if (!source) continue;
      yield {
        path: site.path,
        message: `${what} must not depend on what an agent, worker or signal produced, and this depends on ${label(source)}. Base it on inputs, vars, a form, or a call that they cannot affect.`,
      };
    }
  }

  *#checkTool(task: Task, use: ToolUse): Generator<Fault> {
    const { graph, unreadable } = this.subject;
    const { gate, tool } = use;
    if (gate.kind === "policy") return yield* editablePins(gate.policy, use);
    if (gate.kind !== "task") return yield* this.#refuseLate(task, use, this.#covering(task));
    const path = [...use.path, "approval"];
    const named = graph.task(gate.task);
    if (!named || unreadable.has(named.id)) return yield* unknownTask(this.subject, gate.task, path);
    if (!isApproval(named)) {
      return yield {
        path,
        message: `Only people can approve ${tool}, and this names ${label(named)}. Name an approval task with approvers, or give a policy.`,
      };
    }
    if (!graph.has(graph.needed(task.id), named.id)) {
      return yield {
        path,
        message: `${tool} relies on the approval "${named.id}", which "${task.id}" does not need. Add it to the task's needs.`,
      };
    }
    yield* editablePins(named.policy, use);
    yield* this.#refuseLate(task, use, graph.only(named.id));
  }

  /** The approvals that may be the last word before this task. */
  #covering({ id }: Task): TaskSet {
    return this.subject.graph.upstream(id) & this.#approvals & ~this.#superseded(id);
  }

  *#refuseLate(task: Task, use: ToolUse, approvals: TaskSet): Generator<Fault> {
    const { tool } = use;
    const { graph } = this.subject;
    if (approvals === 0n || this.subject.riskOf(tool) === "read") return;
    for (const site of toolSites(use)) {
      const sources = this.#influence.supplying([site], task);
      for (const approval of sources === 0n ? [] : graph.members(approvals)) {
        const cause = this.#whyUnseen(task, sources, approval);
        if (!cause) continue;
        yield {
          path: site.path,
          message: `This argument of ${tool} comes from ${cause}, or give this call its own approval policy.`,
        };
        break;
      }
    }
  }

  #whyUnseen(task: Task, sources: TaskSet, { id, needs }: Task): string | undefined {
    const { graph } = this.subject;
    const before = graph.upstream(id);
    const [late] = graph.members(sources & ~before);
    if (late)
      return `${label(late)}, which can supply it after the approval "${id}", unseen. Make "${id}" need "${late.id}"`;
    // A review beside this approval can have the value made again without asking the approval again.
    // One that stands right between the loop and the call is asked again.
    const reopening = task.needs.includes(id)
      ? this.#loopsAround(needs.reduce((set, parent) => set | graph.only(parent), 0n))
      : 0n;
    for (const review of graph.members(this.#loopsAround(sources) & ~before & ~graph.only(id) & ~reopening)) {
      if (graph.has(graph.upstream(review.id), id)) continue;
      return `work that "${review.id}" can send back after the approval "${id}" has seen it. Make "${id}" need "${review.id}"`;
    }
    return undefined;
  }

  #loopsAround(tasks: TaskSet): TaskSet {
    return [...this.subject.graph.members(tasks)].reduce(
      (set, { id }) => set | (this.#sentBackBy.get(id) ?? 0n),
      0n,
    );
  }

  /** Those of `tasks` that are `target` or wait for it. */
  #from(target: string, tasks: TaskSet): Task[] {
    const { graph } = this.subject;
    const candidates = [...graph.members(tasks & ~graph.upstream(target))];
    return candidates.filter(({ id }) => id === target || graph.has(graph.upstream(id), target));
  }

  *#checkLoop(review: Task, target: string): Generator<Fault> {
    const { subject } = this;
    const { graph } = subject;
    const path = subject.bodyOf(review, "changes");
    if (!graph.task(target)) return yield* unknownTask(subject, target, path);
    if (!graph.has(graph.upstream(review.id), target)) {
      return yield {
        path,
        message: `changes must name an earlier task, and "${review.id}" does not wait for "${target}". Add it to needs.`,
      };
    }
    for (const task of this.#from(target, graph.upstream(review.id) & this.#mayWrite)) {
      for (const { tool, gates } of this.#writesWithoutPolicy(task)) {
        // An approval inside the loop is asked again on every pass.
        if (this.#from(target, gates).length > 0) continue;
        yield {
          path,
          message: `Requesting changes would repeat the ungated write ${tool} in "${task.id}", and calls already made are not undone. Move it out of the loop, or give it an approval policy.${readHint(tool, subject.riskOf(tool))}`,
        };
      }
    }
  }

  /** Tools that may write without a decision on the call itself, and the approval tasks that stand before them. */
  #writesWithoutPolicy(task: Task): { tool: string; gates: TaskSet }[] {
    const { subject } = this;
    const { graph } = subject;
    return subject.toolsOf(task).flatMap(({ tool, gate }) => {
      if (gate.kind === "policy" || gate.kind === "initiator" || subject.riskOf(tool) === "read") return [];
      if (gate.kind === "task") return { tool, gates: graph.only(gate.task) };
      return { tool, gates: gate.kind === "earlier" ? graph.needed(task.id) & this.#firmApprovals : 0n };
    });
  }
}

function* editablePins({ editable }: Policy, { tool, key, args, path }: ToolUse): Generator<Fault> {
  for (const name of editable.filter((argument) => key === "pin" && Object.hasOwn(args, argument))) {
    yield {
      path: [...path, key, name],
      message: `The argument "${name}" of ${tool} is both pinned and editable. Remove it from pin or from editable.`,
    };
  }
}
