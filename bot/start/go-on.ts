// A message that starts a run only after a click: a reply to a finished run, or a mention that was read late.
import { mayStart } from "../../engine/rules/access.js";
import { refuse } from "../../engine/rules/commands.js";
import type { RunState } from "../../engine/rules/state.js";
import { goOnBlocks } from "../../views/modals/start.js";
import { linkedRequest, successorOf } from "../details/linked.js";
import { actorOf, type Click, type Interaction, readableRun } from "../interaction.js";
import { asOneText } from "../messages/read.js";
import { note, type Outcome, withNote } from "../reply.js";
import { converse } from "./chat.js";
import { start } from "./confirm.js";
import { expired } from "./form.js";
import type { Said } from "./prefills.js";

async function offer(
  { services, user }: Interaction,
  pending: { said: Said; run?: string },
  text: string,
  label: string,
): Promise<Outcome> {
  return note(text, goOnBlocks(text, label, await services.prefills.put(user, { pending })));
}

export const offerToAskLate = (interaction: Interaction, said: Said): Promise<Outcome> =>
  offer(interaction, { said }, "Nothing was started, since so much time has passed.", "Ask now");

/** Undefined for someone who could not follow that run up. */
export async function offerFollowUp(
  interaction: Interaction,
  state: RunState,
  said: Said,
): Promise<Outcome | undefined> {
  const { name } = state.workflow;
  if (state.chat) {
    if (!mayStart(state.workflow, await actorOf(interaction))) return undefined;
    const text = `This conversation with ${name} has ended. To go on, mention the bot or press Follow up.`;
    return offer(interaction, { said }, text, "Follow up");
  }
  const read = await readableRun(interaction, state.id);
  if ("ok" in read || "ok" in (await successorOf(interaction.services, state, read.actor))) return undefined;
  const text = `This run has ended, so no agent reads this. Follow up runs ${name} again from its start, with the same inputs, your message and what this run did.`;
  return offer(interaction, { said, run: state.id }, text, "Follow up");
}

export async function goOn(click: Click): Promise<Outcome> {
  const { services, user, value } = click;
  const { said, run } = (await services.prefills.get(user, value))?.pending ?? {};
  if (!said) return expired;
  if (!run) {
    const outcome = await converse(click, said);
    return outcome
      ? withNote(outcome, "The answer comes in your message's thread.")
      : refuse("not_found", "No workflow answers mentions there any more.");
  }
  const read = await readableRun(click, run);
  if ("ok" in read) return read;
  const today = await successorOf(services, read.state, read.actor);
  if ("ok" in today) return today;
  const wish = { kind: "follow_up", inputs: read.state.inputs, message: said.text } as const;
  const request = await linkedRequest(services, { ...read, today }, wish);
  // The key is the message's, so that a second click starts no second run.
  const key = `follow-up/${said.channel}/${said.ts}`;
  const context = [request.context, asOneText({ text: "", quoted: said.quoted ?? [] })].join("\n\n").trim();
  return start(click, { ...request, context, attachments: said.attachments, key, isFromForm: true });
}
