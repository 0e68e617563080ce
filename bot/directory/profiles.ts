import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { Person } from "../../engine/rules/people.js";
import { codeOf } from "../errors.js";
import type { Identity, Slack } from "../slack.js";
import { isRateLimit, pagesOf, CachedRead } from "./cached-read.js";

export interface Profile extends Person {
  isMember: boolean;
  isDeactivated: boolean;
}

/** The part that Slack's several shapes of a user have in common. */
export interface SlackUser {
  id?: string;
  name?: string;
  real_name?: string;
  team_id?: string;
  deleted?: boolean;
  is_bot?: boolean;
  is_restricted?: boolean;
  is_ultra_restricted?: boolean;
  is_stranger?: boolean;
  enterprise_user?: { teams?: string[] };
  profile?: { email?: string; display_name?: string; real_name?: string };
}

const LIFETIME = 60_000;
const ROSTER_LIFETIME = 10 * 60_000;
/** For more people than this, paging through everyone costs fewer calls than asking for each. */
const MOST_ASKED_SINGLY = 20;

/** Slack's users. `user` is an id or an email throughout. */
export class Profiles {
  private readonly readings = new LRUCache<string, CachedRead<Profile | undefined>>({
    max: 20_000,
    memoMethod: (key) => new CachedRead(LIFETIME, () => this.readOne(key)),
  });
  private readonly roster = new CachedRead(ROSTER_LIFETIME, () => this.readAll());

  constructor(private readonly slack: Slack) {}

  /** With `since`, read after that moment. */
  async one(user: string, since?: number): Promise<Profile | undefined> {
    const key = keyOf(user);
    const reading = this.readings.memo(key);
    try {
      return await (since === undefined ? reading.recent() : reading.since(since));
    } catch (error) {
      if (!isRateLimit(error)) throw error;
      // The list has a rate limit of its own, and serves a whole crowd with one read.
      const listed = (await (since === undefined ? this.roster.recent() : this.roster.since(since))).get(key);
      if (!listed) throw error;
      return listed;
    }
  }

  async many(users: string[]): Promise<Profile[]> {
    const keys = [...new Set(users.map(keyOf))];
    const roster = keys.length > MOST_ASKED_SINGLY ? await this.roster.recent() : undefined;
    const found = await Promise.all(keys.map(async (key) => roster?.get(key) ?? this.one(key)));
    return found.filter((profile) => profile !== undefined);
  }

  async everyone(): Promise<Profile[]> {
    return [...new Set((await this.roster.recent()).values())];
  }

  /** Whether the change can matter. Most are someone's new status. */
  async changed(user: SlackUser): Promise<boolean> {
    const profile = profileOf(user, await this.slack.identity());
    const known = this.readings.get(profile.id)?.last ?? this.roster.last?.get(profile.id);
    for (const key of keysOf(profile)) {
      this.readings.delete(key);
      this.roster.last?.set(key, profile);
    }
    return known ? !isDeepStrictEqual(known, profile) : !profile.isMember;
  }

  private async readOne(key: string): Promise<Profile | undefined> {
    const { users } = this.slack.prompt;
    try {
      const [{ user }, identity] = await Promise.all([
        key.includes("@") ? users.lookupByEmail({ email: key }) : users.info({ user: key }),
        this.slack.identity(),
      ]);
      return user && profileOf(user, identity);
    } catch (error) {
      if (/^users?_not_(found|visible)$/.test(codeOf(error) ?? "")) return undefined;
      throw error;
    }
  }

  private async readAll(): Promise<Map<string, Profile>> {
    const identity = await this.slack.identity();
    const roster = new Map<string, Profile>();
    for await (const page of pagesOf((cursor) => this.slack.prompt.users.list({ cursor, limit: 500 }))) {
      for (const user of page.members ?? []) {
        const profile = profileOf(user, identity);
        // A deactivated account may share its email with the account that replaced it.
        for (const key of profile.isDeactivated ? [profile.id] : keysOf(profile)) roster.set(key, profile);
      }
    }
    return roster;
  }
}

const keyOf = (user: string): string => (user.includes("@") ? user.toLowerCase() : user.toUpperCase());

const keysOf = ({ id, email }: Profile): string[] => (email ? [id, keyOf(email)] : [id]);

function profileOf(user: SlackUser, { teamId }: Identity): Profile {
  const { id = "", profile } = user;
  // On Enterprise Grid `team_id` may be absent, or name just one of a person's workspaces.
  const isInside = user.team_id === teamId || (user.enterprise_user?.teams ?? []).includes(teamId);
  const isGuest = user.is_restricted || user.is_ultra_restricted;
  // Slack does not flag its own bot as one.
  const isBot = user.is_bot || id === "USLACKBOT";
  return {
    id,
    name: profile?.display_name || profile?.real_name || user.real_name || user.name || id,
    email: profile?.email,
    isMember: isInside && !user.is_stranger && !isGuest && !isBot && !user.deleted,
    isDeactivated: user.deleted === true,
  };
}
