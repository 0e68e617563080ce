import { union } from "es-toolkit";
import type { People, Role } from "../workflow/types.js";

export interface Person {
  id: string;
  name: string;
  email?: string;
}

/** What the directory knows of someone at the moment they act. */
export interface Actor extends Person {
  /** False for guests, external users, bots and deactivated users, who count only where named by id. */
  isMember: boolean;
  roles: Role[];
  /** Every name of every group they are in: config names, Slack handles and Slack ids. */
  groups: string[];
}

export const personOf = ({ id, name, email }: Person): Person => ({ id, name, ...(email && { email }) });

export const only = (user: string): People => ({ users: [user], groups: [] });

/** Those who asked for a run. */
export const askersOf = ({ initiator, onBehalfOf }: { initiator: Person; onBehalfOf?: Person }): People => ({
  users: onBehalfOf ? [initiator.id, onBehalfOf.id] : [initiator.id],
  groups: [],
});

export const holdersOf = (role: Role): People => ({ users: [], groups: [], roles: [role] });

export function together(one: People, other: People): People {
  return {
    users: union(one.users, other.users),
    groups: union(one.groups, other.groups),
    roles: union(one.roles ?? [], other.roles ?? []),
  };
}

/**
 * Rights are matched as keys, so that a database query and a rule give the same answer: someone is
 * among `people` when they hold one of its keys. With `role`, only holders of that role hold them.
 */
export function keysFor(people: People, role?: Role): string[] {
  const keys = [
    ...people.users.map((user) => `user:${user.toLowerCase()}`),
    ...people.groups.map((group) => `group:${group.toLowerCase()}`),
    ...(people.roles ?? []).map((held) => `role:${held}`),
  ];
  return role ? keys.map((key) => `${role}/${key}`) : keys;
}

export function keysHeldBy(actor: Actor): string[] {
  const users = actor.isMember && actor.email ? [actor.id, actor.email] : [actor.id];
  const self = { users, groups: actor.groups, roles: actor.roles };
  return [undefined, ...actor.roles].flatMap((role) => keysFor(self, role));
}

export function holdsAny(actor: Actor, keys: Iterable<string>): boolean {
  const held = new Set(keysHeldBy(actor));
  for (const key of keys) if (held.has(key)) return true;
  return false;
}

export const isAmong = (actor: Actor, people: People, role?: Role): boolean =>
  holdsAny(actor, keysFor(people, role));

export const isAdmin = (actor: Actor): boolean => actor.roles.includes("admin");
