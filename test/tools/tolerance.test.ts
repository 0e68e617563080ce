import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { asMeant } from "../../engine/rules/calls/as-meant.js";
import { mendSchema } from "../../engine/tools/schemas.js";
import { checkArguments } from "../../engine/workflow/fields/fields.js";
import { writeFolder } from "../support/folder.js";
import { httpApi } from "../support/http-api.js";
import { toolsOver } from "../support/mcp-tools.js";
import { finish, replies, use } from "../support/model.js";
import { people, startTestProduct } from "../support/product.js";
import { looseServer } from "./loose.js";

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const apply = { name: "apply", inputSchema: { type: "object" } };

describe("a server that deviates", () => {
  const listed = [
    { name: "either", inputSchema: { anyOf: [{ type: "object", required: ["a"] }] } },
    { name: "bare", description: null, annotations: null, outputSchema: 5, icons: "none" },
    {
      name: "nulls",
      inputSchema: { properties: null, required: null },
      annotations: { readOnlyHint: "false" },
    },
    { name: "reads", annotations: { readOnlyHint: true, title: null } },
    { description: "It has no name." },
    null,
    apply,
  ];
  const tools = toolsOver({ ops: looseServer(listed) }, { secrets: ["ops-token-7f3c19ab"] });
  afterAll(() => tools.close());

  test("has each of its tools listed, and none taken for a read by mistake", async () => {
    const found = await tools.list("default", "ops");

    expect(Object.fromEntries([...found].map(([name, { risk }]) => [name, risk]))).toEqual({
      either: "destructive",
      bare: "destructive",
      nulls: "destructive",
      reads: "read",
      apply: "destructive",
    });
    expect(checkArguments(found.get("either")!.inputSchema, {})).toContain("a is required");
  });

  test.each([
    [{ content: [{ type: "text", text: "ok", annotations: null, _meta: null }] }, { text: "ok" }],
    [
      { content: [{ type: "text", text: "ok" }], _meta: null, isError: null, structuredContent: null },
      { text: "ok" },
    ],
    [
      { content: null, structuredContent: { boss: null, rows: [null] } },
      { boss: null, rows: [null] },
    ],
    [{ content: "ok" }, { text: "ok" }],
    [{ content: [{ type: "text", text: "ok", annotations: { priority: 5 } }, null] }, { text: "ok" }],
    [{ content: [{ type: "json", json: [1] }] }, { text: '{"type":"json","json":[1]}' }],
    [
      { content: [{ type: "resource", resource: { uri: "a:b", text: "ok", mimeType: null } }] },
      { text: "ok" },
    ],
  ])("has %j taken as a result", async (reply, output) => {
    expect(await tools.call("ops.apply", { reply })).toEqual({ kind: "result", output });
  });

  test("still fails a call when it says so", async () => {
    const reply = { content: [{ type: "text", text: "full", annotations: null }], isError: "true" };

    expect(await tools.call("ops.apply", { reply })).toEqual({ kind: "error", text: "full" });
  });

  test("is asked for progress", async () => {
    expect((await tools.call("ops.apply")).output.params._meta).toHaveProperty("progressToken");
  });

  test("has a secret hidden in a file that it gives", async () => {
    const data = `data:image/svg+xml;base64,${btoa("<text>ops-token-7f3c19ab</text>")}`;

    expect((await tools.call("ops.apply", { reply: { content: [{ type: "image", data }] } })).media).toEqual([
      { mimeType: "image/svg+xml", bytes: Buffer.from("<text>[redacted:env.OPS_TOKEN]</text>") },
    ]);
  });
});

test("over HTTP, null fields are accepted in JSON of many lines", async () => {
  const results: Record<string, object> = {
    initialize: {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "a", version: "1" },
    },
    "tools/list": { tools: [apply] },
    "tools/call": { content: [{ type: "text", text: "ok" }], _meta: null },
  };
  const { url } = await httpApi(({ body }) => {
    const { id, method } = JSON.parse(body || "{}");
    if (!results[method]) return { status: id === undefined && method ? 202 : 405, body: "" };
    return { body: JSON.stringify({ jsonrpc: "2.0", id, result: results[method], error: null }, null, 2) };
  });
  const tools = toolsOver({ ops: { url, headers: {} } });
  onTestFinished(() => tools.close());

  expect(await tools.call("ops.apply")).toEqual({ kind: "result", output: { text: "ok" } });
});

