// The whole product, with a simulated Slack, a scripted model and a recording MCP server around it.
import { once } from "es-toolkit/function";
import { expect } from "vitest";
import type { Engine } from "../../engine/engine.js";
import { openDatabase } from "../../engine/store/database.js";
import { type PlaygroundOptions, startPlayground } from "../../playground/index.js";
import { addressFrom, slackSettingsFrom } from "../../src/environment.js";
import { createLogger } from "../../src/logger.js";
import { installedApp } from "../../src/manifest.js";
import type { ProductOptions } from "../../src/product.js";
import { loadProject } from "../../src/project/load.js";
import type { Env } from "../../src/project/variables.js";
import { borrowDatabase, giveBackDatabase } from "./database.js";
import { type Files, writeFolder } from "./folder.js";
import { stdioServer } from "./mcp.js";
import { type Script, startModel } from "./model.js";
import { runCli, spawnCli } from "./process.js";
import { until } from "./wait.js";

export const people = {
  initiator: "U0INITIATOR",
  approver: "U0APPROVER",
  second: "U0SECONDAPPROVER",
  admin: "U0ADMIN",
  developer: "U0DEVELOPER",
  reviewer: "U0REVIEWER",
  outsider: "U0OUTSIDER",
  guest: "U0GUEST",
};
export const CHANNEL = "C0OPERATIONS";

export const tokenOf = (user: string) => `test-api-token-of-${user}`;

export interface TestProductOptions {
  /** By name. An object gets its name, a description and `audience: channel` filled in; text is written as it is. */
  workflows?: Record<string, object | string>;
  /** Replaces keys of the default threadrun.yml; `limits` and `mcpServers` are merged. */
  config?: Record<string, any>;
  files?: Files;
  /** A folder to write the project into, beside what it holds. */
  dir?: string;
  model?: Script;
  mcp?: Parameters<typeof stdioServer>[0];
  /** Of `ops`. Shared unless set, since a process for each run would slow the tests that are about other things. */
  session?: "run" | "shared";
  playground?: PlaygroundOptions;
  mode?: "http" | "socket";
  env?: Env;
  /** Servers are real child processes, which can be sent signals. */
  spawn?: boolean;
  /** These two reach only servers in this process. */
  slackLimits?: ProductOptions["slackLimits"];
  deliveryClock?: ProductOptions["deliveryClock"];
}

export interface TestServer {
  url: string;
  /** Only in this process. */
  engine?: Engine;
  log(): string;
  /** Only for a child process. SIGKILL and SIGTERM resolve to the exit code, once it has ended. */
  signal(name: NodeJS.Signals): Promise<number | null | undefined>;
  stop(): Promise<unknown>;
}

export type TestProduct = Awaited<ReturnType<typeof startTestProduct>>;

