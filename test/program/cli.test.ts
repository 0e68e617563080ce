import { expect, test } from "vitest";
import { reachDatabase } from "../../src/database.js";
import { addressFrom, slackSettingsFrom } from "../../src/environment.js";
import { createLogger } from "../../src/logger.js";
import { writeFolder } from "../support/folder.js";
import { runCli } from "../support/process.js";

test("bad usage exits with 2 and suggests the command that was meant", async () => {
  const { code, stderr } = await runCli(writeFolder(), ["chekc"]);

  expect(code).toBe(2);
  expect(stderr).toContain("Did you mean check?");
});

test("an option's choice is read in any letter case", async () => {
  const codeWith = async (format: string) =>
    (await runCli(writeFolder(), ["audit", "export", "--format", format, "--help"])).code;

  expect(await Promise.all(["CSV", "xml"].map(codeWith))).toEqual([0, 2]);
});

test("a failure exits with 1 and names cause and fix, without a stack", async () => {
  const dir = writeFolder({ "threadrun.yml": "" });

  const { code, stderr } = await runCli(writeFolder(), ["serve", "--dir", dir]);

  expect(code).toBe(1);
  expect(stderr).toMatch(/^SLACK_BOT_TOKEN is not set\. Set it[^\n]*\n$/);
});

test.each([
  [{ SLACK_BOT_TOKEN: "xoxb-1" }, /SLACK_APP_TOKEN \(Socket Mode\) or SLACK_SIGNING_SECRET/],
  [{ SLACK_BOT_TOKEN: "xapp-1", SLACK_APP_TOKEN: "xoxb-1" }, /mixed up/],
  [{ SLACK_BOT_TOKEN: "xoxb-1", SLACK_APP_TOKEN: "xapp-1", SLACK_API_URL: "api" }, /not a URL/],
])("the Slack settings %j are refused", (env, message) => {
  expect(() => slackSettingsFrom(env)).toThrow(message);
});

test("a server listens on loopback unless told otherwise", () => {
  expect(addressFrom({})).toEqual({ host: "127.0.0.1", port: 3000 });
  expect(() => addressFrom({ PORT: "eighty" })).toThrow(/PORT is "eighty"/);
});

test.each(["user:hidden@127.0.0.1", "mongodb://user:hidden@/runs"])(
  "the address %s is told its form, and not quoted",
  async (uri) => {
    const { message } = await reachDatabase(uri).catch((error) => error);

    expect(message).toContain("Write MONGODB_URI as");
    expect(message).not.toContain("hidden");
  },
);

test("no secret reaches the log, in a message, a field or an error", () => {
  const secret = 'a-"quoted"\\secret';
  const lines: string[] = [];
  const log = createLogger({
    level: "INFO",
    secrets: [{ value: secret, source: "env.OPS_TOKEN" }],
    stream: { write: (line) => lines.push(line) },
  });

  log.error({ err: new Error(secret), deep: { list: [secret] } }, `Refused ${secret}`);

  expect(lines.join("")).not.toContain("quoted");
  expect(JSON.parse(lines[0]!)).toMatchObject({ level: "error", msg: expect.stringContaining("Refused") });
});
