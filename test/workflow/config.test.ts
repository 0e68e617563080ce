import { expect, test } from "vitest";
import { formatProblem } from "../../engine/workflow/document.js";
import { parseConfig } from "../../src/project/config.js";

const text = `models:
  default:
    provider: anthropic
    model: big
    apiKey: \${{ env.MODEL_KEY }}
mcpServers:
  ops:
    command: node
    args: [ops.js, --port, 8080]
    env:
      OPS_AUTH: \${{env.OPS_AUTH}}
    risk: { restart: Write }
environments:
  staging:
    vars:
      region: \${{ env.REGION }}
  production:
    mcpServers:
      ops:
        url: https://ops.example.com
        headers:
          Authorization: Bearer \${{ env.BEARER }}
api:
  tokens:
    - user: Lead@Example.com
      token: \${{ env.CI }}
limits:
  activeRuns: \${{ env.RUNS }}
  fileSize: 1 mb
`;
const env = {
  MODEL_KEY: "model-key",
  OPS_AUTH: "a: [b",
  REGION: "eu",
  BEARER: "bearer\n",
  CI: "ci",
  RUNS: "7",
};

test("an empty file gives the defaults", () => {
  expect(parseConfig("", "/project", {}).config).toMatchObject({
    environments: [{ name: "default", vars: {}, models: {}, mcpServers: {} }],
    slack: { runCommand: "/run", runsCommand: "/runs" },
    timezone: "UTC",
    limits: {
      callApprovalExpiry: 300_000,
      processTimeout: 15_000,
      fileSize: 20 * 1024 ** 2,
      startsPerMinute: 600,
    },
  });
});

test("variables are filled in, and an override keeps risks but not credentials", () => {
  const { config } = parseConfig(text, "/project", env);

  const risk = { restart: "write" };
  expect(config?.environments.map(({ mcpServers }) => mcpServers.ops)).toEqual([
    { command: "node", args: ["ops.js", "--port", "8080"], env: { OPS_AUTH: "a: [b" }, risk, idempotent: [] },
    { url: "https://ops.example.com", headers: { Authorization: "Bearer bearer" }, risk, idempotent: [] },
  ]);
  expect(config).toMatchObject({
    limits: { activeRuns: 7, fileSize: 1024 ** 2 },
    api: { tokens: [{ user: "lead@example.com" }] },
  });
});

test("a model's key does not follow it to another address", () => {
  const { config } = parseConfig(
    `models: { default: { provider: openai, model: big, apiKey: key } }
environments:
  cheap: { models: { default: { model: small } } }
  moved: { models: { default: { baseUrl: "https://proxy.example.com" } } }`,
    ".",
    {},
  );

  expect(config?.environments.map(({ models }) => models.default?.apiKey)).toEqual(["key", undefined]);
});

test("secrets are collected, and vars are not among them", () => {
  const more = { SLACK_BOT_TOKEN: "xoxb-1", MONGODB_URI: "mongodb://app:p%40ss@one,two/db" };

  const { config } = parseConfig(text, "/project", { ...env, ...more });

  expect(config?.secrets.map(({ value, source }) => [source, value])).toEqual([
    ["env.MODEL_KEY", "model-key"],
    ["env.OPS_AUTH", "a: [b"],
    ["env.BEARER", "bearer"],
    ["env.CI", "ci"],
    ["env.SLACK_BOT_TOKEN", "xoxb-1"],
    ["env.MONGODB_URI", "p%40ss"],
    ["env.MONGODB_URI", "p@ss"],
  ]);
});

test("a short value is a secret only if its variable or its place is named like one", () => {
  const values = {
    DB_PASS: "root",
    DOOR: "4821",
    LOGIN: "ab12",
    STAGE: "prod",
    PORT: "8080",
    SHIPPING: "air",
  };
  const variable = (name: string) => `"\${{ env.${name} }}"`;
  const { config } = parseConfig(
    `mcpServers:
  local:
    command: node
    env: { A: ${variable("DB_PASS")}, PIN: ${variable("DOOR")}, B: ${variable("STAGE")}, C: ${variable("PORT")}, D: ${variable("SHIPPING")} }
  keycloak: { url: "https://example.com/\${{ env.STAGE }}", headers: { Authorization: ${variable("LOGIN")} } }`,
    ".",
    values,
  );

  expect(config?.secrets.map(({ value }) => value)).toEqual(["root", "4821", "ab12"]);
});

test("an unset variable is an error, unless the command needs no secrets", () => {
  const lacking = parseConfig(text, "/project", { ...env, MODEL_KEY: "" });
  const offline = parseConfig(text, "/project", {}, { allowUnsetEnv: true });
  const modelless = parseConfig(text, "/project", { ...env, MODEL_KEY: undefined }, { allowNoModel: true });

  expect(lacking.problems.map(formatProblem)).toEqual([
    expect.stringMatching(/^threadrun.yml:5: .*MODEL_KEY is not set/),
  ]);
  expect(offline).toMatchObject({ unset: Object.keys(env), config: { api: { tokens: [] } } });
  expect(modelless.config?.environments.map(({ models }) => models)).toEqual([{}, {}]);
});

test("dev leaves out an API token whose variable is unset, and serve refuses to", () => {
  const source = "api:\n  tokens:\n    - user: U012ABCDEF\n      token: ${{ env.CI_TOKEN }}";

  expect(parseConfig(source, "/project", {}, { allowNoModel: true }).config?.api.tokens).toEqual([]);
  expect(parseConfig(source, "/project", {}).problems).toHaveLength(1);
});

test.each([
  ["mcpServer: {}", /Did you mean "mcpServers"/],
  ["roles: { admins: { users: [U012ABCDEF] } }", /Did you mean "admin"/],
  ["mcpServers: { ops: { args: [] } }", /either command or url/],
  ["mcpServers: { threadrun: { command: x } }", /own server/],
  ["mcpServers: { a.b: { command: x }, a_b: { command: y } }", /not a valid name/],
  ["mcpServers: { ops: { url: example.com } }", /web address/],
  ['models: { default: { provider: openai, model: m, apiKey: "${TOKEN}" } }', /env.NAME/],
  ["models: { default: { provider: openai-compatible, model: m } }", /no baseUrl/],
  ["limits: { processTimeout: 15 }", /no unit/],
  ["limits: { fileSize: 20 }", /not a size/],
  ["timezone: Mars/Olympus", /not a time zone/],
  ["api: { tokens: [{ user: U01AAAAAAA, token: t }, { user: U02BBBBBBB, token: t }] }", /same API token/],
])("refuses %s", (source, cause) => {
  expect(parseConfig(source, ".", {}).problems.map(formatProblem)).toEqual([expect.stringMatching(cause)]);
});
