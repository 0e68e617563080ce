// POST /hooks/NAME.
import { isUtf8 } from "node:buffer";
import { mapValues, omit } from "es-toolkit/object";
import type { FastifyPluginAsync } from "fastify";
import { LRUCache } from "lru-cache";
import type { Config } from "../../engine/config.js";
import type { Deliveries } from "../../engine/triggers/deliveries.js";
import { jsonIn } from "../../engine/workflow/json-text.js";
import type { Json } from "../../engine/workflow/types.js";
import { shallowJson } from "../api/json.js";
import { Problem } from "../api/problem.js";
import { type Headers, isGenuine, verifiers } from "./signatures.js";

const BODY_LIMIT = 1024 * 1024;
const idHeaders = ["x-github-delivery", "webhook-id", "idempotency-key"];
const credentialHeaders = ["authorization", "proxy-authorization", "cookie"];

/** Throws a Problem unless the body is JSON that can be stored as it came. */
export function eventIn(body: Buffer): Json {
  const text = new TextDecoder().decode(body);
  // GitHub sends a form unless it is told otherwise.
  const json = text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text;
  const event = isUtf8(body) ? jsonIn(json) : undefined;
  if (event === undefined) throw new Problem(400, "The body is not JSON. Send one JSON value, in UTF-8.");
  const { error } = shallowJson.safeParse(event);
  if (error) throw new Problem(400, `The body is nested too deeply. ${error.issues[0]?.message}.`);
  return event as Json;
}

export function hooksRoute({ webhooks, limits }: Config, deliveries: Deliveries): FastifyPluginAsync {
  // Counted in each process, and only once the signature holds, so that a stranger cannot use it up.
  const rates = new LRUCache<string, { count: number }>({ max: 10_000, ttl: 60_000 });

  function count(name: string): void {
    const rate = rates.get(name) ?? { count: 0 };
    if (!rate.count) rates.set(name, rate);
    if (++rate.count <= limits.eventsPerMinute) return;
    throw new Problem(
      429,
      `This webhook has had ${limits.eventsPerMinute} deliveries within a minute, which is the limit (limits.eventsPerMinute). Send this one again in a minute.`,
    );
  }

  return async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", { parseAs: "buffer" }, (_, body, done) => done(null, body));
    scope.post<{ Params: { name: string }; Body?: Buffer }>(
      "/hooks/:name",
      { bodyLimit: BODY_LIMIT },
      async ({ params: { name }, body = Buffer.alloc(0), headers: given }, reply) => {
        const webhook = Object.hasOwn(webhooks, name) ? webhooks[name] : undefined;
        if (!webhook)
          throw new Problem(404, "There is no such webhook. Add it under webhooks in threadrun.yml.");
        const headers: Headers = mapValues({ ...given }, String);
        const verifier = verifiers[webhook.verify.scheme];
        if (!isGenuine(verifier, webhook.verify.secret, body, headers))
          throw new Problem(
            401,
            `The signature does not hold. ${verifier.fix}, using this webhook's secret in threadrun.yml.`,
          );
        count(name);
        const event = eventIn(body);
        const ids = [verifier.signedId?.(headers, event), ...idHeaders.map((header) => headers[header])];
        const stored = await deliveries.receive({
          sender: { webhook: name },
          id: ids.find((id): id is string => typeof id === "string" && id !== ""),
          event,
          headers: omit(headers, [verifier.header, ...credentialHeaders]),
        });
        return reply.code(202).send(stored);
      },
    );
  };
}
