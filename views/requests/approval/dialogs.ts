import type { KnownBlock } from "@slack/types";
import { holdsAny, isAdmin } from "../../../engine/rules/people.js";
import { keysThrough } from "../../../engine/rules/requests/crowds.js";
import { admittingRequests } from "../../../engine/rules/requests/rights.js";
import { hasVoted } from "../../../engine/rules/requests/votes.js";
import type { Approval } from "../../../engine/rules/state.js";
import { schemaOf } from "../../../engine/workflow/fields/fields.js";
import type { RequestAction } from "../../actions.js";
import { textOf } from "../../forms/controls.js";
import { type AnswerDialog, longText } from "../../modals/answers.js";
import { context, count, inline, quote, section, truncate } from "../../text.js";
import type { Reader } from "../view.js";
import { editDialog } from "./edit.js";

export function dialog(
  approval: Approval,
  action: RequestAction,
  _index: number,
  reader: Reader,
): AnswerDialog | undefined {
  if (action === "edit") return editDialog(approval);
  if (action === "reassign") return reassignDialog(approval, reader);
  if (action === "reject") return rejectDialog(approval);
  return action === "changes" ? changesDialog(approval) : undefined;
}

/** The dialog covers the card, and one person may have several that are alike. */
const introOf = ({ title, summary }: Approval, effect: string): KnownBlock[] => [
  section(`*${inline(title)}*`),
  ...(summary?.trim() ? [quote(truncate(summary, 300))] : []),
  context(effect),
];

function rejectDialog(approval: Approval): AnswerDialog {
  const lost = approval.subject === "task" ? "the tasks that need this approval" : "what was proposed";
  const description = "Everyone who can read the run will see it";
  return {
    title: "Reject",
    intro: introOf(approval, `One rejection is final: ${lost} will not run.`),
    schema: schemaOf({ comment: longText("Comment", { description, optional: true }) }),
    answerOf: ({ comment }) => ({ type: "reject", comment: comment as string | undefined }),
  };
}

const changesDialog = (approval: Approval): AnswerDialog => ({
  title: "Request changes",
  intro: introOf(approval, "The work is done again with your comment, and then comes back for approval."),
  schema: schemaOf({ comment: longText("Comment", { description: "Say what should be done differently" }) }),
  answerOf: ({ comment }) => ({ type: "changes", comment: textOf(comment ?? "") }),
});

function losesChannel(approval: Approval, { state, actor }: Reader): boolean {
  const others = admittingRequests(state).filter((request) => request !== approval);
  const stays = hasVoted(approval, actor) || isAdmin(actor) || holdsAny(actor, keysThrough(state, others));
  return state.audience === "participants" && !stays;
}

function reassignDialog(approval: Approval, reader: Reader): AnswerDialog {
  const warning =
    "⚠️ *You will lose access to this run.* It is private, and you take part only as its approver. Once it is reassigned, its channel and Details are closed to you.";
  const person = { type: "string", format: "user" };
  const effect = `The people you pick decide in place of its approvers, and it still needs ${count(approval.quorum, "approval")}. You cannot pick yourself or the initiator.`;
  return {
    title: "Reassign",
    intro: [...introOf(approval, effect), ...(losesChannel(approval, reader) ? [section(warning)] : [])],
    schema: schemaOf({
      to: { ...person, title: "New approver" },
      more: { type: "array", items: person, title: "Others who may decide", optional: true },
    }),
    answerOf: ({ to = [], more = [] }) => ({
      type: "reassign",
      to: [...new Set([to, more].flat().map(textOf))],
    }),
  };
}
