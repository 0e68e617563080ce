import type { ModalView } from "@slack/types";
import type { Refusal } from "../../engine/rules/commands.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { textOf } from "../../views/forms/controls.js";
import { pickerSchema, startIds, type StartTicket } from "../../views/modals/start.js";
import type { Interaction } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { attachmentsOf, type SlackFile } from "../messages/attachments.js";
import { contextOf } from "./context.js";
import { expired, formFor, pickerFor, startableBy, submitStart } from "./form.js";
import { startFromText } from "./typed.js";

export const START_SHORTCUT = "start_from_message";

export function listenForStarts(listeners: Listeners): void {
  listeners.onCommand(listeners.services.engine.config.slack.runCommand, (command) =>
    command.commit(startFromText(command, command.text, "command")),
  );

  listeners.onMessageShortcut(START_SHORTCUT, (person, { message }) =>
    person.openModal(async () => {
      const { slack, stash } = person.services;
      const attachments = await attachmentsOf(slack, message.files as SlackFile[] | undefined);
      const prefill = await stash.put(person.user, { context: contextOf(message), attachments });
      return pickerFor(person, { source: "shortcut", prefill });
    }),
  );

  listeners.onClick(startIds.open, (click) =>
    click.openModal(() => nextDialog(click, ticketOf(click.value))),
  );

  listeners.onSubmit(startIds.picker, (submission) =>
    submission.openModal(async () => {
      const names = (await startableBy(submission)).map(({ name }) => name);
      const picked = submission.read(pickerSchema(names));
      if (!picked.ok) return picked;
      return nextDialog(submission, {
        ...ticketOf(submission.metadata),
        workflow: textOf(picked.values.workflow ?? ""),
      });
    }),
  );

  listeners.onSubmit(startIds.form, (submission) => submitStart(submission, ticketOf(submission.metadata)));
}

const ticketOf = (text: string): StartTicket => parseJson(text) as StartTicket;

async function nextDialog(interaction: Interaction, ticket: StartTicket): Promise<ModalView | Refusal> {
  const prefill = await interaction.services.stash.get(interaction.user, ticket.prefill);
  if (!prefill) return expired;
  return ticket.workflow ? formFor(interaction, ticket, prefill) : pickerFor(interaction, ticket);
}
