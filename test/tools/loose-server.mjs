// An MCP server that writes its JSON by hand, so that it can deviate as real ones do.
// TOOLS is its list. A call is answered with its `reply` argument, or else with what the server got.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const { TOOLS = "[]", INSTALL_LOG, IS_SILENT } = process.env;

if (INSTALL_LOG) {
  const isInstalled = existsSync(INSTALL_LOG);
  appendFileSync(INSTALL_LOG, "begun\n");
  if (!isInstalled) await sleep(11_000);
  appendFileSync(INSTALL_LOG, "done\n");
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: {
      protocolVersion: "2025-06-18",
      capabilities: { tools: { listChanged: null }, experimental: null },
      serverInfo: { name: "loose", version: "1", title: null },
      instructions: null,
    },
    "tools/list": { tools: JSON.parse(TOOLS), nextCursor: null },
    "tools/call": params?.arguments?.reply ?? {
      structuredContent: { params, env: process.env },
      content: [],
    },
  };
  const result = results[method];
  if (id === undefined || (!result && IS_SILENT)) return;
  const error = result ? null : { code: -32_601, message: "Method not found" };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error }));
});
