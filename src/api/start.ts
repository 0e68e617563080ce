// A start that a program asks for, over the API or MCP.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { environmentsFor } from "../../engine/config.js";
import type { Engine } from "../../engine/engine.js";
import { lookUpIn, withIds } from "../../engine/rules/lookups.js";
import type { Actor } from "../../engine/rules/people.js";
import type { RunState } from "../../engine/rules/state.js";
import { isPassing } from "../../engine/runtime/starting.js";
import { createRedactor } from "../../engine/secrets.js";
import { nobody } from "../../engine/workflow/cel-lookups.js";
import { checkInputs } from "../../engine/workflow/fields/fields.js";
import { channelId } from "../../engine/workflow/shapes.js";
import { asSentence, quoted } from "../../engine/workflow/suggest.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { accept, Problem } from "./problem.js";
import { type ApiParts, readableRun } from "./route.js";

/** MCP and the command line show this too, and the latter makes up a key if it is given none. */
const KEY_IS_USED = "If you gave a key, it will always get this answer, so use a new one for the next try.";

export const startBody = z.strictObject({
  workflow: z.string().min(1),
  inputs: z.record(z.string(), z.unknown()).nullish(),
  files: z
    .record(z.string(), z.string())
    .nullish()
    .describe("Text files by name, for inputs with `format: file` to name."),
  channel: z
    .string()
    .min(1)
    .max(100)
    .nullish()
    .describe("A channel's id or name, for a workflow with `audience: channel`."),
  for: z
    .string()
    .trim()
    .min(1)
    .max(320)
    .nullish()
    .describe("The Slack id or email of the person on whose behalf this asks."),
  environment: z.string().min(1).nullish(),
});

export type StartBody = z.infer<typeof startBody>;

/** Throws a `Problem` if it is refused. */
export async function startRun(
  parts: ApiParts,
  actor: Actor,
  body: StartBody,
  key?: string,
): Promise<RunState> {
  const { engine } = parts;
  const channel = body.channel ? await channelIdOf(parts, body.channel.trim(), actor) : undefined;
  const started = await engine.start({
    user: actor.id,
    for: body.for ?? undefined,
    source: "api",
    workflow: body.workflow,
    inputs: (body.inputs ?? {}) as JsonObject,
    texts: body.files ?? undefined,
    channel,
    environment: body.environment ?? undefined,
    // The prefix keeps a caller's keys apart from those that Slack's starts and schedules use.
    key: key && `api/${key}`,
  });
  if (!started.ok && key && !isPassing(started))
    accept({ ...started, message: `${asSentence(started.message)} ${KEY_IS_USED}` });
  const { run, isRepeat } = accept(started);
  const state = await readableRun(engine, actor, run);
  if (isRepeat && !wasStartedBy(engine, state, { ...body, channel })) {
    throw new Problem(
      422,
      "This Idempotency-Key was already used with a different body. Use a new key for a new run.",
    );
  }
  return state;
}

async function channelIdOf(parts: ApiParts, given: string, { id: user }: Actor): Promise<string> {
  if (channelId.safeParse(given).success) return given;
  const id = await parts.directory.channelNamed(given, user).catch((error: Error) => {
    throw new Problem(503, error.message);
  });
  if (id) return id;
  const fix = "Give the id or name of one that both are in. The bot joins with /invite @Threadrun.";
  const message = `This token's user and the bot share no channel named ${quoted(given)}. ${fix}`;
  throw new Problem(400, message, { errors: { channel: message } });
}

/** The run's own record is the memory of the key, so it holds the inputs as they were redacted. */
function wasStartedBy({ config }: Engine, state: RunState, body: StartBody): boolean {
  const fields = state.workflow.inputs;
  const given = checkInputs(fields, createRedactor(config.secrets).json(body.inputs ?? {}));
  const inputs = withIds(fields, given, (lookup) => lookUpIn(state)(lookup) ?? nobody(lookup.name));
  const [defaultEnvironment] = environmentsFor(config, state.workflow);
  const isSameName = (one = "", other: string): boolean => one.toLowerCase() === other.trim().toLowerCase();
  return (
    isSameName(state.workflow.name, body.workflow) &&
    isSameName(state.environment.name, body.environment ?? defaultEnvironment?.name ?? "") &&
    isSameName(state.onBehalfOf?.[body.for?.includes("@") ? "email" : "id"], body.for ?? "") &&
    state.startedIn === body.channel &&
    inputs.ok &&
    isDeepStrictEqual(inputs.values, state.inputs)
  );
}
