// How an agent ends its task or its review.
import { checkValues, describeErrors, schemaOf } from "../../workflow/fields/fields.js";
import { stringifyJson } from "../../workflow/json-text.js";
import type { Json } from "../../workflow/types.js";
import { asMeant } from "../calls/as-meant.js";
import type { Decision } from "../decision.js";
import { agentTaskOf, known, MAIN, taskOf } from "../lookup.js";
import type { TaskState, Use } from "../state.js";
import { lookUpForCheck, missedCheck } from "../tasks/check.js";
import { completeTask, endTask, failTask } from "../tasks/ending.js";
import { askForChanges, reviewIn } from "../tasks/send-back.js";
import { returnToParent } from "./handoff.js";
import { type InUse, isPutOff, respond, type Using } from "./uses.js";

const MAX_CORRECTIONS = 2;

/** The model wrote its summary or verdict before it could know of these. */
function unseenBy({ decision, session, use }: InUse): string | undefined {
  const { state } = decision;
  const isNews = (other: Use): boolean =>
    other !== use &&
    (other.request !== undefined ||
      other.delegate !== undefined ||
      (other.call !== undefined && known(state.calls, other.call).status !== "succeeded"));
  if (session.turn?.uses.some(isNews))
    return "Not finished: read the other results of this reply first, then call it again.";
  return isPutOff(decision, session)
    ? "Not finished: a message has come. Read it, then call this again."
    : undefined;
}

export function finishTask(using: Using<"finish_task">): string | void {
  const { decision, session, input } = using;
  const { outcome, summary } = input;
  const task = taskOf(decision.state, session.assignment);
  const unseen = unseenBy(using);
  if (unseen) return unseen;
  if (session.kind === "delegate") {
    const output = input.output === undefined ? "" : `\n${stringifyJson(input.output)}`;
    return returnToParent(decision, session, summary + output, outcome === "failed");
  }
  if (outcome === "skipped" && !task.definition.optional)
    return "This task is not optional. Its outcome is completed or failed.";

  const { output, missed } = outcome === "completed" ? checked(decision, task, input.output) : {};
  const corrections = session.assignment?.corrections ?? 0;
  if (missed && corrections < MAX_CORRECTIONS) {
    decision.emit({ type: "session_steered", session: session.id, change: { corrections: corrections + 1 } });
    return `Not finished. ${missed}\nCorrect it and call finish_task again, or fail the task if it cannot be met truthfully.`;
  }
  respond(using, missed ?? "The task has ended.", missed !== undefined);
  if (missed) failTask(decision, task, { kind: "check", message: missed }, { summary });
  else if (outcome === "failed")
    failTask(decision, task, { kind: "agent", message: summary || "The agent gave up." }, { summary });
  else if (outcome === "skipped") endTask(decision, task, { status: "skipped", skipped: "choice", summary });
  else endTask(decision, task, { status: "completed", output, summary });

  if (session.kind !== "branch") return;
  const text = `${session.name} ended the task "${task.definition.title}" as ${missed ? "failed" : outcome}: ${summary}`;
  decision.emit({ type: "session_told", session: MAIN, input: { text, isLasting: true } });
}

function checked({ state }: Decision, task: TaskState, given: unknown): { output?: Json; missed?: string } {
  const fields = agentTaskOf(state, { task: task.id })?.output;
  const result = fields && checkValues(schemaOf(fields), asMeant(schemaOf(fields), (given ?? {}) as Json));
  if (result && !result.ok)
    return { missed: `The output does not fit its fields: ${describeErrors(result.errors)}` };
  const output = result ? result.values : (given as Json | undefined);
  return { output, missed: missedCheck(state, task, output) };
}

export function giveVerdict(using: Using<"give_verdict">): string | void {
  const {
    decision,
    session,
    input: { verdict, comment = "" },
  } = using;
  const task = taskOf(decision.state, session.assignment);
  const unseen = unseenBy(using);
  if (unseen) return unseen;
  const canSendBack = reviewIn(task)?.changes !== undefined;
  if (verdict === "changes" && !canSendBack)
    return "This review cannot send the work back. Approve or reject it.";
  const output = { by: "agent", comment };
  lookUpForCheck(decision.state, task, output);
  respond(using, "Your verdict is recorded.");
  if (verdict === "approve")
    return completeTask(decision, task, { output, summary: `Approved. ${comment}`.trim() });
  if (verdict === "reject")
    return failTask(decision, task, { kind: "rejected", message: `Rejected. ${comment}`.trim() }, { output });
  decision.emit({
    type: "run_noticed",
    text: `The reviewing agent asked for changes. ${comment}`,
    session: session.id,
    task: task.id,
  });
  askForChanges(decision, task, { from: "The reviewing agent", text: comment });
}
