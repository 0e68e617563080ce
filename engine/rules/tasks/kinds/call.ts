import type { CallTask } from "../../../workflow/types.js";
import { proposeAuthorsCall } from "../../calls/gateway.js";
import { editableFields, lookUp, riskOf } from "../../calls/tool-facts.js";
import { keysReadFrom } from "../../calls/vouching.js";
import type { Decision } from "../../decision.js";
import { known } from "../../lookup.js";
import { awaitsInitiator } from "../../requests/kinds/presence.js";
import type { CallStatus, FailureKind, TaskState } from "../../state.js";
import { missedCheck } from "../check.js";
import { endTask, failTask } from "../ending.js";
import { splitByKnown } from "../foresight.js";
import type { Covering, PermitDraft, TaskRule } from "../rule.js";

const failures: Partial<Record<CallStatus, FailureKind>> = {
  denied: "denied",
  failed: "tool",
  rejected: "rejected",
  expired: "expired",
  withdrawn: "unknown_outcome",
};

export const call: TaskRule<CallTask> = {
  doneBy: "tool",
  clock: "call",
  progress,
  permits: (covering, task) => (covering.isCovered ? [permitOf(covering, task)] : []),
  mayHaveActed: () => false,
};

function permitOf({ decision, editable }: Covering, task: TaskState<CallTask>): PermitDraft {
  const { tool, with: templates, approval, retries } = task.definition;
  const lookup = lookUp(decision, tool);
  return (
    lookup && {
      tool,
      risk: riskOf(lookup),
      ...splitByKnown(decision.state, task, templates),
      asksAgain: approval && true,
      retries: retries || undefined,
      editable: editableFields(lookup, templates, editable),
    }
  );
}

function progress(decision: Decision, task: TaskState<CallTask>): void {
  const { elicits, tool } = task.definition;
  if (task.call !== undefined) return settleCallTask(decision, task);
  if (awaitsInitiator(decision, task, elicits ? [tool] : [])) return;
  const unavailable = proposeAuthorsCall(decision, task);
  if (unavailable) failTask(decision, task, { kind: "unavailable", message: unavailable });
}

export function settleCallTask(decision: Decision, task: TaskState): void {
  const call = known(decision.state.calls, task.call);
  const kind = failures[call.status];
  if (kind) return failTask(decision, task, { kind, message: `${call.tool}: ${call.reason ?? call.status}` });
  if (call.status !== "succeeded") return;
  // An expression would take the empty output for the real one: `!has(output.errors)` would hold.
  if (call.isTooLarge && (task.definition.check !== undefined || keysReadFrom(decision.state, task))) {
    const message = `${call.tool} succeeded, but its result is over the limit of a million characters that expressions can read. Ask it for less, or have an agent read it.`;
    return failTask(decision, task, { kind: "expression", message });
  }
  // A person who vouches for a call without giving its output has left nothing to check.
  const missed =
    call.settledBy && call.output === undefined ? undefined : missedCheck(decision.state, task, call.output);
  if (missed) failTask(decision, task, { kind: "check", message: missed }, { output: call.output });
  else endTask(decision, task, { status: "completed", outputOf: call.id });
}
