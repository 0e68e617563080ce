// An MCP server with state: `clear` acts on whichever cluster its session has selected.
// It appends each call to the file that it is given, with the session and the cluster.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const session = randomUUID();
let current = "default";

const inputSchema = z.object({ run: z.string(), cluster: z.string().optional(), delayMs: z.number() });

function build() {
  const server = new McpServer({ name: "clusters", version: "1.0.0" });
  const register = (tool, readOnlyHint, selects) =>
    server.registerTool(tool, { annotations: { readOnlyHint }, inputSchema }, async (args) => {
      if (selects) current = args.cluster;
      const visit = { run: args.run, tool, session, cluster: current, at: Date.now() };
      appendFileSync(process.argv[2], `${JSON.stringify(visit)}\n`);
      await sleep(args.delayMs);
      return { content: [{ type: "text", text: `${tool} is done` }] };
    });
  register("select", false, true);
  // A read that selects too, so a lost session can be rebuilt by sending it again.
  register("view", true, true);
  register("clear", false, false);
  return server;
}

process.stdin.on("end", () => process.exit(0));
serveStdio(build);
