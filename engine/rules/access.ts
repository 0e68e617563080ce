// Who may read or do what. Every way in asks here.
import type { People, Workflow } from "../workflow/types.js";
import { type Answer, type Refusal, refuse } from "./commands.js";
import { admits } from "./evolve/run.js";
import { type Actor, holdersOf, holdsAny, isAdmin, isAmong, only, together } from "./people.js";
import { describeOutcome } from "./requests/requests.js";
import type { Approval, Request, RunState } from "./state.js";
import { isUnderstaffed } from "./status.js";

/** Stands for the CLI and for retention: whoever holds the database is trusted as an admin. */
export const operator: Actor = {
  id: "operator",
  name: "An operator",
  isMember: true,
  roles: ["admin"],
  groups: [],
};

export const noSuchRun: Refusal = refuse(
  "not_found",
  "There is no such run, or you are not one of its participants.",
);

const isInitiator = (state: RunState, actor: Actor): boolean => actor.id === state.initiator.id;

export const isParticipant = (state: RunState, actor: Actor): boolean => holdsAny(actor, state.participants);

export const mayRead = (state: RunState, actor: Actor): boolean =>
  isAdmin(actor) || isParticipant(state, actor);

/** Whether the run's thread is in a channel that this reader is let into. */
export const mayOpenThread = (state: RunState, actor: Actor): boolean =>
  state.audience === "channel" || isParticipant(state, actor) || state.watchers.has(actor.id);

export const asksInitiator = (state: RunState, { who }: Request): boolean =>
  who.users.join() === state.initiator.id && who.groups.length === 0;

export const mayManage = (state: RunState, actor: Actor): boolean =>
  isAdmin(actor) || isInitiator(state, actor);

export function mayStart(workflow: Workflow, actor: Actor): boolean {
  const isNamed = !workflow.initiators || isAmong(actor, workflow.initiators);
  return isNamed && (actor.roles.includes("requester") || workflow.initiators?.roles !== undefined);
}

/** Everyone who may be a participant; `isParticipant` says which of them are. */
export function participantsOf(state: RunState): People {
  const asked = [...state.requests.values()].filter(admits).map((request) => request.who);
  return [state.workflow.participants ?? [], asked].flat().reduce(together, only(state.initiator.id));
}

export function isEligible(state: RunState, approval: Approval, actor: Actor): boolean {
  const isBarred = isInitiator(state, actor) && !approval.allowSelf;
  return !isBarred && isAmong(actor, approval.who, approval.role);
}

export function answersTo(request: Request): Answer["type"][] {
  const when = (applies: unknown, type: Answer["type"]): Answer["type"][] => (applies ? [type] : []);
  switch (request.kind) {
    case "approval": {
      const isEditable = request.permits.some((permit) => permit.editable);
      const more = [
        when(request.hasChanges, "changes"),
        when(isEditable, "edit"),
        when(!request.isConfirmation, "reassign"),
      ];
      return ["approve", "reject", ...more.flat()];
    }
    case "form":
      return ["values", ...when(request.canFinish, "finish")];
    case "question":
      return ["text", ...when(request.canFinish, "finish")];
    case "presence":
    case "stall":
      return ["resume"];
    case "elicitation":
      return ["values", "decline", "dismiss"];
    case "recovery":
      if (request.isHeld) return ["send_anyway", "fail"];
      return request.isAfterTask ? ["happened", "not_happened"] : ["happened", "resend", "fail"];
    case "budget":
      return ["raise"];
    case "timer":
      return when(request.wakeEarly, "resume");
    case "signal":
      return ["signal"];
    case "worker":
      return [
        ...when(request.state === "awaiting_input", "text"),
        ...when(request.state === "stale", "resume"),
      ];
  }
}

/** Why this person cannot give this answer now, if they cannot. */
export function mayAnswer(
  state: RunState,
  request: Request,
  actor: Actor,
  answer: Answer["type"],
): Refusal | undefined {
  // Someone who may not read the run learns nothing of what became of its requests.
  if (request.outcome && mayRead(state, actor)) return refuse("closed", describeOutcome(request.outcome));
  const objection = objectionTo(state, request, actor, answer);
  if (objection) return refuse("forbidden", objection);
  if (request.outcome) return refuse("closed", "This request is closed.");
  if (!answersTo(request).includes(answer))
    return refuse("invalid", "This request does not take that answer.");
  return undefined;
}

function objectionTo(
  state: RunState,
  request: Request,
  actor: Actor,
  answer: Answer["type"],
): string | undefined {
  const unless = (isAllowed: boolean, objection: string): string | undefined =>
    isAllowed ? undefined : objection;
  switch (request.kind) {
    case "approval":
      return answer === "reassign"
        ? objectionToReassign(state, request, actor)
        : objectionToVote(state, request, actor);
    case "question":
      return unless(isParticipant(state, actor), "Only this run's participants can answer.");
    case "worker":
    case "stall": {
      const mayFree = isParticipant(state, actor) || (answer === "resume" && isAdmin(actor));
      return unless(mayFree, "Only this run's participants can do that.");
    }
    case "recovery":
      return unless(mayManage(state, actor), "Only the run's initiator or an admin can settle this.");
    case "timer":
      return unless(isAmong(actor, request.who), "Only the run's initiator can end this wait.");
    case "budget":
      return unless(isAdmin(actor), "Only an admin can raise a budget.");
    default: {
      const waiting = `Waiting for ${asksInitiator(state, request) ? "the initiator" : "the people who were asked"} to respond.`;
      return unless(isAmong(actor, request.who), waiting);
    }
  }
}

function objectionToVote(state: RunState, approval: Approval, actor: Actor): string | undefined {
  if (isEligible(state, approval, actor)) return undefined;
  if (approval.isConfirmation) return "Only the run's initiator can confirm this call.";
  if (isInitiator(state, actor) && !approval.allowSelf) {
    return "You started this run, so someone else must decide. To withdraw it, use Cancel run.";
  }
  if (isAmong(actor, approval.who)) {
    return `You are named on this request but do not hold the ${approval.role} role. An admin can add you under roles in threadrun.yml.`;
  }
  return "You are not one of this request's approvers, so nothing was decided. Ask one of those named on the card.";
}

function objectionToReassign(state: RunState, approval: Approval, actor: Actor): string | undefined {
  if (isAdmin(actor)) return undefined;
  if (!isEligible(state, approval, actor))
    return "Only an admin or one of its approvers can reassign this request.";
  return approval.quorum === 1
    ? undefined
    : "This request needs several approvals, so only an admin can reassign it.";
}

/** Those in whose inbox a request may belong, besides the people it names. */
export function alsoAwaited(request: Request): People | undefined {
  const needsAdmin =
    request.kind === "approval"
      ? isUnderstaffed(request)
      : ["recovery", "stall", "worker"].includes(request.kind);
  return needsAdmin ? holdersOf("admin") : undefined;
}

/** Whether the request belongs in this person's inbox. */
export function awaits(state: RunState, request: Request, actor: Actor): boolean {
  if (request.kind === "timer" || request.kind === "signal") return false;
  if (request.kind === "approval") {
    const hasVoted = request.votes.some((vote) => vote.by.id === actor.id);
    const mayDecide = !hasVoted && isEligible(state, request, actor);
    return !request.outcome && (mayDecide || (isUnderstaffed(request) && isAdmin(actor)));
  }
  const isAsked = isAmong(actor, request.who) || (isAdmin(actor) && alsoAwaited(request) !== undefined);
  return isAsked && answersTo(request).some((answer) => !mayAnswer(state, request, actor, answer));
}
