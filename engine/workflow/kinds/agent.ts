import { z } from "zod";
import { checkModel, type CheckOptions, checkServer, unknown } from "../checks/configured.js";
import { type Site, sitesIn, toolSites } from "../checks/sites.js";
import type { Subject } from "../checks/subject.js";
import { checkFields } from "../checks/values.js";
import type { Fault } from "../document.js";
import type { Path } from "../json.js";
import { text } from "../shapes.js";
import { fields, policy, prose, type TaskBase, tools } from "../task-parts.js";
import { isWildcard, offeredName, wildcardFor } from "../tool-names.js";
import type { Binding, Policy, SubAgent, Workflow } from "../types.js";
import {
  needsAnother,
  type TaskLocation,
  policyAt,
  selfApproved,
  type TaskFormat,
  type ToolUse,
} from "./format.js";

export const agentSchema = z
  .strictObject({
    prompt: prose.optional(),
    model: text.optional(),
    tools,
    workflows: z.array(text).optional().describe("Workflows that it may propose, for a person to start."),
    output: fields.optional(),
    approval: policy.optional().describe("Who decides what this agent asks for."),
    interactive: z.boolean().optional().describe("Keeps talking until someone presses Finish run."),
    use: text.optional().describe("The entry of `agents` to start with."),
  })
  .refine(({ prompt, use }) => prompt ?? use, "has no prompt. Add one that says what to do.")
  .transform((written) => ({ kind: "agent" as const, ...written, prompt: written.prompt ?? "" }));

export type AgentTask = TaskBase & z.output<typeof agentSchema>;

export const agent: TaskFormat<AgentTask> = {
  key: "agent",
  noun: "agent",
  outputBy: "model",
  outputFields: ({ output }) => output ?? {},
  whenNoFields: "Declare it under that agent's output.",
  sites: (task, { workflow, body }) => [
    ...sitesIn({ prompt: task.prompt }, body),
    ...[...agentsOf(workflow, task)].flatMap(([name, { prompt }]) => sitesIn({ prompt }, ["agents", name])),
  ],
  carried: ({ prompt }, { body }) => sitesIn({ prompt }, body),
  tools: (task, place) =>
    boundTo(task, place).map(({ binding, path }) => useOf(binding, path, task.approval)),
  policies: (task, place) => [
    ...policyAt(task.approval, place.body),
    ...boundTo(task, place).flatMap(({ binding: { approval }, path }) =>
      approval?.kind === "policy" ? policyAt(approval.policy, path) : [],
    ),
  ],
  exposure: (task, subject, whyUngated) =>
    boundTo(task, subject.placeOf(task)).map(({ binding }) => ({
      tool: binding.tool,
      why: whyUnapproved(task, binding, subject, whyUngated === undefined),
    })),
  *check(task, subject, options) {
    const place = subject.placeOf(task);
    const { workflow, body } = place;
    if (task.use !== undefined)
      yield* unknown(
        "agent",
        task.use,
        Object.keys(workflow.agents),
        [...body, "use"],
        "Define it under agents.",
      );
    const reached = [...agentsOf(workflow, task).values()];
    if (task.model !== undefined || reached.length === 0 || reached.some(({ model }) => model === undefined))
      yield* checkModel(subject, task.model ?? "default", [...body, "model"], options);
    yield* checkTools(subject, boundAt(body, task.tools));
    yield* checkOfferedNames(boundTo(task, place));
    yield* checkProposable(task, body, options);
    yield* checkFields(task.output ?? {}, [...body, "output"]);
  },
};

/** The sub-agents that the task can reach by any handoff. */
export function agentsOf({ agents }: Workflow, { use }: AgentTask): Map<string, SubAgent> {
  const reached = new Map<string, SubAgent>();
  const names = new Set(use === undefined ? [] : [use]);
  for (const name of names) {
    const agent = Object.hasOwn(agents, name) ? agents[name] : undefined;
    if (!agent) continue;
    reached.set(name, agent);
    for (const next of [...agent.transfers, ...agent.delegates]) names.add(next);
  }
  return reached;
}

interface Bound {
  binding: Binding;
  path: Path;
}

const boundAt = (owner: Path, bindings: Binding[]): Bound[] =>
  bindings.map((binding, index) => ({ binding, path: [...owner, "tools", index] }));

