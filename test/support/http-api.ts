// A plain HTTP API on loopback, and the engine's tools over a project that names it.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { loadSettings } from "../../src/project/load.js";
import type { Env } from "../../src/project/variables.js";
import { type Files, writeFolder } from "./folder.js";
import { toolsFrom } from "./mcp-tools.js";

export interface Received {
  /** The method and the address, as in `GET /accounts/7`. */
  line: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** Text and bytes are sent as they are. Without a reply, the request is the test's to end. */
export type Reply = { status?: number; body?: unknown; headers?: Record<string, string> } | undefined;

export async function httpApi(reply: (request: Received, response: ServerResponse) => Reply = () => ({})) {
  const requests: Received[] = [];
  const server = createServer((incoming, response) => {
    void text(incoming).then((sent) => {
      const request = { line: `${incoming.method} ${incoming.url}`, headers: incoming.headers, body: sent };
      requests.push(request);
      const given = reply(request, response);
      if (!given) return;
      const { status = 200, body = {}, headers } = given;
      response.writeHead(status, { "content-type": "application/json", ...headers });
      response.end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, requests, stop, lines: () => requests.map(({ line }) => line) };
}

export async function toolsOfProject(config: object, files: Files = {}, env: Env = {}) {
  const settings = await loadSettings(writeFolder({ "threadrun.yml": config, ...files }), env);
  const tools = toolsFrom(settings.config);
  onTestFinished(() => tools.close());
  return tools;
}
