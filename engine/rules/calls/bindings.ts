// Which tools an agent may call, and within what bounds.
import { agentsOf } from "../../workflow/kinds/agent.js";
import type { AgentTask, Binding, Workflow } from "../../workflow/types.js";
import { agentTaskOf, taskOf } from "../lookup.js";
import type { Assignment, RunState, TaskState } from "../state.js";

const boundTo = (workflow: Workflow, agent: string | undefined): Binding[] =>
  (agent !== undefined && workflow.agents[agent]?.tools) || [];

/** Those that the task starts with. Where the task and its first agent both bind a tool, the task's binding holds. */
function ownBindings(workflow: Workflow, task: AgentTask): Binding[] {
  const isNew = ({ tool }: Binding): boolean => !task.tools.some((own) => own.tool === tool);
  return [...task.tools, ...boundTo(workflow, task.use).filter(isNew)];
}

/** The model chooses a handoff, so it may bring new tools but never a looser gate or bound. */
function narrowed(binding: Binding, own: Binding | undefined): Binding {
  const gate = binding.approval?.kind === "none" ? undefined : binding.approval;
  if (!own) return { ...binding, approval: gate };
  const allows = [...new Set([own.allow, binding.allow])].filter((allow) => allow !== undefined);
  const limits = [maxCallsOf(own), maxCallsOf(binding)].filter((limit) => limit !== undefined);
  const isOwnOpen = own.approval?.kind === "none";
  return {
    ...binding,
    approval: isOwnOpen ? binding.approval : (own.approval ?? gate),
    pin: { ...binding.pin, ...own.pin },
    allow: allows.length > 1 ? allows.map((allow) => `(${allow})`).join(" && ") : allows[0],
    maxCalls: limits.length ? Math.min(...limits) : undefined,
  };
}

function handedOffBindings(workflow: Workflow, task: AgentTask, agent: string | undefined): Binding[] {
  const own = ownBindings(workflow, task);
  const ownFor = ({ tool }: Binding): Binding | undefined => own.find((binding) => binding.tool === tool);
  return boundTo(workflow, agent).map((binding) => narrowed(binding, ownFor(binding)));
}

export function bindingsOf(state: RunState, assignment: Assignment | undefined): Binding[] {
  const task = agentTaskOf(state, assignment);
  if (!assignment || !task) return [];
  const { workflow } = taskOf(state, assignment).group;
  return assignment.agent === task.use
    ? ownBindings(workflow, task)
    : handedOffBindings(workflow, task, assignment.agent);
}

/** The task's own bindings, and those of every sub-agent that it can be handed to. */
export function reachableBindings({
  group: { workflow },
  definition: task,
}: TaskState<AgentTask>): Binding[] {
  const others = [...agentsOf(workflow, task).keys()].filter((name) => name !== task.use);
  return [
    ...ownBindings(workflow, task),
    ...others.flatMap((name) => handedOffBindings(workflow, task, name)),
  ];
}

export function maxCallsOf({ maxCalls, approval }: Binding): number | undefined {
  return maxCalls ?? (approval?.kind === "task" ? 1 : undefined);
}
