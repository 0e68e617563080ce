import { expect, onTestFinished, test, vi } from "vitest";
import { runTests } from "../../src/commands/test.js";
import { loadProject } from "../../src/project/load.js";
import { writeFolder } from "../support/folder.js";
import { httpApi, toolsOfProject } from "../support/http-api.js";
import { finish, replies, use } from "../support/model.js";
import { startTestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

const TOKEN = "hr-token/5e1c09b7";
const tools = {
  get: "GET /accounts/{id}",
  create: "POST /accounts",
  change: "patch /accounts/{id}?notify={tell}&v=2",
  remove: "DELETE /accounts/{id}",
  file: "GET /files/{name}.{type}",
};
const entry = (url: string, more = {}) => ({
  url: `${url}/v1/`,
  headers: { Authorization: "Bearer ${{ env.HR_TOKEN }}" },
  tools,
  ...more,
});

async function open(reply?: Parameters<typeof httpApi>[0], more = {}) {
  const api = await httpApi(reply);
  const over = await toolsOfProject({ httpServers: { hr: entry(api.url, more) } }, {}, { HR_TOKEN: TOKEN });
  return { ...api, ...over };
}

test("arguments fill the path, and the rest are the query or the body", async () => {
  const { call, requests } = await open(() => ({ status: 201, body: { id: 7 } }));

  const outcome = await call("hr.get", { id: "a b", tag: ["x&y", 2], by: { team: "é" }, none: null });
  await call("hr.remove", { id: 7, hard: true });
  await call("hr.change", { id: 7, tell: false, team: null });
  await call("hr.create");

  expect(outcome).toEqual({ kind: "result", output: { status: 201, body: { id: 7 } } });
  expect(requests.map(({ line, body, headers }) => [line, body, headers["content-type"]])).toEqual([
    ["GET /v1/accounts/a%20b?tag=x%26y&tag=2&by%5Bteam%5D=%C3%A9", "", undefined],
    ["DELETE /v1/accounts/7?hard=true", "", undefined],
    ["PATCH /v1/accounts/7?v=2&notify=false", '{"team":null}', "application/json"],
    ["POST /v1/accounts", "{}", "application/json"],
  ]);
  expect(requests[0]!.headers.authorization).toBe(`Bearer ${TOKEN}`);
});

test("an argument cannot leave the path, or replace what the config puts in the query", async () => {
  const api = await httpApi();
  const { call } = await toolsOfProject({ httpServers: { hr: { url: `${api.url}/v1?tenant=a`, tools } } });

  for (const args of [{ id: "" }, { id: "." }, { id: ".." }, { id: [".."] }, {}, { id: 1, tenant: "b" }])
    expect(await call("hr.get", args)).toEqual({ kind: "error", text: expect.stringContaining("not sent") });
  for (const id of ["../admin", "%2e%2e", "a?b=c#d", "..\\x", "{id}"]) await call("hr.get", { id });

  expect(api.lines()).toEqual(
    ["..%2Fadmin", "%252e%252e", "a%3Fb%3Dc%23d", "..%5Cx", "%7Bid%7D"].map(
      (id) => `GET /v1/accounts/${id}?tenant=a`,
    ),
  );
});

test("long numbers keep every digit, both ways", async () => {
  const { call, requests } = await open(() => ({ body: '{"id":9007199254740993}' }));
  const id = 9007199254740993n;

  expect((await call("hr.change", { id, tell: id, boss: id })).output.body).toEqual({ id });
  expect(requests).toMatchObject([
    { line: `PATCH /v1/accounts/${id}?v=2&notify=${id}`, body: `{"boss":${id}}` },
  ]);
});

test.each([
  [204, "", "application/json", null],
  [200, "\uFEFF[1]", "text/plain", [1]],
  [200, "1.10", "text/plain", "1.10"],
  [200, "{broken", "application/json", "{broken"],
  [200, Buffer.from("café", "latin1"), "text/csv; charset=ISO-8859-1", "café"],
])("a %i with %j as %s is read", async (status, sent, type, body) => {
  const { call } = await open(() => ({ status, body: sent, headers: { "content-type": type } }));

  expect((await call("hr.create")).output).toEqual({ status, body });
});

test("the status says whether a write failed, was not sent, or may have happened", async () => {
  const { call, requests } = await open(({ body }) => ({
    status: JSON.parse(body).status,
    body: { why: "as asked" },
    headers: { location: "/v1/elsewhere" },
  }));
  const kinds = {
    error: [400, 404, 408, 409, 421, 422],
    unsent: [401, 403, 405, 406, 413, 415, 429],
    unknown: [301, 303, 307, 500, 503],
  };

  for (const [kind, statuses] of Object.entries(kinds)) {
    for (const status of statuses) {
      const text = expect.stringMatching(`HTTP ${status} .*"why":"as asked"`);
      expect(await call("hr.create", { status })).toMatchObject({ kind, text });
    }
  }
  expect(requests).toHaveLength(Object.values(kinds).flat().length);
});

test("a result that is nested thousands deep is dropped, and says so", async () => {
  const { url } = await httpApi(() => ({ body: "[".repeat(3000) + "]".repeat(3000) }));
  const { call } = await toolsOfProject({
    httpServers: { hr: { url, tools: { create: "POST /accounts" } } },
  });
  expect(await call("hr.create", {})).toEqual({
    kind: "unknown",
    text: expect.stringContaining("nested over 200 levels"),
  });
});

test("no answer is unknown, and no connection is not sent", async () => {
  const { call, stop, requests } = await open(({ body }, response) => {
    if (body.includes("drop")) response.destroy();
    if (body.includes("half")) response.write("{", () => response.destroy());
    return undefined;
  });

  expect((await call("hr.create", { drop: 1 })).kind).toBe("unknown");
  expect((await call("hr.create", { half: 1 })).kind).toBe("unknown");
  expect(await call("hr.create", {}, { maySend: async () => false })).toEqual({ kind: "withheld" });
  expect(requests).toHaveLength(2);
  expect(await call("hr.create", {}, { timeout: 100 })).toMatchObject({
    kind: "unknown",
    text: expect.stringContaining("no answer came within 0.1 s"),
  });
  stop();
  expect(await call("hr.create")).toEqual({
    kind: "unsent",
    text: expect.stringContaining("cannot be reached"),
  });
});

test("a read follows redirects within its origin only", async () => {
  const other = await httpApi();
  const targets: Record<string, string> = { old: "new", away: `${other.url}/x`, loop: "loop" };
  const { call, lines } = await open(({ line }) => {
    const location = targets[line.split("/").at(-1)!];
    return location ? { status: 302, headers: { location } } : { body: { found: true } };
  });

  expect((await call("hr.get", { id: "old" })).output).toEqual({ status: 200, body: { found: true } });
  expect(lines()).toEqual(["GET /v1/accounts/old", "GET /v1/accounts/new"]);
  expect(await call("hr.get", { id: "away" })).toEqual({
    kind: "error",
    text: expect.stringContaining("within its origin"),
  });
  expect((await call("hr.get", { id: "loop" })).text).toContain("redirected over 10 times");
  expect(other.requests).toEqual([]);
});

test("a secret is hidden in results and errors, however it is escaped or cut", async () => {
  const { call } = await open(({ line, headers }) => ({
    status: Number(line.split("/").at(-1)),
    body: `{"echo":"${"x".repeat(475)}${headers.authorization!.replace("/", "\\/")}"}`,
  }));

  for (const id of [200, 401, 422, 500]) {
    const outcome = JSON.stringify(await call("hr.get", { id }));
    expect(outcome).toContain("Bearer [redacted");
    expect(outcome).not.toContain("hr-token");
  }
});

test("a result over the limit fails a read, and leaves a write to a person", async () => {
  const { call } = await open(() => ({ body: "x".repeat(8 * 2 ** 20 + 1) }));
  const text = expect.stringContaining("limit of 8 MB");

  expect(await call("hr.get", { id: 1 })).toEqual({ kind: "error", text });
  expect(await call("hr.create")).toEqual({ kind: "unknown", text });
});

test("the method gives the risk unless the config does, and only a write carries a key", async () => {
  const hr = await open(undefined, {
    risk: { file: "write" },
    idempotent: ["remove"],
  });
  const { call, requests } = hr;

  await call("hr.get", { id: 1 });
  await call("hr.file", { name: "a", type: "csv" });
  await call("hr.file", { name: "a", type: "csv" }, { call: "c2", repeats: "c1" });

  expect(Object.keys(tools).map((tool) => hr.lookup("default", `hr.${tool}`))).toMatchObject([
    { risk: "read" },
    { risk: "write", isIdempotent: false },
    { risk: "destructive" },
    { risk: "destructive", isIdempotent: true },
    { risk: "write" },
  ]);
  expect(requests.map(({ headers }) => headers["idempotency-key"])).toEqual([undefined, "run-c1", "run-c1"]);
  expect(await hr.probe("default", "hr")).toMatch(/^It offers 5 tools. Its url answers HTTP 200 OK/);
  expect(requests[3]!.line).toBe("HEAD /v1/");
});

test("an override that changes the url inherits the tools, and no headers", async () => {
  const [usual, other] = [await httpApi(), await httpApi()];
  const environments = {
    moved: { httpServers: { hr: { url: other.url } } },
    marked: { httpServers: { hr: { headers: { "X-Stage": "b" } } } },
  };
  const config = { httpServers: { hr: entry(usual.url) }, environments };
  const { call } = await toolsOfProject(config, {}, { HR_TOKEN: TOKEN });

  for (const environment of ["moved", "marked"]) await call("hr.get", { id: 1 }, { environment });

  expect(other.lines()).toEqual(["GET /accounts/1"]);
  expect(other.requests[0]!.headers).not.toHaveProperty("authorization");
  expect(usual.requests[0]!.headers).toMatchObject({ authorization: `Bearer ${TOKEN}`, "x-stage": "b" });
});

const offline = (config: object, tasks: object = { get: { call: { tool: "hr.get" } } }) => {
  const dir = writeFolder({ "threadrun.yml": config, "workflows/a.yml": { name: "a", tasks } });
  return loadProject(dir, {}, { allowUnsetEnv: true, allowNoModel: true });
};
const hr = entry("https://hr.example.com");

test.each([
  [{ tools: { get: "FETCH /a" } }, /tools.get is not a method and a path/],
  [{ tools: { get: "GET /a/../{id}" } }, /tools.get is not a method and a path/],
  [{ tools: { get: "GET /a/{id" } }, /tools.get is not a method and a path/],
  [{ tools: {} }, /httpServers.hr has no tools/],
  [{ url: undefined }, /httpServers.hr has no url/],
  [{ url: "https://me:pw@hr.example.com" }, /holds a user name/],
  [{ risk: { craete: "read" } }, /has no tool "craete" for risk or idempotent. Did you mean "create"/],
  [{ tools: { got: "GET /a" } }, /a.yml:\d+: The HTTP server "hr" has no tool "get". Did you mean "got"/],
])("check refuses %j", async (change, message) => {
  await expect(offline({ httpServers: { hr: { ...hr, ...change } } })).rejects.toThrow(message);
});

test("check refuses a name that is both kinds of server", async () => {
  await expect(offline({ httpServers: { hr }, mcpServers: { HR: { command: "hr" } } })).rejects.toThrow(
    "httpServers.hr has the name of an entry of mcpServers",
  );
});

test("check knows offline that a GET only reads", async () => {
  const unseen = (tool: string) => ({
    review: { approval: { approvers: { groups: ["sre"] } } },
    find: { needs: ["review"], agent: { prompt: "Find.", output: { id: { type: "string" } } } },
    use: { needs: ["find"], call: { tool, with: { id: "${{ tasks.find.output.id }}" } } },
  });

  expect((await offline({ httpServers: { hr } }, unseen("hr.get"))).workflows).toHaveLength(1);
  await expect(offline({ httpServers: { hr } }, unseen("hr.remove"))).rejects.toThrow("hr.remove");
});

test("a workflow test holds arguments to the tool's schema, as a run does", async () => {
  const scenario = (id: string, status: string) => ({
    workflow: "a",
    inputs: { id },
    mocks: { "hr.get": { result: { status: 200, body: {} } } },
    expect: { status },
  });
  const tasks = { get: { call: { tool: "hr.get", with: { id: "${{ inputs.id }}" } } } };
  const dir = writeFolder({
    "threadrun.yml": { httpServers: { hr } },
    "workflows/a.yml": { name: "a", inputs: { id: { type: "string" } }, tasks },
    "tests/fits.yml": scenario("7", "completed"),
    "tests/climbs.yml": scenario("..", "failed"),
  });
  const printed = vi.spyOn(console, "log").mockReturnValue();
  onTestFinished(() => printed.mockRestore());

  await runTests({ dir, filters: [] });

  expect(printed.mock.calls.join("\n")).toContain("2 passed, 0 failed");
});

test("a write keeps its key across kill -9 and Send again, and an agent's call gets its own", async () => {
  const api = await httpApi(() => (api.requests.length === 1 ? undefined : { body: { id: 7 } }));
  const product = await startTestProduct({
    spawn: true,
    env: { HR_TOKEN: TOKEN },
    config: { httpServers: { hr: entry(api.url) }, limits: { processTimeout: "3s" } },
    workflows: {
      join: {
        tasks: {
          create: { call: { tool: "hr.create", with: { team: "billing" } } },
          tidy: { needs: ["create"], agent: { prompt: "Tidy up.", tools: ["hr.remove"] } },
        },
      },
    },
    model: replies(use("hr__remove", { id: ".." }), use("hr__remove", { id: 6 }), finish()),
  });
  onTestFinished(product.stop);
  const initiator = product.slack.as("initiator");

  const run = await product.start("join");
  await until(() => api.requests[0]);
  await product.restart();
  await initiator.click("Send again", await initiator.waitForButton("Send again"));
  await initiator.click("Approve", await initiator.waitForButton("Approve"));
  await product.reaches(run, "completed");

  expect(api.requests.map(({ line, headers }) => [line, headers["idempotency-key"]])).toEqual([
    ["POST /v1/accounts", `${run}-c1`],
    ["POST /v1/accounts", `${run}-c1`],
    ["DELETE /v1/accounts/6", `${run}-c3`],
  ]);
});
