import type { StartRequest } from "../../engine/engine.js";
import { type Drafts, lacksRole } from "../../engine/library/drafts.js";
import { mayStart } from "../../engine/rules/access.js";
import { type Refusal, refuse } from "../../engine/rules/commands.js";
import { firstRunOf } from "../../engine/rules/lookup.js";
import { type Actor, personOf } from "../../engine/rules/people.js";
import type { RunState } from "../../engine/rules/state.js";
import { quoted } from "../../engine/workflow/suggest.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import type { Successor } from "../../views/details/again.js";
import { recapOf } from "../../views/details/transcript.js";
import type { ReadableRun } from "../interaction.js";
import type { Services } from "../services.js";

/** A finished run, one of its readers, and what they would start from it. */
export interface Found extends ReadableRun {
  today: Successor;
}

export interface LinkedStart {
  kind: "retry" | "follow_up";
  inputs: JsonObject;
  message?: string;
}

async function draftOf(drafts: Drafts, name: string, actor: Actor): Promise<Successor | Refusal> {
  const found = lacksRole(actor, "start a test run", ["developer"]) ?? (await drafts.read(actor, name));
  const checked = found.ok ? await drafts.check(name, found.text) : found;
  return checked.ok ? { workflow: checked.workflow, version: null } : checked;
}

/** Today's version of the run's workflow, or for a test run today's draft, if this reader of the run may start a linked one. */
export async function successorOf(
  { engine, drafts }: Pick<Services, "engine" | "drafts">,
  state: RunState,
  actor: Actor,
): Promise<Successor | Refusal> {
  const name = quoted(state.workflow.name);
  if (state.finishedAt === undefined)
    return refuse("conflict", "This run has not finished. Wait for its end, or cancel it first.");
  if (state.test) return draftOf(drafts, state.workflow.name, actor);
  const today = await engine.library.current(state.workflow.name);
  if (!today)
    return refuse(
      "not_found",
      `No workflow ${name} is published now. Workflows in App Home shows those that are.`,
    );
  return mayStart(today.workflow, actor)
    ? today
    : refuse("forbidden", `You may not start ${name}. Ask someone who may, such as this run's initiator.`);
}

export async function linkedRequest(
  { delivery }: Services,
  { state, actor, today }: Found,
  { kind, inputs, message }: LinkedStart,
): Promise<StartRequest> {
  const isPrivate = state.audience === "participants";
  const request = message ? `\n\n${actor.name} now asks:\n${message}` : "";
  return {
    user: actor.id,
    workflow: state.test ? { draft: today.workflow, test: state.test } : state.workflow.name,
    inputs,
    source: "follow_up",
    environment: state.environment.name,
    isPrivate,
    channel: isPrivate ? undefined : ((await delivery.channels.load(state.id)).channel ?? state.channel),
    context: kind === "retry" ? state.context : recapOf(state) + request,
    link: {
      kind,
      run: state.id,
      conversation: firstRunOf(state),
      ...(kind === "retry"
        ? { message: state.link?.message, firstSource: state.link?.firstSource ?? state.source }
        : { message: message ? { by: personOf(actor), text: message } : undefined }),
    },
  };
}
