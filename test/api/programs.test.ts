// CI jobs and outside agents: `threadrun run`, `for`, and /mcp.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { testFileOf } from "../../engine/testing/export.js";
import { textOf } from "../../playground/index.js";
import { threadrun } from "../docs/shell.js";
import { spawnCli } from "../support/process.js";
import { CHANNEL, people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

const { initiator, approver, second, admin } = people;
const apply = (target: string) => ({ tool: "ops.apply", with: { target } });
let product: TestProduct;
let env: Record<string, string>;

beforeAll(async () => {
  product = await startTestProduct({
    env: { PORT: String(await (await import("get-port")).default({ host: "127.0.0.1" })) },
    workflows: {
      ship: {
        inputs: { target: { type: "string" }, count: { type: "integer", default: 1 } },
        tasks: {
          review: { approval: { approvers: { users: [approver, second] } } },
          change: { needs: ["review"], call: apply("${{ inputs.target }}") },
        },
        outputs: { count: "${{ inputs.count }}" },
      },
      load: {
        inputs: { script: { type: "string", format: "file" } },
        tasks: { say: { say: "Loaded." } },
        outputs: { text: "${{ fileText(inputs.script) }}" },
      },
      größe: { tasks: { ask: { form: { prompt: "How large?", fields: { size: { type: "string" } } } } } },
      restricted: { initiators: { users: [admin] }, tasks: { say: { say: "Hello." } } },
    },
  });
  env = { THREADRUN_URL: product.url, THREADRUN_TOKEN: tokenOf(initiator) };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
});
afterAll(() => (vi.unstubAllEnvs(), product?.stop()));

const run = (...args: string[]) => threadrun(["--dir", product.dir, "run", ...args]);

async function decide(id: string, user: string, type: "approve" | "reject") {
  await product.reaches(id, "awaiting_approval");
  const [request] = (await product.engine.read(id))!.openRequests;
  return product.engine.act(id, user, { type: "answer", request: request!.id, answer: { type } });
}

test("a job waits, through a restart, for a verdict that its author cannot give", async () => {
  const args = ["ship", "target=api", "COUNT=3", "--for", "Approver@example.com", "--channel", "#operations"];
  const job = spawnCli(product.dir, ["run", ...args, "--wait", "--json"], env);
  onTestFinished(() => void job.child.kill());
  const [, id] = await job.prints(/as run (\w+)/);
  const card = await product.slack.as(second).waitForButton("Approve");
  expect(textOf(card)).toContain(
    `Asked by <@${initiator}> for <@${approver}>  ·  To be decided by <@${second}>  `,
  );
  expect(await decide(id!, approver, "approve")).toMatchObject({
    message: expect.stringContaining("on your behalf"),
  });

  await product.restart();
  await decide(id!, second, "approve");
  const { code, stdout, stderr } = await job.ended;
  expect([code, JSON.parse(stdout)]).toMatchObject([
    0,
    { status: "completed", for: approver, outputs: { count: 3 } },
  ]);
  expect(stderr).toContain("The run has ended: completed.");
  expect((await product.engine.read(id!))!.channel).toBe(CHANNEL);
  await until(async () =>
    expect(await product.database.audit.distinct("for", { run: id })).toEqual([approver]),
  );
});

test("a job that is run again with its key follows the same run, and fails as that does", async () => {
  const id = /as run (\w+)/.exec((await run("ship", "target=web", "--key", "build-1")).output)![1]!;
  await decide(id, approver, "reject");
  const { code, output } = await run("ship", "target=web", "--key", "build-1", "--wait");
  expect([code, output.includes(id), output.includes("ended: rejected")]).toEqual([1, true, true]);
  expect((await run("ship", "target=web", "--key", "build-1", "--for", approver)).output).toContain(
    "different body",
  );
});

test("a file input is read from its path", async () => {
  product.write({ "scripts/fix.sql": "\ufeffSELECT 1;\r\n" });
  const { output } = await run("load", `script=${product.dir}/scripts/fix.sql`, "--wait");
  expect(output).toContain('text  "SELECT 1;\\n"');
});

test.each([
  [["shipp"], 1, 'Did you mean "ship"'],
  [["restricted"], 1, "may start no workflow"],
  [["ship", "api"], 2, "not a name=value pair"],
  [["ship", "target=a", "count=many"], 2, "count"],
  [["ship", "target=a", "--for", people.guest], 1, "no full member"],
  [["ship", "target=a", "--for", "nobody@example.com"], 1, "no full member"],
  [["ship"], 1, "target is required. If you gave a key, it will always get this answer"],
  [["ship", "target=a", "--channel", "elsewhere"], 1, 'share no channel named "elsewhere"'],
])("run %j ends with %i and says why", async (args, code, words) => {
  expect(await run(...args)).toEqual({ code, output: expect.stringContaining(words) });
});

test("the person for whom it asks may read the run, and lends it no rights", async () => {
  const start = (workflow: string, user: string) =>
    product.api(initiator, "POST", "/runs", {
      workflow,
      for: user,
      inputs: workflow === "ship" ? { target: "a" } : {},
    });
  const { body } = await start("ship", people.outsider);
  expect((await product.api(people.outsider, "GET", `/runs/${body.id}`)).status).toBe(200);
  expect((await start("restricted", admin)).status).toBe(403);
});

test("the person for whom it asks is in a private run's channel, on a form's card and in its test", async () => {
  const { body } = await product.api(initiator, "POST", "/runs", { workflow: "größe", for: people.outsider });
  const card = await until(() =>
    product.slack.messages().find((one) => one.thread_ts && textOf(one).includes("How large?")),
  );
  expect(textOf(card)).toContain(`for <@${people.outsider}>`);
  await until(() => expect([...product.slack.channel(card.channel).members]).toContain(people.outsider));
  await product.engine.act(body.id, initiator, { type: "cancel" });
  await product.reaches(body.id, "canceled");
  expect(testFileOf((await product.engine.read(body.id))!, [])).toContain(`for: ${people.outsider}`);
});

test.each([
  ["users.info", { for: "U0NOTCACHED" }, 400],
  ["conversations.info", { channel: "C0NOTCACHED" }, 403],
])("while %s fails, a start with %j gets a 503 and leaves its key unused", async (method, more, status) => {
  const body = { workflow: "ship", inputs: { target: "a" }, ...more };
  const start = () => product.api(initiator, "POST", "/runs", body, { "idempotency-key": method });
  onTestFinished(() => product.slack.faults.clear());
  product.slack.faults.always(method, "server_error");
  expect((await start()).status).toBe(503);
  product.slack.faults.clear();
  expect((await start()).status).toBe(status);
});

test("an address that never answers ends the job after a minute", async () => {
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  const spy = vi.spyOn(AbortSignal, "timeout").mockImplementation((time) => timeout(time / 200));
  const dropping = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(dropping, "listening");
  vi.stubEnv("THREADRUN_URL", `http://127.0.0.1:${(dropping.address() as AddressInfo).port}`);
  onTestFinished(() => void (spy.mockRestore(), dropping.close(), vi.stubEnv("THREADRUN_URL", product.url)));
  expect(await run("ship")).toEqual({ code: 1, output: expect.stringContaining("Nothing was started") });
  expect(spy).toHaveBeenCalledWith(60_000);
});

async function connect(token: string, options?: object) {
  const client = new Client({ name: "outside", version: "1" }, options);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", product.url), { requestInit }));
  onTestFinished(() => client.close());
  return client;
}

test.each([
  ["an older", undefined],
  ["the newest", { versionNegotiation: { mode: "auto" } }],
])("the official client, on %s protocol, starts a run once and follows it", async (key, options) => {
  const client = await connect(tokenOf(initiator), options);
  const call = async (name: string, args: object): Promise<any> =>
    client.callTool({ name, arguments: { ...args } });
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([
    "get_run",
    expect.stringMatching(/^grosse-\w{8}$/),
    "load",
    "ship",
  ]);
  expect(tools[3]!.inputSchema.required).toEqual(["target"]);
  expect((await call(tools[1]!.name, {})).structuredContent.workflow).toBe("größe");

  const { id } = (await call("ship", { target: key, idempotency_key: key })).structuredContent;
  expect((await call("ship", { target: key, idempotency_key: key })).structuredContent.id).toBe(id);
  await decide(id, approver, "approve");
  await until(async () => (await call("get_run", { id })).structuredContent.status === "completed");
  expect(product.mcp.calls("apply").filter(({ target }) => target === key)).toHaveLength(1);

  const loaded = (await call("load", { script: "SELECT 2;" })).structuredContent.id;
  expect((await product.reaches(loaded, "completed")).outputs).toEqual({ text: "SELECT 2;" });
  for (const [name, words] of [
    ["ship", "target"],
    ["restricted", "There is no tool"],
    ["get_run", "no such run"],
  ])
    expect(await call(name!, {})).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining(words!) }],
    });
});

test("/mcp needs a token, and keeps every digit", async () => {
  await expect(connect("not-a-token")).rejects.toThrow(/401|token/i);
  const response = await fetch(new URL("/mcp", product.url), {
    method: "POST",
    headers: {
      authorization: `Bearer ${tokenOf(initiator)}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ship","arguments":{"target":"a","count":9007199254740993}}}',
  });
  expect(await response.text()).toContain('"count":9007199254740993');
});
