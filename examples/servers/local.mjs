// What the example servers share: MCP on stdio, and JSON records under state/.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

export const statePath = (name) => join(import.meta.dirname, "../state", name);

export function load(name, initial) {
  const path = statePath(`${name}.json`);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : initial;
}

/** Written aside and renamed, so that a kill leaves the old record or the new one. */
export function save(name, record) {
  const path = statePath(`${name}.json`);
  const aside = statePath(`.${randomUUID()}`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(aside, `${JSON.stringify(record, null, 2)}\n`);
  renameSync(aside, path);
  return record;
}

/** Each tool is `{ description, input, run }`. What `run` returns is the task's output; what it throws, its error. */
export function serve(name, tools) {
  serveStdio(() => {
    const server = new McpServer({ name, version: "1.0.0" });
    for (const [tool, { description, input, run }] of Object.entries(tools)) {
      server.registerTool(tool, { description, inputSchema: z.object(input) }, (args) => {
        const output = run(args);
        if (typeof output === "string") return { content: [{ type: "text", text: output }] };
        return { content: [{ type: "text", text: JSON.stringify(output) }], structuredContent: output };
      });
    }
    return server;
  });
}
