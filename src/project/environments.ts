import { createRequire } from "node:module";
import { resolve } from "node:path";
import { memoize } from "es-toolkit/function";
import type { Config, McpServerConfig } from "../../engine/config.js";
import type { Fault } from "../../engine/workflow/document.js";
import type { Path } from "../../engine/workflow/json.js";
import { authOf } from "./auth.js";
import type { WrittenConfig, WrittenServer } from "./config-schema.js";
import { httpServerOf, readDocument } from "./http-servers.js";
import { modelOf } from "./models.js";

/** Applies each environment's overrides to the top-level models and servers. */
export function environmentsOf(written: WrittenConfig, dir: string, faults: Fault[]): Config["environments"] {
  const [first = ["default", { vars: {}, models: {}, mcpServers: {}, httpServers: {} }], ...others] =
    Object.entries(written.environments);
  const read = memoize((file: string) => readDocument(dir, file));

  function build([name, own]: typeof first): Config["environments"][number] {
    function merged<T, R>(
      section: string,
      base: Record<string, T>,
      over: Record<string, T>,
      finish: (base: T | undefined, over: T | undefined, refuse: (cause: string) => void, key: string) => R,
    ): Record<string, R> {
      const entries = Object.keys({ ...base, ...over }).map((key) => {
        const path: Path = over[key] ? ["environments", name, section, key] : [section, key];
        return [
          key,
          finish(
            base[key],
            over[key],
            (cause) => faults.push({ path, message: `${path.join(".")} ${cause}` }),
            key,
          ),
        ] as const;
      });
      return Object.fromEntries(entries);
    }
    const disabledServers = Object.keys({ ...written.mcpServers, ...own.mcpServers }).filter(
      (server) => own.mcpServers[server]?.disabled ?? written.mcpServers[server]?.disabled,
    );
    const enabled = (servers: WrittenConfig["mcpServers"]): WrittenConfig["mcpServers"] =>
      Object.fromEntries(Object.entries(servers).filter(([server]) => !disabledServers.includes(server)));
    const [usual, overrides] = [enabled(written.mcpServers), enabled(own.mcpServers)];
    const mcpServers = merged("mcpServers", usual, overrides, (base, over, refuse) =>
      serverOf(base, over, refuse, dir),
    );
    const taken = new Set(Object.keys(mcpServers).map((server) => server.toLowerCase()));
    return {
      name,
      vars: own.vars,
      models: merged("models", written.models, own.models, modelOf),
      mcpServers,
      disabledServers,
      httpServers: merged("httpServers", written.httpServers, own.httpServers, (base, over, refuse, key) => {
        if (taken.has(key.toLowerCase())) refuse("has the name of an entry of mcpServers. Rename one.");
        return httpServerOf(base, over, refuse, read);
      }),
    };
  }

  return [build(first), ...others.map(build)];
}

function serverOf(
  base: WrittenServer = {},
  over: WrittenServer = {},
  refuse: (cause: string) => void,
  dir: string,
): McpServerConfig {
  // Nor must one server's credentials be given to another.
  const kept = over.command || over.url ? {} : base;
  const { command, args = [], cwd, url, type, auth } = { ...kept, ...over };
  const env = { ...kept.env, ...over.env };
  const headers = { ...kept.headers, ...over.headers };
  const tools = {
    risk: { ...base.risk, ...over.risk },
    idempotent: over.idempotent ?? base.idempotent ?? [],
    maxConcurrent: over.maxConcurrent ?? base.maxConcurrent,
    // That one program keeps no state says nothing of another in its place.
    session: over.session ?? kept.session,
  };
  if (!command === !url) refuse("needs either command or url. Give exactly one.");
  if (!command) {
    if (args.length > 0 || cwd || Object.keys(env).length > 0)
      refuse("has args, env or cwd, which go with command. A url takes headers.");
    const place = { url: url ?? "", headers };
    return { ...tools, ...place, ...authOf(auth, place, refuse), ...(type === "sse" && { isSse: true }) };
  }
  if (auth) refuse("has auth, which goes with url. A command takes its credentials under env.");
  if (Object.keys(headers).length > 0) refuse("has headers, which go with url. A command takes env.");
  return { ...tools, ...programOf(command, args), env, ...(cwd && { cwd: resolve(dir, cwd) }) };
}

/** The filesystem server is installed with Threadrun, where PATH does not reach. */
function programOf(command: string, args: string[]): { command: string; args: string[] } {
  if (command !== "mcp-server-filesystem") return { command, args };
  const script = createRequire(import.meta.url).resolve(
    "@modelcontextprotocol/server-filesystem/dist/index.js",
  );
  return { command: process.execPath, args: [script, ...args] };
}
