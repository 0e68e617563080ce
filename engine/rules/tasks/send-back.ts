// Sending work back, by a person's Request changes or an agent's verdict.
import type { ApprovalTask, ReviewTask } from "../../workflow/types.js";
import { releaseSessions } from "../agents/release.js";
import type { Decision } from "../decision.js";
import { earlierThan, known, reachedFrom, requestOf } from "../lookup.js";
import { openForTask } from "../requests/requests.js";
import type { Feedback, TaskState } from "../state.js";
import { release } from "./ending.js";

export const reviewIn = ({ definition }: TaskState): ApprovalTask | ReviewTask | undefined =>
  definition.kind === "approval" || definition.kind === "review" ? definition : undefined;

export function askForChanges(decision: Decision, task: TaskState, feedback: Feedback): void {
  if (task.pass < (reviewIn(task)?.maxPasses ?? 0)) return sendBack(decision, task, feedback);
  releaseSessions(decision, task, "The review has given its verdict.");
  const reason = `Changes were requested after pass ${task.pass}, which is the last that "${task.definition.title}" allows.`;
  openForTask(decision, task, { kind: "stall", cause: "passes", reason, feedback });
}

/** Whether the review is stalled past its last pass. Once someone resumes it, the work goes back. */
export function awaitsAnotherPass(decision: Decision, task: TaskState): boolean {
  const request = requestOf(decision.state, task);
  if (request?.kind !== "stall") return false;
  if (request.outcome) sendBack(decision, task, request.feedback ?? { from: "", text: "" });
  return true;
}

function sendBack(decision: Decision, review: TaskState, feedback: Feedback): void {
  const target = known(review.group.tasks, reviewIn(review)?.changes);
  const upstream = reachedFrom(review, earlierThan);
  const loop = [...reachedFrom(target, (from) => from.dependents.filter((task) => upstream.has(task)))];
  // Another review of the same work would otherwise approve, or have approved, what is about to change.
  const stillMatters = ({ status, dependents }: TaskState): boolean =>
    status === "in_progress" ||
    (status === "completed" && dependents.some((task) => task.status === "pending"));
  const otherReviews = loop
    .flatMap((task) => task.dependents)
    .filter((other) => reviewIn(other) && stillMatters(other));
  const tasks = [...new Set([...loop, ...otherReviews])];
  const reason = "The work was sent back for changes, and will be put to review again.";
  for (const task of tasks) release(decision, task, reason);
  decision.emit({ type: "task_sent_back", task: target.id, tasks: tasks.map(({ id }) => id), feedback });
}
