import Fastify, { type FastifyBaseLogger } from "fastify";
import type { Logger } from "pino";
import type { Bot } from "../bot/bot.js";
import { isAdmin } from "../engine/rules/people.js";
import type { SignIns } from "../engine/sign-in/sign-ins.js";
import type { Deliveries } from "../engine/triggers/deliveries.js";
import { registerApi } from "./api/api.js";
import { requireToken } from "./api/auth.js";
import { registerMcp } from "./api/mcp.js";
import { outage, Problem, sendProblem, unknownRoute } from "./api/problem.js";
import type { ApiParts } from "./api/route.js";
import type { Address } from "./environment.js";
import { hooksRoute } from "./hooks/route.js";
import { signedInPage } from "./signed-in-page.js";

export interface Server {
  /** Takes the port, and answers 503 until `admit`. Resolves to the server's address. */
  listen(address: Address): Promise<string>;
  admit(): void;
  /** Ends event streams, and gives other requests in flight some seconds to finish. */
  close(): Promise<void>;
}

const CLOSE_GRACE = 10_000;
const OUTAGE_CHECK = 3000;

export function createServer({
  bot,
  deliveries,
  signIns,
  logger,
  ...parts
}: Omit<ApiParts, "closing"> & {
  bot: Bot;
  deliveries: Deliveries;
  signIns: SignIns;
  logger: Logger;
}): Server {
  const { engine } = parts;
  const closing = new AbortController();
  let isAdmitting = false;
  const app = Fastify({
    // Fastify's own lines for each request and for listening would drown ours.
    loggerInstance: logger.child(
      {},
      { level: logger.isLevelEnabled("debug") || !logger.isLevelEnabled("warn") ? logger.level : "warn" },
    ) as FastifyBaseLogger,
    requestTimeout: 60_000,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 2048 },
    frameworkErrors: sendProblem,
    return503OnClosing: false,
  });
  app.setErrorHandler(sendProblem).setNotFoundHandler(unknownRoute);

  app.addHook("onRequest", async ({ routeOptions }) => {
    if (!isAdmitting && routeOptions.url !== "/healthz") {
      throw new Problem(503, "This process is starting or stopping. Try again in a moment.");
    }
  });
  // The engine waits for MongoDB however long it is down, and a caller should not.
  // Fastify's `handlerTimeout` cannot do this: its timer is cleared as soon as a request's body has been read.
  app.addHook("preHandler", async (request, reply) => {
    const timer = setInterval(() => {
      if (reply.raw.headersSent || reply.raw.destroyed) clearInterval(timer);
      else if (!engine.isHealthy) {
        void reply.send(outage(request));
        // Fastify would report the handler's own late answer as a fault.
        request.log.level = "silent";
      }
    }, OUTAGE_CHECK);
    reply.raw.once("close", () => clearInterval(timer));
  });
  // A kept-alive connection would hold the close up until it timed out.
  app.addHook("onResponse", async () => {
    if (closing.signal.aborted) app.server.closeIdleConnections();
  });

  app.get("/healthz", () => ({ status: "alive" }));

  // Slack is not required: runs and their `finally` tasks go on without it.
  app.get("/readyz", () => {
    if (!engine.isHealthy) throw new Problem(503, "MongoDB is not answering. Work resumes when it is back.");
    return { status: "ready", isSocketDown: !bot.status().isConnected };
  });

  app.decorateRequest("actor");
  app.get("/metrics", { onRequest: requireToken(engine) }, async ({ actor }, reply) => {
    if (!isAdmin(actor)) throw new Problem(403, "Metrics are for admins. Use an admin's token.");
    const { renderMetrics } = await import("./telemetry/metrics.js");
    const { contentType, body } = await renderMetrics(engine);
    return reply.type(contentType).send(body);
  });

  void app.register(bot.plugin);
  void app.register(signedInPage(signIns));
  void app.register(hooksRoute(engine.config, deliveries));
  const apiParts = { ...parts, closing: closing.signal };
  void app.register((scope) => registerApi(scope, apiParts), { prefix: "/api" });
  void app.register((scope) => registerMcp(scope, apiParts));

  return {
    listen: (address) => app.listen({ ...address }),
    admit: () => (isAdmitting = true),
    async close() {
      isAdmitting = false;
      closing.abort();
      const timer = setTimeout(() => app.server.closeAllConnections(), CLOSE_GRACE);
      await app.close();
      clearTimeout(timer);
    },
  };
}
