// What each of many approvers is sent. It is not kept up to date, so it says only what stays true.
import type { KnownBlock } from "@slack/types";
import { deadlineIfSeenAt } from "../../engine/rules/requests/expiry.js";
import type { Approval, RunState } from "../../engine/rules/state.js";
import { lines } from "../layout.js";
import { reviewButton } from "../modals/review.js";
import { askers, code, context, count, date, inline, section, spaced, visible } from "../text.js";
import { marksOf, runTitle } from "./marks.js";
import { notification } from "./message.js";

/** So that the longest notice stays within the size that Slack takes. */
const MOST_ROWS = 10;

export interface Asked {
  state: RunState;
  approval: Approval;
  isReminder: boolean;
}

/** One message for all that is new to a person, the nearest deadline first. */
export function reviewNotice(all: Asked[], now: number): { text: string; blocks: KnownBlock[] } {
  const dueAt = ({ approval }: Asked): number => deadlineIfSeenAt(approval, now) ?? Number.MAX_VALUE;
  const listed = all.toSorted((one, other) => dueAt(one) - dueAt(other)).slice(0, MOST_ROWS);
  const [first] = listed;
  const rows = listed.map((asked) => row(asked, now));
  if (first && all.length === 1) {
    const { state, approval } = first;
    return {
      text: notification(`${state.workflow.name}: ${leadOf(first)}: ${approval.title}`),
      blocks: rows,
    };
  }
  const text = `You were asked for ${count(all.length, "approval")}`;
  const rest = all.length - listed.length;
  const more = `…and ${rest} more. All that still wait for you are in the Inbox, on this app's Home tab.`;
  return { text, blocks: [section(`*${text}*`), ...rows, ...(rest > 0 ? [context(more)] : [])] };
}

/** In place of a notice of several runs, once one of them has been deleted. */
export function clearedNotice(): { text: string; blocks: KnownBlock[] } {
  const text =
    "This listed several approvals, one of them for a run that has been deleted. All that still wait for you are in the Inbox, on this app's Home tab.";
  return { text, blocks: [section(text)] };
}

const leadOf = ({ isReminder }: Asked): string => (isReminder ? "Reminder to review" : "Approval requested");

function row(asked: Asked, now: number): KnownBlock {
  const { state, approval, isReminder } = asked;
  const title = inline(visible(approval.title), 120).replaceAll("*", "∗");
  const deadline = deadlineIfSeenAt(approval, now);
  const about = spaced(
    runTitle(state),
    `started by ${askers(state)}`,
    ...marksOf(state, approval),
    deadline !== undefined && `deadline ${date(deadline)}`,
    code(state.id),
  );
  return section(
    lines(`${isReminder ? "🔔" : "✋"} *${leadOf(asked)}: ${title}*`, about),
    reviewButton({ run: state.id, request: approval.id }),
  );
}
