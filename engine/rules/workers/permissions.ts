// A worker asks before it acts. That is an approval like any other, but the worker, and not the gateway, acts on it.
import { redactionIn } from "../../secrets.js";
import type { WorkerTask } from "../../workflow/types.js";
import { accepted, type Notice, refuse, type Result, type WorkerAction } from "../commands.js";
import type { Decision } from "../decision.js";
import { approvalOf, taskOf } from "../lookup.js";
import { askApproval } from "../requests/policy.js";
import { type Asking, withdrawRequests } from "../requests/requests.js";
import { isAuthorsFault } from "../scope.js";
import type { Approval, Permission, RunState, TaskState } from "../state.js";
import { failTask } from "../tasks/ending.js";
import { changeWork, type Work } from "./work.js";

export const MOST_OPEN_PERMISSIONS = 10;
const MOST_IN_ALL = 500;

export const openPermissionsOf = ({ openRequests }: TaskState): Approval[] =>
  [...openRequests].filter((request): request is Approval => request.holder.of === "worker");

/** In all its tries and passes. */
export const timesAskedBy = ({ requests }: RunState, task: string): number =>
  [...requests.values()].filter((request) => request.holder.of === "worker" && request.task === task).length;

function whyUnaskable({ input = {}, diff, refusal }: WorkerAction): string | undefined {
  if (refusal) return refusal;
  if (Object.keys(input).length === 0 && !diff?.trim())
    return "The worker did not say exactly what it would do, so that could not be shown.";
  return (
    redactionIn({ input, diff }) && "It holds one of Threadrun's secrets, so it could not be shown as it is."
  );
}

/** Gives the approval, unless the task's policy could not be worked out, which fails the task. */
function ask(decision: Decision, task: TaskState, action: WorkerAction): Approval | undefined {
  const { title, kind = "other", reason, input = {}, diff } = action;
  const proposal = {
    subject: "call" as const,
    title,
    summary: reason,
    // Nothing is known of what a worker's tools do, so each counts as the riskiest kind.
    permits: [{ task: task.id, tool: `worker.${kind}`, risk: "destructive" as const, args: input }],
    shown: diff?.trim() ? [{ kind: "diff" as const, text: diff }] : undefined,
  };
  const gatekeeper = (task.definition as WorkerTask).approval ?? "initiator";
  const asking: Asking = { holder: { of: "worker" }, task: task.id };
  try {
    askApproval(decision, gatekeeper, proposal, asking, decision.facts.limits.callApprovalExpiry);
  } catch (error) {
    if (!isAuthorsFault(error)) throw error;
    failTask(decision, task, { kind: "expression", message: error.message });
  }
  return openPermissionsOf(task).at(-1);
}

export function askPermission(decision: Decision, work: Work, id: string, action: WorkerAction): Result {
  const { permissions = [] } = work;
  const task = taskOf(decision.state, work);
  if (permissions.some((permission) => permission.id === id))
    return refuse("invalid", "This claim has asked under that id already. Give each request its own.");
  if (permissions.length >= MOST_IN_ALL || openPermissionsOf(task).length >= MOST_OPEN_PERMISSIONS) {
    const message = `A task may ask ${MOST_IN_ALL} times, with ${MOST_OPEN_PERMISSIONS} requests open at once, and this is one too many.`;
    return refuse("rate_limited", message);
  }
  const approval = ask(decision, task, action);
  if (!approval) return accepted;
  // It is opened all the same, so that the thread and the audit record show that the worker asked.
  const objection = whyUnaskable(action);
  if (objection) withdrawRequests(decision, objection, [approval]);
  const state = work.state === "pending" ? "active" : work.state;
  return changeWork(decision, work, { state }, { permission: { id, request: approval.id } });
}

export function askForMock(
  decision: Decision,
  notice: Extract<Notice, { type: "worker_mock_asked" }>,
): Result {
  const task = taskOf(decision.state, notice);
  if (task.status !== "in_progress" || timesAskedBy(decision.state, task.id) !== notice.asked)
    return refuse("closed", "That try is over.");
  ask(decision, task, { title: "Run a command", kind: "execute", input: { command: notice.command } });
  return accepted;
}

export const permissionStates = ["pending", "held", "approved", "used", "denied"] as const;

export function standingOfPermission(
  state: RunState,
  work: Work,
  { request, isUsed }: Permission,
  isPaused: boolean,
): (typeof permissionStates)[number] {
  const { outcome } = approvalOf(state, request);
  if (isUsed) return "used";
  if (!outcome) return "pending";
  if (outcome.kind !== "approved" || work.outcome) return "denied";
  return isPaused ? "held" : "approved";
}

/** An approval is used up here, before the worker acts, so that it covers one act of one claim. */
export function usePermission(decision: Decision, work: Work, id: string): Result {
  const permission = work.permissions?.find((one) => one.id === id);
  if (!permission) return refuse("not_found", "This claim has asked for no permission with that id.");
  const standing = standingOfPermission(decision.state, work, permission, decision.facts.isPaused);
  return standing === "approved"
    ? changeWork(decision, work, {}, { permission: { ...permission, isUsed: true } })
    : refuse(
        "forbidden",
        `This permission is ${standing}, and only an approved one can be used. Do not act.`,
      );
}

export function takeBack(decision: Decision, work: Work, id: string): Result {
  const asked = work.permissions?.find((one) => one.id === id)?.request;
  const open = openPermissionsOf(taskOf(decision.state, work)).filter((request) => request.id === asked);
  withdrawRequests(decision, "The worker took its request back.", open);
  return accepted;
}

export function withdrawPermissions(decision: Decision, work: Work, reason: string): void {
  withdrawRequests(decision, reason, openPermissionsOf(taskOf(decision.state, work)));
}