/** The task's own tools and its sub-agents'. */
const boundTo = (task: AgentTask, { workflow, body }: TaskLocation): Bound[] => [
  ...boundAt(body, task.tools),
  ...[...agentsOf(workflow, task)].flatMap(([name, reached]) => boundAt(["agents", name], reached.tools)),
];

function useOf({ tool, pin = {}, allow, approval }: Binding, path: Path, ofTask?: Policy): ToolUse {
  const gate = approval ?? (ofTask ? { kind: "policy", policy: ofTask } : { kind: "initiator" });
  return { tool, path, key: "pin", args: pin, allow, gate };
}

export function subAgentSites(name: string, { prompt, tools: bindings }: SubAgent): Site[] {
  const owner = ["agents", name];
  const uses = boundAt(owner, bindings).map(({ binding, path }) => useOf(binding, path));
  return [...sitesIn({ prompt }, owner), ...uses.flatMap(toolSites)];
}

function whyUnapproved(
  task: AgentTask,
  { tool, approval: gate }: Binding,
  subject: Subject,
  isGated: boolean,
): string | undefined {
  if (gate?.kind === "none") return "the agent may call it with approval: none";
  if (gate?.kind === "policy") return needsAnother(gate.policy) ? undefined : selfApproved;
  if (isGated) return undefined;
  const named = gate && subject.outline.find(task, gate.task);
  if (named && named.if === undefined) return selfApproved;
  const risk = subject.riskOf(tool);
  if (risk === "read") return "an agent reads freely";
  const free = isWildcard(tool) ? "free if it is a read" : "free if its server marks it as a read";
  if (task.approval && needsAnother(task.approval)) return risk === "unknown" ? free : undefined;
  return risk === "unknown"
    ? `${free}, else the initiator alone confirms it`
    : "the initiator alone confirms it";
}

export function* checkSubAgents(subject: Subject, options: CheckOptions): Generator<Fault> {
  const { agents } = subject.workflow;
  for (const [name, subAgent] of Object.entries(agents)) {
    for (const handoff of ["transfers", "delegates"] as const) {
      for (const [index, next] of subAgent[handoff].entries())
        yield* unknown("agent", next, Object.keys(agents), ["agents", name, handoff, index], "");
    }
    if (subAgent.model !== undefined)
      yield* checkModel(subject, subAgent.model, ["agents", name, "model"], options);
    yield* checkTools(subject, boundAt(["agents", name], subAgent.tools));
  }
}

function* checkTools(subject: Subject, bindings: Bound[]): Generator<Fault> {
  const seen = new Set<string>();
  for (const { binding, path } of bindings) {
    const { tool } = binding;
    yield* checkServer(subject, tool, [...path, "tool"]);
    if (tool.includes("*") && !isWildcard(tool))
      yield {
        path,
        message: `${tool} is a pattern. Name each tool, or bind them all with ${wildcardFor(tool)}.`,
      };
    if (isWildcard(tool) && binding.pin)
      yield {
        path,
        message: `${tool} cannot have a pin, since each tool has its own arguments. Bind that tool by name.`,
      };
    if (seen.has(tool))
      yield { path, message: `${tool} is listed twice. Keep one entry, so that its bounds are clear.` };
    seen.add(tool);
  }
}

function* checkOfferedNames(bindings: Bound[]): Generator<Fault> {
  const offered = new Map<string, string>();
  for (const { binding, path } of bindings) {
    const { tool } = binding;
    const name = offeredName(tool);
    const other = offered.get(name) ?? tool;
    if (other !== tool)
      yield {
        path,
        message: `${tool} and ${other} would both be offered to the model as ${name}. Rename a server, or bind only one.`,
      };
    offered.set(name, other);
  }
}

function* checkProposable(task: AgentTask, body: Path, { workflows }: CheckOptions): Generator<Fault> {
  if (workflows === "later") return;
  const known = [...(workflows?.keys() ?? [])];
  for (const [index, name] of (task.workflows ?? []).entries())
    yield* unknown(
      "workflow",
      name.toLowerCase(),
      known,
      [...body, "workflows", index],
      "Add it under workflows/.",
    );
}
