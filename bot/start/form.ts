import { mapValues } from "es-toolkit/object";
import type { ModalView } from "@slack/types";
import { environmentsFor } from "../../engine/config.js";
import type { StartRequest } from "../../engine/engine.js";
import type { Published } from "../../engine/ports.js";
import { workflowsFor } from "../../engine/queries/startable.js";
import { mayStart } from "../../engine/rules/access.js";
import { type Refusal, refuse } from "../../engine/rules/commands.js";
import { filesNamedIn, schemaOf } from "../../engine/workflow/fields/fields.js";
import { quoted, suggestion } from "../../engine/workflow/suggest.js";
import type { JsonObject, Workflow } from "../../engine/workflow/types.js";
import { workflowForm } from "../../views/forms/controls.js";
import { readForm } from "../../views/forms/read.js";
import {
  ENVIRONMENT,
  pickerModal,
  startFields,
  startModal,
  type StartTicket,
} from "../../views/modals/start.js";
import { actorOf, type Interaction, type Submission, submitted } from "../interaction.js";
import type { Outcome } from "../reply.js";
import { start } from "./confirm.js";
import type { Prefill } from "./prefills.js";

export const expired = refuse(
  "closed",
  "This was left for more than a day. Start again from the command or the message.",
);

export async function startableBy(interaction: Interaction): Promise<Workflow[]> {
  return workflowsFor(interaction.services.engine.library, await actorOf(interaction));
}

export async function pickerFor(interaction: Interaction, ticket: StartTicket): Promise<ModalView | Refusal> {
  const workflows = await startableBy(interaction);
  if (workflows.length > 0) return pickerModal(workflows, ticket);
  return refuse(
    "forbidden",
    "There is no workflow that you can start. An admin can give you the requester role, or add one.",
  );
}

/** The workflow of that name, if this person may start it. */
export async function find(interaction: Interaction, name: string): Promise<Published | Refusal> {
  const [actor, published] = await Promise.all([
    actorOf(interaction),
    interaction.services.engine.library.current(name),
  ]);
  if (!published) {
    const names = (await startableBy(interaction)).map((workflow) => workflow.name);
    return refuse(
      "not_found",
      `There is no workflow named ${quoted(name)}. ${suggestion(name, names, "An admin can add one.")}`,
    );
  }
  if (mayStart(published.workflow, actor)) return published;
  const fix = actor.roles.includes("requester") ? "add you to its initiators" : "give you the requester role";
  return refuse("forbidden", `You may not start ${published.workflow.name}. An admin can ${fix}.`);
}

/**
 * A direct message is no place for a thread that others must read. Nor is another run's channel, which
 * keeps them out and will be archived. The run then gets a private channel.
 */
export async function channelOf({ origin, services }: Interaction): Promise<string | undefined> {
  const { channel, isDirect } = origin;
  return !channel || isDirect || (await services.delivery.channels.ownerOf(channel)) ? undefined : channel;
}

/** Nobody should fill in a form only to hear that the run cannot start in any of its environments. */
export async function objectionToForm(
  interaction: Interaction,
  request: Pick<StartRequest, "source" | "channel"> & { workflow: Exclude<StartRequest["workflow"], string> },
): Promise<Refusal | undefined> {
  const { workflow } = request;
  const actor = await actorOf(interaction);
  const objections = await Promise.all(
    environmentsOf(interaction, "draft" in workflow ? workflow.draft : workflow.workflow).map((environment) =>
      interaction.services.engine.foreseeStart(actor, { ...request, environment }),
    ),
  );
  return objections.every(Boolean) ? objections[0] : undefined;
}

export async function formFor(
  interaction: Interaction,
  ticket: StartTicket,
  prefill: Prefill,
  warning?: string,
): Promise<ModalView | Refusal> {
  const { inputs, environment, context, attachments = [] } = prefill;
  const found = await find(interaction, ticket.workflow ?? "");
  if ("ok" in found) return found;
  const channel = await channelOf(interaction);
  const objection = await objectionToForm(interaction, { source: ticket.source, workflow: found, channel });
  if (objection) return objection;
  const { schema, environments } = shapeOf(interaction, found.workflow, prefill);
  const initial = { ...inputs, [ENVIRONMENT]: environment ?? environments[0] ?? null };
  const files = attachments.map(({ name }) => name);
  return startModal({ ...found, schema, initial, environments, channel, context, files, warning }, ticket);
}

export async function submitStart(submission: Submission, ticket: StartTicket): Promise<ModalView | Outcome> {
  const [found, prefill] = await Promise.all([
    find(submission, ticket.workflow ?? ""),
    submission.services.prefills.get(submission.user, ticket.prefill),
  ]);
  if ("ok" in found) return found;
  if (!prefill) return expired;
  const { schema } = shapeOf(submission, found.workflow, prefill);
  // The form said who would be able to read the run, and a new version may say otherwise.
  if (found.version !== ticket.version) {
    const typed = split(readForm(schema, submission.dialog.state.values).values);
    const warning = "This workflow changed while the form was open. Check it, and press Start again.";
    return formFor(submission, ticket, { ...prefill, ...typed }, warning);
  }
  const form = submitted(submission, schema);
  if (!form.ok) return form;
  return start(submission, {
    source: ticket.source,
    workflow: found,
    channel: await channelOf(submission),
    context: prefill.context,
    attachments: prefill.attachments,
    ...split(form.values),
  });
}

export function environmentsOf({ services }: Interaction, workflow: Workflow): string[] {
  return environmentsFor(services.engine.config, workflow).map(({ name }) => name);
}

/** Slack cannot show an upload field as filled in, so a file that came with the message is its default. */
function shapeOf(
  interaction: Interaction,
  workflow: Workflow,
  { inputs = {}, attachments = [] }: Prefill,
): { schema: JsonObject; environments: string[] } {
  const environments = environmentsOf(interaction, workflow);
  const fields = mapValues(startFields(workflow, environments), (field, key) => {
    const names = filesNamedIn({ [key]: field }, inputs);
    const isAttached =
      names.length > 0 && names.every((name) => attachments.some((file) => file.name === name));
    return isAttached ? { ...field, default: inputs[key] ?? null } : field;
  });
  return { schema: workflowForm(schemaOf(fields)), environments };
}

function split({ [ENVIRONMENT]: environment, ...inputs }: JsonObject): {
  inputs: JsonObject;
  environment?: string;
} {
  return { inputs, environment: typeof environment === "string" ? environment : undefined };
}
