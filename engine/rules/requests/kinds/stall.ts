// A task cannot go on by itself, and waits for someone to continue it.
import type { RequestOf } from "../../state.js";
import { close, onlyParticipants, type RequestRule } from "../rule.js";

export const stall: RequestRule<RequestOf<"stall">> = {
  audience: "person",
  isAudited: true,
  peopleToConfirm: () => undefined,
  admits: () => false,
  needsAdmin: () => true,
  objection: onlyParticipants,
  answers: () => ({ resume: (answering) => close(answering, "resumed") }),
  status: () => ["stalled", "error"],
  describe: (_state, { reason }, task) => `${reason} A participant or an admin can continue ${task}.`,
};
