// The design agent's tools. They read the project and write one draft, and can do nothing else.
import { type CallToolResult, McpServer } from "@modelcontextprotocol/server";
import { mapValues } from "es-toolkit/object";
import { z } from "zod";
import { knowledgeBasesIn } from "../agent/knowledge.js";
import { type Config, serversOf } from "../config.js";
import type { Engine } from "../engine.js";
import { differenceOf } from "../workflow/difference.js";
import type { Drafts } from "../library/drafts.js";
import { textOf } from "../library/records.js";
import type { Blobs, Published } from "../ports.js";
import { MAIN } from "../rules/lookup.js";
import type { RunState } from "../rules/state.js";
import type { ConfiguredTools } from "../tools/tools.js";
import { describeExposure, exposureOf } from "../workflow/exposure.js";
import { stringifyJson } from "../workflow/json-text.js";
import type { Workflow } from "../workflow/types.js";
import { DESIGN_SERVER, isDesignSession, type Saved, subjectOf } from "./workflow.js";

export interface Studio {
  engine: Engine;
  drafts: Drafts;
  tools: ConfiguredTools;
  blobs: Blobs;
  /** The manual's pages on the workflow format. */
  reference(): Promise<string>;
  /** A PNG of the workflow's graph. */
  draw(workflow: Workflow): Promise<Buffer>;
}

const said = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });

/** An error that a handler throws reaches the model and the thread as the tool's error. */
export function designServer(studio: Studio): McpServer {
  const { engine, drafts, tools } = studio;
  const server = new McpServer({ name: DESIGN_SERVER, version: "1.0.0" });

  function offer<Input>(
    name: string,
    description: string,
    inputSchema: z.ZodType<Input>,
    work: (input: Input, state: RunState) => Promise<CallToolResult>,
  ): void {
    const annotations = { readOnlyHint: /^(read|list)_/.test(name), destructiveHint: false };
    server.registerTool(name, { description, inputSchema, annotations }, async (input, context) => {
      const state = await engine.read(String(context.mcpReq._meta?.["threadrun/run"]));
      if (!state || !isDesignSession(state)) throw new Error("Only a design session can use this tool.");
      return work(input, state);
    });
  }

  async function draftOf(state: RunState): Promise<string> {
    const record = await drafts.library.record(subjectOf(state));
    return record ? textOf(record) : "";
  }

  offer(
    "read_reference",
    "The workflow format, and the servers, groups, models and workflows of this project.",
    z.object({}),
    async () =>
      said(
        `${await studio.reference()}\n\n# This project\n\n${await describeProject(engine.config, await drafts.library.active())}`,
      ),
  );

  offer(
    "list_tools",
    "A server's tools, each with its risk and the schema of its arguments.",
    z.object({
      server: z.string(),
      environment: z.string().optional(),
      about: z.string().optional().describe("Only tools with this in their name or description."),
    }),
    async ({ server: name, environment = engine.config.environments[0].name, about = "" }, { initiator }) => {
      const listed = [...(await tools.list(environment, name, initiator.id))].filter(
        ([tool, { description }]) => `${tool} ${description}`.toLowerCase().includes(about.toLowerCase()),
      );
      return said(
        listed.map(([tool, facts]) => stringifyJson({ tool: `${name}.${tool}`, ...facts })).join("\n") ||
          "It has no such tools.",
      );
    },
  );

  offer("read_draft", "The workflow's YAML as it stands.", z.object({}), async (_, state) =>
    said((await draftOf(state)) || "Nothing is written yet."),
  );

  offer(
    "write_draft",
    "Checks a whole workflow file, and saves it as the draft if it passes.",
    z.object({ yaml: z.string() }),
    async ({ yaml }, state) => save(studio, state, await draftOf(state), yaml),
  );

  offer(
    "edit_draft",
    "Replaces text that occurs exactly once in the draft, and saves the result if it passes the check.",
    z.object({ find: z.string().min(1), replace: z.string() }),
    async ({ find, replace }, state) => {
      const base = await draftOf(state);
      const parts = base.split(find);
      if (parts.length === 2) return save(studio, state, base, parts.join(replace));
      throw new Error(
        `That text occurs ${parts.length - 1} times in the draft. Use read_draft, and give text that occurs once.`,
      );
    },
  );
  return server;
}

async function save(studio: Studio, state: RunState, base: string, text: string): Promise<CallToolResult> {
  const { engine, drafts, blobs } = studio;
  const name = subjectOf(state);
  const speaker = state.sessions
    .get(MAIN)
    ?.history.findLast((message) => message.role === "user" && message.from);
  const author = await engine.directory.actor(
    ((speaker?.role === "user" && speaker.from) || state.initiator).id,
  );
  if (!author) throw new Error("The person who asked for this is no longer in the workspace.");

  const written = await drafts.write(author, name, base, text);
  if (!written.ok) throw new Error(written.message);
  const { workflow, others, warnings } = written;
  try {
    const blob = await blobs.put(state.id, await studio.draw(workflow), "image/png");
    await engine.tell(state.id, { type: "attach", name: `${name} graph.png`, blob });
  } catch (error) {
    // The draft is saved, so this must not read as a failed write.
    warnings.push(`The graph could not be drawn: ${(error as Error).message}`);
  }
  const saved: Saved = {
    check: "passed",
    difference: differenceOf(base, textOf(written.record)),
    exposure: describeExposure(exposureOf(workflow, engine.config, others)),
    warnings,
  };
  return { ...said(stringifyJson(saved)), structuredContent: saved };
}

/** Names only: addresses, keys and the values of variables stay out of the model's reach. */
async function describeProject(config: Config, published: Published[]): Promise<string> {
  return stringifyJson({
    environments: config.environments.map((environment) => ({
      name: environment.name,
      servers: Object.keys(serversOf(environment)),
      signsInAs: mapValues(serversOf(environment), ({ auth }) => auth?.as),
      models: Object.keys(environment.models),
      vars: Object.keys(environment.vars),
    })),
    groups: Object.keys(config.groups),
    workerPools: Object.keys(config.workerPools),
    webhooks: Object.keys(config.webhooks),
    knowledge: await knowledgeBasesIn(config.dir),
    timezone: config.timezone,
    workflows: published.map(({ workflow: { name, audience, inputs, outputs = {} } }) => ({
      name,
      audience,
      inputs,
      outputs: Object.keys(outputs),
    })),
  });
}
