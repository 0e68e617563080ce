import { expect, test } from "vitest";
import type { ToolFacts } from "../../engine/rules/facts.js";
import { checkArguments } from "../../engine/workflow/fields/fields.js";
import { httpApi, toolsOfProject } from "../support/http-api.js";

const yaml = `
openapi: 3.0.3
info: { title: HR, version: 1.0 }
servers: [{ url: "https://elsewhere.example.com" }]
paths:
  /accounts/{id}:
    parameters: [{ $ref: "#/components/parameters/Id" }]
    get:
      operationId: accounts/get
      summary: Reads an account.
      parameters:
        - { name: fields, in: query, explode: false, schema: { type: array, items: { type: string } } }
        - { name: filter, in: query, style: deepObject, schema: { type: object } }
        - { name: X-Trace, in: header, schema: { type: string } }
        - { name: X-Tenant, in: header, required: true, schema: { type: string } }
        - { name: Authorization, in: header, required: true, schema: { type: string } }
    put:
      operationId: replace account
      parameters: [{ name: dry, in: query, schema: { type: boolean } }]
      requestBody:
        content:
          application/xml: {}
          application/json: { schema: { $ref: "#/components/schemas/Account" } }
    delete: { responses: { 204: { description: Gone } } }
  /tags:
    post:
      operationId: tag
      requestBody: { content: { application/json: { schema: { type: array, items: { type: string } } } } }
    put:
      operationId: note
      requestBody: { content: { text/plain: {} } }
    patch:
      operationId: form
      requestBody: { content: { application/x-www-form-urlencoded: { schema: { type: object } } } }
  /odd:
    get: { operationId: outside, parameters: [{ $ref: "other.yml#/Page" }] }
    post: { operationId: upload, requestBody: { content: { multipart/form-data: {} } } }
    put: { operationId: twice }
    patch: { operationId: twice }
components:
  parameters:
    Id: { name: id, in: path, required: true, schema: { type: integer, maximum: 9223372036854775807 } }
  schemas:
    Named: { required: [id, created], properties: { id: { type: integer }, created: { readOnly: true } } }
    Account:
      allOf:
        - $ref: "#/components/schemas/Named"
        - required: [team]
          properties:
            team: { type: string, nullable: true }
            share: { type: number, minimum: 0.0, exclusiveMinimum: true }
            boss: { $ref: "#/components/schemas/Account" }
`;

async function open(document: string | Buffer = yaml, more = {}) {
  const api = await httpApi();
  const hr = { url: api.url, headers: { "x-tenant": "ours" }, openapi: "specs/hr.yml", ...more };
  const tools = await toolsOfProject({ httpServers: { hr } }, { "specs/hr.yml": document });
  const factsOf = (tool: string) => tools.lookup("default", `hr.${tool}`) as ToolFacts;
  const misfit = (tool: string, args: object) => checkArguments(factsOf(tool).inputSchema, args);
  return { ...api, ...tools, factsOf, misfit };
}

test("each operationId is a tool, and its parameters go where the document says", async () => {
  const hr = await open();
  const { call, requests, factsOf, misfit } = hr;

  await call("hr.accounts/get", { id: 7, fields: ["a", "b"], filter: { on: true }, "X-Trace": "t1" });

  expect([...(await hr.list("default", "hr")).keys()]).toEqual([
    "accounts/get",
    "replace_account",
    "tag",
    "note",
    "form",
  ]);
  expect(factsOf("accounts/get")).toMatchObject({
    risk: "read",
    description: "GET /accounts/{id}.\nReads an account.",
  });
  expect(requests).toMatchObject([
    {
      line: "GET /accounts/7?fields=a%2Cb&filter%5Bon%5D=true",
      headers: { "x-trace": "t1", "x-tenant": "ours" },
    },
  ]);
  expect(misfit("accounts/get", { id: 9223372036854775807n })).toBeUndefined();
  expect(misfit("accounts/get", { id: 9223372036854775808n })).toContain("id must be at most");
  expect(misfit("accounts/get", { id: 7, "X-Tenant": "theirs" })).toContain("X-Tenant is not expected");
  expect(misfit("accounts/get", { id: 7, Authorization: "x" })).toContain("Authorization is not expected");
  expect((await call("hr.accounts/get", { id: 7, "X-Trace": "a\r\nb: c" })).text).toContain("not sent");
  expect(requests).toHaveLength(1);
});

