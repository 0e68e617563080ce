import type { Fault } from "../document.js";
import type { TaskSet } from "../graph.js";
import { givesVerdict, isApproval, isFirmApproval } from "../kinds/approval.js";
import { isEach } from "../kinds/each.js";
import type { ToolUse } from "../kinds/format.js";
import { formatOf } from "../kinds/index.js";
import type { Policy, Task } from "../types.js";
import { readHint, unknownSibling, unknownTask } from "./configured.js";
import { Influence } from "./influence.js";
import type { Group } from "./outline.js";
import { deciderSites, type Site, sitesIn, toolSites } from "./sites.js";
import type { Subject } from "./subject.js";

const label = (task: Task): string => `the ${formatOf(task).noun} "${task.id}"`;

/** Refuses every shape in which something could get round a person's approval. */
export class Gates {
  private readonly influence: Influence;
  private readonly approvals = new Map<Group, TaskSet>();
  private readonly firmApprovals: TaskSet;
  private readonly mayWrite: TaskSet;
  /** For a task, what lies before a firm approval that it needs. */
  private readonly superseded: (id: string) => TaskSet;
  /** For a task, the reviews that can send it back. */
  private readonly sentBackBy = new Map<string, TaskSet>();

  constructor(private readonly subject: Subject) {
    const { graph, outline } = subject;
    this.influence = new Influence(subject);
    for (const approval of graph.tasks.filter(isApproval)) {
      const { group } = outline.originOf(approval);
      this.approvals.set(group, (this.approvals.get(group) ?? 0n) | graph.only(approval.id));
    }
    this.firmApprovals = graph.where(isFirmApproval);
    this.mayWrite = graph.where((task) => this.writesWithoutPolicy(task).length > 0);
    this.superseded = graph.gather(
      ({ needs }) => needs,
      (parent) => (isFirmApproval(parent) ? graph.upstream(parent.id) : 0n),
    );
    for (const review of graph.tasks) {
      const target = givesVerdict(review) && outline.sibling(review, review.changes ?? "");
      if (!target) continue;
      for (const { id } of this.from(outline.startOf(target), graph.upstream(review.id))) {
        this.sentBackBy.set(id, (this.sentBackBy.get(id) ?? 0n) | graph.only(review.id));
      }
    }
  }

  *check(): Generator<Fault> {
    const { graph, outline } = this.subject;
    for (const task of graph.tasks) {
      if (this.subject.isFinally(task)) continue;
      for (const fault of this.checkTask(task)) yield outline.located(task, fault);
    }
  }

  private *checkTask(task: Task): Generator<Fault> {
    const { subject } = this;
    const policies = formatOf(task).policies(task, subject.placeOf(task));
    yield* this.refuseSway(task, policies.flatMap(deciderSites), "Who approves");
    for (const use of subject.toolsOf(task)) yield* this.checkTool(task, use);
    if (!givesVerdict(task)) return;
    const condition = sitesIn({ if: task.if }, subject.pathOf(task), "if");
    yield* this.refuseSway(task, condition, "Whether an approval is asked for");
    if (task.changes !== undefined) yield* this.checkLoop(task, task.changes);
  }

  private *refuseSway(task: Task, sites: Site[], what: string): Generator<Fault> {
    for (const site of sites) {
      const { event } = this.influence;
      const sources = this.influence.swaying(this.subject.readAt([site], task), task);
      const [source] = this.subject.graph.members(sources & ~event);
      // An `exclude` can only take votes away.
      if (!source && sources === event && site.path.at(-3) !== "exclude")
        yield {
          path: site.path,
          message: `${what} must not depend on an event, and this depends on an input that a trigger fills from one. Limit that input with enum, or base this on vars, a form, or a call that the event cannot affect.`,
        };
      if (!source) continue;
      yield {
        path: site.path,
        message: `${what} must not depend on what an agent, worker or signal produced, and this depends on ${label(source)}. Base it on inputs, vars, a form, or a call that they cannot affect.`,
      };
    }
  }

  private *checkTool(task: Task, use: ToolUse): Generator<Fault> {
    const { graph, outline, unreadable } = this.subject;
    const { gate, tool } = use;
    if (gate.kind === "read") return;
    if (gate.kind === "policy") return yield* editablePins(gate.policy, use);
    if (gate.kind !== "task") return yield* this.refuseLate(task, use, this.covering(task));
    const path = [...use.path, "approval"];
    const named = outline.find(task, gate.task);
    if (!named || unreadable.has(named.id)) return yield* unknownTask(this.subject, task, gate.task, path);
    if (!isApproval(named)) {
      return yield {
        path,
        message: `Only people can approve ${tool}, and this names ${label(named)}. Name an approval task with approvers, or give a policy.`,
      };
    }
    if (!graph.has(graph.needed(task.id), named.id)) {
      return yield {
        path,
        message: `${tool} relies on the approval "${named.id}", which "${outline.waiterFor(task, named).id}" does not need. Add it to the task's needs.`,
      };
    }
    yield* editablePins(named.policy, use);
    yield* this.refuseLate(task, use, graph.only(named.id));
  }

