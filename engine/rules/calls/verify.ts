// `verify`: a read that can settle a write which had no answer, so that nobody has to be woken.
import { isDeepStrictEqual } from "node:util";
import { holds } from "../../workflow/expression.js";
import type { CallTask } from "../../workflow/kinds/call.js";
import type { Decision } from "../decision.js";
import { hasOutlivedTask, taskOf } from "../lookup.js";
import { askForRecovery } from "../requests/kinds/recovery.js";
import { renderObject, scopeOf, unlessFaulty } from "../scope.js";
import type { Call } from "../state.js";
import { endCall } from "./ending.js";
import { proposeRead } from "./gateway.js";
import { hasLostSession } from "./lost-sessions.js";
import { keysReadFrom } from "./vouching.js";

/** Settles the call on the read's evidence, or else asks a person, who then sees what the read gave. */
export function settleUnknown(decision: Decision, call: Call): void {
  const { state } = decision;
  const task = taskOf(state, call);
  const { verify, with: templates = {} } =
    call.session || hasOutlivedTask(state, call) ? {} : (task.definition as CallTask);
  const scope = scopeOf(state, task);
  const args = verify && unlessFaulty(() => renderObject(verify.with, scope));
  if (!verify || !args) return askForRecovery(decision, call);
  const read = state.calls.get(call.evidence ?? "");
  if (!read) return proposeRead(decision, task, { tool: verify.tool, args }, call.id);
  if (state.unsettledCalls.has(read)) return;

  // The read follows the workflow's text, so it says nothing of a call that an approver has edited.
  const isAsWritten = isDeepStrictEqual(
    call.args,
    unlessFaulty(() => renderObject(templates, scope)),
  );
  const isSound =
    isAsWritten && read.status === "succeeded" && !read.isTooLarge && !hasLostSession(state, call);
  const isOutputNeeded = task.definition.check !== undefined || keysReadFrom(state, task) !== undefined;
  const hasHappened =
    isSound && unlessFaulty(() => holds(verify.happened, { ...scope, output: read.output }));
  if (hasHappened && !isOutputNeeded) endCall(decision, call, { status: "succeeded", isVerified: true });
  else askForRecovery(decision, call);
}
