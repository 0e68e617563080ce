import type { RequestOf } from "../../engine/rules/state.js";
import { date, mention } from "../text.js";
import type { RequestView } from "./view.js";

export const timer: RequestView<RequestOf<"timer">> = {
  direct: { to: () => [], showsInputs: false, copies: "outcome" },
  shownAnswer: () => ({}),
  wording({ deadline, openedAt, closedAt = openedAt, outcome, isSleep, wakeEarly }, _excerpt, { initiator }) {
    const until = date(deadline ?? openedAt);
    const isTimeUp = outcome && !outcome.by && outcome.kind !== "withdrawn";
    const early = wakeEarly ? `${mention(initiator)} can end the wait sooner.` : undefined;
    return {
      emoji: "⏰",
      open: `${isSleep ? "Scheduled" : "Waiting"} until ${until}`,
      closed: isTimeUp ? `⏰ Waited until ${date(closedAt)}` : `Was to wait until ${until}`,
      hint: isSleep ? "Write in this thread to wake the agent sooner." : early,
      hasDeadline: true,
      verdict: isTimeUp ? "none" : undefined,
    };
  },
  headline: (task) => `Waiting: ${task}`,
  closedHeadline: "the wait is over",
  fullTerms: () => [],
  outcomes: { resumed: "⏩ *Ended early*", answered: "⏩ *Ended early*", withdrawn: "➖ *Cut short*" },
  buttons: ({ wakeLabel = "Resume now" }) => ({ resume: [{ style: "primary", label: wakeLabel }] }),
};
