import { isValidSlackRequest } from "@slack/bolt";
import type { FastifyPluginAsync, FastifyRequest } from "fastify";
import { jsonIn } from "../../engine/workflow/json-text.js";
import { isObject } from "../../engine/workflow/json.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import type { Dispatcher } from "./dispatch.js";

/** A payload carries its whole view: up to 250 kB, and several times that once form-encoded. */
const BODY_LIMIT = 2 * 1024 * 1024;
const CLOCK_TOLERANCE_SECONDS = 300;

export function httpReceiver(dispatcher: Dispatcher, signingSecret: string): FastifyPluginAsync {
  return async (fastify) => {
    // The signature is over the bytes as they came.
    fastify.removeAllContentTypeParsers();
    fastify.addContentTypeParser("*", { parseAs: "string" }, (_request, body, done) => done(null, body));

    fastify.post<{ Body?: string }>("/slack/events", { bodyLimit: BODY_LIMIT }, async (request, reply) => {
      const text = request.body ?? "";
      if (!isSigned(request, text, signingSecret)) {
        request.log.warn(
          "Refused a request that Slack did not sign. Check SLACK_SIGNING_SECRET and the clock.",
        );
        return reply.code(401).send("The signature is wrong, or its time is more than five minutes off.");
      }
      const payload = payloadOf(text, request.headers["content-type"]);
      if (!payload) return reply.code(400).send("The body is not a Slack payload.");
      if (payload.type === "url_verification") return { challenge: payload.challenge };
      if (payload.ssl_check) return "";
      const acknowledgement = await dispatcher.dispatch(payload);
      if (!acknowledgement) return reply.code(503).send("Not stored yet. Send it again.");
      return acknowledgement.body ?? "";
    });
  };
}

function isSigned({ headers }: FastifyRequest, body: string, signingSecret: string): boolean {
  const timestamp = Number(headers["x-slack-request-timestamp"]);
  // Bolt refuses old timestamps only, and one from the future could be replayed until then.
  if (!(timestamp - Date.now() / 1000 <= CLOCK_TOLERANCE_SECONDS)) return false;
  return isValidSlackRequest({
    signingSecret,
    body,
    headers: {
      "x-slack-signature": String(headers["x-slack-signature"]),
      "x-slack-request-timestamp": timestamp,
    },
  });
}

function payloadOf(text: string, contentType = ""): JsonObject | undefined {
  const fields = contentType.includes("json")
    ? { payload: text }
    : Object.fromEntries(new URLSearchParams(text));
  if (fields.payload === undefined) return fields;
  const payload = jsonIn(fields.payload);
  return isObject(payload) ? payload : undefined;
}
