import type { Config, Risk } from "../config.js";
import { describeTrigger, eventTriggersOf, userOf } from "./event-triggers.js";
import { goesAsPerson } from "./checks/sign-ins.js";
import { Subject } from "./checks/subject.js";
import { isApproval, isFirmApproval } from "./kinds/approval.js";
import { needsAnother, selfApproved } from "./kinds/format.js";
import { formatOf } from "./kinds/index.js";
import type { Workflows } from "./kinds/workflow.js";
import { listed } from "./suggest.js";
import { isWildcard } from "./tool-names.js";
import type { People, Task, Workflow } from "./types.js";

export interface Unapproved {
  task: string;
  tool: string;
  /** From the config; a server's own annotations are not known offline. */
  risk: Risk | "unknown";
  why: string;
  /** It goes with the initiator's own sign-in. */
  asInitiator?: true;
}

/** Who can start a workflow, and what they can make it do without anyone else's approval. */
export interface Exposure {
  starters: string;
  unapproved: Unapproved[];
}

export function exposureOf(workflow: Workflow, config: Config, others?: Workflows): Exposure {
  const subject = new Subject(workflow, config, others);
  const { graph } = subject;
  const approvals = graph.where(isApproval);
  const binding = graph.where((task) => isFirmApproval(task) && needsAnother(task.policy));

  function whyUngated({ id }: Task): string | undefined {
    const gates = graph.needed(id) & approvals;
    if ((gates & binding) !== 0n) return undefined;
    const [last] = graph.members(gates);
    if (!last) return "no approval stands before it";
    return last.if === undefined ? selfApproved : `the approval "${last.id}" can be skipped by its if`;
  }

  const unapproved = graph.tasks.flatMap((task) =>
    formatOf(task)
      .exposure(task, subject, whyUngated(task))
      .flatMap(({ tool, why }): Unapproved | [] => {
        const as = goesAsPerson(subject, tool) && { asInitiator: true as const };
        return why ? { task: task.id, tool, risk: subject.riskOf(tool), why, ...as } : [];
      }),
  );
  return { starters: startersOf(workflow, config), unapproved };
}

function startersOf(workflow: Workflow, { roles: { requester }, webhooks }: Config): string {
  const { initiators, schedules } = workflow;
  const events = eventTriggersOf(workflow).map(
    (one) => `${describeTrigger(one)} as ${userOf(one, webhooks)}`,
  );
  const name = ({ users, groups }: People): string =>
    [...groups.map((group) => `group ${group}`), ...users].join(", ") || "nobody";
  const requesters = requester ? name(requester) : "every full member of the workspace";
  const people = initiators
    ? name(initiators) + (requester ? `, if also requesters (${requesters})` : "")
    : requesters;
  return [people, ...schedules.map(({ cron, as }) => `the schedule "${cron}" as ${as}`), ...events].join(
    "; ",
  );
}

/** Plain lines, one for each tool and reason. */
export function describeExposure({ starters, unapproved }: Exposure): string[] {
  const tasksByLine = new Map<string, string[]>();
  for (const { task, tool, risk, why, asInitiator } of unapproved) {
    const unset = isWildcard(tool) ? "risk differs by tool" : "risk not set in the config";
    const line = `${tool} (${risk === "unknown" ? unset : risk})${asInitiator ? ", as the initiator" : ""}: ${why}`;
    if (!tasksByLine.get(line)?.push(task)) tasksByLine.set(line, [task]);
  }
  return [
    `Can be started by: ${starters}`,
    `Can run without another person's approval:${unapproved.length > 0 ? "" : " nothing"}`,
    ...[...tasksByLine].map(([line, tasks]) => `- ${line} (in ${listed(tasks)})`),
  ];
}
