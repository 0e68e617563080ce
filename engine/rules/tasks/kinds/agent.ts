import type { AgentTask, Binding } from "../../../workflow/types.js";
import { assign } from "../../agents/assigning.js";
import { maxCallsOf, reachableBindings } from "../../calls/bindings.js";
import { valuesReadBy } from "../../calls/bound-values.js";
import { approvalNamedBy } from "../../calls/gates.js";
import { lookUp, riskOf } from "../../calls/tool-facts.js";
import type { Decision } from "../../decision.js";
import { isAssigned } from "../../lookup.js";
import { awaitsInitiator } from "../../requests/kinds/presence.js";
import type { TaskState } from "../../state.js";
import { splitByKnown } from "../foresight.js";
import type { PermitDraft, TaskRule } from "../rule.js";

export const agent: TaskRule<AgentTask> = {
  doneBy: "model",
  isMockable: false,
  clock: () => "work",
  progress(decision, task) {
    const asking = reachableBindings(decision, task).flatMap(({ elicits, tool }) => (elicits ? tool : []));
    if (!isAssigned(decision.state, task) && !awaitsInitiator(decision, task, asking))
      assign(decision, task, task.definition.use);
  },
  permits(covering, task) {
    // A binding may name this approval from beyond the next one.
    const applies = (binding: Binding): boolean =>
      binding.approval?.kind === "task"
        ? approvalNamedBy(task, binding) === covering.approval.id
        : covering.isCovered;
    return reachableBindings(covering.decision, task)
      .filter(applies)
      .map((binding) => permitOf(covering.decision, task, binding));
  },
  mayHaveActed: () => false,
};

function permitOf(decision: Decision, task: TaskState, binding: Binding): PermitDraft {
  const { state } = decision;
  const { tool, pin, allow, approval: gate } = binding;
  const lookup = lookUp(decision, tool);
  if (!lookup) return undefined;
  const risk = riskOf(lookup);
  return {
    tool,
    risk,
    as: lookup.as,
    ...splitByKnown(decision, task, pin ?? {}),
    pin,
    bounds: { allow, values: valuesReadBy(state, task, allow), maxCalls: maxCallsOf(binding) },
    asksAgain: (gate ? gate.kind === "policy" : risk !== "read") || undefined,
  };
}
