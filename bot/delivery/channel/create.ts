import { randomBytes } from "node:crypto";
import type { Engine } from "../../../engine/engine.js";
import { explain, onlyRefusal, refusalOf } from "../../errors.js";
import type { RunParts } from "../parts.js";

/** Gives the run its private channel, or ends it: any other channel would show it to more people. */
export async function createPrivateChannel(engine: Engine, run: RunParts): Promise<unknown> {
  try {
    const channel = run.channel.record.channel ?? (await create(run));
    await run.channel.update({ channel });
    return await engine.tell(run.id, { type: "placed", channel });
  } catch (error) {
    onlyRefusal(error);
    const reason = `Slack would not create its private channel. ${explain(error)}`;
    return engine.tell(run.id, { type: "unplaceable", reason });
  }
}

async function create({ channel, gateway, background }: RunParts): Promise<string> {
  const today = new Date(background.clock.now()).toISOString().slice(0, 10);
  // Anyone can find out that a name is taken, so it says nothing of the run.
  const name = channel.record.name ?? `run-${today}-${randomBytes(4).toString("hex")}`;
  await channel.update({ name });
  try {
    const made = await gateway.call("conversations.create", "request", { name, is_private: true });
    return made.channel?.id ?? "";
  } catch (error) {
    if (refusalOf(error) !== "name_taken") throw error;
    // An earlier try may have made the channel, and its answer been lost.
    const filter = { types: "private_channel", exclude_archived: true };
    for await (const { channels } of gateway.pages("users.conversations", "request", filter)) {
      const ours = channels?.find((one) => one.name === name && one.is_private);
      if (ours?.id) return ours.id;
    }
    await channel.update({ name: undefined });
    throw new Error(`The channel name ${name} is taken; another will be tried.`, { cause: error });
  }
}
