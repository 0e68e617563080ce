// Gets a mention to the chat in its thread, and starts one if there is none.
import type { StartRequest } from "../../engine/engine.js";
import type { Published } from "../../engine/ports.js";
import { mayRead, mayTalk } from "../../engine/rules/access.js";
import { isOver } from "../../engine/rules/agents/chat.js";
import { type Refusal, refuse } from "../../engine/rules/commands.js";
import { firstRunOf } from "../../engine/rules/lookup.js";
import type { RunState } from "../../engine/rules/state.js";
import { setupOf } from "../../engine/testing/setup.js";
import { answersAnywhere, listsChannel } from "../../engine/workflow/triggers.js";
import { recapOf } from "../../views/details/transcript.js";
import { actorOf, type Interaction } from "../interaction.js";
import { threadAbove } from "../messages/thread.js";
import type { Outcome } from "../reply.js";
import { environmentsOf } from "./form.js";
import { withWayToHolder } from "./holder.js";
import type { Said } from "./prefills.js";

const unlisted = refuse(
  "forbidden",
  "This channel is shared with another organisation, so mentions are not answered here. Send a direct message, or have the channel listed under the trigger's channels.",
);

/** The workflow that answers mentions there, if any. */
export async function assistantAt(
  { services }: Interaction,
  { channel, isDirect }: Said,
): Promise<Published | Refusal | undefined> {
  const active = await services.engine.library.active();
  const listing = active.find(({ workflow }) => listsChannel(workflow, channel));
  const general = active.find(({ workflow }) => answersAnywhere(workflow));
  if (listing || !general || isDirect) return listing ?? general;
  // A run's own channel is for that run alone, and will be archived with it.
  if (await services.delivery.channels.ownerOf(channel)) return undefined;
  return (await services.directory.isShared(channel)) ? unlisted : general;
}

/** `finished` is the run whose own thread it is, if it has one. Undefined if no workflow answers there. */
export async function converse(
  interaction: Interaction,
  said: Said,
  finished?: RunState,
): Promise<Outcome | undefined> {
  const { engine } = interaction.services;
  const { channel, thread, ts, isDirect } = said;
  for (;;) {
    const { chat, next } = await engine.chatIn(channel, thread);
    if (chat && !isOver(chat)) {
      const result = await mentionIn(interaction, chat, said);
      if (result.ok || result.code !== "closed") return result;
      continue;
    }
    if (chat?.threadHeard.has(ts)) return { ok: true };
    const assistant = await assistantAt(interaction, said);
    if (!assistant || "ok" in assistant) return assistant;
    const { talk, attachments } = await threadAbove(interaction.services, said, assistant.workflow);
    const { text, quoted, writtenAt } = said;
    const started = await engine.start({
      user: interaction.user,
      inputs: {},
      source: "message",
      channel,
      ...(await scriptedOr(interaction, assistant)),
      ...(await linkTo(interaction, chat ?? finished)),
      chat: { thread, firstMention: ts, number: next, ...(isDirect && { isDirect }) },
      mention: { ts, text, quoted, writtenAt, talk },
      attachments: [...attachments, ...(said.attachments ?? [])],
    });
    if (!started.ok) return withWayToHolder(started);
    // Otherwise another mention got there first, and this one goes to its run.
    if (!started.isRepeat) return { ok: true };
  }
}

async function mentionIn({ services, user }: Interaction, chat: RunState, said: Said): Promise<Outcome> {
  const { channel, thread: _thread, isDirect, ...mention } = said;
  if (!isDirect && !listsChannel(chat.workflow, channel) && (await services.directory.isShared(channel)))
    return unlisted;
  const { talk, attachments: above } = await threadAbove(services, said, chat.workflow, chat);
  const attachments = [...above, ...(said.attachments ?? [])];
  return services.engine.act(
    chat.id,
    user,
    { ...mention, type: "mention", talk, attachments },
    `${channel}/${said.ts}`,
  );
}

/** Anyone who may talk to a chat can ask what it knows. Of any other run, an outsider gets only what its thread shows. */
async function linkTo(
  interaction: Interaction,
  old: RunState | undefined,
): Promise<Pick<StartRequest, "link" | "context">> {
  if (!old) return {};
  const actor = await actorOf(interaction);
  return mayTalk(old, actor) || mayRead(old, actor)
    ? { link: { kind: "follow_up", run: old.id, conversation: firstRunOf(old) }, context: recapOf(old) }
    : {};
}

/** In a playground that has no model, the replies of the workflow's first test stand in for one. */
async function scriptedOr(
  interaction: Interaction,
  assistant: Published,
): Promise<Pick<StartRequest, "workflow"> & Partial<Pick<StartRequest, "source">>> {
  const { engine, readScripts } = interaction.services;
  const [name] = environmentsOf(interaction, assistant.workflow);
  const models = engine.config.environments.find((one) => one.name === name)?.models ?? {};
  const scripts = Object.keys(models).length === 0 ? await readScripts?.() : undefined;
  const test = scripts?.tests.find(({ workflow }) => workflow.name === assistant.workflow.name);
  return test
    ? { workflow: { draft: test.workflow, test: setupOf(test) }, source: "playground" }
    : { workflow: assistant };
}
