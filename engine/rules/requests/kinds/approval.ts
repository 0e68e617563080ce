// People's decision on a task, on one call, or on an agent's plan.
import { difference, partition } from "es-toolkit/array";
import { hasAskedFor, isEligible, isExcluded, isInitiator } from "../../access.js";
import { refuse, type Result } from "../../commands.js";
import type { RequestEvent } from "../../events.js";
import { known } from "../../lookup.js";
import { type Actor, isAdmin, isAmong, together } from "../../people.js";
import type { Approval, RunState } from "../../state.js";
import { isUnseen } from "../expiry.js";
import { type Answering, close, type DecisionStep, type RequestRule, unless } from "../rule.js";
import { describeShortage } from "../staffing.js";
import { approve, edit, hasVoted, reassign } from "../votes.js";

const UNSEEN =
  "It has not been posted to them yet, and cannot expire until then. They can answer in their Inbox on the app's Home tab, or the initiator or an admin can cancel the run.";

export const isUnderstaffed = ({ eligible, quorum }: Approval): boolean =>
  eligible !== undefined && eligible.length < quorum;

export const approval: RequestRule<Approval> = {
  audience: "person",
  isAudited: true,
  peopleToConfirm: ({ votes }, answer) => [
    ...new Set([...votes.map(({ by }) => by.id), ...(answer.type === "reassign" ? answer.to : [])]),
  ],
  // An edited approval leaves that to the one that replaced it.
  admits: ({ outcome }) => outcome?.kind !== "edited",
  needsAdmin: isUnderstaffed,
  objection: (state, request, actor, answer) =>
    (answer === "reassign" ? objectionToReassign : objectionToVote)(state, request, actor),
  answers: ({ hasChanges, permits, isConfirmation }) => ({
    approve: (answering) => approve(answering, answering.answer.comment),
    reject: (answering) => close(answering, "rejected", { text: answering.answer.comment }),
    changes: hasChanges && askForChanges,
    edit: permits.some((permit) => permit.editable) && edit,
    reassign: !isConfirmation && reassign,
  }),
  hint: ({ hasChanges }) =>
    `Only the buttons decide: Approve${hasChanges ? ", Request changes" : ""} or Reject.`,
  status: (request) => [isUnderstaffed(request) ? "stalled" : "awaiting_approval", "waiting_for_approval"],
  describe(state, request, task) {
    const unseen = isUnseen(request) ? ` ${UNSEEN}` : "";
    if (request.isConfirmation)
      return `Waiting for ${state.initiator.name} to confirm a call in ${task}.${unseen}`;
    if (!isUnderstaffed(request)) return `Waiting for an approver's decision on ${task}.${unseen}`;
    return `Too few people can approve ${task} ${describeShortage(request)}`;
  },
  awaits(state, request, actor) {
    const mayDecide = !hasVoted(request, actor) && isEligible(state, request, actor);
    return !request.outcome && (mayDecide || (isUnderstaffed(request) && isAdmin(actor)));
  },
  // A worker's edit is shown as a diff, which is as much a part of what is approved as its arguments.
  shownCalls: (_state, { permits, holder, shown: [edit] = [] }) =>
    holder.of === "worker" && edit?.kind === "diff"
      ? permits.map(({ tool, args }) => ({ tool, args: { input: args, diff: edit.text } }))
      : permits,
  history: historyOf,
  undoing: ({ lapsedBy, lapsedAt: at = 0 }) =>
    lapsedBy && {
      at,
      decision: "lapsed",
      comment: `The result of ${lapsedBy.map(({ task }) => task).join(", ")} had changed when it was read again.`,
    },
  onMessage: () => "consults",
  dueAt: (request) => Math.min(reminderAt(request), escalationAt(request)),
  age(decision, request) {
    const { id, escalation } = request;
    if (escalation && escalationAt(request) <= decision.now)
      decision.emit({ type: "request_escalated", request: id, to: escalation.to });
    if (reminderAt(request) <= decision.now) decision.emit({ type: "request_reminded", request: id });
  },
  evolve,
};

const reminderAt = ({ remindEvery = Infinity, reminders, openedAt }: Approval): number =>
  (reminders?.at ?? openedAt) + remindEvery;

const escalationAt = ({ escalation, escalatedAt }: Approval): number =>
  escalation && escalatedAt === undefined ? escalation.at : Infinity;

function askForChanges(answering: Answering<Approval, "changes">): Result {
  const [text, message] = [answering.answer.comment, "Say what should change."];
  return text.trim()
    ? close(answering, "changes", { text })
    : refuse("invalid", message, { comment: message });
}

