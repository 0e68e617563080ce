import { tmpdir } from "node:os";
import { pino } from "pino";
import type { Config } from "../../engine/config.js";
import type { CallOrder } from "../../engine/ports.js";
import { createTools } from "../../engine/tools/tools.js";

/** The engine's tools on their own, over the given servers. */
export function toolsOver(
  servers: Record<string, object>,
  { secrets = [] as string[], dir = tmpdir() } = {},
) {
  const entries = Object.entries(servers).map(([name, server]) => [
    name,
    { risk: {}, idempotent: [], session: "shared", ...server },
  ]);
  const environments = [{ name: "default", mcpServers: Object.fromEntries(entries), httpServers: {} }];
  const named = secrets.map((value) => ({ value, source: "env.OPS_TOKEN" }));
  return toolsFrom({ dir, secrets: named, environments, limits: { serverSessions: 50 } } as Config);
}

export function toolsFrom(config: Config) {
  const logged: string[] = [];
  const logger = pino({}, { write: (line: string) => void logged.push(line) });
  const tools = createTools({ config, logger });
  const call = (tool: string, args = {}, more: Partial<CallOrder> = {}): Promise<any> =>
    tools.call({
      environment: "default",
      tool,
      args,
      timeout: 30_000,
      signal: new AbortController().signal,
      run: "run",
      call: "c1",
      maySend: async () => true,
      ...more,
    });
  return { ...tools, call, logged };
}
