// An MCP server on a bad day.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const server = new McpServer({ name: "faulty", version: "1" });
const done = { content: [] };
const notice = (method: string, params: object) => `${JSON.stringify({ jsonrpc: "2.0", method, params })}\n`;

const floods = {
  "stderr without a newline": [process.stderr, "x"],
  "stderr lines": [process.stderr, "a line of a log\n"],
  "stdout lines": [process.stdout, "a line of a log\n"],
  progress: [process.stdout, notice("notifications/progress", { progressToken: 1, progress: 1 })],
  "other notifications": [process.stdout, notice("notifications/resources/updated", { uri: "a:b" })],
} as const;
export type Flood = keyof typeof floods;

server.registerTool("hang", {}, () => new Promise(() => {}));

let queue = Promise.resolve();
server.registerTool("in_turn", { inputSchema: z.object({ ms: z.number() }) }, async ({ ms }) => {
  await (queue = queue.then(() => sleep(ms)));
  return done;
});

server.registerTool("flood", { inputSchema: z.object({ kind: z.string() }) }, async ({ kind }) => {
  const [stream, line] = floods[kind as Flood];
  const chunk = Buffer.from(line.repeat(65_536 / line.length));
  for (;;) await (stream.write(chunk) ? sleep(0) : once(stream, "drain"));
});

await server.connect(new StdioServerTransport());
