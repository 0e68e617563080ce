import type { People } from "../../workflow/types.js";
import type { Decision } from "../decision.js";
import { threadOf } from "../lookup.js";
import { only } from "../people.js";
import type { Call, Opening, Outcome, Request, TaskState, Terms } from "../state.js";

/** `session` is the one that asks; unset, the request goes to the run's own thread. `who` is the initiator unless set. */
export type Asking = Omit<Opening, "id" | "session" | "who"> & { session?: string; who?: People };

export function openRequest(decision: Decision, terms: Terms, asking: Asking): string {
  const { state } = decision;
  const id = `q${state.requests.size + 1}`;
  const who = asking.who ?? only(state.initiator.id);
  // Here, so that it holds for every way in which an approval comes to be asked for.
  const askers = "allowSelf" in terms && state.askers.size > 0 && { askers: [...state.askers.values()] };
  decision.emit({
    type: "request_opened",
    request: { ...askers, ...terms, ...asking, id, who, session: threadOf(state, asking.session) },
  });
  return id;
}

export const heldByTask = ({ id }: TaskState): Asking => ({ holder: { of: "task" }, task: id });

export const heldByCall = ({ id, task, session }: Call): Asking => ({
  holder: { of: "call", call: id },
  task,
  session,
});

export function openForTask(
  decision: Decision,
  task: TaskState,
  terms: Terms,
  more: Partial<Asking> = {},
): void {
  openRequest(decision, terms, { ...heldByTask(task), ...more });
}

export function openForCall(decision: Decision, call: Call, terms: Terms, more: Partial<Asking> = {}): void {
  openRequest(decision, terms, { ...heldByCall(call), ...more });
}

export function closeRequest(decision: Decision, request: Request, outcome: Outcome): void {
  decision.emit({ type: "request_closed", request: request.id, outcome });
}

export function withdrawRequests(decision: Decision, text: string, requests: Iterable<Request>): void {
  for (const request of requests) closeRequest(decision, request, { kind: "withdrawn", text });
}
