// A `wait` task, or an agent's `sleep`. Its deadline is the time that is waited for.
import { isAmong } from "../../people.js";
import type { RequestOf } from "../../state.js";
import { close, type RequestRule, unless } from "../rule.js";

export const timer: RequestRule<RequestOf<"timer">> = {
  audience: "system",
  isAudited: false,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => false,
  objection: (_state, { who }, actor) =>
    unless(isAmong(actor, who), "Only the run's initiator can end this wait."),
  answers: ({ wakeEarly }) => ({ resume: wakeEarly && ((answering) => close(answering, "resumed")) }),
  hint: ({ wakeEarly, wakeLabel = "Resume now" }) =>
    wakeEarly ? `To end the wait, the initiator can press ${wakeLabel}.` : undefined,
  status: () => ["scheduled", "scheduled"],
  describe: (_state, _request, task) => `Waiting for the time set in ${task}.`,
  onMessage: ({ isSleep }) => (isSleep ? "wakes" : undefined),
};
