import { type Attachment, refuse } from "../../engine/rules/commands.js";
import type { Source } from "../../engine/rules/state.js";
import { checkInputs, describeErrors, hasFormat, isRequired } from "../../engine/workflow/fields/fields.js";
import { quoted, suggestion } from "../../engine/workflow/suggest.js";
import type { Fields, JsonObject } from "../../engine/workflow/types.js";
import { helpBlocks, offerBlocks, type StartTicket } from "../../views/modals/start.js";
import { hasLiveTrigger, type Interaction, type SlashCommand } from "../interaction.js";
import { type Incoming, spotOf } from "../messages/incoming.js";
import { hasTable } from "../messages/read.js";
import { talkAsText, threadAbove } from "../messages/thread.js";
import { inDialog, note, type Outcome, type Reply } from "../reply.js";
import { outcomeOfStart, start } from "./confirm.js";
import { channelOf, environmentsOf, find, formFor, pickerFor, startableBy } from "./form.js";
import type { Prefill, Said } from "./prefills.js";
import { inputsFrom, readWords } from "./words.js";

interface Typed {
  text: string;
  attachments: Attachment[];
  isLate?: boolean;
  /** What a run is told of the message and the thread above it. */
  context?: string;
  /** The same with the message's own words, for when they are no command. */
  withWords?: string;
}

/** Typed text that is not enough to start a run, so that the person is led on to a dialog. */
interface Incomplete {
  reason: string;
  /** Without it, they have yet to choose one. */
  workflow?: string;
  prefill: Prefill;
  /** Nothing is wrong with the text, so the form may open without a word. */
  onlyLacksInputs?: true;
}

export async function startFromCommand(command: SlashCommand): Promise<Reply> {
  const source = "command";
  if (!readWords(command.text).name) return inDialog(() => pickerFor(command, { source }));
  const tried = await tryToStart(command, source, { text: command.text, attachments: [] });
  if ("ok" in tried) return tried;
  return tried.onlyLacksInputs && hasLiveTrigger(command)
    ? inDialog(() => formFor(command, { source, workflow: tried.workflow }, tried.prefill))
    : offerDialog(command, source, tried, []);
}

/** A mention or a direct message. It has no trigger, so a dialog can only be offered. */
export async function startFromMessage(
  message: Incoming,
  { text: words, quoted: forwarded, attachments: own = [] }: Said,
): Promise<Outcome> {
  const { services, user, id, encodedText: text, isLate } = message;
  const above = await threadAbove(services, spotOf(message), undefined);
  const attachments = [...above.attachments, ...own];
  const threadWith = (last: string): string | undefined =>
    talkAsText([...above.talk, { text: last, quoted: forwarded }]).trim() || undefined;
  const withWords = threadWith(words);
  const context = hasTable(message.content) ? withWords : threadWith("");
  const tried = await tryToStart(message, "message", { text, attachments, isLate, context, withWords });
  const outcome = "ok" in tried ? tried : await offerDialog(message, "message", tried, attachments);
  if (outcome.ok) return outcome;
  // A refusal by the limit on starts is final too, because nobody will send the message again.
  const code = outcome.code === "rate_limited" ? "conflict" : outcome.code;
  // The message may have come before, and started its run just before a crash or on another process.
  const answer = await services.engine.refuseStart(user, id, { ...outcome, code });
  return answer.ok ? outcomeOfStart(message, answer) : outcome;
}

/** Whether the words are a command and no more: `help`, or a workflow's name with nothing but name=value pairs. */
export async function namesWorkflow({ services, encodedText }: Incoming): Promise<boolean> {
  const { name, pairs, problem } = readWords(encodedText);
  if (problem || !name) return false;
  if (name.toLowerCase() === "help") return pairs.length === 0;
  return (await services.engine.library.current(name)) !== undefined;
}

