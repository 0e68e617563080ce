// Slack shows a stream live only to the one person whom it is addressed to. The others see its first words until it ends.
import { compact, takeRightWhile, uniq } from "es-toolkit/array";
import { known } from "../../engine/rules/lookup.js";
import type { Entry, RunState } from "../../engine/rules/state.js";
import { isByHand } from "./precedence.js";

/** The one person whom a reply answers. Where several read it, or nobody in particular, there is none. */
export function recipientOf(state: RunState, { session, task }: Entry): string | undefined {
  // A task's briefing has no writer, so the conversation is what came after it.
  const conversation = takeRightWhile(
    known(state.sessions, session).history,
    (message) => message.role !== "user" || message.from !== undefined,
  );
  const writers = conversation.map((message) => message.role === "user" && message.from?.id);
  const deciders = [...state.requests.values()]
    .filter((request) => request.session === session && request.task === task)
    .map(({ outcome }) => outcome?.by?.id);
  const [one, other] = uniq(compact([...writers, ...deciders]));
  if (one) return other ? undefined : one;

  const isAlone = state.participants.size === 1 && state.watchers.size === 0;
  const isWaiting = state.audience === "participants" || isByHand(state);
  return isAlone && isWaiting ? state.initiator.id : undefined;
}
