import { z } from "zod";
import { readRun } from "../../engine/queries/runs.js";
import { iso } from "../../engine/queries/shapes.js";
import type { Actor } from "../../engine/rules/people.js";
import type { SignalRecord } from "../../engine/signals/records.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { REPORT_LIMIT, shallowJson } from "./json.js";
import { accept, Problem } from "./problem.js";
import { type Api, type ApiParts, idempotencyHeaders, operation } from "./route.js";

const name = z.string().min(1).max(200);
const key = z.string().max(500);

const sendBody = z.strictObject({
  name,
  key: z
    .preprocess(
      (given) => (typeof given === "bigint" ? String(given) : given),
      z.union([key, z.int()]).nullish(),
    )
    .optional()
    .describe("A whole number counts as its digits."),
  payload: shallowJson.optional().describe("The output of the task that takes it."),
});

const listQuery = z.strictObject({
  name: name.optional(),
  key: key.optional(),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});

const signalSchema = z.object({
  id: z.string(),
  name: z.string(),
  key: z.string(),
  status: z.enum(["unmatched", "consumed"]),
  sender: z.string(),
  sentAt: z.iso.datetime(),
  expiresAt: z.iso.datetime(),
  payload: z.unknown().optional().describe("Until it is consumed."),
  run: z.string().optional().describe("The run that consumed it, if the caller may read that."),
});

export function signalRoutes(api: Api, { engine, signals }: ApiParts): void {
  api.post(
    "/signals",
    {
      bodyLimit: REPORT_LIMIT,
      ...operation("sendSignal", "Send a signal to the run that waits for it, now or within 24 hours", {
        headers: idempotencyHeaders,
        body: sendBody,
        response: { 202: signalSchema },
      }),
    },
    async ({ actor, body, headers }, reply) => {
      const given = { name: body.name, key: String(body.key ?? ""), payload: body.payload ?? {} };
      const { signal, isSame } = accept(await signals.send(actor, given, headers["idempotency-key"]));
      if (!isSame) {
        throw new Problem(
          422,
          "This Idempotency-Key was already used with a different body. Use a new key for a new signal.",
        );
      }
      return reply
        .code(202)
        .header("location", `/api/signals/${signal._id}`)
        .send(await shown(actor, signal));
    },
  );

  api.get(
    "/signals",
    operation(
      "listUnmatchedSignals",
      "List the caller's unmatched signals, or for an admin everyone's, newest first",
      { querystring: listQuery, response: { 200: z.object({ signals: z.array(signalSchema) }) } },
    ),
    async ({ actor, query: { limit, ...where } }) => {
      const found = await signals.unmatched(actor, limit, where);
      return { signals: await Promise.all(found.map((signal) => shown(actor, signal))) };
    },
  );

  api.get(
    "/signals/:id",
    operation("getSignal", "See what became of a signal", {
      params: z.object({ id: z.string() }),
      response: { 200: signalSchema },
    }),
    async ({ actor, params: { id } }) => {
      const signal = await signals.get(actor, id);
      if (signal) return shown(actor, signal);
      throw new Problem(404, "There is no such signal, it is over 24 hours old, or someone else sent it.");
    },
  );

  async function shown(viewer: Actor, signal: SignalRecord): Promise<z.infer<typeof signalSchema>> {
    const { _id: id, name, key, sender, payload, run } = signal;
    return {
      id,
      name,
      key,
      sender,
      status: signal.status === "consumed" ? "consumed" : "unmatched",
      sentAt: iso(signal.sentAt),
      expiresAt: signal.expiresAt.toISOString(),
      payload: payload && (parseJson(payload) as unknown),
      run: run && (await readRun(engine, viewer, run))?.id,
    };
  }
}
