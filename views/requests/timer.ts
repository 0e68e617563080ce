import type { RequestOf } from "../../engine/rules/state.js";
import { date, inline, mention } from "../text.js";
import type { RequestView } from "./view.js";

export const timer: RequestView<RequestOf<"timer">> = {
  // A wait that the initiator may end is something that they hold, such as borrowed access.
  direct: { to: ({ wakeEarly }) => (wakeEarly ? ["initiator"] : []), showsInputs: false, copies: "outcome" },
  shownAnswer: () => ({}),
  wording(request, _excerpt, { initiator, tasks }) {
    const { deadline, openedAt, closedAt = openedAt, outcome, isSleep, wakeEarly, task = "" } = request;
    const title = inline(tasks.get(task)?.definition.title ?? "Waiting", 150).replaceAll("*", "∗");
    const until = date(deadline ?? openedAt);
    const isTimeUp = outcome && !outcome.by && outcome.kind !== "withdrawn";
    const early = wakeEarly ? `${mention(initiator)} can end it sooner.` : undefined;
    return {
      emoji: "⏰",
      open: `${isSleep ? "The agent sleeps" : `${title},`} until ${until}`,
      closed: isTimeUp ? `⏰ Waited until ${date(closedAt)}` : `Was to last until ${until}`,
      hint: isSleep ? "Write in this thread to wake the agent sooner." : early,
      hasDeadline: true,
      verdict: isTimeUp ? "none" : undefined,
    };
  },
  headline: (task, { wakeEarly }) => (wakeEarly ? task : `Waiting: ${task}`),
  closedHeadline: "ended",
  fullTerms: () => [],
  outcomes: { resumed: "⏩ *Ended early*", answered: "⏩ *Ended early*", withdrawn: "➖ *Cut short*" },
  buttons: ({ wakeLabel = "Resume now" }) => ({ resume: [{ style: "primary", label: wakeLabel }] }),
};
