import type { Logger } from "pino";
import type { Config, HttpServerConfig } from "../config.js";
import type { CallOrder, ServerSessions, ToolOutcome, Tools } from "../ports.js";
import type { ToolFacts, ToolLookup } from "../rules/facts.js";
import type { CallOutcome, SessionOutcome } from "../rules/state.js";
import { createRedactor, type Redactor } from "../secrets.js";
import type { Connections } from "../sign-in/connections.js";
import type { Credential } from "../sign-in/credential.js";
import { realmsOf } from "../sign-in/realm.js";
import { stringifyJson } from "../workflow/json-text.js";
import { isShallow, MOST_LEVELS } from "../workflow/json.js";
import { splitTool } from "../workflow/tool-names.js";
import { Account, Accounts } from "./accounts.js";
import { HttpServer } from "./http/server.js";
import { openSession } from "./mcp/open-session.js";
import { Server } from "./mcp/server.js";
import { RunSessions } from "./mcp/sessions.js";
import type { Address, ServerFactory } from "./mcp/transports.js";
import type { ToolSource } from "./source.js";

export interface ConfiguredTools extends Tools {
  /** Asks afresh, and gives the tools by their bare names. Rejects with cause and fix. */
  list(environment: string, server: string, user?: string): Promise<Map<string, ToolFacts>>;
  /** Reaches the server without calling a tool, and says what it found. Rejects with cause and fix. */
  probe(environment: string, server: string): Promise<string>;
  /** Connects to the default environment's servers, so that the first run need not wait. Never rejects. */
  warmUp(): Promise<void>;
  /** Adds a server in this process to every environment. Its handlers find the run's id in `_meta`. */
  register(name: string, factory: ServerFactory): void;
}

export interface ToolsOptions {
  config: Config;
  logger: Logger;
  /** People's sign-ins. A command has none. */
  connections?: Connections;
  inProcess?: Record<string, ServerFactory>;
}

const notConfigured = (environment: string, server: string): string =>
  `There is no server "${server}" in the environment "${environment}". Add it under mcpServers or httpServers in threadrun.yml.`;

/** Only an MCP server has sessions. */
function mcpServerIn(source: ToolSource | undefined): Server | undefined {
  const inner = source instanceof Account ? source.inner : source;
  return inner instanceof Server ? inner : undefined;
}

