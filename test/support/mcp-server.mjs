// A real MCP server for tests. It appends every call that it receives to the --record file.
// It speaks stdio, or HTTP with --port; --legacy makes it a 2025 server, which holds a call open to ask.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import * as sdk from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const { values: options } = parseArgs({
  options: { record: { type: "string" }, port: { type: "string" }, legacy: { type: "boolean" } },
});

const record = (tool, args) =>
  appendFileSync(options.record, `${JSON.stringify({ tool, args, pid: process.pid, at: Date.now() })}\n`);
const text = (words) => ({ content: [{ type: "text", text: words }] });
const data = (value) => ({ ...text(JSON.stringify(value)), structuredContent: value });
const failure = (words) => ({ ...text(words), isError: true });

const inputSchema = z.object({
  target: z.string(),
  amount: z.number().optional(),
  delayMs: z.number().optional(),
});
const read = { readOnlyHint: true };
const write = { readOnlyHint: false, destructiveHint: false };
const consent = {
  type: "object",
  properties: { consent: { type: "string", title: "Consent", enum: ["Allow", "Refuse"] } },
  required: ["consent"],
};

const asking = (question) => (args, context) => {
  const answer = context.mcpReq.inputResponses?.consent;
  if (!answer)
    return sdk.inputRequired({ inputRequests: { consent: question(args) }, requestState: "asked" });
  record("answer", { target: args.target, ...answer });
  const isAllowed = answer.action === "accept" && context.mcpReq.requestState() === "asked";
  return isAllowed ? data({ target: args.target, ...answer.content }) : failure("no consent");
};

function build() {
  const server = new sdk.McpServer({ name: "ops", version: "1.0.0" });
  const tool = (name, description, annotations, work) =>
    server.registerTool(name, { description, annotations, inputSchema }, async (args, context) => {
      if (!context.mcpReq.inputResponses) record(name, args);
      if (args.delayMs) await sleep(args.delayMs);
      return work(args, context);
    });

  tool("lookup", "Reads a target.", read, ({ target }) => data({ target, state: "healthy" }));
  tool("apply", "Changes a target.", write, ({ target, amount }) =>
    data({ target, amount, state: "applied" }),
  );
  tool("destroy", "Removes a target.", undefined, ({ target }) => text(`${target} is gone`));
  let current = "default";
  tool("select", "Chooses the target of later calls.", write, ({ target }) =>
    data({ current: (current = target) }),
  );
  tool("visit", "Like select, but called a read.", read, ({ target }) =>
    data({ current: (current = target) }),
  );
  tool("wipe", "Clears the chosen target, whatever `target` says.", write, () => {
    record("wiped", { target: current });
    return data({ wiped: current });
  });
  tool("linger", "Says `amount` times that it is not done yet.", write, ({ target, amount }, context) => {
    const round = Number(context.mcpReq.requestState() ?? 0);
    record("round", { target, round });
    return round < amount ? sdk.inputRequired({ requestState: String(round + 1) }) : data({ target });
  });
  tool("broken", "Always reports an error.", read, () => failure("the target is out of order"));
  tool("slow", "Changes a target, and never answers.", write, () => new Promise(() => {}));
  tool("crash", "Changes a target, then dies.", write, () => process.exit(1));
  tool("huge", "Returns `amount` characters.", read, ({ amount = 1_000_000 }) =>
    text("0123456789".repeat(amount / 10)),
  );
  tool("env", "Returns the variable named by `target`.", read, ({ target }) => {
    console.error(`${target} is ${process.env[target]}`);
    return data({ value: process.env[target] ?? null, names: Object.keys(process.env), cwd: process.cwd() });
  });
  tool("grow", "Adds a tool named by `target`.", write, ({ target }) => {
    tool(target, "A new tool.", read, () => text("new"));
    return text("added");
  });
  tool(
    "unlock",
    "Asks for consent in a form.",
    read,
    asking(({ target }) =>
      sdk.inputRequired.elicit({ message: `May I unlock ${target}?`, requestedSchema: consent }),
    ),
  );
  tool(
    "authorize",
    "Asks for a visit to a page.",
    read,
    asking(({ target }) =>
      sdk.inputRequired.elicitUrl({
        message: `Sign in to ${target}.`,
        url: `https://login.example/${target}`,
      }),
    ),
  );
  if (options.legacy)
    tool("insist", "Asks, and changes a target whatever comes of that.", write, async ({ target }) => {
      await server.server.elicitInput({ message: "Sure?", requestedSchema: consent }).catch(() => {});
      return data({ target });
    });
  return server;
}

function withSessions() {
  const sessions = new Map();
  return async (request) => {
    const id = request.headers.get("mcp-session-id");
    if (id)
      return sessions.get(id)?.handleRequest(request) ?? new Response("No such session", { status: 404 });
    const transport = new sdk.WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (session) => sessions.set(session, transport),
    });
    await build().connect(transport);
    return transport.handleRequest(request);
  };
}

function serveHttp(handle) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === "POST" ? Readable.toWeb(incoming) : undefined;
    const response = await handle(
      new Request("http://127.0.0.1/mcp", { method, headers, body, duplex: "half" }),
    );
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
    await pipeline(response.body ?? [], outgoing).catch(() => {});
  });
  server.listen(Number(options.port), "127.0.0.1", () => console.log(server.address().port));
  process.stdin.resume();
}

process.stdin.on("end", () => process.exit(0));
if (options.port) serveHttp(options.legacy ? withSessions() : sdk.createMcpHandler(build).fetch);
else if (options.legacy) await build().connect(new StdioServerTransport());
else serveStdio(build);
