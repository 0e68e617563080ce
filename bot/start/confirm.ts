import { setTimeout as sleep } from "node:timers/promises";
import type { Engine, Started, StartRequest } from "../../engine/engine.js";
import { isQueued } from "../../engine/rules/locks/holding.js";
import type { RunState } from "../../engine/rules/state.js";
import { inline, section } from "../../views/text.js";
import { runName } from "../../views/thread/marks.js";
import { LINK_WAIT_MS } from "../delivery/channel/create.js";
import { type Interaction, isSubmission } from "../interaction.js";
import { uploadsIn } from "../messages/attachments.js";
import { note, type Outcome } from "../reply.js";
import { withWayToHolder } from "./holder.js";

/** Starts a run as this person, and gives the words that tell them so, or why not. */
export async function start(interaction: Interaction, request: Omit<StartRequest, "user">): Promise<Outcome> {
  const { services, user, id } = interaction;
  const isFromForm = isSubmission(interaction);
  const attachments = [...(await uploadsIn(interaction)), ...(request.attachments ?? [])];
  return outcomeOfStart(
    interaction,
    await services.engine.start({ user, key: id, isFromForm, ...request, attachments }),
  );
}

export async function outcomeOfStart({ services, origin }: Interaction, result: Started): Promise<Outcome> {
  const { engine } = services;
  if (!result.ok) return withWayToHolder(result);
  const state = await onceItHasChannel(engine, result.run);
  const name = state ? runName(state) : "the run";
  const where = state ? whereToFollow(state, origin.channel) : "";
  const wait = state && isQueued(state) ? " It is queued for its lock, and begins by itself." : "";
  return note(`Started ${name}.${wait}`, [section(`Started *${inline(name)}*.${wait}${where}`)]);
}

/** It gives up in time for Slack's acknowledgement. */
async function onceItHasChannel(engine: Engine, run: string): Promise<RunState | undefined> {
  for (; ; await sleep(100)) {
    const now = Date.now();
    const state = await engine.read(run);
    if (!state || state.channel || state.finishedAt || now > state.startedAt + LINK_WAIT_MS) return state;
  }
}

function whereToFollow({ audience, channel, finishedAt }: RunState, here: string | undefined): string {
  if (!channel)
    return finishedAt
      ? ""
      : " It is waiting for Slack to make its private channel, and you will be sent the link.";
  if (channel === here) return "";
  return audience === "channel"
    ? ` Its thread is in <#${channel}>.`
    : ` Follow it in its private channel, <#${channel}>.`;
}
