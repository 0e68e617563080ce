// Taking in what came of a call that was sent.
import { resultText } from "../agents/wording.js";
import { backoff } from "../clock.js";
import { accepted, refuse, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import { addFile } from "../files.js";
import { hasOutlivedTask, taskOf } from "../lookup.js";
import { askForSignIn, isOutdated, refusalOf } from "../requests/kinds/sign-in.js";
import { openForCall } from "../requests/requests.js";
import type { Blob, Call, CallOutcome, Question, SignInNeed } from "../state.js";
import { endCall, withdrawItsRequests } from "./ending.js";
import { noteOvertakenAnswer, welcomeLateAnswer } from "./late-answers.js";
import { keepToolFiles } from "./tool-files.js";

/** How often a repeatable call is sent without an answer, and how often in all, crashes included. */
const MAX_SILENCES = 3;
const MAX_ATTEMPTS = 25;

/** No answer came, and none will: the process was lost, the connection broke, or the time ran out. */
export function takeSilence(decision: Decision, call: Call, reason: string, isLost = false): void {
  withdrawItsRequests(decision, call, "The call that asked is over.");
  const hasTriesLeft = call.attempt < MAX_ATTEMPTS && (isLost || call.silences + 1 < MAX_SILENCES);
  if (
    call.isRepeatable &&
    !hasTriesLeft &&
    (call.risk === "read" || taskOf(decision.state, call).isFinally)
  ) {
    return endCall(decision, call, { status: "failed", reason });
  }
  const resendAt =
    call.isRepeatable && hasTriesLeft ? decision.now + (isLost ? 0 : backoff(call.silences)) : undefined;
  decision.emit({ type: "call_silent", call: call.id, reason, isLost: isLost || undefined, resendAt });
}

export function takeQuestion(
  decision: Decision,
  id: string,
  attempt: number,
  question: Question,
  key = "",
): Result {
  const { state, now, facts } = decision;
  const call = state.calls.get(id);
  const isAwaited = call?.attempt === attempt && (call.status === "started" || call.status === "asking");
  if (!call || !isAwaited || !call.elicits || state.interruption)
    return refuse("closed", "The call can no longer ask.");
  const terms = { kind: "elicitation", call: id, tool: call.tool, key, question } as const;
  openForCall(decision, call, terms, { deadline: now + facts.limits.elicitationExpiry });
  return accepted;
}

function takeWithheld(decision: Decision, id: string, attempt: number): Result {
  const call = decision.state.calls.get(id);
  const isAwaited = call?.attempt === attempt && (call.status === "started" || call.status === "unknown");
  if (!call || !isAwaited) return accepted;
  if (
    call.status === "started" ||
    (decision.state.unsettledCalls.has(call) && !hasOutlivedTask(decision.state, call))
  ) {
    withdrawItsRequests(decision, call, "The call turned out never to have left, so it goes now.");
    decision.emit({ type: "call_requeued", call: id, isUnsent: true });
  } else if (attempt === 1)
    endCall(decision, call, { status: "withdrawn", reason: "The call turned out never to have left." });
  return accepted;
}

export function takeCallOutcome(
  decision: Decision,
  id: string,
  attempt: number,
  outcome: CallOutcome,
): Result {
  if (outcome.kind === "withheld") return takeWithheld(decision, id, attempt);
  const call = decision.state.calls.get(id);
  const isAnswer = outcome.kind === "result" || outcome.kind === "error";
  if (call?.attempt !== attempt || call.finishedAt !== undefined) {
    if (call && isAnswer) noteOvertakenAnswer(decision, call, attempt, outcome);
    return refuse("closed", "The call is settled already.");
  }
  const isLate = call.status !== "started";
  // A late answer is welcome only where it settles what was unknown.
  if (isLate && (call.status === "asking" || !isAnswer))
    return refuse("closed", "The call has been given up for lost.");
  if (isLate && isAnswer) welcomeLateAnswer(decision, call, outcome);
  switch (outcome.kind) {
    case "result": {
      const stored = keepOverflow(decision, call, outcome) + keepToolFiles(decision, call, outcome);
      if (outcome.isCut) {
        const text = `${call.tool} succeeded, but only the start of its long result could be stored.`;
        decision.emit({ type: "run_noticed", text, session: call.session, task: call.task });
      }
      endCall(decision, call, {
        status: "succeeded",
        output: outcome.output,
        isTooLarge: outcome.overflow ? true : outcome.isCut,
        text: stored ? resultText(outcome) + stored : outcome.text,
      });
      break;
    }
    case "error": {
      const mayHaveHappened = call.isInDoubt && attempt > 1 && call.risk !== "read";
      const doubt = mayHaveHappened ? " An earlier try had no answer, so the call may have happened." : "";
      endCall(decision, call, {
        status: "failed",
        reason:
          outcome.text +
          keepOverflow(decision, call, outcome) +
          keepToolFiles(decision, call, outcome) +
          doubt,
        isInDoubt: outcome.hasRun,
      });
      break;
    }
    case "unsent":
      if (outcome.signIn) return takeMissingSignIn(decision, call, outcome.signIn);
      // The server has said nothing against this call, which goes back in line for one of fewer places.
      if (outcome.isCrowdedOut && attempt < MAX_ATTEMPTS)
        decision.emit({
          type: "call_requeued",
          call: id,
          notBefore: decision.now + backoff(0),
          isUnsent: true,
        });
      // An earlier attempt may have gone through, so this is no proof that nothing happened.
      else if (call.isInDoubt) takeSilence(decision, call, outcome.text);
      else if (attempt >= MAX_SILENCES) endCall(decision, call, { status: "failed", reason: outcome.text });
      else
        decision.emit({
          type: "call_requeued",
          call: id,
          notBefore: decision.now + backoff(attempt),
          isUnsent: true,
        });
      break;
    case "unknown":
      takeSilence(decision, call, outcome.text);
      break;
    case "input_required":
      if (!call.elicits && Object.keys(outcome.questions).length) {
        endCall(decision, call, {
          status: "failed",
          reason: "The tool asked a question, which it may not. Mark it with elicits: true.",
        });
      } else if (attempt >= MAX_ATTEMPTS)
        endCall(decision, call, { status: "failed", reason: "The tool kept asking questions." });
      else {
        decision.emit({ type: "call_asked", call: id, state: outcome.state });
        for (const [key, question] of Object.entries(outcome.questions))
          takeQuestion(decision, id, attempt, question, key);
      }
  }
  return accepted;
}

/** The call waits for the sign-in, as the approval that it has does, unless that was asked for and refused. */
function takeMissingSignIn(decision: Decision, call: Call, need: SignInNeed): Result {
  const refusal = refusalOf(decision.state, need);
  if (refusal && call.isInDoubt) takeSilence(decision, call, refusal);
  else decision.emit({ type: "call_requeued", call: call.id, isUnsent: true });
  if (refusal && !call.isInDoubt) endCall(decision, call, { status: "failed", reason: refusal });
  if (!refusal && !isOutdated(decision.state, need)) askForSignIn(decision, need);
  return accepted;
}

/** Makes a file of what was too long for the log, and says where it is; empty if nothing was too long. */
function keepOverflow(
  decision: Decision,
  call: Call,
  { overflow, isCut }: { overflow?: Blob; isCut?: boolean },
): string {
  if (isCut) return "\n\nThe rest of the result is lost: it was too large to show, and could not be stored.";
  if (!overflow) return "";
  const name = addFile(
    decision,
    { name: `${call.tool}-${call.id}.txt`, blob: overflow, overflowOf: call.tool },
    call,
  );
  return `\n\nThe whole result is too large to show. It is stored as the file "${name}"${call.session ? "; read it with read_file" : ""}.`;
}
