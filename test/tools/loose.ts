import { join } from "node:path";

/** An entry for `mcpServers`: a server with these tools, written as they are. */
export const looseServer = (tools: unknown[], env: Record<string, string> = {}) => ({
  command: process.execPath,
  args: [join(import.meta.dirname, "loose-server.mjs")],
  env: { TOOLS: JSON.stringify(tools), ...env },
});
