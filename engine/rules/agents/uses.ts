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
  files?: string[],
): void {
  decision.emit({ type: "session_use_answered", session: session.id, use: use.id, text, isError, files });
}

export const heldByUse = ({ session, use }: InUse): Asking => ({
  holder: { of: "use", session: session.id, use: use.id },
  task: session.assignment?.task,
  session: session.id,
});

/** In a lively thread a message comes during every step, and the task would use up the run's turns. */
const MAX_POSTPONEMENTS = 3;

/** Whether the agent must read a person's message before it may end its task or ask for something. */
export function isPutOff(decision: Decision, session: Session): boolean {
  const { state } = decision;
  const hasTurnLeft = state.allowance.modelTurns < state.workflow.limits.modelTurns;
  const postponements = (session.assignment?.postponements ?? 0) + 1;
  if (!hasTurnLeft || postponements > MAX_POSTPONEMENTS || !session.inbox.some(({ from }) => from))
    return false;
  decision.emit({ type: "session_steered", session: session.id, change: { postponements } });
  return true;
}

export const NOT_ASKED = "Not asked: a message has come. Read it, then ask again if you still need to.";
