import type { Config, Risk } from "../config.js";
import { isFirmApproval } from "./checks/gates.js";
import { Subject } from "./checks/subject.js";
import type { TaskSet } from "./graph.js";
import { listed } from "./suggest.js";
import type { AgentTask, Binding, People, Policy, Task, Workflow } from "./types.js";

export interface Unapproved {
  task: string;
  tool: string;
  /** From the config; a server's own annotations are not known offline. */
  risk: Risk | "unknown";
  why: string;
}

/** Who can start a workflow, and what they can make it do without anyone else's approval. */
export interface Exposure {
  starters: string;
  unapproved: Unapproved[];
}

const selfApproved = "the initiator may approve it alone";
const needsAnother = ({ allowSelf, quorum }: Policy): boolean =>
  !allowSelf || (typeof quorum === "number" && quorum > 1);

export function exposureOf(workflow: Workflow, config: Config): Exposure {
  const subject = new Subject(workflow, config);
  const { graph } = subject;
  const approvals = graph.where(({ kind }) => kind === "approval");
  const binding = graph.where(
    (task) => isFirmApproval(task) && task.kind === "approval" && needsAnother(task.policy),
  );

  function whyPast(gates: TaskSet): string | undefined {
    if ((gates & binding) !== 0n) return undefined;
    const [last] = graph.members(gates);
    if (!last) return "no approval stands before it";
    return last.if === undefined ? selfApproved : `the approval "${last.id}" can be skipped by its if`;
  }

  function whyBound(task: AgentTask, { tool, approval: gate }: Binding): string | undefined {
    const before = graph.needed(task.id) & approvals;
    if (gate?.kind === "none") return "the agent may call it with approval: none";
    if (gate?.kind === "policy") return needsAnother(gate.policy) ? undefined : selfApproved;
    if (whyPast(before) === undefined) return undefined;
    const named = gate && graph.task(gate.task);
    if (named && named.if === undefined) return selfApproved;
    const risk = subject.riskOf(tool);
    if (risk === "read") return "an agent reads freely";
    const free = "free if its server marks it as a read";
    if (task.approval && needsAnother(task.approval)) return risk === "unknown" ? free : undefined;
    return risk === "unknown"
      ? `${free}, else the initiator alone confirms it`
      : "the initiator alone confirms it";
  }

  function toolsOf(task: Task): { tool: string; why?: string }[] {
    const why = (): string | undefined => whyPast(graph.needed(task.id) & approvals);
    if (task.kind === "agent")
      return subject
        .bindingsOf(task)
        .map((bound) => ({ tool: bound.binding.tool, why: whyBound(task, bound.binding) }));
    if (task.kind === "worker") return [{ tool: `worker pool ${task.pool}`, why: why() }];
    if (task.kind !== "call" || (task.approval && needsAnother(task.approval))) return [];
    if (subject.isFinally(task)) return [{ tool: task.tool, why: "finally runs however the run ends" }];
    return [{ tool: task.tool, why: task.approval ? why() && selfApproved : why() }];
  }

  const unapproved = graph.tasks.flatMap((task) =>
    toolsOf(task).flatMap(({ tool, why }) =>
      why ? [{ task: task.id, tool, risk: subject.riskOf(tool), why }] : [],
    ),
  );
  return { starters: startersOf(workflow, config), unapproved };
}

function startersOf({ initiators, schedules }: Workflow, { roles: { requester } }: Config): string {
  const name = ({ users, groups }: People): string =>
    [...groups.map((group) => `group ${group}`), ...users].join(", ") || "nobody";
  const requesters = requester ? name(requester) : "every full member of the workspace";
  const people = initiators
    ? name(initiators) + (requester ? `, if also requesters (${requesters})` : "")
    : requesters;
  return [people, ...schedules.map(({ cron, as }) => `the schedule "${cron}" as ${as}`)].join("; ");
}

/** Plain lines, one for each tool and reason. */
export function describeExposure({ starters, unapproved }: Exposure): string[] {
  const tasksByLine = new Map<string, string[]>();
  for (const { task, tool, risk, why } of unapproved) {
    const line = `${tool} (${risk === "unknown" ? "risk not set in the config" : risk}): ${why}`;
    if (!tasksByLine.get(line)?.push(task)) tasksByLine.set(line, [task]);
  }
  return [
    `Can be started by: ${starters}`,
    `Can run without another person's approval:${unapproved.length > 0 ? "" : " nothing"}`,
    ...[...tasksByLine].map(([line, tasks]) => `- ${line} (in ${listed(tasks)})`),
  ];
}
