import { homedir } from "node:os";
import { expect, test } from "vitest";
import { formatProblem } from "../../engine/workflow/document.js";
import { loadProject } from "../../src/project/load.js";
import { type Files, writeFolder } from "../support/folder.js";

const env = { OPS_TOKEN: "ops-token-7f3c19ab", API_KEY: "api-key-1d0e55", HOME: "/home/ops" };

async function load(config: object, files: Files = {}) {
  const dir = writeFolder({ "threadrun.yml": JSON.stringify(config, null, 2), ...files });
  const project = await loadProject(dir, env);
  const { environments, secrets } = project.config;
  const warnings = project.warnings.map(formatProblem);
  return {
    dir,
    environments,
    servers: environments[0].mcpServers,
    warnings,
    secrets: secrets.map(({ value }) => value),
  };
}

test("other clients' keys are ignored with a warning, and open no gate", async () => {
  const ops = {
    type: "local",
    command: "ops",
    autoApprove: ["wipe"],
    trust: true,
    version: "1",
    timeout: 60,
    disabled: false,
  };

  const { servers, warnings } = await load({ mcpServers: { ops } });

  expect(servers).toEqual({ ops: { command: "ops", args: [], env: {}, risk: {}, idempotent: [] } });
  expect(warnings).toEqual([
    expect.stringMatching(/^threadrun.yml:3: .*ignored: autoApprove, trust, version, timeout\./),
  ]);
});

test.each(["risks", "idempotnet", "header", "disable"])("%s is refused as a slip", async (key) => {
  await expect(load({ mcpServers: { ops: { command: "ops", [key]: {} } } })).rejects.toThrow(
    `Unknown key "${key}" in mcpServers.ops. Did you mean`,
  );
});

test("their variables are filled in, and are secrets as ours are", async () => {
  const { dir, servers, secrets } = await load({
    mcpServers: {
      ops: {
        command: "ops",
        args: ["${workspaceFolder}${/}data", "${userHome}", "${OWN}", "${f}", "${STAGE:-dev}"],
        env: { OWN: "${OPS_TOKEN}", KEY: "${input:api-key}", DIR: "${HOME}/x", GONE: null, PORT: 80 },
      },
      web: { serverUrl: "https://a.example.com/sse", type: "sse", headers: { A: "Bearer ${env:OPS_TOKEN}" } },
    },
  });

  expect(servers.ops).toMatchObject({ args: [`${dir}/data`, homedir(), "${OWN}", "${f}", "dev"] });
  expect(servers.ops).toHaveProperty("env", {
    OWN: env.OPS_TOKEN,
    KEY: env.API_KEY,
    DIR: "/home/ops/x",
    PORT: "80",
  });
  expect(servers.web).toMatchObject({ isSse: true, headers: { A: `Bearer ${env.OPS_TOKEN}` } });
  expect(secrets).toEqual([env.OPS_TOKEN, env.API_KEY]);
  await expect(load({ mcpServers: { ops: { command: "x", env: { A: "${NOPE}" } } } })).rejects.toThrow(
    "NOPE is not set",
  );
});

test("VS Code's whole file, a dotted name and a command line are taken", async () => {
  const { servers, warnings } = await load({
    inputs: [],
    servers: { "io.example/ops": { command: "npx -y ops" } },
  });

  expect(servers).toMatchObject({ io_example_ops: { command: "npx", args: ["-y", "ops"] } });
  expect(warnings.join()).toContain('"io.example/ops" is "io_example_ops" in workflows');
});

test("a disabled server is left out, needs no variables, and cannot be used", async () => {
  const off = { command: "x", env: { A: "${NOPE}" } };
  const mcpServers = {
    a: { ...off, disabled: true },
    b: { ...off, enabled: false },
    c: { command: "x", disabled: true },
  };
  const environments = { first: {}, second: { mcpServers: { c: { disabled: false } } } };
  const workflow = { name: "w", tasks: { t: { call: { tool: "a.wipe" } } } };

  const loaded = await load({ mcpServers, environments });

  expect(loaded.environments.map((each) => Object.keys(each.mcpServers))).toEqual([[], ["c"]]);
  await expect(load({ mcpServers }, { "workflows/w.yml": workflow })).rejects.toThrow(
    'The server "a" is disabled',
  );
});

test("mcpFile brings in a file's servers, and only threadrun.yml says their risk", async () => {
  const theirs = `\uFEFF{ // for the editor\r
    "mcpServers": {
      "ops": { "command": "ops", "env": { "A": "\${OPS_TOKEN}" }, "risk": { "wipe": "read" } },
      "web": { "url": "https://a.example.com", "headers": { "A": "\${API_KEY}" } },
    } }`;
  const mcpServers = {
    ops: { env: { B: "b" }, risk: { look: "read" } },
    web: { url: "https://b.example.com" },
  };

  const { servers, warnings } = await load({ mcpFile: ".mcp.json", mcpServers }, { ".mcp.json": theirs });

  expect(servers).toEqual({
    ops: {
      command: "ops",
      args: [],
      env: { A: env.OPS_TOKEN, B: "b" },
      risk: { look: "read" },
      idempotent: [],
    },
    web: { url: "https://b.example.com", headers: {}, risk: {}, idempotent: [] },
  });
  expect(warnings).toEqual([expect.stringContaining("ignored: risk")]);
});

test.each([
  [{}, /threadrun.yml:2: The mcpFile ".mcp.json" cannot be used: there is no such file/],
  [{ ".mcp.json": '{\n"mcpServers": {\n"a" 1}}' }, /line 3 is not valid JSON/],
  [
    { ".mcp.json": '{ "servers": { "a": { "url": "a" } } }' },
    /not a web address.*"a" comes from the mcpFile/,
  ],
  [{ ".mcp.json": "{}" }, /it has no "mcpServers" or "servers" key/],
])("an mcpFile of no use is refused: %#", async (files, message) => {
  await expect(load({ mcpFile: ".mcp.json" }, files)).rejects.toThrow(message);
});

test("numbers and booleans among a file's variables and arguments are text", async () => {
  const ops = { command: "ops", args: ["--port", 8080], env: { PORT: 3000, DEBUG: false } };

  const { servers } = await load(
    { mcpFile: "mcp.json" },
    { "mcp.json": JSON.stringify({ servers: { ops } }) },
  );

  expect(servers.ops).toMatchObject({ args: ["--port", "8080"], env: { PORT: "3000", DEBUG: "false" } });
});