export function createTools({ config, logger, connections, inProcess = {} }: ToolsOptions): ConfiguredTools {
  const { dir, proxy, secrets } = config;
  const usualRedactor = createRedactor(secrets);
  const servers = new Map<string, { sessions: RunSessions; source: ToolSource | Accounts }>();
  const local = new Map<string, ToolSource | Accounts>();
  const realms = realmsOf(config);

  function signingIn(
    environment: string,
    name: string,
    sourceWith: (redactor: Redactor, credential?: Credential) => ToolSource,
  ): ToolSource | Accounts {
    const realm = realms.find((one) => one.environment === environment && one.server === name);
    if (!realm) return sourceWith(usualRedactor);
    return new Accounts(realm, { connections, secrets }, (own) => sourceWith(own.redactor, own));
  }

  /** Environments that leave a server as it is share its process. */
  function serverAt(name: string, address: Address, environment = ""): ToolSource | Accounts {
    const key = stringifyJson([name, address]);
    const earlier = servers.get(key);
    if (earlier) return earlier.source;
    const sessions = new RunSessions(config.limits.serverSessions);
    const source = signingIn(
      environment,
      name,
      (redactor, credential) =>
        new Server({ name, address, dir, proxy, logger, redactor, credential }, sessions),
    );
    servers.set(key, { sessions, source });
    return source;
  }

  const apiAt = (name: string, entry: HttpServerConfig, environment: string): ToolSource | Accounts =>
    signingIn(environment, name, (redactor, own) => new HttpServer(name, entry, redactor, proxy, own));

  const environments = new Map(
    config.environments.map(({ name, mcpServers, httpServers }) => [
      name,
      new Map([
        ...Object.entries(mcpServers).map(
          ([server, entry]) => [server, serverAt(server, entry, name)] as const,
        ),
        ...Object.entries(httpServers).map(
          ([server, entry]) => [server, apiAt(server, entry, name)] as const,
        ),
      ]),
    ]),
  );

  function find(environment: string, server: string, user?: string): ToolSource | undefined {
    const source = local.get(server) ?? environments.get(environment)?.get(server);
    return source instanceof Accounts ? source.of(user) : source;
  }

  function known(environment: string, server: string, user?: string): ToolSource {
    const source = find(environment, server, user);
    if (!source) throw new Error(notConfigured(environment, server));
    return source;
  }

  function register(name: string, factory: ServerFactory): void {
    local.set(name, serverAt(name, { factory, risk: {}, idempotent: [] }));
  }

  function lookup(environment: string, tool: string, run?: string, user?: string): ToolLookup | undefined {
    const { server: serverName, name } = splitTool(tool);
    const server = find(environment, serverName, user);
    return server ? server.lookup(name, run) : { unavailable: notConfigured(environment, serverName) };
  }

  async function call(order: CallOrder): Promise<ToolOutcome> {
    const { server: serverName, name } = splitTool(order.tool);
    const server = find(order.environment, serverName, order.initiator);
    if (!server) return { kind: "unsent", text: notConfigured(order.environment, serverName) };
    const redactor = server instanceof Account ? server.credential.redactor : usualRedactor;
    return redacted(await server.call(name, order), order.tool, redactor);
  }

  function redacted({ media, late, ...outcome }: ToolOutcome, tool: string, redactor: Redactor): ToolOutcome {
    const hidden = media?.map(({ bytes, mimeType }) => ({
      mimeType: redactor.text(mimeType),
      // Latin-1 gives each byte back as it was, and finds a secret in an SVG or a log.
      bytes: Buffer.from(redactor.text(bytes.toString("latin1")), "latin1"),
    }));
    return {
      ...withoutSecrets(outcome, tool, redactor),
      ...(hidden?.length && { media: hidden }),
      ...(late && { late: late.then((answer) => redacted(answer, tool, redactor)) }),
    };
  }

  function withoutSecrets(outcome: CallOutcome, tool: string, redactor: Redactor): CallOutcome {
    if (!isShallow(outcome, MOST_LEVELS)) {
      const text = `${tool} ran, but its result is nested over ${MOST_LEVELS} levels deep, and was dropped.`;
      return { kind: "unknown", text };
    }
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
  }

  const sessions: ServerSessions = {
    areNeeded: (...asked) => mcpServerIn(find(...asked))?.needsSessions ?? false,
    async open(order): Promise<SessionOutcome> {
      const source = find(order.environment, order.server, order.initiator);
      const server = mcpServerIn(source);
      if (!server) return { kind: "failed", text: notConfigured(order.environment, order.server) };
      return source instanceof Account ? source.openSession(server, order) : openSession(server, order);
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
    names: (...asked) => find(...asked)?.names ?? [],
    call,
    sessions,
    isInProcess: (server) => local.has(server),
    register,
    async discover(environment, tool, user): Promise<void> {
      await find(environment, splitTool(tool).server, user)?.refresh();
    },
    list: async (...asked) => known(...asked).list(),
    probe: async (environment, server) => known(environment, server).probe(),
    async warmUp(): Promise<void> {
      const configured = environments.get(config.environments[0].name)?.values() ?? [];
      const all = [...configured, ...local.values()];
      await Promise.all(all.flatMap((source) => (source instanceof Accounts ? [] : source.refresh())));
    },
    async close(): Promise<void> {
      const configured = [...environments.values()].flatMap((sources) => [...sources.values()]);
      await Promise.all([...new Set([...configured, ...local.values()])].map((source) => source.close()));
    },
  };
}
