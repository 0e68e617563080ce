import { redactionIn } from "../../secrets.js";
import { renderText } from "../../workflow/expression.js";
import type { WorkerTask } from "../../workflow/types.js";
import { accepted, refuse, type Result, type WorkerReport } from "../commands.js";
import type { Decision } from "../decision.js";
import type { WorkerChange } from "../events.js";
import { requestOf } from "../lookup.js";
import { only, type Person } from "../people.js";
import { closeRequest, openRequest } from "../requests/requests.js";
import { scopeOf } from "../scope.js";
import type { RequestOf, TaskState } from "../state.js";
import { completeTask, failTask } from "./ending.js";
import { playMock } from "./simple.js";

type Work = RequestOf<"worker">;

const MOST_ACTIVITIES = 1000;

/** A reply that its worker never took goes to the next one. */
function promptAfter({ prompt, question, reply }: Work): string {
  if (!reply) return prompt;
  return `${prompt}\n\nAn earlier attempt asked: ${question}\n${reply.from.name} replied: ${reply.text}`;
}

export function progressWorker(decision: Decision, task: TaskState, { pool, prompt }: WorkerTask): void {
  const { state } = decision;
  if (state.test) return playMock(decision, task);
  const request = requestOf(state, task);
  const outcome = request?.outcome;
  const isDue = !request || outcome?.kind === "resumed";
  const isUnclaimed = isDue || (request.kind === "worker" && request.state === "queued");
  if (isUnclaimed && decision.facts.isPaused) return decision.holdFor("pause");
  if (isDue) {
    const feedback = task.feedback
      ? `\n\n${task.feedback.from} asked for changes: ${task.feedback.text}`
      : "";
    const terms = {
      kind: "worker",
      pool,
      prompt:
        request?.kind === "worker" ? promptAfter(request) : renderText(prompt, scopeOf(state)) + feedback,
      state: "queued",
    } as const;
    // A worker acts on its prompt outside the gateway, where nothing would stop it writing the mark.
    const redaction = redactionIn(terms.prompt);
    if (redaction) {
      const message = `No worker was given the task: its prompt holds ${redaction}`;
      return failTask(decision, task, { kind: "denied", message });
    }
    openRequest(decision, terms, { holder: { of: "task" }, task: task.id, who: only(state.initiator.id) });
  } else if (outcome?.kind === "answered")
    completeTask(decision, task, { output: outcome.values, summary: outcome.text });
  else if (outcome)
    failTask(decision, task, { kind: "worker", message: outcome.text ?? "The worker failed." });
}

function change(decision: Decision, work: Work, changed: WorkerChange, activity?: string): Result {
  decision.emit({ type: "request_worked", request: work.id, change: changed, activity });
  return accepted;
}

/** Whether `by` is in the pool is for the caller to check: pools are config, not part of a run. */
export function takeReport(decision: Decision, id: string, by: Person, report: WorkerReport): Result {
  const work = decision.state.requests.get(id);
  if (work?.kind !== "worker") return refuse("not_found", "There is no such work. Claim another task.");
  if (work.outcome)
    return refuse(
      "closed",
      `This work is ${work.state}, so its claim is over. Stop, and claim another task.`,
    );
  const details = report.details && { details: { ...work.details, ...report.details } };

  if (report.type === "claim") {
    if (work.state !== "queued") return refuse("conflict", "Another worker holds this task. Claim another.");
    if (decision.facts.isPaused) return refuse("conflict", "Changes are paused. Claim again later.");
    const claim = {
      id: report.claim,
      worker: report.worker,
      by,
      at: decision.now,
      capabilities: report.capabilities,
    };
    return change(decision, work, { claim, state: "pending", ...details });
  }
  if (work.claim?.id !== report.claim || work.claim.by.id !== by.id) {
    return refuse("conflict", "This claim no longer holds the task. Stop, and claim another.");
  }
  if (work.state === "stale" && report.type !== "reclaim")
    return refuse("conflict", "This claim went stale without heartbeats. Reclaim it first.");

  switch (report.type) {
    case "reclaim": {
      const state = work.question === undefined ? "active" : "awaiting_input";
      return work.state === "stale" ? change(decision, work, { state, ...details }) : accepted;
    }
    case "activity": {
      const activities = (work.activities ?? 0) + 1;
      if (activities > MOST_ACTIVITIES) {
        const message = `This task has had ${MOST_ACTIVITIES} activities, which is the limit. Carry on, and put the rest in the summary.`;
        return refuse("rate_limited", message);
      }
      const state = work.state === "pending" ? "active" : work.state;
      return change(decision, work, { state, activities, ...details }, report.text);
    }
    case "ask":
      if (work.reply)
        return refuse(
          "conflict",
          "A reply is waiting for you. Confirm that you have it before asking again.",
        );
      return change(decision, work, { state: "awaiting_input", question: report.question, ...details });
    case "received":
      if (work.reply?.id !== report.reply) return accepted;
      return change(decision, work, { state: "active", question: null, reply: null, ...details });
    case "release":
      return change(decision, work, {
        state: "queued",
        prompt: promptAfter(work),
        claim: null,
        question: null,
        reply: null,
        details: null,
      });
    case "complete":
    case "fail":
      if (details) change(decision, work, details);
      if (report.type === "fail") closeRequest(decision, work, { kind: "failed", by, text: report.error });
      else
        closeRequest(decision, work, { kind: "answered", by, text: report.summary, values: report.output });
      return accepted;
  }
}

export function replyToWorker(decision: Decision, work: Work, from: Person, text: string): Result {
  const redaction = redactionIn(text);
  if (redaction) return refuse("invalid", `The worker was not given your reply: it would hold ${redaction}`);
  if (work.reply)
    return refuse(
      "conflict",
      `${work.reply.from.name}'s reply is still waiting for the worker. Write again once it has that one.`,
    );
  return change(decision, work, { reply: { id: `r${decision.state.position}`, from, text } });
}

export function markWorkerSilent(decision: Decision, id: string, claim: string): Result {
  const work = decision.state.requests.get(id);
  const isHeld =
    work?.kind === "worker" && !work.outcome && work.claim?.id === claim && work.state !== "stale";
  return isHeld ? change(decision, work, { state: "stale" }) : accepted;
}
