import type { Started, StartRequest } from "../../engine/engine.js";
import { isQueued } from "../../engine/rules/locks/holding.js";
import { inline, link, paragraph, section } from "../../views/text.js";
import { type Interaction, isSubmission } from "../interaction.js";
import { uploadsIn } from "../messages/attachments.js";
import { note, type Outcome } from "../reply.js";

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
  if (!result.ok) {
    return result.thread
      ? { ...result, blocks: [paragraph(result.message), section(link(result.thread, "Open that run"))] }
      : result;
  }
  const state = await engine.read(result.run);
  const name = state?.workflow.name ?? "the run";
  const isPrivate = state?.audience !== "channel";
  const elsewhere = state?.channel === origin.channel ? "" : ` Its thread is in <#${state?.channel}>.`;
  const where = isPrivate
    ? " Follow it in its private channel, which appears in your sidebar as `run-…`."
    : elsewhere;
  const wait = state && isQueued(state) ? " It is queued for its lock, and begins by itself." : "";
  return note(`Started ${name}.${wait}`, [section(`Started *${inline(name)}*.${wait}${where}`)]);
}
