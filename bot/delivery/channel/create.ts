import { LRUCache } from "lru-cache";
import type { Engine } from "../../../engine/engine.js";
import type { RunState } from "../../../engine/rules/state.js";
import { channelLinkNotice, channelWaitNotice } from "../../../views/thread/channel-notices.js";
import { runName } from "../../../views/thread/marks.js";
import { explain, onlyRefusal, refusalOf } from "../../errors.js";
import { isByHand } from "../precedence.js";
import type { RunParts } from "../parts.js";
import { channelNameFor } from "./name.js";

/** The answer to a person's start waits this long for the channel, to link to it. A later link is a direct message. */
export const LINK_WAIT_MS = 1000;
/** A program's initiator hears of a wait that is longer than this, and then not of another for a while. */
const LONG_WAIT = { ms: 3000, quietMs: 600_000 };

/** Makes the runs' private channels, and tells their initiators when that takes long. */
export class PrivateChannels {
  private readonly toldOfWait = new LRUCache<string, true>({ max: 1000, ttl: LONG_WAIT.quietMs });

  constructor(private readonly engine: Engine) {}

  /** Gives the run its private channel, or ends it: any other channel would show it to more people. */
  async create(run: RunParts, state: RunState): Promise<void> {
    const age = (): number => run.background.clock.now() - state.startedAt;
    const timer = setTimeout(() => this.tellOfWait(run, state), Math.max(0, LONG_WAIT.ms - age()));
    try {
      const channel = run.channel.record.channel ?? (await makeChannel(run, runName(state)));
      // Either one is enough to find the channel again after a crash.
      await Promise.all([
        run.channel.follow(state, channel),
        this.engine.tell(run.id, { type: "placed", channel }),
      ]);
      const isLate = age() > LINK_WAIT_MS * 0.9;
      if (isByHand(state) && isLate) run.messages.want([channelLinkNotice(state, channel)]);
    } catch (error) {
      onlyRefusal(error);
      const reason = `Slack would not create its private channel. ${explain(error)}`;
      await this.engine.tell(run.id, { type: "unplaceable", reason });
    } finally {
      clearTimeout(timer);
    }
  }

  /** A person who starts a run is told in the answer to that. */
  private tellOfWait(run: RunParts, state: RunState): void {
    if (isByHand(state) || this.toldOfWait.has(state.initiator.id)) return;
    this.toldOfWait.set(state.initiator.id, true);
    run.messages.want([channelWaitNotice(state)]);
  }
}

async function makeChannel(run: RunParts, workflow: string): Promise<string> {
  const { channel, gateway, background } = run;
  const tried = channel.record.name;
  const name = tried ?? channelNameFor(workflow, background.clock.now());
  await channel.update({ name });
  try {
    const made = await gateway.call("conversations.create", "request", { name, is_private: true });
    return made.channel?.id ?? "";
  } catch (error) {
    if (refusalOf(error) !== "name_taken") throw error;
    const found = tried && (await madeEarlier(run, name));
    if (found) return found;
    await channel.update({ name: undefined });
    throw new Error(`The channel name ${name} is taken; another will be tried.`, { cause: error });
  }
}

/** The channel that an earlier try made, though its answer was lost. Another run's, or a person's, must never pass for it. */
async function madeEarlier({ channel, gateway }: RunParts, name: string): Promise<string | undefined> {
  const { userId } = await gateway.slack.identity();
  const filter = { types: "private_channel", exclude_archived: true };
  for await (const { channels } of gateway.pages("users.conversations", "request", filter)) {
    const ours = channels?.find((one) => one.name === name && one.is_private && one.creator === userId);
    if (ours) return (await channel.isNameShared()) ? undefined : ours.id;
  }
  return undefined;
}