function objectionToVote(state: RunState, request: Approval, actor: Actor): string | undefined {
  if (isEligible(state, request, actor)) return undefined;
  if (request.isConfirmation) return "Only the run's initiator can confirm this call.";
  if (isInitiator(state, actor) && !request.allowSelf)
    return "You started this run, so someone else must decide. To withdraw it, use Cancel run.";
  if (isExcluded(request, actor))
    return "The workflow excludes you from this decision, so someone else must make it.";
  if (actor.id === state.onBehalfOf?.id && !request.allowSelf)
    return "This run was started on your behalf, so someone else must decide.";
  if (hasAskedFor(request, actor.id) && !request.allowSelf)
    return "You asked the agent for this, so someone else must decide.";
  if (isAmong(actor, request.who))
    return `You are named on this request but do not hold the ${request.role} role. An admin can add you under roles in threadrun.yml.`;
  return "You are not one of this request's approvers, so nothing was decided. Ask one of those named on the card.";
}

function objectionToReassign(state: RunState, request: Approval, actor: Actor): string | undefined {
  if (isAdmin(actor)) return undefined;
  if (!isEligible(state, request, actor))
    return "Only an admin or one of its approvers can reassign this request.";
  return unless(
    request.quorum === 1,
    "This request needs several approvals, so only an admin can reassign it.",
  );
}

function setEligible(request: Approval, eligible: string[], reassignment?: number): void {
  for (const user of difference(request.eligible ?? [], eligible))
    (request.reliefs ??= []).push({ user, reassignment });
  request.eligible = eligible;
}

function lapse(request: Approval, voters: string[] = [], at: number): void {
  const [lapsed, standing] = partition(request.votes, (vote) => voters.includes(vote.by.id));
  for (const vote of lapsed) (request.lapses ??= []).push({ vote, at });
  if (request.eligible) setEligible(request, difference(request.eligible, voters));
  request.votes = standing;
}

function evolve(state: RunState, request: Approval, event: RequestEvent): void {
  const { holder } = request;
  const at = state.updatedAt;
  switch (event.type) {
    case "request_opened": {
      // After an Edit, the call's line belongs below the new card, where it is read as following from it.
      const line = request.replaces && holder.of === "call" && state.entryOfCall.get(holder.call);
      if (line && state.entries.delete(line.key)) state.entries.set(line.key, line);
      return;
    }
    case "request_closed":
      if (request.subject !== "task" || event.outcome.kind !== "approved") return;
      for (const permit of request.permits)
        known(state.tasks, permit.within ?? permit.task).grants.push({ approval: request, permit });
      return;
    case "request_voted":
      lapse(request, event.lapsed, at);
      request.votes.push({ by: event.by, at, comment: event.comment });
      return;
    case "request_reassigned": {
      lapse(request, event.lapsed, at);
      // The votes that still count were acknowledged, so those who gave them stay among the approvers.
      const users = [...new Set([...event.to, ...request.votes.map((vote) => vote.by.id)])].sort();
      setEligible(request, users, request.reassignments?.length ?? 0);
      request.firstAsked ??= request.who;
      request.who = { users, groups: [] };
      const to = event.to.map((id) => ({ id, name: event.names?.[id] ?? id }));
      (request.reassignments ??= []).push({ by: event.by, to, at });
      return;
    }
    case "request_escalated":
      request.firstAsked ??= request.who;
      request.who = together(request.who, event.to);
      request.escalatedAt = at;
      return;
    case "request_reminded":
      request.reminders = { count: (request.reminders?.count ?? 0) + 1, at };
      return;
    case "request_discussed":
      (request.remarks ??= []).push(event.input);
      state.discussed.add(request);
      return;
    case "request_staffed":
      setEligible(request, event.eligible);
      request.shortage = event.shortage;
      request.strangers = event.strangers;
      return;
    case "request_seen":
      request.deadline = event.deadline;
      return;
    default:
  }
}

function historyOf({ votes, lapses = [], reassignments = [], escalatedAt }: Approval): DecisionStep[] {
  const lapsed = lapses.flatMap(({ vote, at }): DecisionStep[] => [
    { ...vote, decision: "voted" },
    { at, decision: "lapsed", by: vote.by },
  ]);
  return [
    ...(escalatedAt === undefined ? [] : [{ at: escalatedAt, decision: "escalated" as const }]),
    ...reassignments.map((reassignment): DecisionStep => ({ ...reassignment, decision: "reassigned" })),
    ...lapsed,
    ...votes.map((vote): DecisionStep => ({ ...vote, decision: "voted" })),
  ].sort((one, other) => one.at - other.at);
}
