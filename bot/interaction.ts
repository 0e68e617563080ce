// What a person did in Slack, as a handler is given it. The answer is the handler's return value: see reply.ts.
import type { ViewOutput } from "@slack/bolt";
import { readRun } from "../engine/queries/runs.js";
import { noSuchRun } from "../engine/rules/access.js";
import { type Refusal, refuse } from "../engine/rules/commands.js";
import type { Actor } from "../engine/rules/people.js";
import type { RunState } from "../engine/rules/state.js";
import { checkValues, describeErrors } from "../engine/workflow/fields/fields.js";
import type { JsonObject } from "../engine/workflow/types.js";
import { readForm } from "../views/forms/read.js";
import { DirectoryError } from "./directory/directory.js";
import type { Origin } from "./private-note.js";
import type { Services } from "./services.js";

export interface Interaction {
  services: Services;
  user: string;
  /** The same each time Slack delivers it, so that it counts once. */
  id: string;
  origin: Origin;
  /** Slack's permit to open one dialog. `expiresAt` is by `performance.now()`. */
  trigger?: { id: string; expiresAt: number };
  /** The open dialog that it came from. */
  dialog?: ViewOutput;
}

export interface Click extends Interaction {
  actionId: string;
  /** A button's value, or the chosen option's. */
  value: string;
  /** The message that it was in. */
  card?: { channel: string; ts: string; responseUrl: string };
}

export interface Submission extends Interaction {
  dialog: ViewOutput;
  metadata: string;
}

export interface SlashCommand extends Interaction {
  /** As Slack sent it; see `decodeText`. */
  text: string;
}

export const isSubmission = (interaction: Interaction): boolean => "metadata" in interaction;

export const hasLiveTrigger = ({ trigger }: Interaction): boolean =>
  trigger !== undefined && performance.now() < trigger.expiresAt;

export async function actorOf({ services, user }: Interaction): Promise<Actor> {
  const actor = await services.directory.actor(user);
  if (actor) return actor;
  throw new DirectoryError("Slack does not show your account to this app, so you cannot use it.");
}

/** A run, and a person who may read it. */
export interface ReadableRun {
  state: RunState;
  actor: Actor;
}

export async function readableRun(interaction: Interaction, run = ""): Promise<ReadableRun | Refusal> {
  const actor = await actorOf(interaction);
  const state = await readRun(interaction.services.engine, actor, run);
  if (state) return { state, actor };
  return (await interaction.services.engine.queries.setAside(actor, run))?.refusal ?? noSuchRun;
}

/** What was typed into `formBlocks(schema)`, checked against `bounds`. */
export function submitted(
  { dialog }: Submission,
  schema: JsonObject,
  bounds = schema,
): { ok: true; values: JsonObject } | Refusal {
  const { values, errors } = readForm(schema, dialog.state.values);
  const checked = checkValues(bounds, values);
  const all = { ...(!checked.ok && checked.errors), ...errors };
  return checked.ok && Object.keys(all).length === 0 ? checked : refuse("invalid", describeErrors(all), all);
}
