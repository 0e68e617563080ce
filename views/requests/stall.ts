import type { RequestOf } from "../../engine/rules/state.js";
import type { RequestView } from "./view.js";

export const stall: RequestView<RequestOf<"stall">> = {
  direct: { to: () => ["initiator", "admins"], showsInputs: true, copies: "card" },
  shownAnswer: ({ text }) => ({ text }),
  wording: ({ cause, reason }, excerpt) => ({
    emoji: "🚧",
    open: cause === "model" ? "Error: the agent is stalled" : "Stalled",
    closed: "Was stalled",
    body: excerpt.quote(reason, 0.8),
    hint:
      cause === "passes"
        ? "Resume grants one more pass, which is reviewed again."
        : "Once the cause is gone, a participant or an admin can press Try again. The task goes on from where it stopped.",
  }),
  headline: (task) => `Stalled: ${task}`,
  fullTerms: ({ reason }) => [reason],
  buttons: ({ cause }) => (cause === "passes" ? {} : { resume: [{ style: "primary", label: "Try again" }] }),
};
