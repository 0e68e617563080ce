import { expect, test } from "vitest";
import { stringify } from "yaml";
import { createRedactor } from "../../engine/secrets.js";
import { parseWorkflow } from "../../engine/workflow/parse.js";
import { parseConfig } from "../../src/project/config.js";
import { unpricedModels } from "../../src/project/unpriced.js";

const read = (model: object, more = {}, env = {}) =>
  parseConfig(stringify({ models: { default: { model: "big", ...model } }, ...more }), "/", env);

const bedrock = { provider: "bedrock", region: "us-east-1" };
const keys = { accessKeyId: "AKIDEXAMPLE0001", secretAccessKey: "secret-access-key" };

test.each<[object, string]>([
  [bedrock, "needs one way to sign in"],
  [{ ...bedrock, accessKeyId: "a" }, "needs one way to sign in"],
  [{ ...bedrock, ...keys, defaultCredentials: true }, "needs one way to sign in"],
  [{ provider: "bedrock", ...keys }, "has no region"],
  [{ ...bedrock, ...keys, region: "example.com/" }, "only letters, digits and hyphens"],
  [{ provider: "vertex", project: "ops" }, "needs one way to sign in"],
  [{ provider: "vertex", credentials: "{}" }, "has no project"],
  [{ provider: "vertex", model: "claude-sonnet-5-5", apiKey: "key" }, "only for Gemini"],
  [{ provider: "azure", apiKey: "key" }, "has no baseUrl"],
  [{ provider: "openai", region: "eu" }, "has region, which is for bedrock and vertex"],
])("%j is refused: %s", (model, message) => {
  expect(read(model).problems).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test("no credential follows an override to another address, and one way to sign in replaces another", () => {
  const headers = { "X-Gateway-Key": "gateway-key" };
  const environments = {
    moved: { models: { default: { baseUrl: "https://other.example.com", apiKey: "own" } } },
    keyed: { models: { default: { apiKey: "own", headers: { "X-Team": "db" } } } },
  };

  const { config } = read({ ...bedrock, ...keys, headers }, { environments });

  expect(config!.environments.map(({ models }) => models.default)).toEqual([
    { ...bedrock, model: "big", baseUrl: "https://other.example.com", apiKey: "own" },
    { ...bedrock, model: "big", apiKey: "own", headers: { ...headers, "X-Team": "db" } },
  ]);
});

test("a cloud's credentials and a header's are hidden, also a key within a credentials file", () => {
  const file = JSON.stringify({
    client_email: "bot@example.com",
    private_key: "first-line-of-the-key\nsecond-line-of-the-key",
  });
  const models = {
    aws: {
      ...bedrock,
      model: "big",
      ...keys,
      sessionToken: "${{ env.SESSION }}",
      headers: { "X-Team": "platform-and-tools", "X-Api-Key": "gateway-key-123" },
    },
    google: { provider: "vertex", model: "big", project: "ops", credentials: "${{ env.GOOGLE }}" },
  };
  const { config } = parseConfig(stringify({ models }), "/", { SESSION: "a-session", GOOGLE: file });

  const shown = [
    "secret-access-key",
    "a-session",
    "gateway-key-123",
    "second-line-of-the-key",
    "platform-and-tools",
  ].map((text) => createRedactor(config!.secrets).text(text));

  expect(shown).toEqual([
    "[redacted:config.models.aws.secretAccessKey]",
    "[redacted:env.SESSION]",
    "[redacted:config.models.aws.headers.X-Api-Key]",
    "[redacted:config.models.google.credentials]",
    "platform-and-tools",
  ]);
});

test.each<[object, object, object, string[]]>([
  [{}, { cost: 5 }, {}, ["limits.cost"]],
  [{}, {}, { dailyCost: 5 }, ["limits.dailyCost"]],
  [{}, {}, {}, []],
  [{ model: "claude-sonnet-5-5" }, { cost: 5 }, {}, []],
  [{ price: { input: 0, output: 0 } }, { cost: 5 }, {}, []],
])("check warns of a budget that cannot hold a model: %j %j %j", (model, own, limits, expected) => {
  const config = read({ provider: "anthropic", ...model }, { limits }).config!;
  const file = {
    name: "job",
    description: "A job",
    limits: own,
    tasks: { work: { agent: { prompt: "Work." } } },
  };
  const { workflow } = parseWorkflow(stringify(file), "job.yml", config);

  expect(unpricedModels(workflow!, config).map(({ message }) => /so (\S+) cannot/.exec(message)![1])).toEqual(
    expected,
  );
});
