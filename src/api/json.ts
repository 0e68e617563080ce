import type { FastifyInstance } from "fastify";
import { serializerCompiler } from "fastify-type-provider-zod";
import { z } from "zod";
import { mark, markText, parseJson, unmarkText } from "../../engine/workflow/json-text.js";
import { isShallow } from "../../engine/workflow/json.js";
import type { Json } from "../../engine/workflow/types.js";

const MOST_LEVELS = 32;

/** Fastify's own reading and writing of JSON, but without rounding long numbers. */
export function useExactJson(api: FastifyInstance): void {
  const parse = api.getDefaultJsonParser("error", "error");
  api.addContentTypeParser<string>("application/json", { parseAs: "string" }, (request, body, done) => {
    void parse(request, body, (error, rounded) =>
      done(error, error || markText(body) === body ? rounded : parseJson(body.trim())),
    );
  });
  api.setSerializerCompiler((route) => {
    const serialize = serializerCompiler(route as Parameters<typeof serializerCompiler>[0]);
    return (answer) => unmarkText(serialize(mark(answer)));
  });
}

/** The most that an outside program may put into a run's log with one request. */
export const REPORT_LIMIT = 256 * 1024;

/** Any JSON that is not nested deeply enough to overflow the stack of whatever walks it later. */
export const shallowJson = z
  .unknown()
  .refine(
    (value) => isShallow(value, MOST_LEVELS),
    `Nest it at most ${MOST_LEVELS} levels deep`,
  ) as z.ZodType<Json>;
