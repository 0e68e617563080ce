import type { ModalView } from "@slack/types";
import { mayTalk, noSuchRun } from "../../engine/rules/access.js";
import type { Refusal } from "../../engine/rules/commands.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { textOf } from "../../views/forms/controls.js";
import { PICKED, pickerSchema, startIds, type StartTicket } from "../../views/modals/start.js";
import { actorOf, type Interaction, submitted } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { asOneText, readMessage } from "../messages/read.js";
import { afterCommit, inDialog } from "../reply.js";
import { expired, formFor, pickerFor, startableBy, submitStart } from "./form.js";
import { goOn } from "./go-on.js";
import { startFromCommand } from "./typed.js";

export const START_SHORTCUT = "start_from_message";

export function listenForStarts(listeners: Listeners): void {
  listeners.onCommand(listeners.services.engine.config.slack.runCommand, (command) =>
    afterCommit(() => startFromCommand(command)),
  );

  listeners.onMessageShortcut(START_SHORTCUT, (shortcut) =>
    inDialog(async () => {
      const { services, message, user } = shortcut;
      const { attachments, ...words } = await readMessage(services, message);
      const prefill = await services.prefills.put(user, { context: asOneText(words), attachments });
      return pickerFor(shortcut, { source: "shortcut", prefill });
    }),
  );

  listeners.onClick(startIds.open, (click) => inDialog(() => nextDialog(click, ticketOf(click.value))));

  listeners.onClick(startIds.goOn, (click) => afterCommit(() => goOn(click)));

  listeners.onSubmit(startIds.picker, async (submission) => {
    const names = (await startableBy(submission)).map(({ name }) => name);
    const picked = submitted(submission, pickerSchema(names));
    if (!picked.ok) return picked;
    const workflow = textOf(picked.values[PICKED] ?? "");
    return nextDialog(submission, { ...ticketOf(submission.metadata), workflow });
  });

  listeners.onSubmit(startIds.form, (submission) => submitStart(submission, ticketOf(submission.metadata)));
}

const ticketOf = (text: string): StartTicket => parseJson(text) as StartTicket;

async function nextDialog(
  interaction: Interaction,
  { proposal, ...ticket }: StartTicket,
): Promise<ModalView | Refusal> {
  if (proposal) {
    const state = await interaction.services.engine.read(proposal.run);
    const entry = state?.entries.get(proposal.entry);
    if (!state || entry?.kind !== "proposal" || !mayTalk(state, await actorOf(interaction))) return noSuchRun;
    return formFor(interaction, ticket, { inputs: entry.inputs, environment: state.environment.name });
  }
  const prefill = await interaction.services.prefills.get(interaction.user, ticket.prefill);
  if (!prefill) return expired;
  return ticket.workflow ? formFor(interaction, ticket, prefill) : pickerFor(interaction, ticket);
}
