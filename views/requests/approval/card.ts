import { isDeepStrictEqual } from "node:util";
import type { KnownBlock } from "@slack/types";
import { difference } from "es-toolkit/array";
import { pickBy } from "es-toolkit/object";
import { lostServersOf } from "../../../engine/rules/calls/lost-sessions.js";
import { textIn } from "../../../engine/rules/lookup.js";
import { askersOf } from "../../../engine/rules/people.js";
import type { Approval, RunState } from "../../../engine/rules/state.js";
import { isUnderstaffed } from "../../../engine/rules/requests/kinds/approval.js";
import { deadlineIfSeenAt } from "../../../engine/rules/requests/expiry.js";
import { describeShortage } from "../../../engine/rules/requests/staffing.js";
import { formatDuration } from "../../../engine/workflow/time.js";
import type { JsonObject, People } from "../../../engine/workflow/types.js";
import { lines } from "../../layout.js";
import { agentsWords } from "../../prose.js";
import {
  askers,
  code,
  codes,
  context,
  date,
  inline,
  link,
  listOf,
  mention,
  section,
  spaced,
  unstyled,
  visible,
} from "../../text.js";
import type { Excerpt } from "../../thread/excerpt.js";
import { followUpMessage } from "../../thread/follow-up.js";
import { shownOnCard } from "../../thread/shown.js";
import { argumentsInBrief, peopleIn } from "../../thread/values.js";
import type { CardOptions, Wording } from "../view.js";
import { changeBlocks, lapseNote, recheckNote } from "./lapse.js";
import { permitBlocks } from "./permits.js";

const MAX_CHANGES = 3;

export const nounOf = ({ isConfirmation }: Approval): string =>
  isConfirmation ? "Confirmation" : "Approval";

export function wording(
  approval: Approval,
  excerpt: Excerpt,
  state: RunState,
  options: CardOptions,
): Wording {
  // A command's own marks must not format it, and the whole of it stands below.
  const isCommand = approval.holder.of === "worker" && approval.permits[0]?.args.command !== undefined;
  const name = visible(approval.title);
  const title = (isCommand ? code(name, 60) : inline(name, 300)).replaceAll("*", "∗");
  excerpt.isCut ||= title.endsWith("…");
  const smallPrint = standing(state, approval, options);
  const body = [
    // A closed card opens with its verdict, and the summary must not read as the decider's comment.
    ...(approval.outcome ? [context(lapseNote(state, approval), askerOf(state, approval))] : []),
    ...changeBlocks(state, approval, excerpt),
    ...excerpt.quote(approval.summary, approval.permits.length > 0 ? 0.4 : 1),
    ...(options.isInThread || approval.summary ? [] : agentsReason(state, approval)),
    ...followUpMessage(state, (text) => excerpt.quote(text, 0.25)),
    ...shownOnCard(approval.shown, excerpt, options.isCompact),
    ...lossWarning(state, approval),
    ...permitBlocks(
      state,
      approval,
      excerpt,
      options.isCompact ? 1 : approval.shown || approval.changes ? 6 : 10,
    ),
    ...(smallPrint ? [context(smallPrint)] : []),
  ];
  // In the thread, the card stands under a heading with its task's title.
  const hasOwnTitle = approval.subject === "plan" || approval.holder.of === "worker";
  const subject = options.isInThread && !state.chat && !hasOwnTitle ? "" : title;
  const open = `${nounOf(approval)} needed${subject && `: ${subject}`}`;
  return { emoji: "✋", open, closed: subject, body, hasDeadline: true, namesAskers: true, verdict: "first" };
}

/** For a call that came with no reason of its own. In the thread, what the agent wrote as it proposed the call stands above the card. */
function agentsReason(state: RunState, { holder }: Approval): KnownBlock[] {
  if (holder.of !== "call") return [];
  const turn = state.sessions.get(state.calls.get(holder.call)?.session ?? "")?.turn;
  return agentsWords(turn?.uses.some(({ call }) => call === holder.call) && textIn(turn.parts));
}

/** Whoever chose to go on after the loss may not be the one who decides here. */
function lossWarning(state: RunState, approval: Approval): KnownBlock[] {
  const servers = lostServersOf(state, approval);
  if (servers.length === 0) return [];
  return [
    section(
      `⚠️ *This run's session with ${codes(servers, 3, 60)} was lost.* What was set up there before, such as a chosen cluster or an open page, is gone. A call that relies on it may land elsewhere, unless the run has set it up again.`,
    ),
  ];
}

