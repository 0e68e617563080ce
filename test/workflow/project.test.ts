import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Ajv } from "ajv";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { jsonSchemas } from "../../schemas/sources.js";
import { runCheck } from "../../src/commands/check.js";
import { runInit } from "../../src/commands/init.js";
import { loadProject, loadSettings } from "../../src/project/load.js";

function project(files: Record<string, string | Buffer>) {
  const dir = mkdtempSync(join(tmpdir(), "threadrun-project-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

async function run(command: () => Promise<number>) {
  const lines: string[] = [];
  const spies = (["log", "error"] as const).map((method) =>
    vi.spyOn(console, method).mockImplementation((line) => lines.push(line)),
  );
  const status = await command().finally(() => spies.forEach((spy) => spy.mockRestore()));
  return { status, output: lines.join("\n") };
}

const greeting = (name: string) => `name: ${name}\ntasks:\n  a: { say: Hello }\n`;

test(".env is read as people save it, and the real environment wins", async () => {
  const dir = project({
    "threadrun.yaml": "",
    ".env": '\uFEFFA=1\r\nexport B = "two words"\r\nC=“three”\r\nD=file\r\nE=\r\n',
  });

  expect((await loadSettings(dir, { D: "real" })).env).toEqual({
    A: "1",
    B: "two words",
    C: "three",
    D: "real",
  });
});

test("check reports the problems of every file", async () => {
  const dir = project({
    "threadrun.yml": "timezon: UTC",
    "workflows/a.yml": greeting("greet"),
    "workflows/b.YAML": `# A copy\n${greeting("Greet")}`,
    "workflows/c.yml": Buffer.from(`\uFEFF${greeting("wide")}`, "utf16le"),
    "workflows/._a.yml": "\0",
  });

  const { status, output } = await run(() => runCheck({ dir, json: false }));

  expect(status).toBe(1);
  expect(output.split("\n")).toEqual([
    expect.stringMatching(/^threadrun.yml:1: .*"timezone"/),
    expect.stringMatching(/^workflows\/b.YAML:2: .*already used by workflows\/a.yml/),
    expect.stringMatching(/^workflows\/c.yml:1: .*Save it as UTF-8/),
    "",
    "Found 3 problems.",
  ]);
});

test("check needs no secrets, and says which are unset", async () => {
  const dir = project({
    "threadrun.yml": 'mcpServers: { ops: { url: "${{ env.UNSET_OPS_URL }}" } }',
    "workflows/a.yml": greeting("greet"),
  });

  const { status, output } = await run(() => runCheck({ dir, json: true }));

  expect(status).toBe(0);
  expect(JSON.parse(output)).toMatchObject({
    unset: ["UNSET_OPS_URL"],
    workflows: [{ name: "greet", unapproved: [] }],
  });
});

test("a folder without a project says how to make one", async () => {
  await expect(loadProject(project({}), {})).rejects.toThrow(/threadrun init/);
});

test("an agent without any model loads only where that is allowed", async () => {
  const dir = project({ "workflows/a.yml": "name: a\ntasks:\n  a: { agent: { prompt: Work. } }" });

  await expect(loadProject(dir, {})).rejects.toThrow(/a.yml:3: An agent needs a model/);
  expect((await loadProject(dir, {}, { allowNoModel: true })).workflows).toHaveLength(1);
  expect((await loadProject("examples", {}, { allowNoModel: true })).workflows.length).toBeGreaterThan(1);
});

test("init writes a project that loads without keys and whose server works, and overwrites nothing", async () => {
  const dir = project({ ".gitignore": "mine\n" });

  expect((await run(() => runInit({ dir }))).status).toBe(0);

  expect(readFileSync(join(dir, ".gitignore"), "utf8")).toBe("mine\n");
  const { config, workflows } = await loadProject(dir, {});
  for (const file of ["threadrun.yml", ...workflows.map((entry) => entry.file)]) {
    const text = readFileSync(join(dir, file), "utf8");
    const schema = JSON.parse(readFileSync(join(dir, dirname(file), /\$schema=(.*)/.exec(text)![1]), "utf8"));
    const fits = new Ajv({ strict: false }).compile(schema);
    expect([fits(parse(text)), fits({ ...parse(text), unknown: 1 })]).toEqual([true, false]);
  }
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ ...config.environments[0].mcpServers.files, cwd: dir, stderr: "ignore" }),
  );
  await client
    .callTool({ name: "write_file", arguments: { path: "notice.md", content: "Hello" } })
    .finally(() => client.close());
  expect(readFileSync(join(dir, "files/notice.md"), "utf8")).toBe("Hello");
}, 30_000);

test.each(Object.entries(jsonSchemas))("schemas/%s is what `npm run schemas` writes", (name, schema) => {
  expect(JSON.parse(readFileSync(`schemas/${name}`, "utf8"))).toEqual(JSON.parse(JSON.stringify(schema)));
});

test("check sees through a workflow in another file, and blames only the file at fault", async () => {
  const inner = "name: Inner\ntasks:\n  change: { call: { tool: ops.apply } }\n";
  const checked = (text: string) => {
    const dir = project({
      "threadrun.yml": "mcpServers:\n  ops: { command: ops }\n",
      "workflows/a.yml": "name: outer\ntasks:\n  part:\n    workflow: { name: inner }\n",
      "workflows/b.yml": text,
    });
    return run(() => runCheck({ dir }));
  };

  expect(await checked(inner)).toEqual({
    status: 0,
    output: expect.stringContaining("no approval stands before it (in part.change)"),
  });
  expect((await checked(`${inner}inputs:\n  x: { type: string }\n`)).output).toMatch(
    /^workflows\/a.yml:4: The input "x" of Inner is required/,
  );
  expect((await checked(greeting("other"))).output).toMatch(/^workflows\/a.yml:4: Unknown workflow "inner"/);
  expect((await checked(`${inner}oops: 1\n`)).output).toMatch(/^workflows\/b.yml:4: .*\n\nFound 1 problem/);
});
