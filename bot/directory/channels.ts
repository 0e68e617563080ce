import { LRUCache } from "lru-cache";
import { codeOf, explain } from "../errors.js";
import type { Slack } from "../slack.js";
import { now, pagesOf, patiently, Reading } from "./reading.js";

type Channel = { objection: string } | { members: Set<string> };

const LIFETIME = 15_000;

/** Whether a run's thread can be in a channel. */
export class Channels {
  readonly #slack: Slack;
  readonly #readings = new LRUCache<string, Reading<Channel>>({
    max: 500,
    memoMethod: (channel) => new Reading(LIFETIME, () => this.#read(channel)),
  });

  constructor(slack: Slack) {
    this.#slack = slack;
  }

  async objectionTo(channel: string, user: string): Promise<string | undefined> {
    if (channel.startsWith("D")) {
      return "A run's thread cannot be in a direct message. Name a channel, or none for a private one.";
    }
    const asked = now();
    const reading = this.#readings.memo(channel);
    if (!objectionOf(await patiently(() => reading.recent()), user)) return undefined;
    // People mend what they were told and try again at once, so an objection never comes from the cache.
    return objectionOf(await patiently(() => reading.since(asked)), user);
  }

  changed(channel: string): void {
    this.#readings.delete(channel);
  }

  async #read(id: string): Promise<Channel> {
    const { conversations } = this.#slack.prompt;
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
      return { members };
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
