// A task cannot go on by itself, and waits for someone to continue it.
import { mayManage } from "../../access.js";
import type { RequestOf } from "../../state.js";
import { close, onlyParticipants, type RequestRule, unless } from "../rule.js";
import { asSentence } from "../../../workflow/suggest.js";

export const stall: RequestRule<RequestOf<"stall">> = {
  audience: "person",
  isAudited: true,
  peopleToConfirm: ({ cause }) => (cause === "failure" ? [] : undefined),
  admits: () => false,
  needsAdmin: () => true,
  // Trying a failed task again may send a write once more.
  objection: (state, request, actor, answer) =>
    request.cause === "failure"
      ? unless(mayManage(state, actor), "Only the run's initiator or an admin can decide this.")
      : onlyParticipants(state, request, actor, answer),
  answers: ({ cause }) => ({
    resume: (answering) => close(answering, "resumed"),
    fail: cause === "failure" && ((answering) => close(answering, "failed")),
  }),
  hint: ({ cause }) =>
    `To go on, press ${cause === "passes" ? "Resume" : "Try again"}${cause === "failure" ? " or Fail task" : ""}.`,
  status: () => ["stalled", "error"],
  describe: ({ initiator }, { cause, reason }, task) =>
    `${asSentence(reason)} ${cause === "failure" ? initiator.name : "A participant"} or an admin can continue ${task}.`,
};
