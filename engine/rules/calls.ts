// A call's way from the gateway to its outcome.
import { tasksUsedBy, tasksUsedByCondition } from "../workflow/expression.js";
import type { Json, Task } from "../workflow/types.js";
import { authorityOf, issueOnce } from "./certificates.js";
import { backoff } from "./clock.js";
import { accepted, refuse, type Result } from "./commands.js";
import type { Decision } from "./decision.js";
import type { CallEnding } from "./events.js";
import { addFile } from "./files.js";
import { known, requestOf } from "./lookup.js";
import { only } from "./people.js";
import { openRequest, withdrawRequests } from "./requests.js";
import type { Call, CallOutcome, Question, RunState } from "./state.js";

/** How often a repeatable call is sent without an answer, and how often in all, crashes included. */
const MAX_SILENCES = 3;
const MAX_ATTEMPTS = 25;

function end(decision: Decision, call: Call, ending: CallEnding): void {
  withdrawItsRequests(
    decision,
    call,
    ending.status === "withdrawn" ? (ending.reason ?? "") : "The call has ended.",
  );
  decision.emit({ type: "call_ended", call: call.id, ...ending });
}

function withdrawItsRequests(decision: Decision, call: Call, reason: string): void {
  withdrawRequests(decision, reason, ({ holder }) => holder.of === "call" && holder.call === call.id);
}

const isWriteOnItsWay = (call: Call): boolean => call.status === "started" && call.risk !== "read";

export function hasWriteInDoubt(state: RunState, task: string): boolean {
  return [...state.unsettledCalls].some(
    (call) => call.task === task && (isWriteOnItsWay(call) || call.status === "unknown"),
  );
}

/** Gives up the matching calls. A write on its way cannot be taken back, so it is left to settle. */
export function withdrawCalls(decision: Decision, reason: string, matches: (call: Call) => boolean): void {
  for (const call of decision.state.unsettledCalls) {
    if (!matches(call) || isWriteOnItsWay(call)) continue;
    if (call.risk === "read" || !call.isInDoubt) end(decision, call, { status: "withdrawn", reason });
    else {
      withdrawItsRequests(decision, call, reason);
      decision.emit({ type: "call_abandoned", call: call.id });
    }
  }
}

export function progressCall(decision: Decision, call: Call): void {
  const { state } = decision;
  const task = known(state.tasks, call.task);
  if (call.status === "started") return;
  if (task.status !== "in_progress" || (state.interruption && !task.isFinally)) {
    return withdrawCalls(decision, "Its task has ended.", (other) => other === call);
  }
  if (call.status === "awaiting_approval") takeDecision(decision, call);
  else if (call.status === "cleared") send(decision, call, task.isFinally);
  else if (call.status === "unknown") recover(decision, call);
  else if (call.questions.every((id) => known(state.requests, id).outcome))
    decision.emit({ type: "call_requeued", call: call.id });
}

function takeDecision(decision: Decision, call: Call): void {
  const approval = requestOf(decision.state, call);
  if (approval?.kind !== "approval" || !approval.outcome) return;
  const { kind, by, text } = approval.outcome;
  if (kind === "approved") {
    const args = approval.permits[0]?.args ?? call.args;
    const certificate = issueOnce(decision, { ...call, args }, authorityOf(approval));
    decision.emit({
      type: "call_cleared",
      call: call.id,
      certificate,
      args: approval.replaces ? args : undefined,
    });
  } else if (kind === "rejected")
    end(decision, call, { status: "rejected", reason: `${by?.name} rejected it. ${text ?? ""}`.trim() });
  else end(decision, call, { status: "expired", reason: "Nobody decided before the request expired." });
}

function send(decision: Decision, call: Call, isFinally: boolean): void {
  if ((call.notBefore ?? 0) > decision.now) return;
  if (call.isMocked) return playMock(decision, call);
  if (decision.facts.isPaused && call.risk !== "read" && !isFinally) return decision.holdFor("pause");
  const process = decision.worker(isFinally);
  if (process) decision.emit({ type: "call_started", call: call.id, process });
}

function playMock(decision: Decision, call: Call): void {
  const { state } = decision;
  const mocks = state.test?.mocks[call.tool] ?? [];
  const played = [...state.calls.values()].filter(
    (other) => other.tool === call.tool && other.attempt > 0,
  ).length;
  const mock = mocks[played] ?? mocks.at(-1) ?? { result: {} };
  decision.emit({ type: "call_started", call: call.id, process: "mock" });
  if ("error" in mock) end(decision, call, { status: "failed", reason: mock.error });
  else
    end(decision, call, {
      status: "succeeded",
      output: typeof mock.result === "string" ? { text: mock.result } : mock.result,
    });
}

