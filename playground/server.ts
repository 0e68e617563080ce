import type { IncomingHttpHeaders } from "node:http";
import Fastify, { type FastifyInstance } from "fastify";
import { serveApi } from "./api/routes.js";
import type { Simulator } from "./simulator.js";
import { Pages } from "./web/live.js";
import { servePage } from "./web/routes.js";

const MAX_BODY_BYTES = 256 * 2 ** 20;
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

/** There is no login, so a page on another site must not reach the playground, even through a rebound name. */
function isLocal({ host = "", origin }: IncomingHttpHeaders): boolean {
  return LOOPBACK_HOST.test(host) && (origin === undefined || origin === `http://${host}`);
}

export async function listen(slack: Simulator): Promise<FastifyInstance> {
  const server = Fastify({ bodyLimit: MAX_BODY_BYTES, forceCloseConnections: true });
  server.addHook("onRequest", async (request, reply) => {
    if (!isLocal(request.headers))
      await reply.code(403).send(`The playground only answers its own page, at ${slack.origin}.`);
  });
  const pages = new Pages(slack);
  server.addHook("preClose", async () => pages.close());
  server.server.on("upgrade", (request, connection, head) => {
    if (!isLocal(request.headers)) connection.destroy();
    else if (!pages.accept(request, connection, head)) slack.sockets.accept(request, connection, head);
  });
  await server.register(async (scope) => serveApi(scope, slack));
  await server.register(async (scope) => servePage(scope, slack));
  slack.origin = await server.listen({ host: "127.0.0.1", port: slack.settings.port ?? 0 });
  return server;
}