async function offerDialog(
  { services, user }: Interaction,
  source: Source,
  { reason, workflow, prefill }: Incomplete,
  attachments: Attachment[],
): Promise<Outcome> {
  const id = await services.prefills.put(user, { ...prefill, attachments });
  const label = workflow ? "Open the form" : "Choose a workflow";
  const ticket: StartTicket = { source, ...(workflow && { workflow }), prefill: id };
  return { ...refuse("invalid", reason), blocks: offerBlocks(reason, label, ticket) };
}

async function tryToStart(
  interaction: Interaction,
  source: Source,
  { text, attachments, isLate, context, withWords }: Typed,
): Promise<Outcome | Incomplete> {
  const { name, pairs, problem } = readWords(text);
  const isCommand = source === "command";
  if (name.toLowerCase() === "help" && (isCommand || !problem)) return help(interaction);
  const [found, channel] = await Promise.all([find(interaction, name), channelOf(interaction)]);
  if ("ok" in found) {
    if (found.code !== "not_found") return found;
    if (isCommand || pairs.length > 0 || (name && !problem))
      return { reason: found.message, prefill: { context } };
    const reason = "To start a run, choose a workflow. To talk to a run, reply in its thread.";
    return { reason, prefill: { context: withWords } };
  }

  const { workflow } = found;
  const typed = inputsFrom(workflow.inputs, pairs);
  const attached = attachedInput(workflow.inputs, attachments);
  typed.inputs = { ...attached, ...typed.inputs };
  const environments = environmentsOf(interaction, workflow);
  const environment = environments.find((known) => known.toLowerCase() === typed.environment?.toLowerCase());
  const prefill = { inputs: typed.inputs, environment, context: problem ? withWords : context };
  const incomplete = (reason: string): Incomplete => ({ reason, workflow: workflow.name, prefill });
  const errors = { ...errorsInGiven(workflow.inputs, typed.inputs), ...typed.errors };
  if (typed.environment !== undefined && !environment) {
    errors.environment = `${quoted(typed.environment)} is not one that it runs in. ${suggestion(typed.environment, environments, "")}`;
  }
  const fault = problem ?? describeErrors(errors).replace(/[^.?]$/, "$&.");
  if (fault) return incomplete(`Nothing was started: ${fault}`);

  const fields = Object.entries(workflow.inputs);
  const isMissing = fields.some(([key, field]) => isRequired(field) && !Object.hasOwn(typed.inputs, key));
  if (isMissing || (fields.length > 0 && pairs.length === 0 && !attached))
    return { ...incomplete(`${workflow.name} has inputs to fill in.`), onlyLacksInputs: true };
  if (isLate)
    return incomplete(
      `${workflow.name} was not started, since so much time has passed. Start it if you still want it.`,
    );
  return start(interaction, { source, workflow: found, channel, attachments, ...prefill });
}

/** A message's files are the value of its workflow's file input, where that can mean only one thing. */
function attachedInput(fields: Fields, attachments: Attachment[]): JsonObject | undefined {
  const [only, other] = Object.entries(fields).filter(([, field]) => hasFormat(field, "file"));
  const names = attachments.filter(({ sharedBy }) => !sharedBy).map(({ name }) => name);
  if (!only || other || names.length === 0) return undefined;
  const [name, { type }] = only;
  if (type === "array") return { [name]: names };
  return names.length === 1 ? { [name]: names.join() } : undefined;
}

/** What is wrong with the values that were typed. One that is missing is for the form to ask. */
function errorsInGiven(fields: Fields, inputs: JsonObject): Record<string, string> {
  const checked = checkInputs(fields, inputs);
  return checked.ok
    ? {}
    : Object.fromEntries(Object.entries(checked.errors).filter(([name]) => Object.hasOwn(inputs, name)));
}

async function help(interaction: Interaction): Promise<Outcome> {
  const blocks = helpBlocks(interaction.services.engine.config.slack, await startableBy(interaction));
  return note("How to start a run", blocks);
}