test("a body's fields are arguments, checked through allOf and a circle of references", async () => {
  const { call, requests, misfit } = await open();
  const under = (depth: number, top: object): object =>
    depth === 0 ? top : { id: depth, team: "a", boss: under(depth - 1, top) };

  await call("hr.replace_account", { id: 7, dry: true, team: null });
  await call("hr.replace_account", { id: 7, body_id: 8, team: "a" });

  expect(requests.map(({ line, body }) => [line, JSON.parse(body)])).toEqual([
    ["PUT /accounts/7?dry=true", { id: 7, team: null }],
    ["PUT /accounts/7", { id: 8, team: "a" }],
  ]);
  expect(misfit("replace_account", under(4, { id: 1, team: null }))).toBeUndefined();
  expect(misfit("replace_account", under(4, { id: 1 }))).toBe("boss at boss.boss.boss.team is required");
  expect(misfit("replace_account", { id: 1, share: 0 })).toBe("team is required; share must be more than 0");
});

test("a body that is no JSON object is sent as the document says", async () => {
  const { call, requests, misfit } = await open();

  await call("hr.tag", { body: ["a"] });
  await call("hr.note", { body: "a & b" });
  await call("hr.form", { text: "a & b", meta: { n: 1 } });

  expect(requests.map(({ headers, body }) => [headers["content-type"], body])).toEqual([
    ["application/json", '["a"]'],
    ["text/plain", "a & b"],
    ["application/x-www-form-urlencoded", "text=a%20%26%20b&meta%5Bn%5D=1"],
  ]);
  expect(misfit("tag", { body: {} })).toBe("body must be a list");
});

test("an operation that cannot be used says why, and a line names one that has no id", async () => {
  const { factsOf, misfit } = await open(yaml, { tools: { remove: "DELETE /accounts/{id}" } });

  expect(["outside", "upload", "twice"].map(factsOf)).toEqual([
    { unavailable: expect.stringContaining('"other.yml#/Page", and other files are not read') },
    { unavailable: expect.stringContaining("multipart") },
    { unavailable: expect.stringContaining("several operations") },
  ]);
  expect(misfit("remove", { id: "seven" })).toBe("id must be a whole number");
});

const swagger = JSON.stringify({
  swagger: "2.0",
  paths: {
    "/pets": {
      post: {
        operationId: "add",
        parameters: [
          { name: "tags", in: "query", type: "array", items: { type: "string" } },
          { name: "pet", in: "body", schema: { $ref: "#/definitions/Pet" } },
        ],
      },
    },
  },
  definitions: { Pet: { required: ["name"], properties: { name: { type: "string" } } } },
});

test.each([
  ["with a BOM", `\uFEFF${swagger}\r\n`],
  ["as UTF-16", Buffer.from(`\uFEFF${swagger}`, "utf16le")],
])("Swagger 2 in JSON is read, saved %s", async (_, saved) => {
  const { call, requests, misfit } = await open(saved);

  await call("hr.add", { tags: ["a", "b"], name: "Rex" });

  expect(requests).toMatchObject([{ line: "POST /pets?tags=a%2Cb", body: '{"name":"Rex"}' }]);
  expect(misfit("add", { tags: "a" })).toBe("name is required; tags must be a list");
});

test("references that double at each step give a schema of linear size", async () => {
  const ref = (step: number) => ({ $ref: `#/components/schemas/S${step}` });
  const schemas = Array.from({ length: 3000 }, (_, n) => [
    `S${n}`,
    { properties: { a: ref(n + 1), b: ref(n + 1) } },
  ]);
  const post = { operationId: "deep", requestBody: { content: { "application/json": { schema: ref(0) } } } };
  const document = {
    openapi: "3.1.0",
    paths: { "/": { post } },
    components: { schemas: Object.fromEntries(schemas) },
  };

  const { factsOf } = await open(JSON.stringify(document));

  expect(JSON.stringify(factsOf("deep").inputSchema).length).toBeLessThan(
    2 * JSON.stringify(document).length,
  );
});

test.each([
  ["<html>Sign in</html>", {}, /it has no "openapi" or "swagger" key/],
  ["openapi: 3.1.0\npaths:\n\t/a: {}", {}, /"specs\/hr.yml", which cannot be used: line 3: .*tab/],
  ["openapi: 3.1.0\npaths: { /a: { $ref: a.yml } }", {}, /"a.yml", and other files are not read/],
  ["openapi: 3.1.0\npaths: { /a: { get: {} } }", {}, /has no tools/],
  [yaml, { openapi: "hr.json" }, /threadrun.yml:\d+: .*there is no such file/],
  [yaml, { openapi: "https://hr.example.com/openapi.json" }, /it is an address/],
])("a document of no use is refused: %#", async (document, more, message) => {
  await expect(open(document, more)).rejects.toThrow(message);
});
