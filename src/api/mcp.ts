// Workflows as MCP tools, so that an outside agent can ask for work. It can start and follow runs, and decide nothing.
import { createHash } from "node:crypto";
import { type CallToolResult, createMcpHandler, Server, type Tool } from "@modelcontextprotocol/server";
import { omit } from "es-toolkit/object";
import { deburr } from "es-toolkit/string";
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { detailOf } from "../../engine/queries/shapes.js";
import { workflowsFor } from "../../engine/queries/startable.js";
import type { Actor } from "../../engine/rules/people.js";
import type { RunState } from "../../engine/rules/state.js";
import { hasFormat, mapFormat, schemaOf } from "../../engine/workflow/fields/fields.js";
import { withChangedLines } from "../../engine/workflow/json-streams.js";
import { mark, markText, stringifyJson, unmark, unmarkText } from "../../engine/workflow/json-text.js";
import { quoted, suggestion } from "../../engine/workflow/suggest.js";
import type { Fields, JsonObject, Workflow } from "../../engine/workflow/types.js";
import { version } from "../version.js";
import { requireToken } from "./auth.js";
import { shallowJson } from "./json.js";
import { Problem } from "./problem.js";
import { type ApiParts, readableRun } from "./route.js";
import { startRun } from "./start.js";

const KEY = "idempotency_key";
const keySchema = z.string().min(1).max(255).nullish();

const getRun: Tool = {
  name: "get_run",
  description:
    "Gives a run as it stands: its status, what it waits for, and its outputs once it has completed.",
  inputSchema: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
  annotations: { readOnlyHint: true },
};

/** A caller has no file to upload, so it gives the text. */
const asText = (field: Fields[string]): Fields[string] =>
  hasFormat(field, "file")
    ? {
        ...field,
        description: `${(field.description as string | undefined) ?? ""} Give the file's text.`.trim(),
      }
    : field;

/** Models take only ASCII in a tool's name, and one bad name fails a client's every request. */
function toolNameOf(name: string): string {
  if (/^[\w.-]+$/.test(name)) return name;
  const plain = deburr(name).replace(/[^\w.-]+/g, "_");
  return `${plain.slice(0, 55)}-${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

function toolOf({ name, description, inputs }: Workflow): Tool {
  const key = {
    type: "string",
    optional: true,
    description: "A repeat with the same key gives the same run.",
  };
  const schema = schemaOf({
    [KEY]: key,
    ...Object.fromEntries(Object.entries(inputs).map(([input, field]) => [input, asText(field)])),
  });
  return {
    name: toolNameOf(name),
    title: name,
    description:
      `${description} It starts a run and answers at once. People may have to approve it in Slack, so follow it with get_run.`.trim(),
    inputSchema: mark(schema) as Tool["inputSchema"],
  };
}

async function start(parts: ApiParts, actor: Actor, workflow: Workflow, args: JsonObject): Promise<RunState> {
  const isOurs = !Object.hasOwn(workflow.inputs, KEY);
  const key = keySchema.safeParse(isOurs ? args[KEY] : undefined);
  if (!key.success) throw new Problem(400, `${KEY} must be text of 1 to 255 characters.`);
  const files: Record<string, string> = {};
  const inputs = mapFormat(workflow.inputs, isOurs ? omit(args, [KEY]) : args, "file", (text, field) => {
    const name = `${field}-${Object.keys(files).length + 1}.txt`;
    files[name] = text;
    return name;
  });
  return startRun(parts, actor, { workflow: workflow.name, inputs, files }, key.data ?? undefined);
}

function serverFor(parts: ApiParts, actor: Actor): Server {
  const { engine } = parts;
  const server = new Server({ name: "threadrun", version }, { capabilities: { tools: {} } });
  const offered = async (): Promise<Workflow[]> =>
    (await workflowsFor(engine.library, actor)).filter(({ name }) => name !== getRun.name);

  async function runFor(name: string, given: unknown): Promise<RunState> {
    const fault = shallowJson.safeParse(given).error?.issues[0];
    if (fault) throw new Problem(400, `The arguments are too deep. ${fault.message}.`);
    const args = unmark(given) as JsonObject;
    if (name === getRun.name) return readableRun(engine, actor, typeof args.id === "string" ? args.id : "");
    const workflows = await offered();
    const workflow = workflows.find((one) =>
      [one.name, toolNameOf(one.name)].some((known) => known.toLowerCase() === name.toLowerCase()),
    );
    if (workflow) return start(parts, actor, workflow, args);
    const names = [getRun, ...workflows].map((one) => toolNameOf(one.name));
    throw new Problem(404, `There is no tool ${quoted(name)}. ${suggestion(name, names, "")}`);
  }

  server.setRequestHandler("tools/list", async () => ({ tools: [getRun, ...(await offered()).map(toolOf)] }));
  server.setRequestHandler("tools/call", async ({ params }): Promise<CallToolResult> => {
    try {
      const run = detailOf(await runFor(params.name, params.arguments ?? {}));
      return { content: [{ type: "text", text: stringifyJson(run) }], structuredContent: mark(run) };
    } catch (error) {
      if (error instanceof Problem)
        return { content: [{ type: "text", text: error.message }], isError: true };
      engine.logger.error({ err: error }, "An MCP call failed");
      throw new Error("Threadrun failed. An admin will find the cause in its log.", { cause: error });
    }
  });
  return server;
}

export async function registerMcp(scope: FastifyInstance, parts: ApiParts): Promise<void> {
  scope.addHook("onRequest", requireToken(parts.engine));
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser("application/json", { parseAs: "string" }, (_request, body, done) =>
    done(null, body),
  );
  scope.all("/mcp", async ({ actor, method, headers, body }, reply) => {
    // Nothing outlives a request, so any process can answer the next.
    const handler = createMcpHandler(() => serverFor(parts, actor));
    reply.raw.once("close", () => void handler.close());
    const request = new Request("http://threadrun/mcp", {
      method,
      headers: omit(headers, ["content-length"]) as Record<string, string>,
      body: typeof body === "string" && method === "POST" ? markText(body) : undefined,
    });
    return withChangedLines(await handler.fetch(request), unmarkText);
  });
}
