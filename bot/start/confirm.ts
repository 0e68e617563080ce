import type { Started, StartRequest } from "../../engine/engine.js";
import type { Result } from "../../engine/rules/commands.js";
import { inline, link, paragraph, section } from "../../views/text.js";
import type { Interaction, Told } from "../interaction.js";
import { Submission } from "../submission.js";

export const commitStart = (interaction: Interaction, request: StartRequest): Promise<Result> =>
  interaction.commit(start(interaction, request));

/** Starts the run, and gives the words that tell the initiator so, or why not. */
export async function start(interaction: Interaction, request: StartRequest): Promise<Told> {
  const { services, id } = interaction;
  const isFromForm = interaction instanceof Submission;
  return wordsFor(interaction, await services.engine.start({ key: id, isFromForm, ...request }));
}

export async function wordsFor({ services, channel }: Interaction, result: Started): Promise<Told> {
  const { engine, delivery } = services;
  if (!result.ok) {
    const holder = result.run && (await delivery.permalink(result.run));
    return holder
      ? { ...result, blocks: [paragraph(result.message), section(link(holder, "Open that run"))] }
      : result;
  }
  const state = await engine.read(result.run);
  const name = state?.workflow.name ?? "the run";
  const isPrivate = state?.audience !== "channel";
  const elsewhere = state?.channel === channel ? "" : ` Its thread is in <#${state?.channel}>.`;
  const where = isPrivate
    ? " Follow it in its private channel, which appears in your sidebar as `run-…`."
    : elsewhere;
  return { ok: true, note: `Started ${name}.`, blocks: [section(`Started *${inline(name)}*.${where}`)] };
}
