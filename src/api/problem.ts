// Errors as RFC 9457 problem details.
import { STATUS_CODES } from "node:http";
import truncate from "es-toolkit/compat/truncate";
import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import { hasZodFastifySchemaValidationErrors } from "fastify-type-provider-zod";
import { mongo } from "mongoose";
import { z } from "zod";
import type { Refusal, RefusalCode } from "../../engine/rules/commands.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";

const MOST_FAULTS = 20;

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string().describe("The cause and the fix."),
  errors: z.record(z.string(), z.string()).optional().describe("What is wrong, by field."),
  run: z.string().optional().describe("The run that holds the lock, if the caller may read it."),
  thread: z.string().optional().describe("A link to that run's thread, if the caller can open its channel."),
});

type Extensions = Pick<z.infer<typeof problemSchema>, "errors" | "run" | "thread">;

export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly extensions: Extensions = {},
  ) {
    super(detail);
  }
}

const statuses: Record<RefusalCode, number> = {
  invalid: 400,
  forbidden: 403,
  not_found: 404,
  closed: 409,
  conflict: 409,
  rate_limited: 429,
  unavailable: 503,
};

/** The result if the engine accepted, else the refusal is thrown as a Problem. */
export function accept<Accepted extends { ok: true }>(result: Accepted | Refusal): Accepted {
  if (result.ok) return result;
  throw new Problem(statuses[result.code], result.message, {
    errors: result.fields,
    run: result.run,
    thread: result.thread,
  });
}

const headersFor: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  429: { "retry-after": "60" },
  503: { "retry-after": "5" },
};

export function sendProblem(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
  const { status, message, extensions } = problemOf(error, request);
  if (status === 500) request.log.error({ err: error, route: request.routeOptions.url }, "A request failed");
  const body = { type: "about:blank", title: STATUS_CODES[status], status, detail: message, ...extensions };
  void reply
    .code(status)
    .headers(headersFor[status] ?? {})
    .type("application/problem+json")
    .send(stringifyJson(body));
}

export function unknownRoute({ method }: FastifyRequest): never {
  throw new Problem(404, `There is no ${method} route at this path. GET /api/openapi.json lists the routes.`);
}

export function outage({ method }: FastifyRequest): Problem {
  const fix =
    method === "GET"
      ? "Try again."
      : "The change may still take effect, so try again with the same Idempotency-Key.";
  return new Problem(503, `MongoDB is not answering. ${fix}`);
}

function problemOf(error: FastifyError, request: FastifyRequest): Problem {
  if (error instanceof Problem) return error;
  if (hasZodFastifySchemaValidationErrors(error)) {
    // Both may quote the caller's own keys, of any length and number.
    const faults = error.validation
      .slice(0, MOST_FAULTS)
      .map(({ instancePath, message = "" }) => [
        truncate(instancePath.slice(1) || (error.validationContext ?? ""), { length: 200 }),
        truncate(message, { length: 500 }),
      ]);
    const detail = faults.map(([field, message]) => `${field}: ${message}.`).join(" ");
    return new Problem(400, `The request is not valid. ${detail}`, { errors: Object.fromEntries(faults) });
  }
  if (isOutage(error)) return outage(request);
  if (error.statusCode === 413) {
    return new Problem(
      413,
      `The body is larger than the limit of ${request.routeOptions.bodyLimit} bytes. Send less.`,
    );
  }
  if (error.statusCode === 415)
    return new Problem(415, 'Send JSON, with the header "Content-Type: application/json".');
  if (error.statusCode && error.statusCode < 500) return new Problem(error.statusCode, error.message);
  return new Problem(
    500,
    `Threadrun failed. An admin will find the cause in its log, under request ${request.id}.`,
  );
}

const isOutage = (error: Error): boolean =>
  error instanceof mongo.MongoNetworkError || error.name.endsWith("ServerSelectionError");
