import type { RequestOf } from "../../engine/rules/state.js";
import { codes, mention } from "../text.js";
import type { RequestView } from "./view.js";

export const presence: RequestView<RequestOf<"presence">> = {
  direct: { to: () => ["initiator"], showsInputs: true, copies: "outcome" },
  shownAnswer: ({ text }) => ({ text }),
  wording: ({ tools }, _excerpt, { initiator }) => ({
    emoji: "👋",
    open: "Waiting for initiator",
    closed: "Waited for the initiator",
    needsTask: true,
    hint: `${codes(tools, 5)} may ask questions as it works. ${mention(initiator)}, press Resume to start the task once you can stay to answer them.`,
  }),
  headline: (task) => `Waiting for initiator: ${task}`,
  fullTerms: () => [],
  namesPeopleIn: "needs_input",
};
