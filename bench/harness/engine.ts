// The engine as `serve` puts it together, with its jobs, and with fixed people in place of Slack.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { pino } from "pino";
import { createAgent } from "../../engine/agent/agent.js";
import { Engine } from "../../engine/engine.js";
import { WorkflowLibrary } from "../../engine/library/library.js";
import type { Actor } from "../../engine/rules/people.js";
import type { RunState } from "../../engine/rules/state.js";
import { createBlobs } from "../../engine/store/blobs.js";
import { openDatabase } from "../../engine/store/database.js";
import { createTools } from "../../engine/tools/tools.js";
import { formatProblem } from "../../engine/workflow/document.js";
import { parseWorkflow } from "../../engine/workflow/parse.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { Jobs } from "../../jobs/jobs.js";
import { parseConfig } from "../../src/project/config.js";
import { Arrivals } from "./measure.js";
import { type Tasks, workflowFile } from "./shapes.js";
import { stepServer } from "./step-server.js";

const person = (name: string, roles: Actor["roles"], groups: string[] = []): Actor => ({
  id: `U0${name.toUpperCase()}`,
  name,
  isMember: true,
  roles,
  groups,
});

export const initiator = person("initiator", ["requester"]);
export const approver = person("approver", ["approver"], ["sre"]);

export const stdioServer = {
  command: process.execPath,
  args: [fileURLToPath(new URL("step-stdio.js", import.meta.url))],
  session: "shared",
};

export const limits = { startsPerMinute: 1_000_000 };

/** Without `step`, the MCP server is a process of its own, reached over stdio. */
export async function openEngine(
  uri: string,
  step?: (mark?: string) => string | Promise<string>,
  session = stdioServer.session,
  more: { mcpServers?: object; models?: object } = {},
) {
  const mcpServers = { bench: { ...stdioServer, session }, ...more.mcpServers };
  const config = parseConfig(JSON.stringify({ ...more, mcpServers, limits }), ".", {}).config!;
  const logger = pino({ level: "warn" });
  const database = await openDatabase(uri);
  const library = await WorkflowLibrary.open(database);
  const tools = createTools({ config, logger, inProcess: step && { bench: () => stepServer(step) } });
  const blobs = createBlobs(database.connection);
  const directory = {
    actor: async (id: string) => [initiator, approver].find((one) => one.id === id),
    members: async () => [approver],
    objectionTo: async () => undefined,
    isOpenTo: async () => false,
  };
  const effects = { tools, blobs, agent: createAgent({ config, blobs, logger }) };
  const engine = new Engine({ database, config, directory, library, logger, effects });
  const jobs = new Jobs({ ...database, quiet: engine.quiet }, logger);
  engine.onWake(jobs.alarm("wake", () => engine.wakeDue()));

  const [finished, requests] = [new Arrivals<RunState>(), new Arrivals<string>()];
  engine.events.on("committed", (state, events) => {
    for (const event of events) {
      if (event.type === "run_finished") finished.put(state.id, state);
      if (event.type === "request_opened") requests.put(state.id, event.request.id);
    }
  });
  await engine.open();
  await jobs.start();

  const published = new Map<string, Parameters<typeof library.publishFiles>[0][number]>();
  return {
    engine,
    database,
    tools,
    /** Gives the id of the request that a run waits at. */
    waiting: (run: string) => requests.take(run),

    async publish(name: string, tasks: Tasks, more = {}) {
      const [file, text] = [`workflows/${name}.yml`, JSON.stringify(workflowFile(name, tasks, more))];
      const { workflow, problems } = parseWorkflow(text, file, config);
      assert(workflow, problems.map(formatProblem).join("\n"));
      await library.publishFiles([...published.set(name, { file, text, workflow }).values()]);
    },

    async start(workflow: string, inputs: JsonObject = {}) {
      const started = await engine.start({
        user: initiator.id,
        workflow,
        inputs,
        source: "api",
        channel: "C1",
      });
      if (!started.ok) throw new Error(started.message);
      return started.run;
    },

    async approve(run: string, request: string) {
      const result = await engine.act(run, approver.id, {
        type: "answer",
        request,
        answer: { type: "approve" },
      });
      if (!result.ok) throw new Error(result.message);
    },

    async completed(run: string) {
      const state = await finished.take(run);
      assert.equal(state.outcome, "completed");
      return state;
    },

    async close() {
      await jobs.stop();
      await engine.close();
      await tools.close();
      await database.connection.close();
    },
  };
}
