// Asking a person what came of a call that had no answer.
import { sitesIn, wellFormedAt } from "../../workflow/checks/sites.js";
import type { Workflow } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { hasOutlivedTask, requestOf, serverOf } from "../lookup.js";
import { only } from "../people.js";
import { openRequest } from "../requests/requests.js";
import type { Call } from "../state.js";
import { hasLostSession } from "./lost-sessions.js";

const conditionKeys = new Set<unknown>(["if", "check", "allow"]);

/** For each use of the task's output, the key that it reads, if it names one. */
function readsOf(workflow: Workflow, task: string): (string | undefined)[] {
  return sitesIn(workflow, [])
    .flatMap((site) => (conditionKeys.has(site.path.at(-1)) ? [site, { ...site, use: "if" as const }] : site))
    .flatMap(wellFormedAt)
    .flatMap(({ references }) => references)
    .filter(([variable, id, part = "output"]) => variable === "tasks" && id === task && part === "output")
    .map((reference) => reference[3]);
}

export function askForRecovery(decision: Decision, call: Call): void {
  const { state } = decision;
  const { id, task, session, reason = "" } = call;
  const isAfterTask = hasOutlivedTask(state, call) || undefined;
  const reads = isAfterTask || session ? [] : readsOf(state.workflow, task);
  const outputKeys = [...new Set(reads)].filter((key) => key !== undefined);
  const lostSession = !isAfterTask && hasLostSession(state, call) ? serverOf(call) : undefined;
  openRequest(
    decision,
    {
      kind: "recovery",
      call: id,
      reason,
      needsOutput: reads.length > 0,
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
