// What a worker reports under its claim, and what its silence does.
import { accepted, refuse, type Result, type WorkerReport } from "../commands.js";
import type { Decision } from "../decision.js";
import type { WorkerChange } from "../events.js";
import type { Person } from "../people.js";
import { closeRequest } from "../requests/requests.js";
import { askPermission, takeBack, usePermission, withdrawPermissions } from "./permissions.js";
import { confirmReply, handOver } from "./replies.js";
import { changeWork, type Work } from "./work.js";

type ReportOf<Type> = Extract<WorkerReport, { type: Type }>;

const MOST_ACTIVITIES = 1000;

/** Whether `by` is in the pool is for the caller to check: pools are config, not part of a run. */
export function takeReport(decision: Decision, id: string, by: Person, report: WorkerReport): Result {
  const work = decision.state.requests.get(id);
  if (work?.kind !== "worker") return refuse("not_found", "There is no such work. Claim another task.");
  if (work.outcome)
    return refuse(
      "closed",
      `This work is ${work.state}, so its claim is over. Stop, and claim another task.`,
    );
  if (report.type === "claim") return claim(decision, work, by, report);
  if (work.claim?.id !== report.claim || work.claim.by.id !== by.id) {
    return refuse("conflict", "This claim no longer holds the task. Stop, and claim another.");
  }
  if (work.state === "stale" && report.type !== "reclaim")
    return refuse("conflict", "This claim went stale without heartbeats. Reclaim it first.");

  const details: WorkerChange = {
    ...(report.details && { details: { ...work.details, ...report.details } }),
    ...(report.facts && { facts: { ...work.facts, ...report.facts } }),
  };
  switch (report.type) {
    case "reclaim": {
      const state = work.question === undefined ? "active" : "awaiting_input";
      return work.state === "stale" ? changeWork(decision, work, { state, ...details }) : accepted;
    }
    case "activity":
      return showActivity(decision, work, report, details);
    case "listen":
      return changeWork(decision, work, { isListening: report.on });
    case "permission":
      return askPermission(decision, work, report.id, report);
    case "use":
      return usePermission(decision, work, report.permission);
    case "withdraw":
      return takeBack(decision, work, report.permission);
    case "changes": {
      const { branch, diff, tree, folder } = report;
      return changeWork(decision, work, { changes: { branch, diff, tree, folder } });
    }
    case "ask":
      if (work.reply)
        return refuse(
          "conflict",
          "A reply is waiting for you. Confirm that you have it before asking again.",
        );
      return changeWork(decision, work, { state: "awaiting_input", question: report.question, ...details });
    case "received":
      return confirmReply(decision, work, report.reply, details);
    case "release":
      withdrawPermissions(decision, work, "The worker gave the task back.");
      return changeWork(decision, work, { state: "queued", ...handOver(work), ...unclaimed });
    case "complete":
    case "fail":
      withdrawPermissions(decision, work, "The worker ended its task without waiting for this.");
      if (report.details ?? report.facts) changeWork(decision, work, details);
      if (report.type === "fail") closeRequest(decision, work, { kind: "failed", by, text: report.error });
      else
        closeRequest(decision, work, { kind: "answered", by, text: report.summary, values: report.output });
      return accepted;
  }
}

const unclaimed: WorkerChange = {
  claim: null,
  question: null,
  isListening: null,
  reply: null,
  laterReplies: null,
  permissions: null,
  changes: null,
  facts: null,
  details: null,
};

/** Capabilities are compared without regard to case. A task has its own in lower case. */
export const inLowerCase = (capabilities: string[]): string[] =>
  capabilities.map((name) => name.toLowerCase());

function claim(decision: Decision, work: Work, by: Person, report: ReportOf<"claim">): Result {
  const { worker, capabilities, place } = report;
  if (work.state !== "queued") return refuse("conflict", "Another worker holds this task. Claim another.");
  if (decision.facts.isPaused) return refuse("conflict", "Changes are paused. Claim again later.");
  const lacks = work.requires?.some((name) => !inLowerCase(capabilities).includes(name));
  if (lacks || (work.continues && work.continues.place !== place))
    return refuse("conflict", "This task needs another worker. Claim another.");
  const taken = { id: report.claim, worker, by, at: decision.now, capabilities, place };
  return changeWork(decision, work, { claim: taken, state: "pending", details: report.details });
}

function showActivity(
  decision: Decision,
  work: Work,
  { text, plan, tools }: ReportOf<"activity">,
  details: WorkerChange,
): Result {
  const activities = (work.activities ?? 0) + 1;
  if (activities > MOST_ACTIVITIES) {
    const message = `This task has had ${MOST_ACTIVITIES} activities, which is the limit. Carry on, and put the rest in the summary.`;
    return refuse("rate_limited", message);
  }
  const state = work.state === "pending" ? "active" : work.state;
  changeWork(decision, work, { state, activities, ...details }, { activity: text, plan, tools });
  if (activities === MOST_ACTIVITIES) {
    const notice = `The worker has reported ${MOST_ACTIVITIES} times, which is the limit. From here on only its requests and its result show.`;
    decision.emit({ type: "run_noticed", text: notice, task: work.task });
  }
  return accepted;
}

export function markWorkerSilent(decision: Decision, id: string, claimId: string): Result {
  const work = decision.state.requests.get(id);
  const isHeld =
    work?.kind === "worker" && !work.outcome && work.claim?.id === claimId && work.state !== "stale";
  if (!isHeld) return accepted;
  withdrawPermissions(decision, work, "The worker went silent before this was decided.");
  return changeWork(decision, work, { state: "stale" });
}
