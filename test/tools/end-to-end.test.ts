import { afterAll, beforeAll, expect, test } from "vitest";
import { stdioServer } from "../support/mcp.js";
import { finish, replies, use } from "../support/model.js";
import { startTestProduct, type TestProduct } from "../support/product.js";

const SECRET = "ops-token-7f3c19ab";
const older = stdioServer({ legacy: true });
const calling = (tool: string, elicits = true) => ({
  inputs: { target: { type: "string" } },
  tasks: { work: { call: { tool, with: { target: "${{ inputs.target }}" }, elicits } } },
});
const using = (...tools: string[]) => ({ tasks: { work: { agent: { prompt: "Look into it.", tools } } } });

let product: TestProduct;
const initiator = () => product.slack.as("initiator");

beforeAll(async () => {
  product = await startTestProduct({
    mcp: { env: { OPS_TOKEN: "${{ env.OPS_TOKEN }}" } },
    env: { OPS_TOKEN: SECRET },
    session: "run",
    config: { mcpServers: { older: older.config } },
    workflows: {
      newer: calling("ops.unlock"),
      older: calling("older.unlock"),
      page: calling("ops.authorize"),
      unmarked: calling("older.unlock", false),
      insisting: { tasks: { work: { call: { tool: "older.insist", with: { target: "db" } }, retries: 1 } } },
      reader: using("ops.huge", "ops.env"),
    },
  });
});
afterAll(() => product.stop());

/** Each in a channel of its own, because posts to one channel are paced. */
const start = (workflow: string, inputs = {}) =>
  product.start(workflow, inputs, {
    channel: product.slack.addChannel(`run-${product.slack.channels().length}`, {
      members: ["initiator"],
      withBot: true,
    }).id,
  });

async function startAndResume(workflow: string, target: string) {
  const run = await start(workflow, { target });
  const card = await initiator().waitForMessage(target);
  await initiator().click("Resume", await initiator().waitForButton("Resume", { in: card }));
  return { run, card };
}

test("an older server's questions go to their own threads", async () => {
  const first = await startAndResume("older", "first-vault");
  const second = await startAndResume("older", "second-vault");

  await initiator().click(
    "Decline",
    await initiator().waitForMessage("May I unlock first-vault?", { in: first.card }),
  );
  await initiator().click(
    "Answer",
    await initiator().waitForMessage("May I unlock second-vault?", { in: second.card }),
  );
  await initiator().submit({ Consent: "Allow" });

  await product.reaches(first.run, "failed");
  await product.reaches(second.run, "completed");
  expect(older.calls("answer")).toEqual([
    { target: "first-vault", action: "decline" },
    { target: "second-vault", action: "accept", content: { consent: "Allow" } },
  ]);
});

test("a newer server's question outlasts a restart", async () => {
  const { run, card } = await startAndResume("newer", "third-vault");
  const question = await initiator().waitForMessage("May I unlock third-vault?", { in: card });

  await product.restart();
  await initiator().click("Answer", question);
  await initiator().submit({ Consent: "Allow" });

  await product.reaches(run, "completed");
  expect(product.mcp.calls("unlock")).toEqual([{ target: "third-vault" }]);
});

test("a page to visit is shown in full, and not unfurled", async () => {
  const { run, card } = await startAndResume("page", "wiki");

  await initiator().click(
    "Accept",
    await initiator().waitForMessage("https://login.example/wiki", { in: card }),
  );

  await product.reaches(run, "completed");
  expect(product.slack.unfurls).toEqual([]);
});

test("an unmarked tool that asks fails its task, and the thread says how to allow it", async () => {
  await product.reaches(await start("unmarked", { target: "fourth-vault" }), "failed");

  await initiator().waitForMessage("elicits: true");
  expect(initiator().sees()).not.toContain("May I unlock fourth-vault?");
});

test("retries does not repeat a write that went through and failed only for having asked", async () => {
  await product.reaches(await start("insisting"), "failed");

  expect(older.calls("insist")).toHaveLength(1);
});

test("a result too large for the context becomes a file that the agent can read", async () => {
  product.model.script = ({ messages }) => {
    const last = messages.at(-1);
    const name = /the file "(.*?)"/.exec(last.content)?.[1];
    if (name) return use("read_file", { name, offset: 999_995 });
    return last.role === "tool" ? finish(`It ends in ${last.content}.`) : use("ops__huge", { target: "log" });
  };

  const run = await start("reader");

  await initiator().waitForMessage("It ends in 56789.");
  expect((await product.api("U0INITIATOR", "GET", `/runs/${run}/files`)).body.files).toMatchObject([
    { size: 1_000_000 },
  ]);
  expect(Math.max(...product.model.requests.map(({ text }) => text.length))).toBeLessThan(100_000);
});

test("a secret that a tool echoes or a model writes reaches nothing", async () => {
  product.model.script = replies(
    use("ops__env", { target: "OPS_TOKEN" }),
    {
      text: ["It is ", SECRET.slice(0, 9), SECRET.slice(9)],
      pauseMs: 400,
      ...use("write_file", { name: "a.txt", content: SECRET }),
    },
    finish(`Found ${SECRET}.`),
  );

  const run = await start("reader");
  await product.reaches(run, "completed");
  await initiator().waitForMessage("Found [redacted:env.OPS_TOKEN].");

  const collections = await product.database.connection.db!.collections();
  const stored = await Promise.all(collections.map((collection) => collection.find().toArray()));
  const places = { stored, slack: product.slack.calls, model: product.model.requests, log: product.log() };
  for (const [name, place] of Object.entries(places))
    expect(JSON.stringify(place), name).not.toContain(SECRET.slice(0, 9));
  expect(product.log()).toContain("OPS_TOKEN is [redacted:env.OPS_TOKEN]");
  expect((await product.api("U0INITIATOR", "GET", `/runs/${run}/files/a.txt`)).body).toBe(
    "[redacted:env.OPS_TOKEN]",
  );
  expect(product.slack.violations).toEqual([]);
});