export async function startTestProduct(options: TestProductOptions = {}) {
  const commands = { runCommand: "/run", runsCommand: "/runs", ...options.config?.slack };
  const timing = { ackMs: 15_000, triggerMs: 15_000, ...options.playground?.timing };
  const slack = await startPlayground({
    ...installedApp(commands),
    rateLimits: false,
    ...options.playground,
    timing,
  });
  const model = await startModel(options.model);
  const mcp = stdioServer(options.mcp);
  const uri = await borrowDatabase();
  const dir = writeFolder(projectFiles(options, model.config, mcp.config), options.dir);
  const env = { MONGODB_URI: uri, PORT: "0", ...slack.env(options.mode), ...options.env };
  const servers: TestServer[] = [];
  const newest = () => servers.at(-1)!;
  const route = () => slack.deliverTo(...servers.map(({ url }) => `${url}/slack/events`));

  /** Starts one more server. Slack's requests go to all in turn, and `api` to the newest. */
  async function serve({ spawn = options.spawn } = {}): Promise<TestServer> {
    const started = await (spawn ? spawnServer(dir, env) : serveHere(dir, env, options));
    const leave = () => {
      if (servers.includes(server)) servers.splice(servers.indexOf(server), 1);
      route();
    };
    const server: TestServer = {
      ...started,
      signal: (name) => (["SIGKILL", "SIGTERM"].includes(name) && leave(), started.signal(name)),
      stop: () => (leave(), started.stop()),
    };
    servers.push(server);
    route();
    if (options.mode === "socket") await slack.waitForSockets(servers.length);
    return server;
  }

  async function api(user: string | undefined, method: string, path: string, body?: unknown, headers = {}) {
    const response = await fetch(`${newest().url}/api${path}`, {
      method,
      body: typeof body === "string" ? body : JSON.stringify(body),
      headers: {
        ...(user && { authorization: `Bearer ${tokenOf(user)}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  const stopServers = () => Promise.all(servers.slice().map((server) => server.stop()));
  const database = await openDatabase(uri);
  // Once, or a second call would empty a database that another product has by then.
  const stop = once(async () => {
    await stopServers();
    await Promise.all([slack.close(), model.stop(), giveBackDatabase(uri, database)]);
  });

  await serve().catch((error: unknown) => stop().then(() => Promise.reject(error)));

  return {
    slack,
    model,
    mcp,
    dir,
    env,
    servers,
    /** A connection of the test's own. */
    database,
    serve,
    api,
    stop,
    get url() {
      return newest().url;
    },
    get engine() {
      return newest().engine!;
    },
    log: () => servers.map((server) => server.log()).join(""),
    cli: (...args: string[]) => runCli(dir, args, env),
    write: (files: Files) => writeFolder(files, dir),

    /** Stops every server, child processes with kill -9, and starts one. */
    async restart() {
      await stopServers();
      return serve();
    },

    /** Starts a run through the API, and gives its id. */
    async start(
      workflow: string,
      inputs = {},
      { user = people.initiator, channel = CHANNEL } = {},
    ): Promise<string> {
      const { status, body } = await api(user, "POST", "/runs", { workflow, inputs, channel });
      if (status !== 201) throw new Error(`The start was refused with ${status}: ${body.detail}`);
      return body.id;
    },

    newestRun: (workflow = ""): Promise<string> =>
      until(async () => (await api(people.admin, "GET", `/runs?workflow=${workflow}`)).body.runs[0]?.id),

    /** Waits until the run has this status, and gives it as the API does. */
    reaches: (run: string, status: string, timeout?: number) =>
      until(async () => {
        const { body } = await api(people.admin, "GET", `/runs/${run}`);
        expect(body.status, JSON.stringify(body.tasks ?? body)).toBe(status);
        return body;
      }, timeout),
  };
}

function projectFiles(
  { config = {}, workflows = {}, files, session = "shared" }: TestProductOptions,
  model: object,
  ops: object,
): Files {
  const workflowFiles = Object.entries(workflows).map(([name, workflow]) => [
    `workflows/${name}.yml`,
    typeof workflow === "string"
      ? workflow
      : { name, description: `The ${name} workflow`, audience: "channel", ...workflow },
  ]);
  return {
    "threadrun.yml": {
      models: { default: model },
      roles: {
        admin: { users: [people.admin] },
        developer: { users: [people.developer] },
        reviewer: { users: [people.reviewer] },
      },
      api: { tokens: Object.values(people).map((user) => ({ user, token: tokenOf(user) })) },
      ...config,
      mcpServers: { ops: { ...ops, session }, ...config.mcpServers },
      limits: { startsPerMinute: 1000, ...config.limits },
    },
    ...Object.fromEntries(workflowFiles),
    ...files,
  };
}

async function serveHere(
  dir: string,
  givenEnv: Env,
  { slackLimits, deliveryClock }: TestProductOptions,
): Promise<TestServer> {
  const { startProduct } = await import("../../src/product.js");
  const project = await loadProject(dir, givenEnv);
  let logged = "";
  const write = (line: string) => {
    logged += line;
    if (process.env.VERBOSE) process.stderr.write(line);
  };
  const product = await startProduct({
    use: "serve",
    slackLimits,
    deliveryClock,
    project,
    databaseUri: project.env.MONGODB_URI!,
    slack: slackSettingsFrom(project.env),
    address: addressFrom(project.env),
    logger: createLogger({
      level: project.env.LOG_LEVEL,
      secrets: project.config.secrets,
      stream: { write },
    }),
  });
  return {
    ...product,
    log: () => logged,
    signal: () => Promise.reject(new Error("Signals need `spawn: true`.")),
  };
}

async function spawnServer(dir: string, env: Env): Promise<TestServer> {
  const { child, output, ended, prints } = spawnCli(dir, ["serve"], env);
  if (process.env.VERBOSE)
    for (const stream of [child.stdout, child.stderr]) stream.pipe(process.stderr, { end: false });
  const [, url] = await prints(/"url":"([^"]+)".*Threadrun is serving/);
  async function signal(name: NodeJS.Signals) {
    child.kill(name);
    return name === "SIGKILL" || name === "SIGTERM" ? (await ended).code : undefined;
  }
  return {
    url: url!,
    log: () => output.stdout + output.stderr,
    signal,
    stop: () => signal("SIGKILL"),
  };
}
