import { inOrder } from "./graph.js";
import { parseJson, stringifyJson } from "./json-text.js";
import type { WrittenTask, WrittenTools, WrittenWorkflow } from "./schema.js";
import type { Binding, Fields, Gate, Policy, Task, Workflow } from "./types.js";

const FINALLY_RETRIES = 10;

/** Leaves out a `finally` task that is not a call; the caller reports it. */
export function normalise(written: WrittenWorkflow): Workflow {
  const { $schema: _, inputs, agents, tasks, finally: closing, ...rest } = written;
  const tasksOf = (all: Record<string, WrittenTask>, retries: number): Task[] =>
    inOrder(Object.entries(all).map(([id, task]) => taskOf(id, task, retries)));
  const workflow: Workflow = {
    ...rest,
    description: rest.description ?? "",
    inputs: inputs as Fields,
    agents: Object.fromEntries(
      Object.entries(agents).map(([name, agent]) => [name, { ...agent, tools: bindingsOf(agent.tools) }]),
    ),
    tasks: tasksOf(tasks, 0),
    finally: tasksOf(closing, FINALLY_RETRIES).filter((task) => task.kind === "call"),
  };
  // Runs store this, and MongoDB would turn an undefined value into null.
  return parseJson(stringifyJson(workflow)) as Workflow;
}

function taskOf(id: string, written: WrittenTask, retries: number): Task {
  const { agent, call, approval, form, wait, signal, say, worker, ...common } = written;
  const base = {
    id,
    title: id,
    retries,
    ...common,
    needs: [...new Set(common.needs)],
    after: [...new Set(common.after)],
  };
  if (agent) {
    const { prompt = "", tools, output } = agent;
    return {
      ...base,
      kind: "agent",
      ...agent,
      prompt,
      tools: bindingsOf(tools),
      output: output as Fields | undefined,
    };
  }
  if (approval) {
    const { agent: reviewer, summary, changes, maxPasses, ...policy } = approval;
    const reviewing = { ...base, summary, changes, maxPasses };
    return reviewer
      ? { ...reviewing, kind: "review", ...reviewer }
      : { ...reviewing, kind: "approval", policy: policy as Policy };
  }
  if (call) return { ...base, kind: "call", ...call };
  if (form) return { ...base, kind: "form", ...form, fields: form.fields as Fields };
  if (wait) return { ...base, kind: "wait", ...wait };
  if (signal) return { ...base, kind: "signal", ...signal };
  if (worker) return { ...base, kind: "worker", ...worker };
  return { ...base, kind: "say", text: say ?? "" };
}

function bindingsOf(tools: WrittenTools): Binding[] {
  return tools.map((entry) =>
    typeof entry === "string" ? { tool: entry } : { ...entry, approval: gateOf(entry.approval) },
  );
}

function gateOf(approval: string | Policy | undefined): Gate | undefined {
  if (typeof approval !== "string") return approval && { kind: "policy", policy: approval };
  return approval === "none" ? { kind: "none" } : { kind: "task", task: approval };
}
