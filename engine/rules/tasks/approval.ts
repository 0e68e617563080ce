import type { ApprovalTask } from "../../workflow/types.js";
import { redactedArgument } from "../calls/gates.js";
import type { Decision } from "../decision.js";
import { requestOf } from "../lookup.js";
import { permitsAfter } from "../requests/permits.js";
import { askApproval, TASK_APPROVAL_EXPIRY } from "../requests/policy.js";
import { renderOptional, scopeOf } from "../scope.js";
import type { TaskState } from "../state.js";
import { completeTask, failTask } from "./ending.js";
import { askForChanges, sendBack } from "./review.js";

export function progressApproval(decision: Decision, task: TaskState, definition: ApprovalTask): void {
  const request = requestOf(decision.state, task);
  if (!request) return ask(decision, task, definition);
  const { outcome } = request;
  if (!outcome) return;
  if (request.kind === "stall") return sendBack(decision, task, request.feedback);

  const from = outcome.by?.name ?? "";
  const output = { by: outcome.by?.id ?? "", comment: outcome.text ?? "" };
  if (outcome.kind === "approved") completeTask(decision, task, { output });
  else if (outcome.kind === "changes") askForChanges(decision, task, { from, text: output.comment });
  else if (outcome.kind === "rejected") {
    failTask(
      decision,
      task,
      { kind: "rejected", message: `${from} rejected it. ${output.comment}`.trim() },
      { output },
    );
  } else
    failTask(decision, task, { kind: "expired", message: "Nobody decided before it expired." }, { output });
}

function ask(decision: Decision, task: TaskState, { title, summary, changes, policy }: ApprovalTask): void {
  const permits = permitsAfter(decision, task, policy.editable);
  if (!permits) return;
  for (const { tool, args } of permits) {
    const redacted = redactedArgument(args);
    if (!redacted) continue;
    const message = `Nobody was asked, since the call of ${tool} cannot be sent: ${redacted}`;
    return failTask(decision, task, { kind: "denied", message });
  }
  const shown = { title, summary: renderOptional(summary, scopeOf(decision.state)), permits };
  const proposal = { subject: "task", ...shown, hasChanges: changes !== undefined } as const;
  askApproval(decision, policy, proposal, { holder: { of: "task" }, task: task.id }, TASK_APPROVAL_EXPIRY);
}
