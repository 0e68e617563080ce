import { renderText } from "../../workflow/expression.js";
import type { WorkerTask } from "../../workflow/types.js";
import { accepted, refuse, type Result, type WorkerReport } from "../commands.js";
import type { Decision } from "../decision.js";
import type { WorkerChange } from "../events.js";
import { requestOf } from "../lookup.js";
import { only, type Person } from "../people.js";
import { closeRequest, openRequest } from "../requests.js";
import { scopeOf } from "../scope.js";
import type { RequestOf, TaskState } from "../state.js";
import { completeTask, failTask } from "./ending.js";
import { playMock } from "./simple.js";

type Work = RequestOf<"worker">;

export function progressWorker(decision: Decision, task: TaskState, { pool, prompt }: WorkerTask): void {
  const { state } = decision;
  if (state.test) return playMock(decision, task);
  const request = requestOf(state, task);
  const outcome = request?.outcome;
  if (!request || outcome?.kind === "resumed") {
    const feedback = task.feedback
      ? `\n\n${task.feedback.from} asked for changes: ${task.feedback.text}`
      : "";
    const terms = {
      kind: "worker",
      pool,
      prompt: renderText(prompt, scopeOf(state)) + feedback,
      state: "queued",
    } as const;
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
    const isReclaim =
      work.state === "stale" && work.claim?.worker === report.worker && work.claim.by.id === by.id;
    if (work.state !== "queued" && !isReclaim)
      return refuse("conflict", "Another worker holds this task. Claim another.");
    const claim = {
      id: report.claim,
      worker: report.worker,
      by,
      at: decision.now,
      capabilities: report.capabilities,
    };
    return change(decision, work, {
      claim,
      state: work.question === undefined ? "pending" : "awaiting_input",
      ...details,
    });
  }
  if (work.claim?.id !== report.claim || work.claim.by.id !== by.id) {
    return refuse("conflict", "This claim no longer holds the task. Stop, and claim another.");
  }
  if (work.state === "stale")
    return refuse("conflict", "This claim went stale without heartbeats. Claim the task again first.");

  switch (report.type) {
    case "activity":
      return change(
        decision,
        work,
        { state: work.state === "pending" ? "active" : work.state, ...details },
        report.text,
      );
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
      return change(decision, work, { state: "queued", claim: null, question: null, ...details });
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