  /** The approvals that may be the last word before this task. One inside a list or an inner workflow covers nothing outside it. */
  private covering(task: Task): TaskSet {
    const { graph, outline } = this.subject;
    const around = [task, ...outline.holdersOf(task)].reduce(
      (set, one) => set | (this.approvals.get(outline.originOf(one).group) ?? 0n),
      0n,
    );
    return graph.upstream(task.id) & around & ~this.superseded(task.id);
  }

  private *refuseLate(task: Task, use: ToolUse, approvals: TaskSet): Generator<Fault> {
    const { subject } = this;
    const { tool, gate } = use;
    if (approvals === 0n || subject.riskOf(tool) === "read") return;
    const whyUnseen = (sites: Site[], reader: Task): string | undefined => {
      const sources = this.influence.supplying(subject.readAt(sites, reader), reader);
      for (const approval of sources === 0n ? [] : subject.graph.members(approvals)) {
        const cause = this.whyUnseen(task, sources, approval);
        if (cause) return `${cause}, or give this call its own approval policy.`;
      }
      return undefined;
    };
    // A list says how often the call is made, even if no argument reads its item.
    const isCounted = gate.kind === "earlier" || gate.kind === "task";
    for (const list of isCounted ? subject.outline.holdersOf(task).filter(isEach) : []) {
      const cause = whyUnseen(subject.carriedBy(list), list);
      if (cause)
        return yield {
          path: use.path,
          message: `${tool} is called for each item of "${list.id}", and that list comes from ${cause}`,
        };
    }
    for (const site of toolSites(use)) {
      const cause = whyUnseen([site], task);
      if (cause) yield { path: site.path, message: `This argument of ${tool} comes from ${cause}` };
    }
  }

  private whyUnseen(task: Task, sources: TaskSet, approval: Task): string | undefined {
    const { graph, outline } = this.subject;
    const { id, needs } = approval;
    const before = graph.upstream(id);
    const [late] = graph.members(sources & ~before);
    if (late) {
      const isBeside = outline.originOf(late).group === outline.originOf(approval).group;
      const fix = isBeside
        ? `Make "${id}" need "${late.id}"`
        : `Put an approval between "${late.id}" and the call`;
      return `${label(late)}, which can supply it after the approval "${id}", unseen. ${fix}`;
    }
    // A review beside this approval can have the value made again without asking the approval again.
    // One that stands right between the loop and the call is asked again.
    const reopening = task.needs.includes(id)
      ? this.loopsAround(needs.reduce((set, parent) => set | graph.only(parent), 0n))
      : 0n;
    for (const review of graph.members(this.loopsAround(sources) & ~before & ~graph.only(id) & ~reopening)) {
      if (graph.has(graph.upstream(review.id), id)) continue;
      return `work that "${review.id}" can send back after the approval "${id}" has seen it. Make "${id}" need "${review.id}"`;
    }
    return undefined;
  }

  private loopsAround(tasks: TaskSet): TaskSet {
    return [...this.subject.graph.members(tasks)].reduce(
      (set, { id }) => set | (this.sentBackBy.get(id) ?? 0n),
      0n,
    );
  }

  /** Those of `tasks` that are `target` or wait for it. */
  private from(target: string, tasks: TaskSet): Task[] {
    const { graph } = this.subject;
    const candidates = [...graph.members(tasks & ~graph.upstream(target))];
    return candidates.filter(({ id }) => id === target || graph.has(graph.upstream(id), target));
  }

  private *checkLoop(review: Task, changes: string): Generator<Fault> {
    const { subject } = this;
    const { graph } = subject;
    const path = subject.bodyOf(review, "changes");
    const named = subject.outline.sibling(review, changes);
    if (!named) return yield* unknownSibling(subject, review, changes, path);
    const target = subject.outline.startOf(named);
    if (!graph.has(graph.upstream(review.id), named.id)) {
      return yield {
        path,
        message: `changes must name an earlier task, and "${review.id}" does not wait for "${changes}". Add it to needs.`,
      };
    }
    for (const task of this.from(target, graph.upstream(review.id) & this.mayWrite)) {
      for (const { tool, gates } of this.writesWithoutPolicy(task)) {
        // An approval inside the loop is asked again on every pass.
        if (this.from(target, gates).length > 0) continue;
        yield {
          path,
          message: `Requesting changes would repeat the ungated write ${tool} in "${task.id}", and calls already made are not undone. Move it out of the loop, or give it an approval policy.${readHint(tool, subject.riskOf(tool))}`,
        };
      }
    }
  }

  /** Tools that may write without a decision on the call itself, and the approval tasks that stand before them. */
  private writesWithoutPolicy(task: Task): { tool: string; gates: TaskSet }[] {
    const { subject } = this;
    const { graph } = subject;
    return subject.toolsOf(task).flatMap(({ tool, gate }) => {
      if (["policy", "initiator", "read"].includes(gate.kind) || subject.riskOf(tool) === "read") return [];
      if (gate.kind === "task")
        return { tool, gates: graph.only(subject.outline.find(task, gate.task)?.id ?? "") };
      return { tool, gates: gate.kind === "earlier" ? graph.needed(task.id) & this.firmApprovals : 0n };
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
