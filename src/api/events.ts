import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Engine } from "../../engine/engine.js";
import { eventsOf, runEventSchema } from "../../engine/queries/events.js";
import { readRun } from "../../engine/queries/runs.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { actorOf } from "./auth.js";
import { type Api, type ApiParts, operation, readableRun, runParams } from "./route.js";

/** The log is polled, so that a stream sees the commits of every process. */
const POLL = 250;
/** Proxies close a connection that is silent for long. */
const KEEP_ALIVE = 15_000;
const RECONNECT = 1000;

const eventId = z.coerce.number().int().min(0).optional();

export function eventRoutes(api: Api, { engine, closing }: ApiParts): void {
  api.get(
    "/runs/:id/events",
    operation("listEvents", "List a run's events, or follow them with `Accept: text/event-stream`", {
      params: runParams,
      querystring: z.strictObject({ after: eventId.describe("Only events with a higher id.") }),
      headers: z.looseObject({ "last-event-id": eventId }),
      response: {
        200: {
          description: "The events, oldest first.",
          content: {
            "application/json": { schema: z.object({ events: z.array(runEventSchema) }) },
            "text/event-stream": { schema: z.unknown() },
          },
        },
        204: z.undefined().describe("The stream has nothing more to give."),
      },
    }),
    async ({ actor, params: { id }, query, headers }, reply) => {
      const state = await readableRun(engine, actor, id);
      const after = headers["last-event-id"] ?? query.after ?? 0;
      if (!/text\/event-stream/i.test(String(headers.accept)))
        return { events: await eventsOf(engine, state, after) };
      // An EventSource reconnects after any other answer.
      if (state.finishedAt !== undefined && (await eventsOf(engine, state, after)).length === 0)
        return reply.code(204).send();
      const isOver = (): boolean => closing.aborted || reply.raw.destroyed;
      return reply
        .type("text/event-stream")
        .header("x-accel-buffering", "no")
        .send(Readable.from(follow(engine, actor.id, id, after, isOver)));
    },
  );
}

/** Ends with the run, or when the user may no longer read it. */
async function* follow(
  engine: Engine,
  user: string,
  run: string,
  after: number,
  isOver: () => boolean,
): AsyncGenerator<string> {
  let position = 0;
  for (let keptAliveAt = 0; !isOver(); await sleep(POLL)) {
    if (Date.now() - keptAliveAt > KEEP_ALIVE) {
      keptAliveAt = Date.now();
      yield `retry: ${RECONNECT}\n\n`;
    }
    const state = await readRun(engine, await actorOf(engine, user, true), run);
    if (!state) return;
    if (state.position === position) continue;
    position = state.position;
    const isFinished = state.finishedAt !== undefined;
    for (const event of await eventsOf(engine, state, after)) {
      after = event.id;
      yield `id: ${event.id}\ndata: ${stringifyJson(event)}\n\n`;
    }
    if (isFinished) return;
  }
}
