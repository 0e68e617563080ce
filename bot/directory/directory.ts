import type { Logger } from "pino";
import { type Config, isOpenRole } from "../../engine/config.js";
import type { Directory } from "../../engine/ports.js";
import { type Actor, isAmong, personOf } from "../../engine/rules/people.js";
import { type People, type Role, roles } from "../../engine/workflow/types.js";
import { explain } from "../errors.js";
import type { Slack } from "../slack.js";
import { Channels } from "./channels.js";
import { type Profile, Profiles } from "./profiles.js";
import { now, retryOnRateLimit } from "./cached-read.js";
import { type UserGroup, UserGroups } from "./user-groups.js";

type Settings = Pick<Config, "roles" | "groups">;

/** Its message is for the person who was being looked up. */
export class DirectoryError extends Error {
  override readonly name = "DirectoryError";
}

export class SlackDirectory implements Directory {
  readonly profiles: Profiles;
  readonly userGroups: UserGroups;
  readonly channels: Channels;
  private readonly holders: Settings["roles"];
  /** The config's groups; names and members are in lower case. */
  private readonly groups: Map<string, Set<string>>;

  constructor(
    slack: Slack,
    config: Settings,
    private readonly logger: Logger,
  ) {
    this.holders = config.roles;
    this.groups = new Map(
      Object.entries(config.groups).map(([name, users]) => [lower(name), new Set(users.map(lower))]),
    );
    this.profiles = new Profiles(slack);
    this.userGroups = new UserGroups(slack, this.groups.keys());
    this.channels = new Channels(slack);
  }

  actor(user: string, confirm?: People): Promise<Actor | undefined> {
    const since = confirm && now();
    return this.ask(async () => {
      const [profile, groups] = await Promise.all([
        this.profiles.one(user, since),
        confirm && since ? this.confirmedGroups(user, confirm, since) : this.userGroups.recent(),
      ]);
      return profile && this.actorOf(profile, groups);
    });
  }

  members(people: People): Promise<Actor[]> {
    return this.ask(async () => {
      const groups = await this.userGroups.recent();
      const wanted = people.roles ?? [];
      const sources = [people, ...wanted.flatMap((role) => this.holders[role] ?? [])];
      const profiles = (
        await Promise.all([
          wanted.some((role) => isOpenRole(this.holders, role)) ? this.profiles.everyone() : [],
          this.profiles.many(sources.flatMap((source) => this.usersIn(source, groups))),
        ])
      ).flat();
      return [...new Map(profiles.map((profile) => [profile.id, profile])).values()]
        .filter((profile) => !profile.isDeactivated)
        .map((profile) => this.actorOf(profile, groups))
        .filter((actor) => isAmong(actor, people));
    });
  }

  objectionTo(channel: string, user: string): Promise<string | undefined> {
    return this.channels.objectionTo(channel, user).catch((error: unknown) => this.fail(error));
  }

  isOpenTo(channel: string, actor: Actor): Promise<boolean> {
    return this.channels.isOpenTo(channel, actor);
  }

  channelNamed(name: string, user: string): Promise<string | undefined> {
    return this.channels.named(name, user).catch((error: unknown) => this.fail(error));
  }

  isShared(channel: string): Promise<boolean> {
    return this.channels.isShared(channel).catch((error: unknown) => this.fail(error));
  }

  /** Those of these names that are neither the config's groups nor Slack's. */
  async missingGroups(names: string[]): Promise<string[]> {
    const known = new Set((await this.ask(() => this.userGroups.recent())).flatMap((group) => group.names));
    return names.filter((name) => !known.has(lower(name)) && !this.groups.has(lower(name)));
  }

  /** Slack's groups are read again only if the decision can depend on one. */
  private confirmedGroups(user: string, confirm: People, since: number): Promise<UserGroup[]> {
    const names = [confirm, ...Object.values(this.holders)]
      .filter((people) => !people.users.includes(user))
      .flatMap((people) => people.groups.map(lower))
      .filter((name) => !this.groups.has(name));
    return names.length > 0 ? this.userGroups.since(since, names) : this.userGroups.recent().catch(() => []);
  }

  private actorOf(profile: Profile, userGroups: UserGroup[]): Actor {
    const { id, email, isMember } = profile;
    const selves = (isMember && email ? [id, email] : [id]).map(lower);
    const groups = [
      ...[...this.groups].filter(([, users]) => selves.some((self) => users.has(self))).map(([name]) => name),
      ...userGroups.filter(({ users }) => isMember && users.has(id)).flatMap(({ names }) => names),
    ];
    const holds = (role: Role): boolean => {
      const people = this.holders[role];
      if (!people) return isMember && isOpenRole(this.holders, role);
      if (people.users.some((named) => selves.includes(lower(named)))) return true;
      return isMember && people.groups.some((name) => groups.includes(lower(name)));
    };
    return { ...personOf(profile), isMember, groups, roles: roles.filter(holds) };
  }

  private usersIn(people: People, userGroups: UserGroup[]): string[] {
    const inGroups = people.groups
      .map(lower)
      .flatMap((name) => [
        ...(this.groups.get(name) ?? userGroups.find(({ names }) => names.includes(name))?.users ?? []),
      ]);
    return [...people.users, ...inGroups];
  }

  private ask<Value>(question: () => Promise<Value>): Promise<Value> {
    return retryOnRateLimit(question).catch((error: unknown) => this.fail(error));
  }

  private fail(cause: unknown): never {
    const reason = explain(cause);
    this.logger.warn({ reason }, "Slack could not be asked about people");
    throw new DirectoryError(reason, { cause });
  }
}

const lower = (text: string): string => text.toLowerCase();
