import type { KnownBlock } from "@slack/types";
import type { Approval, RunState } from "../../engine/rules/state.js";
import { isUnderstaffed } from "../../engine/rules/status.js";
import { context, count, date, inline, link, listOf, mention, section } from "../text.js";
import type { Excerpt } from "./excerpt.js";
import { permitLine, permitTerms } from "./permit.js";
import { peopleIn } from "./values.js";

export interface ApprovalOptions {
  maxPermits: number;
  consultation?: string;
}

export function approvalBody(
  state: RunState,
  approval: Approval,
  excerpt: Excerpt,
  options: ApprovalOptions,
): KnownBlock[] {
  return [
    ...excerpt.quote(approval.summary, approval.permits.length > 0 ? 0.4 : 1),
    ...permitBlocks(state, approval, excerpt, options.maxPermits),
    context(standing(state, approval, options.consultation).join("\n")),
  ];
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
      ? "*This permitted*"
      : "*This asked for*"
    : "*Approving permits*";
  const meant = Math.min(max, permits.length);
  let shown = 0;
  for (; shown < meant && !excerpt.isFull; shown++) {
    const permit = permits[shown]!;
    const task = subject === "task" ? state.tasks.get(permit.task) : undefined;
    const place = task ? `${task.number}. ${inline(task.definition.title, 60)}: ` : "";
    const line = excerpt.count(place + permitLine(permit));
    blocks.push(
      section(shown === 0 ? `${lead}\n${line}` : line),
      excerpt.exact(permitTerms(permit), 1 / (meant - shown)),
    );
  }
  const rest = permits.slice(shown);
  if (rest.length === 0) return blocks;
  excerpt.isCut = true;
  const destructive = rest.filter(({ risk }) => risk === "destructive").length;
  const warning = destructive > 0 ? `, ${destructive} of them destructive` : "";
  return [...blocks, section(`*…and ${count(rest.length, "more call")}${warning}.*`)];
}

/** Who asks, who may decide, and how far they have got. */
function standing(state: RunState, approval: Approval, consultation: string | undefined): string[] {
  const { votes, quorum, outcome, deadline, reassigned, escalatedAt } = approval;
  const isAgent =
    approval.subject !== "task" && state.tasks.get(approval.task ?? "")?.definition.kind === "agent";
  const asker = `Asked by ${isAgent ? "the agent, for " : ""}${mention(state.initiator)}`;
  const deciders = `${quorum > 1 ? `${quorum} of ` : ""}${peopleIn(approval.who)}`;
  const terms = outcome
    ? [asker]
    : [asker, `To be decided by ${deciders}`, deadline && `Expires ${date(deadline)}`];
  const voters = votes.map(
    ({ by, at, comment }) => `${mention(by)} ${date(at)}${comment ? `: “${inline(comment, 120)}”` : ""}`,
  );
  return [
    terms.filter(Boolean).join("  ·  "),
    quorum > 1 &&
      `👍 ${votes.length} of ${quorum} approvals${votes.length > 0 ? `: ${listOf(voters, 5, "; ")}` : ""}`,
    approval.replaces && "✏️ An approver edited the arguments. This replaces the earlier request.",
    reassigned && `Reassigned by ${mention(reassigned.by)} ${date(reassigned.at)}`,
    escalatedAt && `Escalated to more approvers ${date(escalatedAt)}`,
    !outcome &&
      isUnderstaffed(approval) &&
      "🚧 *Stalled:* too few people are eligible to decide. An admin can add approvers to the group, or reassign it.",
    approval.consultation &&
      `💬 Questions about this go to ${link(consultation, "its consultation")}, which can change nothing.`,
  ].filter((line) => typeof line === "string");
}
