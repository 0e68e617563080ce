import type { FastifyInstance } from "fastify";
import { validatorCompiler, type ZodTypeProvider } from "fastify-type-provider-zod";
import { requireToken } from "./auth.js";
import { eventRoutes } from "./events.js";
import { fileRoutes } from "./files.js";
import { useExactJson } from "./json.js";
import { describeRoutes } from "./openapi.js";
import { unknownRoute } from "./problem.js";
import type { ApiParts } from "./route.js";
import { runRoutes } from "./runs.js";
import { signalRoutes } from "./signals.js";
import { workerRoutes } from "./workers.js";
import { workflowRoutes } from "./workflows.js";

/** Everything under /api. */
export async function registerApi(scope: FastifyInstance, parts: ApiParts): Promise<void> {
  const api = scope.withTypeProvider<ZodTypeProvider>();
  api.setValidatorCompiler(validatorCompiler);
  useExactJson(api);
  api.addHook("onRequest", requireToken(parts.engine));
  api.addHook("onRequest", async ({ headers }, reply) => {
    // Many clients announce JSON on every request, also on one that has no body.
    if (!headers["transfer-encoding"] && !Number(headers["content-length"])) delete headers["content-type"];
    void reply.header("cache-control", "no-store").header("x-content-type-options", "nosniff");
  });
  api.removeContentTypeParser("text/plain");
  api.setNotFoundHandler(unknownRoute);
  await describeRoutes(api);

  workflowRoutes(api, parts);
  runRoutes(api, parts);
  eventRoutes(api, parts);
  fileRoutes(api, parts);
  signalRoutes(api, parts);
  workerRoutes(api, parts);
}
