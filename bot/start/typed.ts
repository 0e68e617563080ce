import { accepted, type Attachment, refuse } from "../../engine/rules/commands.js";
import type { Source } from "../../engine/rules/state.js";
import { checkValues, describeErrors, isRequired, schemaOf } from "../../engine/workflow/fields/fields.js";
import { quoted, suggestion } from "../../engine/workflow/suggest.js";
import type { Fields, JsonObject } from "../../engine/workflow/types.js";
import { helpBlocks, offerBlocks, type StartTicket } from "../../views/modals/start.js";
import type { Interaction, Told } from "../interaction.js";
import { decodeText } from "../text.js";
import { start, wordsFor } from "./confirm.js";
import { channelOf, environmentsOf, find, openPicker, openStartForm, startableBy } from "./form.js";
import type { Prefill } from "./stash.js";
import { inputsFrom, readWords } from "./words.js";

/** What follows from the text of the command, a mention or a direct message. */
export async function startFromText(
  interaction: Interaction,
  text: string,
  source: Source,
  attachments: Attachment[] = [],
  isLate = false,
): Promise<Told> {
  const told = await startOrOffer(interaction, text, source, attachments, isLate);
  if (told.ok || source !== "message") return told;
  // A message can be heard twice: its run may have started before a crash, or be starting on another process.
  const { services, user, id } = interaction;
  // Nobody sends it again after the limit on starts, so here that refusal is final too.
  const code = told.code === "rate_limited" ? "conflict" : told.code;
  const answer = await services.engine.refuseStart(user, id, { ...told, code });
  return answer.ok ? wordsFor(interaction, answer) : told;
}

async function startOrOffer(
  interaction: Interaction,
  text: string,
  source: Source,
  attachments: Attachment[],
  isLate: boolean,
): Promise<Told> {
  const { name, pairs, problem } = readWords(text);
  const isCommand = source === "command";
  const offer = async (words: string, ticket: StartTicket, prefill: Prefill): Promise<Told> => {
    const id = await interaction.services.stash.put(interaction.user, { ...prefill, attachments });
    const label = ticket.workflow ? "Open the form" : "Choose a workflow";
    return { ...refuse("invalid", words), blocks: offerBlocks(words, label, { ...ticket, prefill: id }) };
  };

  if (isCommand && !name) return openPicker(interaction, source).then(() => accepted);
  if (name.toLowerCase() === "help" && (isCommand || !problem)) return help(interaction);
  const found = await find(interaction, name);
  if ("ok" in found) {
    if (found.code !== "not_found") return found;
    if (isCommand || pairs.length > 0 || (name && !problem)) return offer(found.message, { source }, {});
    const context = decodeText(text).trim() || undefined;
    return offer(
      "To start a run, choose a workflow. To talk to a run, reply in its thread.",
      { source },
      { context },
    );
  }

  const { workflow } = found;
  const ticket = { source, workflow: workflow.name };
  const typed = inputsFrom(workflow.inputs, pairs);
  const environments = environmentsOf(interaction, workflow);
  const environment = environments.find((known) => known.toLowerCase() === typed.environment?.toLowerCase());
  const prefill = { inputs: typed.inputs, environment };
  const errors = { ...errorsInGiven(workflow.inputs, typed.inputs), ...typed.errors };
  if (typed.environment !== undefined && !environment) {
    errors.environment = `${quoted(typed.environment)} is not one that it runs in. ${suggestion(typed.environment, environments, "")}`;
  }
  const fault = problem ?? describeErrors(errors).replace(/[^.?]$/, "$&.");
  if (fault) return offer(`Nothing was started: ${fault}`, ticket, prefill);

  const fields = Object.entries(workflow.inputs);
  const isMissing = fields.some(([key, field]) => isRequired(field) && !Object.hasOwn(typed.inputs, key));
  if (isMissing || (fields.length > 0 && pairs.length === 0)) {
    if (!interaction.hasTrigger) return offer(`${workflow.name} has inputs to fill in.`, ticket, prefill);
    return openStartForm(interaction, workflow.name, source, prefill).then(() => accepted);
  }
  if (isLate)
    return offer(
      `${workflow.name} was not started, since so much time has passed. Start it if you still want it.`,
      ticket,
      prefill,
    );
  return start(interaction, {
    user: interaction.user,
    source,
    workflow: found,
    channel: await channelOf(interaction),
    attachments,
    ...prefill,
  });
}

/** What is wrong with the values that were typed. One that is missing is for the form to ask. */
function errorsInGiven(fields: Fields, inputs: JsonObject): Record<string, string> {
  const checked = checkValues(schemaOf(fields), inputs);
  return checked.ok
    ? {}
    : Object.fromEntries(Object.entries(checked.errors).filter(([name]) => Object.hasOwn(inputs, name)));
}

async function help(interaction: Interaction): Promise<Told> {
  const blocks = helpBlocks(interaction.services.engine.config.slack, await startableBy(interaction));
  return { ok: true, note: "How to start a run", blocks };
}
