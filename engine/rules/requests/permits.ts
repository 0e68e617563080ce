// What approving a task permits: the calls that follow it, up to the next approval.
import { holds, render, tasksUsedBy, tasksUsedByCondition } from "../../workflow/expression.js";
import type { AgentTask, Binding, CallTask, JsonObject } from "../../workflow/types.js";
import { maxCallsOf, reachableBindings } from "../calls/bindings.js";
import { valuesReadBy } from "../calls/bound-values.js";
import { editableFields, isKnown, lookUp } from "../calls/tool-facts.js";
import type { Decision } from "../decision.js";
import type { ToolLookup } from "../facts.js";
import { isFinal, known, reachedFrom } from "../lookup.js";
import { isAuthorsFault, scopeOf } from "../scope.js";
import type { Permit, RunState, TaskState } from "../state.js";

/** The value of an expression that nothing can change any more; undefined while something can. */
function settled<Value>(state: RunState, uses: string[], evaluate: () => Value): Value | undefined {
  if (!uses.every((id) => isFinal(known(state.tasks, id)))) return undefined;
  try {
    return evaluate();
  } catch (error) {
    if (isAuthorsFault(error)) return undefined;
    throw error;
  }
}

function willRun(state: RunState, { definition: { if: condition } }: TaskState): boolean | undefined {
  if (condition === undefined) return true;
  return settled(state, tasksUsedByCondition(condition), () => holds(condition, scopeOf(state)));
}

function splitByKnown(state: RunState, templates: JsonObject): Pick<Permit, "args" | "unknown"> {
  const scope = scopeOf(state);
  const entries = Object.entries(templates).map(([name, template]) => {
    return { name, template, value: settled(state, tasksUsedBy(template), () => render(template, scope)) };
  });
  const unknown = entries.flatMap(({ name, template, value }) =>
    value === undefined ? [[name, template] as const] : [],
  );
  return {
    args: Object.fromEntries(
      entries.flatMap(({ name, value }) => (value === undefined ? [] : [[name, value]])),
    ),
    unknown: unknown.length ? Object.fromEntries(unknown) : undefined,
  };
}

/** The tasks that only this approval stands before. One that its `if` may skip does not end the reach. */
function coveredBy(state: RunState, approval: TaskState): Set<string> {
  const follows = (from: TaskState, { definition }: TaskState): boolean =>
    definition.needs.includes(from.id) ||
    (from === approval && runsOnlyIfApproved(state, approval, definition.if));
  return reachedFrom(state, approval.id, (from) => {
    const isNextGate =
      from !== approval && from.definition.kind === "approval" && willRun(state, from) === true;
    return isNextGate ? [] : from.dependents.filter((id) => follows(from, known(state.tasks, id)));
  });
}

/** Tells a route that `after` and `if` make for approval from one that they make for rejection. */
function runsOnlyIfApproved(state: RunState, approval: TaskState, condition: string | undefined): boolean {
  const uses = condition === undefined ? [] : tasksUsedByCondition(condition);
  if (condition === undefined || !uses.includes(approval.id)) return false;
  const scope = scopeOf(state);
  const others = uses.filter((id) => id !== approval.id);
  const tasks = Object.fromEntries(others.map((id) => [id, Reflect.get(scope.tasks, id) as unknown]));
  const approved = { ...scope, tasks: { ...tasks, [approval.id]: { status: "completed" } } };
  return settled(state, others, () => holds(condition, approved)) !== false;
}

const riskOf = (lookup: ToolLookup): Permit["risk"] => (isKnown(lookup) ? lookup.risk : "destructive");

type Draft = Omit<Permit, "task" | "condition">;

function callPermit(decision: Decision, call: CallTask, editable: string[]): Draft | undefined {
  const lookup = lookUp(decision, call.tool);
  if (!lookup) return undefined;
  return {
    tool: call.tool,
    risk: riskOf(lookup),
    ...splitByKnown(decision.state, call.with),
    asksAgain: call.approval && true,
    retries: call.retries || undefined,
    editable: editableFields(lookup, call.with, editable),
  };
}

function bindingPermit(decision: Decision, binding: Binding, approval: string): Draft | undefined {
  const lookup = lookUp(decision, binding.tool);
  if (!lookup) return undefined;
  const gate = binding.approval;
  const isOpen = gate
    ? gate.kind === "none" || (gate.kind === "task" && gate.task === approval)
    : riskOf(lookup) === "read";
  return {
    tool: binding.tool,
    risk: riskOf(lookup),
    ...splitByKnown(decision.state, binding.pin ?? {}),
    pin: binding.pin,
    bounds: {
      allow: binding.allow,
      values: valuesReadBy(decision.state, binding.allow),
      maxCalls: maxCallsOf(binding),
    },
    asksAgain: (!isOpen && gate?.kind !== "task") || undefined,
  };
}

function agentPermits(
  decision: Decision,
  agent: AgentTask,
  approval: string,
  isCovered: boolean,
): (Draft | undefined)[] {
  const applies = ({ approval: gate }: Binding): boolean =>
    gate?.kind === "task" ? gate.task === approval : isCovered;
  return reachableBindings(decision.state.workflow, agent)
    .filter(applies)
    .map((binding) => bindingPermit(decision, binding, approval));
}

/** Undefined while a tool's risk has yet to be looked up. */
export function permitsAfter(
  decision: Decision,
  approval: TaskState,
  editable: string[],
): Permit[] | undefined {
  const { state } = decision;
  const covered = coveredBy(state, approval);
  // A binding may name this approval from beyond the next one.
  const hasAgents = state.workflow.tasks.some((task) => task.kind === "agent");
  const tasks = [...(hasAgents ? reachedFrom(state, approval.id, (from) => from.dependents) : covered)]
    .map((id) => known(state.tasks, id))
    .filter((task) => task.status === "pending")
    .sort((one, other) => one.number - other.number);

  const permits: (Permit | undefined)[] = [];
  for (const task of tasks) {
    const { definition } = task;
    const runs = willRun(state, task);
    if (runs === false) continue;
    const drafts =
      definition.kind === "agent"
        ? agentPermits(decision, definition, approval.id, covered.has(task.id))
        : [];
    if (definition.kind === "call" && covered.has(task.id))
      drafts.push(callPermit(decision, definition, editable));
    permits.push(
      ...drafts.map(
        (draft) => draft && { ...draft, task: task.id, condition: runs ? undefined : definition.if },
      ),
    );
  }
  return permits.every((permit) => permit !== undefined) ? permits : undefined;
}
