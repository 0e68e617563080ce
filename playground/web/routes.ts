import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { FastifyInstance, FastifyReply } from "fastify";
import { mimetypeOf } from "../api/files.js";
import { ActError } from "../errors.js";
import { Client } from "../people/client.js";
import type { Simulator } from "../simulator.js";
import { perform } from "./acts.js";
import type { Act } from "./protocol.js";

interface AsPerson {
  Params: { person: string };
}

const PAGE_HEADERS = {
  "content-security-policy":
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "cache-control": "no-cache",
};
const packageFiles = createRequire(import.meta.url);

export function servePage(server: FastifyInstance, slack: Simulator): void {
  const { workspace } = slack;
  server.addHook("onRequest", async (_request, reply) => void reply.headers(PAGE_HEADERS));
  server.addContentTypeParser("application/octet-stream", { parseAs: "buffer" }, (_request, body, done) =>
    done(null, body),
  );
  server.setErrorHandler((error, _request, reply) =>
    reply.code(error instanceof ActError ? 400 : 500).send(error),
  );

  for (const path of ["/", "/home", "/archives/*"])
    server.get(path, (_request, reply) => sendBuilt(reply, "index.html"));
  server.get<{ Params: { name: string } }>("/assets/:name(^\\w[\\w.-]*$)", (request, reply) =>
    sendBuilt(reply, `assets/${request.params.name}`),
  );

  server.post<AsPerson & { Body: Act }>("/people/:person/acts", async (request) => ({
    result: await perform(slack, workspace.user(request.params.person), request.body),
  }));
  server.post<AsPerson & { Body: Buffer | undefined; Querystring: { name: string } }>(
    "/people/:person/files",
    (request) => ({
      result: new Client(slack, workspace.user(request.params.person)).upload({
        name: request.query.name,
        content: request.body ?? "",
      }),
    }),
  );
  server.get<{ Params: { id: string } }>("/downloads/:id", (request, reply) => {
    const stored = workspace.files.get(request.params.id);
    if (!stored) return reply.callNotFound();
    // Never shown as a page of this origin: a model may have written it.
    return reply.type(stored.file.mimetype).header("content-disposition", "attachment").send(stored.bytes);
  });
}

async function sendBuilt(reply: FastifyReply, name: string): Promise<FastifyReply> {
  try {
    const bytes = await readFile(packageFiles.resolve(`#page/${name}`));
    return await reply.type(mimetypeOf(name)).send(bytes);
  } catch {
    return reply.code(404).send(`The playground's page has no ${name}. Run "npm run build", then reload.`);
  }
}
