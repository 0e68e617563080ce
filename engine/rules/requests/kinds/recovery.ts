// A person says what came of a call that had no answer, or whether a held one may go into a fresh session.
import type { Json } from "../../../workflow/types.js";
import { mayManage } from "../../access.js";
import { endCall } from "../../calls/ending.js";
import { acceptLoss, hasLostSession } from "../../calls/lost-sessions.js";
import { sendAgain } from "../../calls/resend.js";
import { keysReadFrom, objectionToOutput } from "../../calls/vouching.js";
import { accepted, refuse, type Result } from "../../commands.js";
import type { Decision } from "../../decision.js";
import { hasOutlivedTask, known, requestOf, serverOf, taskOf } from "../../lookup.js";
import { personOf } from "../../people.js";
import type { Call, RequestOf, RunState } from "../../state.js";
import { failTask } from "../../tasks/ending.js";
import { openForCall } from "../requests.js";
import { type Answered, type Answering, close, type RequestRule, unless } from "../rule.js";

type Recovery = RequestOf<"recovery">;

export const recovery: RequestRule<Recovery> = {
  audience: "person",
  isAudited: true,
  peopleToConfirm: () => [],
  admits: () => false,
  needsAdmin: () => true,
  objection: (state, _request, actor) =>
    unless(mayManage(state, actor), "Only the run's initiator or an admin can settle this."),
  answers({ isHeld, isAfterTask }) {
    if (isHeld) return { send_anyway: send, fail: failHeld };
    return isAfterTask ? { happened, not_happened: didNotHappen } : { happened, resend: send, fail };
  },
  hint({ isHeld, isAfterTask }) {
    if (isHeld) return "Only the buttons settle this: Send anyway or Fail task.";
    return `Only the buttons settle this: ${isAfterTask ? "“Yes, it happened” or “No, it did not”" : "It happened, Send again or Fail task"}.`;
  },
  status: () => ["needs_recovery", "waiting_for_input"],
  describe: ({ initiator }, { isHeld, lostSession }, task) =>
    isHeld
      ? `A call in ${task} is held, since the run's session with "${lostSession}" was lost; ${initiator.name} or an admin must say whether to send it.`
      : `Nobody knows whether a call in ${task} happened; ${initiator.name} or an admin must say.`,
  shownCalls: (state, { call }) => [known(state.calls, call)],
  evolve(state, { call: id, outcome }) {
    const call = known(state.calls, id);
    if (outcome?.kind === "resend" && outcome.by) (call.sentAgainBy ??= []).push(outcome.by);
    // The initiator lent their sign-in to one sending.
    if (outcome?.kind === "resend" && outcome.by?.id !== state.initiator.id) call.isConfirmed = undefined;
    if (outcome?.kind === "send_anyway" && outcome.by) (call.sentAnywayBy ??= []).push(outcome.by);
  },
};

export function askForRecovery(decision: Decision, call: Call): void {
  const { state } = decision;
  const isAfterTask = hasOutlivedTask(state, call) || undefined;
  const outputKeys = isAfterTask || call.session ? undefined : keysReadFrom(state, taskOf(state, call));
  openForCall(decision, call, {
    kind: "recovery",
    call: call.id,
    reason: call.reason ?? "",
    needsOutput: outputKeys !== undefined,
    outputKeys,
    isAfterTask,
    lostSession: !isAfterTask && hasLostSession(state, call) ? serverOf(call) : undefined,
  });
}

/** Whoever chose Fail task on the question whether a write happened has been asked. */
export function isYetToBeAskedAbout(state: RunState, call: Call): boolean {
  const last = requestOf(state, call);
  const wasAsked = last?.kind === "recovery" && !last.isHeld && last.outcome?.kind === "failed";
  return call.status === "unknown" && !wasAsked;
}

/** An ending run waits for nobody, so it asks once it is over. */
export function askAfterTheEnd(decision: Decision): void {
  const { state } = decision;
  for (const call of state.calls.values())
    if (isYetToBeAskedAbout(state, call)) askForRecovery(decision, call);
}

const callOf = ({ decision, request }: Answered<Recovery>): Call => known(decision.state.calls, request.call);

function objectionToVouching(answering: Answered<Recovery>, output: Json | undefined): string | undefined {
  const { decision, request } = answering;
  const { needsOutput, outputKeys = [], isAfterTask } = request;
  if (output === undefined) {
    const keys = outputKeys.length ? `, with ${outputKeys.map((key) => `"${key}"`).join(", ")}` : "";
    return unless(!needsOutput, `Later tasks use this call's output, so supply it as JSON${keys}.`);
  }
  if (isAfterTask || callOf(answering).session) return undefined;
  return objectionToOutput(decision, taskOf(decision.state, request), output);
}

function happened(answering: Answering<Recovery, "happened">): Result {
  const { decision, request, actor, answer } = answering;
  // As a tool's own, a result that is only text becomes `{ text }`.
  const output = typeof answer.output === "string" ? { text: answer.output } : answer.output;
  const message = objectionToVouching(answering, output);
  if (message) return refuse("invalid", message, { output: message });
  close(answering, "happened", { values: output });
  endCall(decision, callOf(answering), { status: "succeeded", output, settledBy: personOf(actor) });
  if (request.lostSession) acceptLoss(decision, request.lostSession);
  return accepted;
}

function didNotHappen(answering: Answered<Recovery>): Result {
  const settledBy = personOf(answering.actor);
  close(answering, "not_happened");
  endCall(answering.decision, callOf(answering), {
    status: "failed",
    reason: "It did not happen.",
    settledBy,
  });
  return accepted;
}

function send(answering: Answering<Recovery, "resend" | "send_anyway">): Result {
  const { decision, request, actor, answer } = answering;
  close(answering, answer.type);
  if (request.lostSession) acceptLoss(decision, request.lostSession, callOf(answering));
  if (answer.type === "resend") sendAgain(decision, callOf(answering), personOf(actor));
  return accepted;
}

function fail(answering: Answered<Recovery>): Result {
  const { decision, request, actor } = answering;
  const message = `Nobody knows whether a call happened, and ${actor.name} chose to fail the task.`;
  close(answering, "failed");
  decision.emit({ type: "call_abandoned", call: request.call });
  failTask(decision, taskOf(decision.state, request), { kind: "unknown_outcome", message });
  return accepted;
}

/** Failing the task gives the call up, and keeps the question of an earlier try that had no answer. */
function failHeld(answering: Answered<Recovery>): Result {
  const { decision, request, actor } = answering;
  const message = `The session with "${request.lostSession}" was lost, and ${actor.name} chose not to send ${callOf(answering).tool} into a fresh one.`;
  close(answering, "failed");
  failTask(decision, taskOf(decision.state, request), { kind: "lost_session", message });
  return accepted;
}
