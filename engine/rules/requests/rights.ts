// Who may answer a request, and in whose inbox it is. Every way in asks here.
import { partition } from "es-toolkit/array";
import type { People } from "../../workflow/types.js";
import { isShutOut, maySeeRequests } from "../access.js";
import { type Answer, type Refusal, refuse } from "../commands.js";
import { type Actor, askersOf, holdsAny, isAdmin, isAmong, together } from "../people.js";
import type { Outcome, Request, RunState } from "../state.js";
import { hasCrowd, keysThrough } from "./crowds.js";
import { ruleOf } from "./kinds/index.js";

export function answersTo(request: Request): Answer["type"][] {
  const handlers = Object.entries(ruleOf(request).answers(request));
  return handlers.flatMap(([type, handler]) => (handler ? (type as Answer["type"]) : []));
}

/** Why this person cannot give this answer now, if they cannot. */
export function mayAnswer(
  state: RunState,
  request: Request,
  actor: Actor,
  answer: Answer["type"],
): Refusal | undefined {
  // Someone who may not read the run learns nothing of what became of its requests.
  if (request.outcome && maySeeRequests(state, actor))
    return refuse("closed", describeOutcome(request.outcome));
  const objection = ruleOf(request).objection(state, request, actor, answer);
  if (objection) return refuse("forbidden", objection);
  if (request.outcome) return refuse("closed", "This request is closed.");
  return answersTo(request).includes(answer)
    ? undefined
    : refuse("invalid", "This request does not take that answer.");
}

/** Whether the request belongs in this person's inbox. */
export function awaits(state: RunState, request: Request, actor: Actor): boolean {
  const rule = ruleOf(request);
  if (rule.audience === "system") return false;
  if (rule.awaits) return rule.awaits(state, request, actor);
  const isAsked = isAmong(actor, request.who) || (isAdmin(actor) && rule.needsAdmin(request));
  return isAsked && answersTo(request).some((answer) => !mayAnswer(state, request, actor, answer));
}

/** Those of the run's requests that have made their people participants. */
export const admittingRequests = ({ requests }: RunState): Request[] =>
  [...requests.values()].filter((request) => ruleOf(request).admits(request));

/** Everyone who may be a participant; `isParticipant` says which of them are. */
export function participantsOf(state: RunState): People {
  const asked = admittingRequests(state).map((request) => request.who);
  return [state.workflow.participants ?? [], asked].flat().reduce(together, askersOf(state));
}

/** The keys of those who are put in a private run's channel without asking, if that is not every participant. */
export function invitedTo(state: RunState): string[] | undefined {
  if (state.audience !== "participants") return undefined;
  const [crowded, others] = partition(admittingRequests(state), hasCrowd);
  return crowded.length > 0 ? [...new Set(keysThrough(state, others))] : undefined;
}

/** Whether the run has a private channel that this reader is not in until they ask. */
export function mustJoin(state: RunState, actor: Actor): boolean {
  if (state.audience !== "participants" || state.chat || state.watchers.has(actor.id)) return false;
  return !holdsAny(actor, invitedTo(state) ?? state.participants);
}

/** Whether the run's thread is in a channel that this reader is let into. */
export const mayOpenThread = (state: RunState, actor: Actor): boolean =>
  !isShutOut(state, actor) && !mustJoin(state, actor);

function describeOutcome({ kind, by, text }: Outcome): string {
  const who = by?.name ?? "Someone";
  switch (kind) {
    case "approved":
    case "rejected":
    case "answered":
    case "declined":
    case "resumed":
      return `${who} already ${kind} this.`;
    case "changes":
      return `${who} already asked for changes. A new request follows when the work is done again.`;
    case "edited":
      return `${who} edited this, which made a new request. Decide on the newest card.`;
    case "expired":
      return "This request has expired.";
    case "withdrawn":
      return `This request is closed. ${text ?? ""}`.trim();
    default:
      return `${who} already settled this.`;
  }
}
