import { LRUCache } from "lru-cache";
import type { Actor } from "../../engine/rules/people.js";
import { codeOf, explain } from "../errors.js";
import type { Slack } from "../slack.js";
import { now, pagesOf, retryOnRateLimit, CachedRead } from "./cached-read.js";

type Channel = { objection: string } | { members: Set<string>; isPublic: boolean; isShared: boolean };

const LIFETIME = 15_000;
const RENAME_LAG = 3000;
const NAME_LIFETIME = 5 * 60_000;

/** Whether a run's thread can be in a channel, and who can read it there. */
export class Channels {
  private readonly readings = new LRUCache<string, CachedRead<Channel>>({
    max: 500,
    memoMethod: (channel) => new CachedRead(LIFETIME, () => this.read(channel)),
  });
  private readonly infos = new LRUCache<string, CachedRead<{ name?: string; is_private?: boolean }>>({
    max: 2000,
    memoMethod: (channel) =>
      new CachedRead(
        NAME_LIFETIME,
        async () => (await this.slack.prompt.conversations.info({ channel })).channel ?? {},
      ),
  });

  private readonly joined = new CachedRead(NAME_LIFETIME, () => this.readJoined());

  constructor(private readonly slack: Slack) {}

  async objectionTo(channel: string, user: string): Promise<string | undefined> {
    if (channel.startsWith("D")) {
      return "A run's thread cannot be in a direct message. Name a channel, or none for a private one.";
    }
    const asked = now();
    const reading = this.readings.memo(channel);
    if (!objectionOf(await retryOnRateLimit(() => reading.recent()), user)) return undefined;
    // People mend what they were told and try again at once, so an objection never comes from the cache.
    return objectionOf(await retryOnRateLimit(() => reading.since(asked)), user);
  }

  /** No, if Slack will not say. */
  async isOpenTo(id: string, actor: Actor): Promise<boolean> {
    const channel = await retryOnRateLimit(() => this.readings.memo(id).recent()).catch(() => undefined);
    if (!channel || "objection" in channel) return false;
    return channel.members.has(actor.id) || (channel.isPublic && actor.isMember);
  }

  /** A private channel has a name only for its members. */
  async nameFor(id: string, user: string): Promise<string | undefined> {
    const { name, is_private } = await this.infos.memo(id).recent();
    return is_private && objectionOf(await this.readings.memo(id).recent(), user) ? undefined : name;
  }

  /** The id of a channel that both the bot and this person are in, so that no private name is given away. */
  async named(name: string, user: string): Promise<string | undefined> {
    // A name can pass to another channel, so the answer is never an old one.
    const id = (await this.joined.since(now() - RENAME_LAG)).get(name.replace(/^#/, "").toLowerCase());
    return id && !(await this.objectionTo(id, user)) ? id : undefined;
  }

  /** With another organisation. */
  async isShared(id: string): Promise<boolean> {
    const channel = await retryOnRateLimit(() => this.readings.memo(id).recent());
    return "isShared" in channel && channel.isShared;
  }

  changed(channel: string): void {
    this.readings.delete(channel);
  }

  private async readJoined(): Promise<Map<string | undefined, string | undefined>> {
    const ids = new Map<string | undefined, string | undefined>();
    const wanted = { types: "public_channel,private_channel", exclude_archived: true, limit: 999 };
    for await (const page of pagesOf((cursor) =>
      this.slack.prompt.users.conversations({ ...wanted, cursor }),
    ))
      for (const { name, id } of page.channels ?? []) ids.set(name, id);
    return ids;
  }

  private async read(id: string): Promise<Channel> {
    const { conversations } = this.slack.prompt;
    try {
      const { channel } = await conversations.info({ channel: id });

      if (channel?.is_archived) return { objection: "That channel is archived. Start the run in another." };
      if (!channel?.is_member) {
        return {
          objection: "The bot is not in that channel. Add it there with /invite @Threadrun, then try again.",
        };
      }
      const members = new Set<string>();
      for await (const page of pagesOf((cursor) =>
        conversations.members({ channel: id, cursor, limit: 1000 }),
      )) {
        for (const member of page.members ?? []) members.add(member);
      }
      const isShared = Boolean(channel.is_ext_shared || channel.is_pending_ext_shared);
      return { members, isPublic: channel.is_private === false, isShared };
    } catch (error) {
      if (codeOf(error) === "channel_not_found") return { objection: explain(error) };
      throw error;
    }
  }
}

function objectionOf(channel: Channel, user: string): string | undefined {
  if ("objection" in channel) return channel.objection;
  if (channel.members.has(user)) return undefined;
  return "You are not a member of that channel. Join it, or start the run in another.";
}
