import { isDeepStrictEqual } from "node:util";
import type { KnownBlock } from "@slack/types";
import { pickBy } from "es-toolkit/object";
import { textIn } from "../../engine/rules/lookup.js";
import { isUnderstaffed } from "../../engine/rules/requests/kinds/approval.js";
import type { Approval, RunState } from "../../engine/rules/state.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { styled } from "../prose.js";
import { context, count, date, inline, link, listOf, mention, section, truncate } from "../text.js";
import type { Excerpt } from "./excerpt.js";
import { followUpMessage } from "./follow-up.js";
import { permitLine, permitTerms } from "./permit.js";
import { argumentsInBrief, peopleIn } from "./values.js";

const MAX_CHANGES = 3;

export interface ApprovalOptions {
  maxPermits: number;
  consultation?: string;
  isInThread?: boolean;
}

export function approvalBody(
  state: RunState,
  approval: Approval,
  excerpt: Excerpt,
  options: ApprovalOptions,
): KnownBlock[] {
  const smallPrint = standing(state, approval, options.consultation);
  return [
    // A closed card opens with its verdict, and the summary must not read as the decider's comment.
    ...(approval.outcome ? [context(askerOf(state, approval))] : []),
    ...excerpt.quote(approval.summary, approval.permits.length > 0 ? 0.4 : 1),
    ...(options.isInThread ? [] : agentsReason(state, approval)),
    ...followUpMessage(state, (text) => excerpt.quote(text, 0.25)),
    ...permitBlocks(state, approval, excerpt, options.maxPermits),
    ...(smallPrint.length > 0 ? [context(smallPrint.join("\n"))] : []),
  ];
}

/** One call has no summary. In the thread, what the agent wrote as it proposed the call stands above the card. */
function agentsReason(state: RunState, { holder }: Approval): KnownBlock[] {
  if (holder.of !== "call") return [];
  const turn = state.sessions.get(state.calls.get(holder.call)?.session ?? "")?.turn;
  const reason = turn?.uses.some(({ call }) => call === holder.call) && textIn(turn.parts).trim();
  return reason ? [styled(truncate(`🤖 ${reason}`, 400))] : [];
}

function permitBlocks(
  state: RunState,
  { permits, outcome, subject }: Approval,
  excerpt: Excerpt,
  max: number,
): KnownBlock[] {
  if (permits.length === 0) return [];
  const blocks: KnownBlock[] = [];
  const lead = outcome
    ? outcome.kind === "approved"
      ? "*Allowed to run*"
      : "*Was proposed*"
    : "*If approved, this may run*";
  const meant = Math.min(max, permits.length);
  let shown = 0;
  for (const permit of permits.slice(0, meant)) {
    if (excerpt.isFull) break;
    const task = subject === "task" ? state.tasks.get(permit.task) : undefined;
    const place = task ? `${task.number}. ${inline(task.definition.title, 60)}: ` : "";
    const line = excerpt.count(place + permitLine(state, permit));
    blocks.push(
      section(shown === 0 ? `${lead}\n${line}` : line),
      excerpt.exact(permitTerms(permit), 1 / (meant - shown)),
    );
    shown++;
  }
  const rest = permits.slice(shown);
  if (rest.length === 0) return blocks;
  excerpt.isCut = true;
  const destructive = rest.filter(({ risk }) => risk === "destructive").length;
  const warning = destructive > 0 ? `, ${destructive} of them destructive` : "";
  return [...blocks, section(`*…and ${count(rest.length, "more call")}${warning}.*`)];
}

function askerOf({ tasks, initiator }: RunState, { subject, task = "" }: Approval): string {
  const isAgent = subject !== "task" && tasks.get(task)?.definition.kind === "agent";
  return `Asked by ${isAgent ? "the agent, for " : ""}${mention(initiator)}`;
}

/** Who asks, who may decide, and how far they have got. */
function standing(state: RunState, approval: Approval, consultation: string | undefined): string[] {
  const { votes, quorum, outcome, deadline, lapses = [], reassignments = [], escalatedAt } = approval;
  const deciders = `${quorum > 1 ? `${quorum} of ` : ""}${peopleIn(approval.who)}`;
  const terms = [
    askerOf(state, approval),
    `To be decided by ${deciders}`,
    deadline && `Expires ${date(deadline)}`,
  ];
  const voters = votes.map(
    ({ by, at, comment }) => `${mention(by)} ${date(at)}${comment ? `: “${inline(comment, 120)}”` : ""}`,
  );
  return [
    !outcome && terms.filter(Boolean).join("  ·  "),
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
    escalatedAt && `Escalated to more approvers ${date(escalatedAt)}`,
    !outcome &&
      isUnderstaffed(approval) &&
      `🚧 *Stalled:* too few people are eligible to decide, ${approval.eligible?.length} of the ${quorum} needed. An admin can add approvers to the group, or reassign it.`,
    approval.consultation &&
      (outcome
        ? `💬 Discussed in ${link(consultation, "its consultation")}`
        : `💬 Questions about this go to ${link(consultation, "its consultation")}, which can change nothing.`),
  ].filter((line) => typeof line === "string");
}

/** The small print has room for the last few. */
function latest<Item>(items: Item[], lineOf: (item: Item) => string): string | undefined {
  const earlier = items.length - MAX_CHANGES;
  const more = earlier > 0 ? [`${earlier} more before these are in Details, under Decisions:`] : [];
  return [...more, ...items.slice(-MAX_CHANGES).map(lineOf)].join("\n") || undefined;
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