function askerOf(state: RunState, { subject, holder, task = "", askers: inChat }: Approval): string {
  const isAgent = subject !== "task" && state.tasks.get(task)?.definition.kind === "agent";
  const proposer = holder.of === "worker" ? "the worker, for " : isAgent ? "the agent, for " : "";
  return `Asked by ${proposer}${inChat ? listOf(inChat.map(mention), 5) : askers(state)}`;
}

/** If only they are named, they stay, and the card says that too few can decide. */
function withoutAskers(state: RunState, { who, allowSelf, askers: inChat = [] }: Approval): People {
  const barred = [...askersOf(state).users, ...inChat.map(({ id }) => id)];
  const users = allowSelf ? who.users : difference(who.users, barred);
  return users.length + who.groups.length > 0 ? { ...who, users } : who;
}

/** Who asks, who may decide, and how far they have got. */
function standing(state: RunState, approval: Approval, { links }: CardOptions): string {
  const { votes, quorum, outcome, lapses = [], reassignments = [], escalatedAt } = approval;
  const deciders = `${quorum > 1 ? `${quorum} of ` : ""}${peopleIn(withoutAskers(state, approval))}`;
  const voters = votes.map(
    ({ by, at, comment }) => `${mention(by)} ${date(at)}${comment ? `: “${unstyled(comment, 120)}”` : ""}`,
  );
  const thread =
    !state.chat && approval.consultation && link(links?.thread(approval.consultation), "its consultation");
  return lines(
    !outcome &&
      spaced(
        askerOf(state, approval),
        `To be decided by ${deciders}${approval.excluded ? `, but not ${peopleIn(approval.excluded)}` : ""}`,
        expiryOf(approval, links?.postingTime?.(approval.id)),
      ),
    !outcome &&
      approval.strangers &&
      `⚠️ The workflow excludes ${codes(approval.strangers, 5, 80)}, which names nobody in Slack and so takes no vote away.`,
    recheckNote(state, approval),
    quorum > 1 &&
      `👍 ${votes.length} of ${quorum} approvals${votes.length > 0 ? `: ${listOf(voters, 5, "; ")}` : ""}`,
    approval.replaces && "✏️ An approver edited the arguments. This replaces the earlier request.",
    outcome?.kind === "edited" && editsOf(state, approval),
    latest(
      lapses,
      ({ vote, at }) =>
        `⚠️ The vote of ${mention(vote.by)} lapsed ${date(at)}: they were no longer eligible to decide.`,
    ),
    latest(
      reassignments,
      ({ by, to, at }) => `Reassigned by ${mention(by)} to ${listOf(to.map(mention), 5)} ${date(at)}`,
    ),
    escalatedAt !== undefined && `Escalated to more approvers ${date(escalatedAt)}`,
    !outcome &&
      isUnderstaffed(approval) &&
      `🚧 *Stalled:* too few people can approve this ${inline(describeShortage(approval), 800)}`,
    thread &&
      (outcome
        ? `💬 Discussed in ${thread}`
        : `💬 Questions about this go to ${thread}, which can change nothing.`),
  );
}

function expiryOf(approval: Approval, postingTime: number | undefined): string {
  const deadline = postingTime === undefined ? approval.deadline : deadlineIfSeenAt(approval, postingTime);
  return deadline === undefined
    ? `Expires ${formatDuration(approval.expiresAfter ?? 0)} after it is posted`
    : `Expires ${date(deadline)}`;
}

/** The small print has room for the last few. */
function latest<Item>(items: Item[], lineOf: (item: Item) => string): string {
  const earlier = items.length - MAX_CHANGES;
  const more = earlier > 0 && `${earlier} more before these are in Details, under Decisions:`;
  return lines(more, ...items.slice(-MAX_CHANGES).map(lineOf));
}

/** The request that replaces an edited one may be decided at once, and then nobody gets a copy of it. */
function editsOf(state: RunState, { id, permits }: Approval): string | undefined {
  const next = [...state.requests.values()].find(
    (other) => other.kind === "approval" && other.replaces === id,
  );
  if (next?.kind !== "approval") return undefined;
  const edits = next.permits
    .map(({ args }, at) => pickBy(args, (value, name) => !isDeepStrictEqual(value, permits[at]?.args[name])))
    .map((changed) => argumentsInBrief(changed as JsonObject))
    .filter(Boolean);
  return `✏️ Changed to ${listOf(edits, 3)}, in a new request with the editor's approval`;
}
