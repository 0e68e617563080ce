import type { KnownBlock, ModalView } from "@slack/types";
import type { Published } from "../../engine/ports.js";
import type { Source } from "../../engine/rules/state.js";
import { isRequired } from "../../engine/workflow/fields/fields.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import type { Fields, JsonObject, Workflow } from "../../engine/workflow/types.js";
import { formBlocks } from "../forms/render.js";
import { actions, button, code, context, inline, listOf, paragraph, section, truncate } from "../text.js";
import { modal } from "./modal.js";

export const startIds = {
  open: "start.open",
  picker: "start.picker",
  form: "start.form",
  goOn: "start.go_on",
} as const;

/** What a button or a dialog on the way to a start carries. */
export interface StartTicket {
  source: Source;
  workflow?: string;
  version?: number;
  /** The id of a stashed prefill. */
  prefill?: string;
  /** In place of that: where an agent proposed it. */
  proposal?: { run: string; entry: string };
}

/** The name of the environment's field. No input can have it. */
export const ENVIRONMENT = "(environment)";

/** The picker's field. The form takes the picker's place, and Slack would carry the choice into an input of that name. */
export const PICKED = "(workflow)";

/** Up to this many workflows are listed with their descriptions; more go in a menu that can be searched. */
const MOST_LISTED = 20;

export const pickerSchema = (names: string[]): JsonObject => ({
  type: "object",
  properties: { [PICKED]: { type: "string", title: "Workflow", ...(names.length > 0 && { enum: names }) } },
  required: [PICKED],
});

export function pickerModal(workflows: Workflow[], ticket: StartTicket): ModalView {
  const listed = workflows.length > MOST_LISTED ? [] : workflows;
  return modal({
    title: "Start a run",
    callbackId: startIds.picker,
    submit: "Next",
    close: "Cancel",
    metadata: stringifyJson(ticket),
    blocks: [
      ...formBlocks(pickerSchema(workflows.map(({ name }) => name))),
      ...listed.map(({ name, description }) => context(`*${inline(name)}*  ${inline(description)}`)),
    ],
  });
}

export function startFields({ inputs }: Workflow, environments: string[]): Fields {
  if (environments.length < 2) return inputs;
  return { [ENVIRONMENT]: { type: "string", title: "Environment", enum: environments }, ...inputs };
}

interface StartForm extends Published {
  schema: JsonObject;
  initial: JsonObject;
  environments: string[];
  /** Where a `channel` run's thread would be. */
  channel?: string;
  context?: string;
  files: string[];
  warning?: string;
}

export function startModal(form: StartForm, ticket: StartTicket): ModalView {
  const { workflow, version, environments } = form;
  const files = form.files.map((name) => code(name, 80));
  const readers =
    workflow.audience === "channel" && form.channel
      ? `:eyes: Anyone who can read <#${form.channel}> will be able to read this run.`
      : ":lock: Only this run's participants and admins will be able to read it, in a private channel.";
  return modal({
    title: workflow.name,
    callbackId: startIds.form,
    submit: "Start",
    close: "Cancel",
    metadata: stringifyJson({ ...ticket, workflow: workflow.name, version }),
    blocks: [
      ...(form.warning ? [section(`:warning: ${inline(form.warning, 1000)}`)] : []),
      paragraph(workflow.description || workflow.name),
      context(
        `${inline(workflow.name)} v${version}`,
        environments.length === 1 && `Environment: ${inline(environments.join())}`,
      ),
      context(readers),
      ...(form.context
        ? [context("The run is given this message"), paragraph(truncate(form.context, 500))]
        : []),
      ...(files.length > 0 ? [context(`The run is given ${listOf(files, 10)}`)] : []),
      ...formBlocks(form.schema, form.initial),
    ],
  });
}

export const offerBlocks = (text: string, label: string, ticket: StartTicket): KnownBlock[] => [
  paragraph(text),
  actions([button(label, startIds.open, stringifyJson(ticket))]),
];

export const goOnBlocks = (text: string, label: string, prefill: string): KnownBlock[] => [
  paragraph(text),
  actions([button(label, startIds.goOn, prefill)]),
];

export function helpBlocks(
  names: { runCommand: string; runsCommand: string },
  workflows: Workflow[],
): KnownBlock[] {
  const run = names.runCommand;
  const usage = [
    `${code(run)} lets you choose a workflow.`,
    `${code(`${run} NAME`)} starts one, or opens its form if it has inputs.`,
    `${code(`${run} NAME service=api note="two words"`)} starts it with those inputs. Add \`environment=NAME\` to choose where.`,
    `${code(names.runsCommand)} lists your runs.`,
    "You can also mention the bot with the same words, or send them to it directly.",
  ];
  const lines = workflows.slice(0, MOST_LISTED).map(({ name, description, inputs }) => {
    const keys = Object.entries(inputs).map(([key, field]) =>
      isRequired(field) ? `${key}=…` : `[${key}=…]`,
    );
    return context(code([run, name, listOf(keys, 6, " ")].join(" ").trim()), inline(description));
  });
  const more = workflows.length - lines.length;
  return [
    section(usage.join("\n")),
    section(lines.length > 0 ? "*Workflows that you can start*" : "There is no workflow that you can start."),
    ...lines,
    ...(more > 0 ? [context(`${code(run)} shows ${more} more.`)] : []),
  ];
}
