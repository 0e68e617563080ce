// A use is one tool call in a model's reply, of a built-in tool or of a server's.
import type { Decision } from "../decision.js";
import type { Asking } from "../requests/requests.js";
import type { Session, Use } from "../state.js";
import type { Builtin, InputOf } from "./builtins.js";

export interface InUse {
  decision: Decision;
  session: Session;
  use: Use;
}

/** A use of a built-in tool, with its arguments checked. */
export type Using<Name extends Builtin> = InUse & { input: InputOf<Name> };

/** Gives the model the result of one of its uses. */
export function respond(
  { decision, session, use }: Omit<InUse, "use"> & { use: { id: string } },
  text: string,
  isError?: boolean,
): void {
  decision.emit({ type: "session_use_answered", session: session.id, use: use.id, text, isError });
}

export const heldByUse = ({ session, use }: InUse): Asking => ({
  holder: { of: "use", session: session.id, use: use.id },
  task: session.assignment?.task,
  session: session.id,
});
