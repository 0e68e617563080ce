// What every route file shares.
import type {
  FastifyBaseLogger,
  FastifyInstance,
  FastifySchema,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import { z } from "zod";
import type { SlackDirectory } from "../../bot/directory/directory.js";
import type { Engine } from "../../engine/engine.js";
import type { Blobs } from "../../engine/ports.js";
import { readRun } from "../../engine/queries/runs.js";
import type { Actor } from "../../engine/rules/people.js";
import type { RunState } from "../../engine/rules/state.js";
import type { Signals } from "../../engine/signals/signals.js";
import type { Workers } from "../../engine/workers/workers.js";
import { accept, Problem } from "./problem.js";

export type Api = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export interface ApiParts {
  engine: Engine;
  blobs: Blobs;
  signals: Signals;
  workers: Workers;
  directory: Pick<SlackDirectory, "channelNamed">;
  /** Aborted when the server begins to close. A request that waits must then end. */
  closing: AbortSignal;
}

/** A route's options: its name and summary in the OpenAPI document, and what it takes and gives. */
export const operation = <Schema extends FastifySchema>(
  operationId: string,
  summary: string,
  schema: Schema,
): { schema: Schema } => ({ schema: { operationId, summary, ...schema } });

export const idempotencyHeaders = z.looseObject({
  "idempotency-key": z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe("Repeating a request under the same key has no further effect."),
});

export const runParams = z.object({ id: z.string() });

export async function readableRun(engine: Engine, actor: Actor, id: string): Promise<RunState> {
  const state = await readRun(engine, actor, id);
  const setAside = !state && (await engine.queries.setAside(actor, id));
  if (setAside) accept(setAside.refusal);
  if (!state) throw new Problem(404, "There is no such run, or this token's user may not read it.");
  return state;
}
