// Asking a person what came of a call that had no answer.
import type { Decision } from "../decision.js";
import { hasOutlivedTask, requestOf, serverOf } from "../lookup.js";
import { only } from "../people.js";
import { openRequest } from "../requests/requests.js";
import type { Call } from "../state.js";
import { hasLostSession } from "./lost-sessions.js";
import { keysReadFrom } from "./vouching.js";

export function askForRecovery(decision: Decision, call: Call): void {
  const { state } = decision;
  const { id, task, session, reason = "" } = call;
  const isAfterTask = hasOutlivedTask(state, call) || undefined;
  const outputKeys = isAfterTask || session ? undefined : keysReadFrom(state, task);
  const lostSession = !isAfterTask && hasLostSession(state, call) ? serverOf(call) : undefined;
  openRequest(
    decision,
    {
      kind: "recovery",
      call: id,
      reason,
      needsOutput: outputKeys !== undefined,
      outputKeys,
      isAfterTask,
      lostSession,
    },
    { holder: { of: "call", call: id }, task, session, who: only(state.initiator.id) },
  );
}

/** An ending run waits for nobody, so it asks once it is over. Whoever chose Fail task on that question has been asked. */
export function askAfterTheEnd(decision: Decision): void {
  const { state } = decision;
  for (const call of state.calls.values()) {
    const last = requestOf(state, call);
    const wasAsked = last?.kind === "recovery" && !last.isHeld && last.outcome?.kind === "failed";
    if (call.status === "unknown" && !wasAsked) askForRecovery(decision, call);
  }
}
