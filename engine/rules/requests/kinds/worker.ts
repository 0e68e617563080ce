import { redactionIn } from "../../../secrets.js";
import { objectionToText } from "../../agents/replies.js";
import { accepted, refuse, type Result, type WorkerReport } from "../../commands.js";
import type { Decision } from "../../decision.js";
import type { WorkerChange } from "../../events.js";
import { addEntry } from "../../evolve/entries.js";
import { type Person, personOf } from "../../people.js";
import type { OutcomeKind, RequestOf, WorkerState } from "../../state.js";
import { closeRequest } from "../requests.js";
import { type Answering, close, onlyParticipants, type RequestRule } from "../rule.js";

export type Work = RequestOf<"worker">;

export const worker: RequestRule<Work> = {
  audience: "person",
  isAudited: false,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => true,
  objection: onlyParticipants,
  answers: ({ state }) => ({
    text: state === "awaiting_input" && reply,
    resume: state === "stale" && ((answering) => close(answering, "resumed")),
  }),
  hint: ({ state }) => (state === "stale" ? "To go on, press Try again." : undefined),
  status({ state, reply }) {
    if (state === "awaiting_input" && !reply) return ["needs_input", "idle"];
    return [state === "stale" ? "stalled" : state === "queued" ? "queued" : "running", "idle"];
  },
  describe(_run, { state, pool }, task) {
    if (state === "stale")
      return `The worker on ${task} went silent; a participant or an admin can try again.`;
    if (state === "awaiting_input") return `The worker on ${task} waits for a participant's reply.`;
    if (state !== "queued") return `Waiting for the worker that has taken ${task} to finish it.`;
    return `Waiting for a worker of the pool "${pool}" to do ${task}.`;
  },
  matchedBy: ({ pool, state, claim }) => ({
    worker: { pool, state, worker: claim?.worker, claim: claim?.id },
  }),
  onMessage: ({ question }) => (question === undefined ? undefined : "replies"),
  evolve(state, work, event) {
    if (event.type === "request_closed") work.state = endings[event.outcome.kind] ?? "cancelled";
    if (event.type !== "request_worked") return;
    const name = event.change.claim?.worker ?? work.claim?.worker ?? "";
    for (const [key, value] of Object.entries(event.change))
      Object.assign(work, { [key]: value ?? undefined });
    if (event.activity)
      addEntry(state, { kind: "activity", worker: name, text: event.activity }, { task: work.task });
  },
};

const endings: Partial<Record<OutcomeKind, WorkerState>> = { answered: "complete", failed: "error" };

const MOST_ACTIVITIES = 1000;

/** A reply that its worker never took goes to the next one. */
export function promptAfter({ prompt, question, reply }: Work): string {
  if (!reply) return prompt;
  return `${prompt}\n\nAn earlier attempt asked: ${question}\n${reply.from.name} replied: ${reply.text}`;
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

function reply({ decision, request, actor, answer: { text } }: Answering<Work, "text">): Result {
  return objectionToText(text) ?? replyToWorker(decision, request, personOf(actor), text);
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
