// The step that every system runs, and the MCP server through which we reach it.
import { randomBytes } from "node:crypto";
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

export const MESSAGE_LENGTH = 1024;

/** In ms, on a clock that all processes of a machine share. */
export const machineTime = (): number => Number(process.hrtime.bigint()) / 1e6;

/** Random, so that no database gains by compressing it. A marked step's begins with the time and a space. */
export function newMessage(mark?: string): string {
  const stamp = mark ? `${machineTime()} ` : "";
  return (
    stamp +
    randomBytes((MESSAGE_LENGTH * 3) / 4)
      .toString("base64")
      .slice(stamp.length)
  );
}

export function stepServer(step: (mark?: string) => string | Promise<string> = newMessage): McpServer {
  const server = new McpServer({ name: "bench", version: "1" });
  server.registerTool(
    "step",
    { inputSchema: z.object({ mark: z.string().optional() }) },
    async ({ mark }) => ({
      content: [{ type: "text", text: await step(mark) }],
    }),
  );
  server.registerTool(
    "hosts",
    { inputSchema: z.object({ count: z.number() }), annotations: { readOnlyHint: true } },
    ({ count }) => {
      const hosts = Array.from({ length: count }, (_, index) => ({ name: `host-${index}` }));
      return { content: [], structuredContent: { hosts } };
    },
  );
  return server;
}
