import { LRUCache } from "lru-cache";
import { codeOf } from "../errors.js";
import type { Slack } from "../slack.js";
import { isRateLimit, CachedRead } from "./cached-read.js";

export interface UserGroup {
  id: string;
  /** Its id and its handle, in lower case. */
  names: string[];
  users: Set<string>;
}

/** Three reads a minute, of the twenty that Slack allows. */
const LIFETIME = 20_000;

/** Slack's user groups. One call lists them all with their members. */
export class UserGroups {
  private readonly reserved: Set<string>;
  private readonly all = new CachedRead(LIFETIME, () => this.readAll());
  private readonly members = new LRUCache<string, CachedRead<Set<string>>>({
    max: 1000,
    memoMethod: (usergroup) =>
      new CachedRead(0, async () => {
        const { users } = await this.slack.prompt.usergroups.users.list({ usergroup });
        return new Set(users);
      }),
  });

  /** `reserved` are the names of the config's groups. */
  constructor(
    private readonly slack: Slack,
    reserved: Iterable<string>,
  ) {
    this.reserved = new Set(reserved);
  }

  recent(): Promise<UserGroup[]> {
    return this.all.recent();
  }

  /** All groups, of which at least those named were read after `moment`. */
  async since(moment: number, names: string[]): Promise<UserGroup[]> {
    try {
      return await this.all.since(moment);
    } catch (error) {
      if (!isRateLimit(error) || !this.all.last) throw error;
      // Asking group by group has a rate limit of its own.
      return Promise.all(
        this.all.last.map(async (group) =>
          group.names.some((name) => names.includes(name))
            ? { ...group, users: await this.members.memo(group.id).since(moment) }
            : group,
        ),
      );
    }
  }

  /** Those who left are dropped at once, in case Slack will not answer the next read. */
  changed(id?: string, removed: string[] = []): void {
    const group = this.all.last?.find((known) => known.id === id);
    for (const user of removed) group?.users.delete(user);
    this.all.expire();
  }

  private async readAll(): Promise<UserGroup[]> {
    const { usergroups = [] } = await this.slack.prompt.usergroups
      .list({ include_users: true })
      .catch((error: unknown) => {
        if (/^(plan_upgrade_required|paid_teams_only)$/.test(codeOf(error) ?? "")) return { usergroups: [] };
        throw error;
      });
    // Members may be free to make groups, so a handle must not pass for the name of another group.
    const taken = new Set([...this.reserved, ...usergroups.map(({ id }) => id?.toLowerCase())]);
    return usergroups
      .filter((group) => !group.date_delete)
      .map(({ id = "", handle, users }) => ({
        id,
        names: [id, ...(handle && !taken.has(handle.toLowerCase()) ? [handle] : [])].map((name) =>
          name.toLowerCase(),
        ),
        users: new Set(users),
      }));
  }
}
