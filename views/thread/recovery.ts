// What a recovery's card says: of a call that had no answer, or of one that is held after a lost session.
import { describeLoss } from "../../engine/rules/calls/lost-sessions.js";
import { known } from "../../engine/rules/lookup.js";
import type { RequestOf, RunState } from "../../engine/rules/state.js";
import { lines } from "../layout.js";
import { code, mention } from "../text.js";
import type { Excerpt } from "./excerpt.js";
import type { Wording } from "./request-terms.js";
import { exactly } from "./values.js";

export function recoveryWording(state: RunState, request: RequestOf<"recovery">, excerpt: Excerpt): Wording {
  const { isHeld, isAfterTask, lostSession, reason } = request;
  const call = known(state.calls, request.call);
  const tool = code(call.tool);
  const who = `${mention(state.initiator)} or an admin`;
  const cause = lines(reason, !isHeld && lostSession && describeLoss(lostSession));
  const body = [...excerpt.quote(cause, 0.3), excerpt.exact(exactly(call.args), 0.8)];
  const aboutSession =
    lostSession &&
    `If the run goes on, its calls go into a fresh session. If ${code(lostSession)} keeps no state, \`session: shared\` in threadrun.yml spares you this.`;
  if (isHeld) {
    const past = call.isInDoubt ? "An earlier try had no answer." : "It has not been sent.";
    return {
      emoji: "🚨",
      open: `Needs recovery: send ${tool} into a fresh session?`,
      closed: `${tool} was held`,
      body,
      hint: lines(
        `${past} It may rely on what was lost, such as a chosen cluster or an open page. ${who}: choose.`,
        "*Send anyway* sends it. *Fail task* gives up.",
        aboutSession,
      ),
    };
  }
  const isOver = state.finishedAt !== undefined;
  const next = isAfterTask
    ? `answer here. ${isOver ? "The run has ended; the answer goes into the audit record." : "Its task has ended, and no other starts until then."}`
    : "choose.\n*It happened* carries on without sending it. *Send again* sends it once more, after a new approval if it had one. *Fail task* gives up.";
  return {
    emoji: "🚨",
    open: `${isOver ? "Outcome unknown" : "Needs recovery"}: did ${tool} happen?`,
    closed: `${tool} gave no answer`,
    body,
    hint: lines(
      `The call was sent, so it may have taken effect. ${who}: check the system itself, then ${next}`,
      aboutSession,
    ),
  };
}
