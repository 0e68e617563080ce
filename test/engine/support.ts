// Engines on a real database, with a real MCP server in this process.
import { McpServer } from "@modelcontextprotocol/server";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { z } from "zod";
import { createAgent } from "../../engine/agent/agent.js";
import { Engine } from "../../engine/engine.js";
import type { Directory, Published } from "../../engine/ports.js";
import { createBlobs } from "../../engine/store/blobs.js";
import type { Database } from "../../engine/store/database.js";
import { createTools } from "../../engine/tools/tools.js";
import { parseWorkflow } from "../../engine/workflow/parse.js";
import { parseConfig } from "../../src/project/config.js";
import { admin, approver, initiator, parse, second } from "../rules/world.js";

const everyone = [initiator, approver, second, admin];

export async function openEngine(
  database: Database,
  {
    applied = [] as string[],
    limits = {},
    settings = {},
    isServer = true,
    answer = "applied",
    directory = {} as Partial<Directory>,
    active = [] as Published[],
  } = {},
) {
  const config = parseConfig(stringify({ limits, ...settings }), "/", {}).config!;
  const logger = pino({ level: process.env.VERBOSE ? "debug" : "silent" });
  const ops = () => {
    const server = new McpServer({ name: "ops", version: "1" });
    server.registerTool("apply", { inputSchema: z.object({ target: z.string() }) }, ({ target }) => {
      applied.push(target);
      return { content: [{ type: "text", text: answer }] };
    });
    return server;
  };
  const [tools, blobs] = [
    createTools({ config, logger, inProcess: "mcpServers" in settings ? {} : { ops } }),
    createBlobs(database.connection),
  ];
  const engine = new Engine({
    database,
    config,
    logger,
    directory: {
      actor: async (id) => everyone.find((one) => one.id === id),
      members: async () => everyone,
      objectionTo: async () => undefined,
      isOpenTo: async () => false,
      ...directory,
    },
    library: { current: async () => undefined, active: async () => active },
    effects: isServer ? { tools, blobs, agent: createAgent({ config, blobs, logger }) } : undefined,
  });
  await engine.open();
  onTestFinished(async () => {
    await engine.close();
    await tools.close();
  });
  return engine;
}

export async function start(engine: Engine, file: object, key?: string) {
  const { workflow: parsed } = Object.keys(engine.config.environments[0].httpServers).length
    ? parseWorkflow(stringify({ name: "job", audience: "channel", ...file }), "job.yml", engine.config)
    : parse(file);
  const workflow = { workflow: parsed!, version: 1 };
  const started = await engine.start({
    user: initiator.id,
    workflow,
    inputs: {},
    source: "api",
    channel: "C0GENERAL",
    key,
  });
  if (!started.ok) throw new Error(started.message);
  return started.run;
}
