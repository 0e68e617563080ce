// Runs another workflow's tasks inside this run. They are its first part, and that workflow's `finally` the second.
import { omit } from "es-toolkit/object";
import { renderText } from "../../../workflow/expression.js";
import { checkInputs, describeErrors } from "../../../workflow/fields/fields.js";
import type { WorkflowTask } from "../../../workflow/kinds/workflow.js";
import type { Workflow } from "../../../workflow/types.js";
import type { Decision } from "../../decision.js";
import { type GroupPlan, stemsOf } from "../../evolve/groups.js";
import { hasTurn } from "../../locks/taking.js";
import { known } from "../../lookup.js";
import { lookUpIn, withIds } from "../../lookups.js";
import { renderObject, scopeOf } from "../../scope.js";
import type { PartOpening, RunState, TaskState } from "../../state.js";
import { completeTask, failTask } from "../ending.js";
import { splitByKnown } from "../foresight.js";
import { awaitsParts, endUnlessWell, failedIn, openPart, outcomeOf } from "../parts.js";
import type { TaskRule } from "../rule.js";

export const workflow: TaskRule<WorkflowTask> = {
  doneBy: "parts",
  isMockable: false,
  clock: () => "wall",
  progress,
  permits(covering, task) {
    const { decision } = covering;
    const { args, unknown = {} } = splitByKnown(decision, task, task.definition.inputs);
    const names = Object.keys(unknown);
    const fields = omit(innerOf(decision.state, task).inputs, names);
    const checked = decision.unlessLacking(() =>
      withIds(fields, checkInputs(fields, args), lookUpIn(decision.state)),
    );
    // With inputs that do not fit, the task fails before its first call.
    if (!checked?.ok) return [];
    const plan = planOf(decision.state, task, { inputs: checked.values });
    return covering.within({ ...plan, unknown: names.map((name) => `inputs.${name}`) });
  },
  mayHaveActed: () => true,
  nextPart: planOf,
};

function innerOf({ innerWorkflows = {} }: RunState, { definition }: TaskState<WorkflowTask>): Workflow {
  return known(new Map(Object.entries(innerWorkflows)), definition.name.toLowerCase());
}

function planOf(
  state: RunState,
  owner: TaskState<WorkflowTask>,
  { inputs = {}, outcome }: PartOpening,
): GroupPlan {
  const inner = innerOf(state, owner);
  const [main] = owner.parts;
  return {
    prefixes: stemsOf(owner).map((stem) => `${stem}.`),
    workflow: inner,
    inputs: main?.inputs ?? inputs,
    outer: main,
    owner,
    label: owner.group.label,
    outcome,
    isFinally: main !== undefined,
    definitions: main ? inner.finally : inner.tasks,
  };
}

function begin(decision: Decision, task: TaskState<WorkflowTask>, inner: Workflow): void {
  const given = renderObject(task.definition.inputs, scopeOf(decision.state, task));
  const checked = withIds(inner.inputs, checkInputs(inner.inputs, given), lookUpIn(decision.state));
  if (!checked.ok) {
    const message = `"${inner.name}" does not take these inputs: ${describeErrors(checked.errors)}`;
    return failTask(decision, task, { kind: "expression", message });
  }
  const inputs = checked.values;
  if (inner.lock === undefined) return openPart(decision, task, { inputs });
  const lock = renderText(inner.lock, { ...scopeOf(decision.state, task), inputs });
  decision.emit({ type: "lock_wanted", task: task.id, lock, inputs });
}

function progress(decision: Decision, task: TaskState<WorkflowTask>): void {
  const { state } = decision;
  const inner = innerOf(state, task);
  const [main, cleanUp] = task.parts;
  if (!main) {
    const { claim } = task;
    if (!claim) begin(decision, task, inner);
    else if (hasTurn(decision, task, claim.lock)) openPart(decision, task, { inputs: claim.inputs });
    return;
  }
  if (awaitsParts(decision, task)) return;
  if (!cleanUp && inner.finally.length) {
    const cause =
      task.halt && (state.interruption?.outcome ?? (task.halt.kind === "limit" ? "failed" : "timed_out"));
    return openPart(decision, task, { outcome: outcomeOf(failedIn([main]), cause) });
  }
  if (!endUnlessWell(decision, task, `"${inner.name}" did not complete.`))
    completeTask(decision, task, {
      output: renderObject(inner.outputs ?? {}, scopeOf(state, { group: main })),
    });
}
