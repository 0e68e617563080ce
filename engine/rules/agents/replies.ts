// A person's reply to an agent or a worker, whether it was written in the thread or in a dialog.
import { type Refusal, refuse } from "../commands.js";
import type { Decision } from "../decision.js";
import { agentTaskOf, known } from "../lookup.js";
import type { Input, Request } from "../state.js";

const MAX_LENGTH = 20_000;
export function objectionToText(text: string): Refusal | undefined {
  const message = text.trim()
    ? `A reply can have ${MAX_LENGTH.toLocaleString("en")} characters, and this has ${text.length.toLocaleString("en")}. Shorten it, or attach it as a file.`
    : "Write a reply.";
  return text.trim() && text.length <= MAX_LENGTH ? undefined : refuse("invalid", message, { text: message });
}

/** Gives a reply to the session that waits on `request`. */
export function passReply(decision: Decision, request: Request, input: Input): void {
  const { holder } = request;
  const renews = agentTaskOf(decision.state, request)?.interactive;
  if ("session" in holder) tellSession(decision, holder.session, input, { renews });
}

/** What a delegate is told, the agents that wait for it are told too: its result need not repeat it. */
export function tellSession(
  decision: Decision,
  id: string,
  input: Input,
  how: { isHeld?: boolean; renews?: boolean } = {},
): void {
  const { sessions } = decision.state;
  const { kind, parent, inbox } = known(sessions, id);
  // Delegates that work side by side have one parent.
  if (inbox.includes(input)) return;
  if (kind === "delegate") tellSession(decision, known(sessions, parent).id, input);
  decision.emit({ type: "session_told", session: id, input, ...how });
}