function usesOutputOf(task: Task, id: string): boolean {
  const conditions = [
    task.if,
    task.check,
    ...(task.kind === "agent" ? task.tools.map((binding) => binding.allow) : []),
  ];
  const named = [
    ...tasksUsedBy(task as unknown as Json),
    ...conditions.flatMap((condition) => (condition ? tasksUsedByCondition(condition) : [])),
  ];
  return (
    named.includes(id) &&
    new RegExp(`${id}["']?\\]?\\.\\??output`).test(JSON.stringify(task).replaceAll('\\"', '"'))
  );
}

function recover(decision: Decision, call: Call): void {
  const { state } = decision;
  const request = requestOf(state, call);
  if (!request) {
    const needsOutput =
      !call.session && [...state.tasks.values()].some((task) => usesOutputOf(task.definition, call.task));
    const terms = { kind: "recovery", call: call.id, reason: call.reason ?? "", needsOutput } as const;
    const who = only(state.initiator.id);
    openRequest(decision, terms, {
      holder: { of: "call", call: call.id },
      task: call.task,
      session: call.session,
      who,
    });
    return;
  }
  const { outcome } = request;
  if (outcome?.kind === "happened")
    end(decision, call, { status: "succeeded", output: outcome.values, settledBy: outcome.by });
  else if (outcome?.kind === "resend") decision.emit({ type: "call_requeued", call: call.id });
}

/** No answer came, and none will: the process was lost, the connection broke, or the time ran out. */
export function takeSilence(decision: Decision, call: Call, reason: string, isLost = false): void {
  withdrawItsRequests(decision, call, "The call that asked is over.");
  const hasTriesLeft = call.attempt < MAX_ATTEMPTS && (isLost || call.silences + 1 < MAX_SILENCES);
  if (
    call.isRepeatable &&
    !hasTriesLeft &&
    (call.risk === "read" || known(decision.state.tasks, call.task).isFinally)
  ) {
    return end(decision, call, { status: "failed", reason });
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
  const asking = { holder: { of: "call", call: id }, task: call.task, session: call.session } as const;
  const terms = { kind: "elicitation", call: id, tool: call.tool, key, question } as const;
  openRequest(decision, terms, {
    ...asking,
    who: only(state.initiator.id),
    deadline: now + facts.limits.elicitationExpiry,
  });
  return accepted;
}

export function takeWithheld(decision: Decision, id: string, attempt: number): Result {
  const call = decision.state.calls.get(id);
  const isAwaited = call?.attempt === attempt && (call.status === "started" || call.status === "unknown");
  if (!call || !isAwaited) return accepted;
  withdrawItsRequests(decision, call, "The call turned out never to have left, so it goes now.");
  if (decision.state.unsettledCalls.has(call)) decision.emit({ type: "call_requeued", call: id });
  return accepted;
}

export function takeCallOutcome(
  decision: Decision,
  id: string,
  attempt: number,
  outcome: CallOutcome,
): Result {
  const call = decision.state.calls.get(id);
  if (call?.attempt !== attempt || call.finishedAt !== undefined)
    return refuse("closed", "The call is settled already.");
  const isLate = call.status !== "started";
  // A late answer is welcome only where it settles what was unknown.
  if (isLate && (call.status === "asking" || (outcome.kind !== "result" && outcome.kind !== "error"))) {
    return refuse("closed", "The call has been given up for lost.");
  }
  switch (outcome.kind) {
    case "result": {
      const name =
        outcome.overflow &&
        addFile(decision, { name: `${call.tool}-${id}.txt`, blob: outcome.overflow }, call);
      const stored = name
        ? `\n\nThe whole result is too large to show. It is stored as the file "${name}"; read it with read_file.`
        : "";
      end(decision, call, {
        status: "succeeded",
        output: outcome.output,
        text: name ? (outcome.text ?? "") + stored : outcome.text,
      });
      break;
    }
    case "error":
      end(decision, call, { status: "failed", reason: outcome.text });
      break;
    case "unsent":
      // An earlier attempt may have gone through, so this is no proof that nothing happened.
      if (call.isInDoubt) takeSilence(decision, call, outcome.text);
      else if (attempt >= MAX_SILENCES) end(decision, call, { status: "failed", reason: outcome.text });
      else decision.emit({ type: "call_requeued", call: id, notBefore: decision.now + backoff(attempt) });
      break;
    case "unknown":
      takeSilence(decision, call, outcome.text);
      break;
    case "input_required":
      if (!call.elicits && Object.keys(outcome.questions).length) {
        end(decision, call, {
          status: "failed",
          reason: "The tool asked a question, which it may not. Mark it with elicits: true.",
        });
      } else if (attempt >= MAX_ATTEMPTS)
        end(decision, call, { status: "failed", reason: "The tool kept asking questions." });
      else {
        decision.emit({ type: "call_asked", call: id, state: outcome.state });
        for (const [key, question] of Object.entries(outcome.questions))
          takeQuestion(decision, id, attempt, question, key);
      }
  }
  return accepted;
}
