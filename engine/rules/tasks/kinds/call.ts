import type { CallTask } from "../../../workflow/types.js";
import { proposeAuthorsCall } from "../../calls/gateway.js";
import { editableFields, lookUp, riskOf } from "../../calls/tool-facts.js";
import { keysReadFrom } from "../../calls/vouching.js";
import type { Decision } from "../../decision.js";
import { known } from "../../lookup.js";
import { awaitsInitiator } from "../../requests/kinds/presence.js";
import { renderDuration, scopeOf } from "../../scope.js";
import type { CallStatus, FailureKind, TaskState } from "../../state.js";
import { missedCheck, missedUntil } from "../check.js";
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

const SHORTEST_PAUSE = 100;

export const call: TaskRule<CallTask> = {
  doneBy: "tool",
  isMockable: false,
  clock: ({ until }) => (until === undefined ? "call" : "wall"),
  defaultTimeout: ({ until }) => until && "1h",
  progress,
  permits: (covering, task) => (covering.isCovered ? [permitOf(covering, task)] : []),
  mayHaveActed: () => false,
};

function permitOf({ decision, editable }: Covering, task: TaskState<CallTask>): PermitDraft {
  const { tool, with: templates, approval, retries, onFailure, until, verify } = task.definition;
  const lookup = lookUp(decision, tool);
  return (
    lookup && {
      tool,
      risk: riskOf(lookup),
      as: lookup.as,
      ...splitByKnown(decision, task, templates),
      asksAgain: approval && true,
      retries: retries || undefined,
      mayBeTriedAgain: onFailure && true,
      until,
      verifiedWith: verify?.tool,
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
  const { until, every = "30s", check } = task.definition as CallTask;
  const call = known(decision.state.calls, task.call);
  const kind = failures[call.status];
  if (kind) return failTask(decision, task, { kind, message: `${call.tool}: ${call.reason ?? call.status}` });
  if (call.status !== "succeeded") return;
  // An expression would take the empty output for the real one: `!has(output.errors)` would hold.
  if (call.isTooLarge && ((check ?? until) !== undefined || keysReadFrom(decision.state, task))) {
    const message = `${call.tool} succeeded, but its result is too large: over the limit of a million characters that expressions can read. Ask it for less, or have an agent read it.`;
    return failTask(decision, task, { kind: "expression", message });
  }
  const reading = missedUntil(decision.state, task, until, call.output);
  if (reading) {
    // A pause of no length would keep the server, and the log, busy without end.
    const pause = Math.max(renderDuration(every, scopeOf(decision.state, task)) ?? 0, SHORTEST_PAUSE);
    const notBefore = Math.min(decision.now + pause, (task.triedAt ?? 0) + (task.timeout ?? Infinity));
    return decision.emit({ type: "task_missed", task: task.id, reading, notBefore });
  }
  // A person who vouches for a call without giving its output has left nothing to check.
  const missed =
    call.settledBy && call.output === undefined ? undefined : missedCheck(decision.state, task, call.output);
  if (missed) failTask(decision, task, { kind: "check", message: missed }, { output: call.output });
  else endTask(decision, task, { status: "completed", outputOf: call.id });
}
