import { redactionIn } from "../../secrets.js";
import { checkValues, describeErrors } from "../../workflow/fields/fields.js";
import { stringifyJson } from "../../workflow/json-text.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import { mayAnswer } from "../access.js";
import { hear, objectionToText } from "../agent/messages.js";
import { endCall } from "../calls/calls.js";
import { acceptLoss } from "../calls/lost-sessions.js";
import { sendAgain } from "../calls/resend.js";
import { objectionToOutput } from "../calls/vouching.js";
import { accepted, type Answer, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { known } from "../lookup.js";
import { type Actor, type Person, personOf } from "../people.js";
import type { Outcome, OutcomeKind, Request, RequestOf } from "../state.js";
import { failTask } from "../tasks/ending.js";
import { replyToWorker } from "../tasks/worker.js";
import { raiseBudget } from "./budget.js";
import { closeRequest } from "./requests.js";
import { approve, edit, reassign } from "./votes.js";

const plainOutcomes = {
  decline: "declined",
  dismiss: "dismissed",
  resume: "resumed",
} as const;

function schemaAsked(request: Request): JsonObject {
  if (request.kind === "form") return request.schema;
  return request.kind === "elicitation" && "schema" in request.question ? request.question.schema : {};
}

export function takeAnswer(
  decision: Decision,
  id: string,
  actor: Actor,
  others: Actor[],
  answer: Answer,
): Result {
  const { state } = decision;
  const request = state.requests.get(id);
  if (!request) return refuse("not_found", "This run has no such request.");
  const refusal = mayAnswer(state, request, actor, answer.type);
  if (refusal) return refusal;
  const by = personOf(actor);
  const close = (kind: OutcomeKind, more: Partial<Outcome> = {}): Result => {
    closeRequest(decision, request, { kind, by, ...more });
    return accepted;
  };

  if (request.kind === "approval") {
    if (answer.type === "approve") return approve(decision, request, actor, others, answer.comment);
    if (answer.type === "edit") return edit(decision, request, actor, others, answer);
    if (answer.type === "reassign") return reassign(decision, request, actor, answer.to, others);
  }
  if (request.kind === "recovery") return settleRecovery(decision, request, by, answer);
  if (request.kind === "budget" && answer.type === "raise")
    return raiseBudget(decision, request, by, answer.amount);

  switch (answer.type) {
    case "reject":
      return close("rejected", { text: answer.comment });
    case "changes": {
      const message = "Say what should change.";
      return answer.comment.trim()
        ? close("changes", { text: answer.comment })
        : refuse("invalid", message, { comment: message });
    }
    case "values": {
      const checked = checkValues(schemaAsked(request), answer.values);
      if (!checked.ok) return refuse("invalid", describeErrors(checked.errors), checked.errors);
      const redaction = request.kind === "elicitation" && redactionIn(checked.values);
      if (redaction)
        return refuse("invalid", `The server was not given your answer: it would hold ${redaction}`);
      hear(decision, request, { text: stringifyJson(checked.values), from: by });
      return close("answered", { values: checked.values });
    }
    case "text": {
      const objection = objectionToText(answer.text);
      if (objection) return objection;
      if (request.kind === "worker") return replyToWorker(decision, request, by, answer.text);
      hear(decision, request, { text: answer.text, from: by });
      return close("answered", { text: answer.text });
    }
    case "finish":
      if ("session" in request.holder) {
        const { session } = request.holder;
        const input = { text: "Finish the task now: call finish_task with the final result.", from: by };
        decision.emit({ type: "session_steered", session, change: { isFinishing: true } });
        decision.emit({ type: "session_told", session, input, renews: true });
      }
      return close("finished");
    case "signal":
      return close("answered", { values: answer.payload, source: answer.signal });
    case "decline":
    case "dismiss":
    case "resume":
      return close(plainOutcomes[answer.type]);
    default:
      return refuse("invalid", "This request does not take that answer.");
  }
}

function objectionToVouching(
  decision: Decision,
  { needsOutput, outputKeys = [], isAfterTask, call: id }: RequestOf<"recovery">,
  output: Json | undefined,
): string | undefined {
  const { state } = decision;
  const call = known(state.calls, id);
  if (output === undefined) {
    const keys = outputKeys.length ? `, with ${outputKeys.map((key) => `"${key}"`).join(", ")}` : "";
    return needsOutput ? `Later tasks use this call's output, so supply it as JSON${keys}.` : undefined;
  }
  return isAfterTask || call.session
    ? undefined
    : objectionToOutput(decision, known(state.tasks, call.task), output);
}

function settleRecovery(
  decision: Decision,
  request: RequestOf<"recovery">,
  by: Person,
  answer: Answer,
): Result {
  const call = known(decision.state.calls, request.call);
  const { lostSession } = request;
  if (answer.type === "happened") {
    // As a tool's own, a result that is only text becomes `{ text }`.
    const output = typeof answer.output === "string" ? { text: answer.output } : answer.output;
    const message = objectionToVouching(decision, request, output);
    if (message) return refuse("invalid", message, { output: message });
    closeRequest(decision, request, { kind: "happened", by, values: output });
    endCall(decision, call, { status: "succeeded", output, settledBy: by });
    if (lostSession) acceptLoss(decision, lostSession);
  } else if (answer.type === "not_happened") {
    closeRequest(decision, request, { kind: "not_happened", by });
    endCall(decision, call, { status: "failed", reason: "It did not happen.", settledBy: by });
  } else if (answer.type === "resend" || answer.type === "send_anyway") {
    closeRequest(decision, request, { kind: answer.type, by });
    if (lostSession) acceptLoss(decision, lostSession, call);
    if (answer.type === "resend") sendAgain(decision, call, by);
  } else if (request.isHeld) {
    // Failing the task gives the call up, and keeps the question of an earlier try that had no answer.
    const message = `The session with "${lostSession}" was lost, and ${by.name} chose not to send ${call.tool} into a fresh one.`;
    closeRequest(decision, request, { kind: "failed", by });
    failTask(decision, known(decision.state.tasks, call.task), { kind: "lost_session", message });
  } else {
    const message = `Nobody knows whether a call happened, and ${by.name} chose to fail the task.`;
    closeRequest(decision, request, { kind: "failed", by });
    decision.emit({ type: "call_abandoned", call: call.id });
    failTask(decision, known(decision.state.tasks, call.task), { kind: "unknown_outcome", message });
  }
  return accepted;
}