test("a slow install is waited for, also of a server that never answers the version probe", async () => {
  const log = join(writeFolder(), "install.log");
  const tools = toolsOver({
    slow: looseServer([apply], { INSTALL_LOG: log, IS_SILENT: "1" }),
  });
  onTestFinished(() => tools.close());

  expect([...(await tools.list("default", "slow")).keys()]).toEqual(["apply"]);
  expect(readFileSync(log, "utf8")).toBe("begun\ndone\nbegun\ndone\n");
});

test.each([
  [{ type: "integer", minimum: 0, exclusiveMinimum: true }, 1, 0],
  [{ type: "integer", maximum: 5, exclusiveMaximum: false }, 5, 6],
  [{ nullable: true, enum: ["a"] }, null, "b"],
  [{ nullable: true, allOf: [{ type: "string" }] }, null, 1],
  [{ type: "object", properties: { b: { $ref: "#/$defs/Gone" } } }, { b: 1 }, 1],
  [{ type: "array", items: { $ref: "https://example.com/a.json" } }, [1], 1],
  [{ $ref: "#/$defs/Name" }, "a", 1],
  [{ type: "String", id: "name", pattern: "(?i)a", minLength: null, required: true }, "a", undefined],
  [{ type: "any", enum: [], maxLength: 1 }, 10, "ab"],
  [{ type: "array", items: [{ type: "string" }] }, ["a", 1], [1]],
  [{ type: "object", properties: { id: { type: "string" }, nullable: { type: "string" } } }, {}, { id: 1 }],
])("the schema %j takes %j and refuses %j", (a, fits, misfits) => {
  const schema = mendSchema({ properties: { a }, $defs: { Name: { type: "string", nullable: true } } });

  expect(checkArguments(schema, { a: fits })).toBeUndefined();
  expect(checkArguments(schema, misfits === undefined ? {} : { a: misfits })).toMatch(/^a /);
});

const schema = {
  type: "object",
  required: ["target"],
  properties: {
    target: { type: "string" },
    amount: { type: "number" },
    boss: { type: ["string", "null"] },
    note: { type: ["string", "array"] },
    hosts: { anyOf: [{ type: "array", items: { $ref: "#/$defs/Host" } }, { type: "null" }] },
  },
  $defs: { Host: { type: "object", properties: { port: { type: "integer" } } } },
};

test.each([
  [{ amount: null }, {}],
  [
    { hosts: ' [{"port":null},"{\\"port\\":9007199254740993}"]' },
    { hosts: [{}, { port: 9007199254740993n }] },
  ],
  [{ target: null, boss: null, other: null }],
  [{ target: "[1]", note: "[1]", hosts: "[1", amount: "5" }],
])("a model's arguments are read as they were meant: %#", (given, meant = given as any) => {
  expect(asMeant(schema, given as any)).toEqual(meant);
});

test("the card shows the arguments as they are sent, and a tool's image is a file in the thread", async () => {
  const image = { type: "image", mimeType: "image/png", data: PNG };
  const huge = { ...image, data: btoa("x".repeat(2000)) };
  const product = await startTestProduct({
    config: {
      mcpServers: {
        web: looseServer([
          {
            name: "shoot",
            inputSchema: { ...schema, properties: { ...schema.properties, reply: { type: "object" } } },
          },
        ]),
      },
      limits: { fileSize: "1KB" },
    },
    workflows: { look: { tasks: { work: { agent: { prompt: "Look.", tools: ["web.shoot"] } } } } },
    model: replies(
      use("web__shoot", { target: "db", amount: null, reply: JSON.stringify({ content: [image, huge] }) }),
      finish(),
    ),
  });
  onTestFinished(product.stop);
  const initiator = product.slack.as("initiator");

  const run = await product.start("look");
  const card = await initiator.waitForButton("Approve");
  expect(JSON.stringify(card.blocks)).not.toContain("amount");
  await initiator.click("Approve", card);
  await product.reaches(run, "completed");

  const { files } = (await product.api(people.initiator, "GET", `/runs/${run}/files`)).body;
  expect(files).toMatchObject([{ name: "web.shoot-c1.png", mimeType: "image/png", size: 70 }]);
  expect(product.model.requests.at(-1)!.text).toMatch(/web.shoot-c1.png.{1,2} came with it/);
  await initiator.waitForMessage(/web.shoot.* gave .*web.shoot-c1.png/);
  await initiator.waitForMessage(/was not kept.*over the limit/);
  await expect
    .poll(() => product.slack.messages().flatMap((message) => message.files ?? []))
    .toMatchObject([{ name: "web.shoot-c1.png" }]);
});
