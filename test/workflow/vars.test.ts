import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseConfig } from "../../src/project/config.js";

const SECRET = "7f3c19ab5d2e4c60";
const from = (name: string) => `\${{ env.${name} }}`;

function parse(vars: object, env: Record<string, string> = {}) {
  const ops = {
    url: "https://ops.example.com",
    headers: { Authorization: from("LOGIN"), Stage: from("STAGE") },
  };
  const text = stringify({ mcpServers: { ops }, environments: { production: { vars } } });
  return parseConfig(text, "/", env, { allowUnsetEnv: true });
}

test.each<[string, object, Record<string, string>, string]>([
  ["a variable named like one", { hr: from("HR_TOKEN") }, { HR_TOKEN: SECRET }, "the secret HR_TOKEN"],
  ["such a variable while it is unset", { hr: from("HR_TOKEN") }, {}, "the secret HR_TOKEN"],
  ["a part of a nested text", { hr: [{ a: `Bearer ${from("HR_PAT")}` }] }, {}, "the secret HR_PAT"],
  ["any variable under a credential's name", { hrToken: from("HR") }, {}, "the secret HR"],
  ["a server's credential", { who: from("LOGIN") }, {}, "the secret LOGIN"],
  ["a copy of one", { who: from("COPY") }, { LOGIN: SECRET, COPY: SECRET }, "the secret COPY"],
  [
    "an address with a password",
    { db: from("DB") },
    { DB: `postgres://app:${SECRET}@db/app` },
    "the secret DB",
  ],
  ["such an address in the file", { db: `postgres://app:${SECRET}@db/app` }, {}, "a secret"],
  ["a token in the file", { api_key: SECRET }, {}, "a secret"],
])("vars refuses %s, and says where it belongs", (_, vars, env, named) => {
  const { config, problems } = parse(vars, env);

  expect(config).toBeUndefined();
  expect(problems).toHaveLength(1);
  expect(problems[0]?.message).toContain(`holds ${named},`);
  expect(problems[0]?.message).toContain("env or headers of the server");
  expect(problems[0]?.message).not.toContain(SECRET);
});

test("vars takes settings, from variables too", () => {
  const written = { projectKey: "PLATFORM-OPERATIONS", secretName: "prod/database/main", token: "USDC" };

  const { config } = parse(
    { ...written, region: from("REGION"), stage: from("STAGE") },
    { REGION: "eu-central-1", STAGE: "prod" },
  );

  expect(config?.environments[0].vars).toEqual({ ...written, region: "eu-central-1", stage: "prod" });
});
