import swagger from "@fastify/swagger";
import { jsonSchemaTransform } from "fastify-type-provider-zod";
import { version } from "../version.js";
import { problemSchema } from "./problem.js";
import type { Api } from "./route.js";

const problem = {
  description: "A refusal or a failure.",
  content: { "application/problem+json": { schema: problemSchema } },
};

/** Serves the OpenAPI document of the routes that are added after this call. */
export async function describeRoutes(api: Api): Promise<void> {
  await api.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: {
        title: "Threadrun",
        version,
        description: "Start and follow runs. Approvals are decided in Slack only.",
      },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform: ({ schema, ...route }) =>
      jsonSchemaTransform({
        ...route,
        schema: { ...schema, response: { ...(schema.response as object), default: problem } },
      }),
  });
  api.get("/openapi.json", { schema: { hide: true } }, () => api.swagger());
}
