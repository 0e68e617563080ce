// Which tools an agent may call, and within what bounds.
import { uniqBy } from "es-toolkit/array";
import { agentsOf } from "../../workflow/kinds/agent.js";
import { isWildcard, offeredName, splitTool, wildcardFor } from "../../workflow/tool-names.js";
import type { AgentTask, Binding, Workflow } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { agentTaskOf, taskOf } from "../lookup.js";
import type { Assignment, TaskState } from "../state.js";
import { lookUp } from "./tool-facts.js";

/** What a wildcard is held against. */
type Listing = Pick<Decision, "state" | "facts">;

/**
 * A tool that is bound by name keeps that binding. While its server has listed nothing, a wildcard
 * stays as it is, so that looking it up asks the server, or says why it cannot be asked.
 */
function spelledOut({ state, facts }: Listing, bindings: Binding[]): Binding[] {
  const named = bindings.filter(({ tool }) => !isWildcard(tool));
  const others = bindings
    .filter(({ tool }) => isWildcard(tool))
    .flatMap((binding) => {
      const { server } = splitTool(binding.tool);
      const names = facts.toolNames(state.environment.name, server, state.initiator.id);
      return names.length ? names.map((name) => ({ ...binding, tool: `${server}.${name}` })) : binding;
    });
  return uniqBy([...named, ...others], ({ tool }) => offeredName(tool));
}

const boundTo = (listing: Listing, workflow: Workflow, agent: string | undefined): Binding[] =>
  spelledOut(listing, (agent !== undefined && workflow.agents[agent]?.tools) || []);

/**
 * Those that the task starts with. Where the task and its first agent both bind a tool, the task's binding holds.
 * If the task's is a wildcard, the agent's may add bounds to it.
 */
function ownBindings(listing: Listing, workflow: Workflow, task: AgentTask): Binding[] {
  const ofAgent = (task.use !== undefined && workflow.agents[task.use]?.tools) || [];
  const bounded = ofAgent.map((binding) => {
    const wildcard = task.tools.find(({ tool }) => tool === wildcardFor(binding.tool));
    return wildcard ? narrowed(binding, wildcard) : binding;
  });
  return spelledOut(listing, [...task.tools, ...bounded]);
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

function handedOffBindings(
  listing: Listing,
  workflow: Workflow,
  task: AgentTask,
  agent: string | undefined,
): Binding[] {
  const own = ownBindings(listing, workflow, task);
  const ownFor = ({ tool }: Binding): Binding | undefined => own.find((binding) => binding.tool === tool);
  return boundTo(listing, workflow, agent).map((binding) => narrowed(binding, ownFor(binding)));
}

export function bindingsOf(listing: Listing, assignment: Assignment | undefined): Binding[] {
  const { state } = listing;
  const task = agentTaskOf(state, assignment);
  if (!assignment || !task) return [];
  const { workflow } = taskOf(state, assignment).group;
  return assignment.agent === task.use
    ? ownBindings(listing, workflow, task)
    : handedOffBindings(listing, workflow, task, assignment.agent);
}

/** The task's own bindings, and those of every sub-agent that it can be handed to. */
export function reachableBindings(
  listing: Listing,
  { group: { workflow }, definition: task }: TaskState<AgentTask>,
): Binding[] {
  const others = [...agentsOf(workflow, task).keys()].filter((name) => name !== task.use);
  return [
    ...ownBindings(listing, workflow, task),
    ...others.flatMap((name) => handedOffBindings(listing, workflow, task, name)),
  ];
}

/** Whether a wildcard among them waits for its server's list. The work is then held. */
export const awaitsListing = (decision: Decision, bindings: Binding[]): boolean =>
  bindings.some(({ tool }) => isWildcard(tool) && !lookUp(decision, tool));

export function maxCallsOf({ maxCalls, approval }: Binding): number | undefined {
  return maxCalls ?? (approval?.kind === "task" ? 1 : undefined);
}
