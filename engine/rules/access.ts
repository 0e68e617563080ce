// Who may read or do what. Every way in asks here.
import type { Workflow } from "../workflow/types.js";
import { type Refusal, refuse } from "./commands.js";
import { type Actor, askersOf, holdsAny, isAdmin, isAmong } from "./people.js";
import type { Approval, Request, RunState } from "./state.js";

/** Stands for the CLI and for retention: whoever holds the database is trusted as an admin. */
export const operator: Actor = {
  id: "operator",
  name: "An operator",
  isMember: true,
  roles: ["admin"],
  groups: [],
};

export const noSuchRun: Refusal = refuse(
  "not_found",
  "There is no such run, or you are not one of its participants.",
);

export const isInitiator = (state: RunState, actor: Actor): boolean => actor.id === state.initiator.id;

export const isParticipant = (state: RunState, actor: Actor): boolean => holdsAny(actor, state.participants);

/** A direct message is its writer's alone. Those who are asked to decide in it see only their requests. */
export const isShutOut = (state: RunState, actor: Actor): boolean =>
  state.chat?.isDirect === true && !isInitiator(state, actor);

export const maySeeRequests = (state: RunState, actor: Actor): boolean =>
  isAdmin(actor) || isParticipant(state, actor);

export const mayRead = (state: RunState, actor: Actor): boolean =>
  isAdmin(actor) || (isParticipant(state, actor) && !isShutOut(state, actor));

export const asksInitiator = (state: RunState, { who }: Request): boolean =>
  who.users.join() === state.initiator.id && who.groups.length === 0;

export const mayManage = (state: RunState, actor: Actor): boolean =>
  isAdmin(actor) || isInitiator(state, actor);

export function mayStart(workflow: Workflow, actor: Actor): boolean {
  const isNamed = !workflow.initiators || isAmong(actor, workflow.initiators);
  return isNamed && (actor.roles.includes("requester") || workflow.initiators?.roles !== undefined);
}

/** In a chat in a channel, that is also anyone who could have started it. It lets them read nothing more. */
export function mayTalk(state: RunState, actor: Actor): boolean {
  if (isShutOut(state, actor)) return false;
  const workflows = [state.workflow, ...Object.values(state.innerWorkflows ?? {})];
  const isOpen = state.chat !== undefined && !state.chat.isDirect;
  return isParticipant(state, actor) || (isOpen && workflows.every((workflow) => mayStart(workflow, actor)));
}

export const askersBehind = (request: Request): Approval["askers"] =>
  "askers" in request ? request.askers : undefined;

export const hasAskedFor = ({ askers = [] }: Approval, user: string): boolean =>
  askers.some(({ id }) => id === user);

/** A guest's email gives no rights, but it may well take one away. */
export const isExcluded = ({ excluded }: Approval, actor: Actor): boolean =>
  excluded !== undefined && isAmong({ ...actor, isMember: true }, excluded);

export function isEligible(state: RunState, approval: Approval, actor: Actor): boolean {
  const isAsker = isAmong(actor, askersOf(state)) || hasAskedFor(approval, actor.id);
  const isBarred = isExcluded(approval, actor) || (isAsker && !approval.allowSelf);
  return !isBarred && isAmong(actor, approval.who, approval.role);
}
