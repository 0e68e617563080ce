import type { ApprovalTask } from "../../../workflow/types.js";
import { redactedArgument } from "../../calls/gates.js";
import type { Decision } from "../../decision.js";
import { requestOf } from "../../lookup.js";
import { renderProse } from "../../prose.js";
import { askApproval, TASK_APPROVAL_EXPIRY } from "../../requests/policy.js";
import { heldByTask } from "../../requests/requests.js";
import type { TaskState } from "../../state.js";
import { coverageOf } from "../coverage.js";
import { completeTask, failTask } from "../ending.js";
import { isUnchanged, readsBehind } from "../recheck.js";
import { harmless, type TaskRule } from "../rule.js";
import { askForChanges, awaitsAnotherPass } from "../send-back.js";
import { shownOnCard } from "../show.js";

export const approval: TaskRule<ApprovalTask> = {
  ...harmless,
  doneBy: "person",
  clock: () => "wall",
  progress,
};

function progress(decision: Decision, task: TaskState<ApprovalTask>): void {
  const { state } = decision;
  if (task.recheck && !isUnchanged(decision, task, task.recheck.reads)) return;
  const request = requestOf(state, { request: task.recheck?.approval ?? task.request });
  if (!request) return ask(decision, task);
  if (!request.outcome || awaitsAnotherPass(decision, task)) return;
  const { kind, by, text = "" } = request.outcome;
  if (kind === "approved" && task.definition.recheck?.length && !task.recheck)
    return decision.emit({ type: "task_rechecking", task: task.id });
  const from = by?.name ?? "";
  const output = { by: by?.id ?? "", comment: text };
  if (kind === "approved") completeTask(decision, task, { output });
  else if (kind === "changes") askForChanges(decision, task, { from, text });
  else if (kind === "rejected")
    failTask(
      decision,
      task,
      { kind: "rejected", message: `${from} rejected it. ${text}`.trim() },
      { output },
    );
  else
    failTask(decision, task, { kind: "expired", message: "Nobody decided before it expired." }, { output });
}

function ask(decision: Decision, task: TaskState<ApprovalTask>): void {
  const { title, summary, changes, policy } = task.definition;
  const { putOff } = decision;
  const coverage = coverageOf(decision, task);
  // Nobody is asked until the card can show the values that were looked up.
  if (!coverage || decision.putOff > putOff) return;
  for (const { tool, args } of coverage.permits) {
    const redacted = redactedArgument(args);
    if (!redacted) continue;
    const message = `Nobody was asked, since the call of ${tool} cannot be sent: ${redacted}`;
    return failTask(decision, task, { kind: "denied", message });
  }
  const terms = {
    title,
    summary: summary && renderProse(summary, decision.state, task),
    shown: shownOnCard(decision.state, task),
    ...coverage,
    restsOn: readsBehind(task),
    changes: task.changes,
  };
  const proposal = { subject: "task", ...terms, hasChanges: changes !== undefined } as const;
  askApproval(decision, policy, proposal, heldByTask(task), TASK_APPROVAL_EXPIRY);
}
