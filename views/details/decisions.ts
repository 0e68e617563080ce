import type { KnownBlock } from "@slack/types";
import { type DecisionStep, decisionsOf } from "../../engine/queries/decisions.js";
import type { Request, RunState } from "../../engine/rules/state.js";
import { dotted, inWords, lines, type Row, table } from "../layout.js";
import { taskTitle } from "../tasks.js";
import { code, date, listOf, MAX_NAMES, mention, section, unstyled } from "../text.js";
import { verdictOf } from "../thread/request.js";

export function decisionBlocks(state: RunState): KnownBlock[] {
  const rows = decisionsOf(state).map(({ request, ...step }): Row => {
    const task = state.tasks.get(request.task ?? "");
    const call = request.holder.of === "call" ? state.calls.get(request.holder.call) : undefined;
    return [
      lines(
        `*${task ? taskTitle(task) : "The run"}*`,
        dotted(`${inWords(request.kind)} ${code(request.id)}`, call && code(call.tool, 80)),
      ),
      lines(stepLine(request, step), date(step.at), step.comment && `“${unstyled(step.comment, 300)}”`),
    ];
  });
  return rows.length > 0 ? table(rows, ["Request", "Decision"]) : [section("Nothing has been decided.")];
}

function stepLine(request: Request, { decision, by, to = [] }: DecisionStep): string {
  const person = by ? mention(by) : "";
  switch (decision) {
    case "voted":
      return `👍 ${person} voted to approve`;
    case "lapsed":
      return by
        ? `⚠️ The vote of ${person} lapsed: no longer eligible`
        : "⚠️ The approval lapsed, so nothing was sent";
    case "reassigned":
      return `Reassigned by ${person} to ${listOf(to.map(mention), MAX_NAMES)}`;
    case "escalated":
      return "Escalated to more approvers";
    default:
      return verdictOf(request, { kind: decision, by });
  }
}
