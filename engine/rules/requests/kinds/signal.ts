import type { RequestOf } from "../../state.js";
import { close, onlyThoseAsked, type RequestRule } from "../rule.js";

export const signal: RequestRule<RequestOf<"signal">> = {
  audience: "system",
  isAudited: false,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => false,
  objection: onlyThoseAsked,
  answers: () => ({
    signal: (answering) =>
      close(answering, "answered", { values: answering.answer.payload, source: answering.answer.signal }),
  }),
  status: () => ["awaiting_event", "idle"],
  matchedBy: ({ name, key }) => ({ signal: { name, key } }),
  describe: (_state, { name }) => `Waiting for the signal "${name}".`,
};
