import { deadlineIfSeenAt } from "../../engine/rules/requests/expiry.js";
import { ruleOf } from "../../engine/rules/requests/kinds/index.js";
import type { RunState, Source } from "../../engine/rules/state.js";
import type { Precedence } from "./slack/fairness.js";

/** After these starts the initiator is in Slack, and waits for the thread. */
const startsByHand: Source[] = ["command", "home", "shortcut", "message", "follow_up", "playground"];

export const isByHand = ({ source }: RunState): boolean => startsByHand.includes(source);

/** The precedence of every call to Slack that is made for this run. */
export function precedenceOf(state: RunState): Precedence {
  let deadline = Infinity;
  for (const request of state.openRequests)
    if (ruleOf(request).audience === "person")
      deadline = Math.min(deadline, deadlineIfSeenAt(request, request.openedAt) ?? Infinity);
  return { initiator: state.initiator.id, isByHand: isByHand(state), deadline };
}
