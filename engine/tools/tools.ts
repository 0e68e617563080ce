import type { Logger } from "pino";
import type { Config } from "../config.js";
import type { CallOrder, ServerSessions, ToolOutcome, Tools } from "../ports.js";
import type { ToolFacts, ToolLookup } from "../rules/facts.js";
import type { CallOutcome, SessionOutcome } from "../rules/state.js";
import { createRedactor } from "../secrets.js";
import { stringifyJson } from "../workflow/json-text.js";
import { splitTool } from "../workflow/tool-names.js";
import { HttpServer } from "./http/server.js";
import { openSession } from "./mcp/open-session.js";
import { Server } from "./mcp/server.js";
import type { Address, ServerFactory } from "./mcp/transports.js";
import type { ToolSource } from "./source.js";

export interface ConfiguredTools extends Tools {
  /** Asks afresh, and gives the tools by their bare names. Rejects with cause and fix. */
  list(environment: string, server: string): Promise<Map<string, ToolFacts>>;
  /** Reaches the server without calling a tool, and says what it found. Rejects with cause and fix. */
  probe(environment: string, server: string): Promise<string>;
  /** Connects to the default environment's servers, so that the first run need not wait. Never rejects. */
  warmUp(): Promise<void>;
  /** Adds a server in this process to every environment. Its handlers find the run's id in `_meta.run`. */
  register(name: string, factory: ServerFactory): void;
}

export interface ToolsOptions {
  config: Config;
  logger: Logger;
  inProcess?: Record<string, ServerFactory>;
}

const notConfigured = (environment: string, server: string): string =>
  `There is no server "${server}" in the environment "${environment}". Add it under mcpServers or httpServers in threadrun.yml.`;

export function createTools({ config, logger, inProcess = {} }: ToolsOptions): ConfiguredTools {
  const redactor = createRedactor(config.secrets);
  const servers = new Map<string, Server>();
  const local = new Map<string, Server>();

  /** Environments that leave a server as it is share its process. */
  function serverAt(name: string, address: Address): Server {
    const key = stringifyJson([name, address]);
    const server =
      servers.get(key) ??
      new Server(
        { name, address, dir: config.dir, proxy: config.proxy, logger, redactor },
        config.limits.serverSessions,
      );
    servers.set(key, server);
    return server;
  }

  const environments = new Map(
    config.environments.map(({ name, mcpServers, httpServers }) => [
      name,
      new Map<string, ToolSource>([
        ...Object.entries(mcpServers).map(([server, entry]) => [server, serverAt(server, entry)] as const),
        ...Object.entries(httpServers).map(
          ([server, entry]) => [server, new HttpServer(server, entry, redactor, config.proxy)] as const,
        ),
      ]),
    ]),
  );

  const find = (environment: string, server: string): ToolSource | undefined =>
    local.get(server) ?? environments.get(environment)?.get(server);

  function known(environment: string, server: string): ToolSource {
    const source = find(environment, server);
    if (!source) throw new Error(notConfigured(environment, server));
    return source;
  }

  /** Only an MCP server has sessions. */
  function findMcp(environment: string, server: string): Server | undefined {
    const source = find(environment, server);
    return source instanceof Server ? source : undefined;
  }

  function register(name: string, factory: ServerFactory): void {
    local.set(name, serverAt(name, { factory, risk: {}, idempotent: [] }));
  }

  function lookup(environment: string, tool: string, run?: string): ToolLookup | undefined {
    const { server: serverName, name } = splitTool(tool);
    const server = find(environment, serverName);
    return server ? server.lookup(name, run) : { unavailable: notConfigured(environment, serverName) };
  }

  async function call(order: CallOrder): Promise<ToolOutcome> {
    const { server: serverName, name } = splitTool(order.tool);
    const server = find(order.environment, serverName);
    if (!server) return { kind: "unsent", text: notConfigured(order.environment, serverName) };
    return redacted(await server.call(name, order), order.tool);
  }

  function redacted({ media, late, ...outcome }: ToolOutcome, tool: string): ToolOutcome {
    const hidden = media?.map(({ bytes, mimeType }) => ({
      mimeType: redactor.text(mimeType),
      // Latin-1 gives each byte back as it was, and finds a secret in an SVG or a log.
      bytes: Buffer.from(redactor.text(bytes.toString("latin1")), "latin1"),
    }));
    return {
      ...withoutSecrets(outcome, tool),
      ...(hidden?.length && { media: hidden }),
      ...(late && { late: late.then((answer) => redacted(answer, tool)) }),
    };
  }

  function withoutSecrets(outcome: CallOutcome, tool: string): CallOutcome {
    try {
      if (outcome.kind === "withheld") return outcome;
      if (outcome.kind === "result") {
        const { output, text } = outcome;
        return { kind: "result", output: redactor.json(output), ...(text && { text: redactor.text(text) }) };
      }
      if (outcome.kind !== "input_required") return { ...outcome, text: redactor.text(outcome.text) };
      // The state has to go back unchanged, and to be stored until then.
      if (redactor.json(outcome.state) === outcome.state) {
        return { ...outcome, questions: redactor.json(outcome.questions) };
      }
      return {
        kind: "error",
        text: `${tool} put a secret in its request state. Have the server encrypt that state.`,
      };
    } catch {
      return { kind: "unknown", text: `${tool} ran, but its result is nested too deeply to be read.` };
    }
  }

  const sessions: ServerSessions = {
    areNeeded: (environment, server) => findMcp(environment, server)?.needsSessions ?? false,
    async open(order): Promise<SessionOutcome> {
      const server = findMcp(order.environment, order.server);
      return server
        ? openSession(server, order)
        : { kind: "failed", text: notConfigured(order.environment, order.server) };
    },
    has: (run, id) =>
      [...servers.values()].some((server) => {
        const session = server.sessions.of(run);
        return session?.id === id && session.connection?.isUsable;
      }),
    keep(run, ids, isIdle): void {
      for (const { sessions } of servers.values()) {
        if (ids.includes(sessions.of(run)?.id ?? "")) sessions.markIdle(run, isIdle);
        else sessions.end(run);
      }
    },
    runs: () => [...new Set([...servers.values()].flatMap((server) => server.sessions.runs))],
  };

  for (const [name, factory] of Object.entries(inProcess)) register(name, factory);

  return {
    lookup,
    names: (environment, server) => find(environment, server)?.names ?? [],
    call,
    sessions,
    isInProcess: (server) => local.has(server),
    register,
    async discover(environment, tool): Promise<void> {
      await find(environment, splitTool(tool).server)?.refresh();
    },
    list: async (environment, server) => known(environment, server).list(),
    probe: async (environment, server) => known(environment, server).probe(),
    async warmUp(): Promise<void> {
      const configured = environments.get(config.environments[0].name)?.values() ?? [];
      await Promise.all([...configured, ...local.values()].map((server) => server.refresh()));
    },
    async close(): Promise<void> {
      const configured = [...environments.values()].flatMap((sources) => [...sources.values()]);
      await Promise.all([...new Set([...configured, ...local.values()])].map((source) => source.close()));
    },
  };
}
