import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Visit } from "./evidence.js";

/** The server with state, for `mcpServers`, and what all its processes have recorded. */
export function clusterServer(scratch: string) {
  const record = join(scratch, "visits.jsonl");
  writeFileSync(record, "");
  return {
    config: { command: process.execPath, args: [join(import.meta.dirname, "cluster-server.mjs"), record] },
    visits: (): Visit[] =>
      readFileSync(record, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
  };
}
