// Uploads, code, people by email and the run's link, from Slack and the API.
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Person } from "../../playground/index.js";
import { CHANNEL, people, startTestProduct, type TestProduct } from "../support/product.js";
import { cardOf, rootOf, startApart } from "./support.js";

let product: TestProduct;
let initiator: Person;

const file = { type: "string", format: "file" };
const tasks = { hello: { say: "Hello" } };

beforeAll(async () => {
  product = await startTestProduct({
    env: { DB_PASSWORD: "made-up-password-1" },
    config: { mcpServers: { db: { command: "none", env: { PASSWORD: "${{ env.DB_PASSWORD }}" } } } },
    workflows: {
      sql: {
        inputs: {
          sql: { type: "string", format: "code", optional: true },
          script: { ...file, optional: true },
        },
        tasks,
        outputs: { text: "${{ has(inputs.script) ? fileText(inputs.script) : inputs.sql }}" },
      },
      ask: {
        tasks: { ask: { form: { fields: { script: file } } } },
        outputs: { text: "${{ fileText(tasks.ask.output.script) }}" },
      },
      greet: {
        inputs: { who: { type: "string", format: "user" } },
        lock: "${{ person(inputs.who).email }}",
        tasks,
        outputs: { id: "${{ inputs.who }}", email: "${{ person(inputs.who).email }}" },
      },
      tidy: {
        tasks,
        finally: { tell: { call: { tool: "ops.lookup", with: { target: "${{ run.url }}" } } } },
      },
      find: { tasks, outputs: { id: "${{ person('U0NEWCOMER').id }}" } },
      link: { tasks, outputs: { url: "${{ run.url }}" } },
    },
  });
  initiator = product.slack.as("initiator");
});
afterAll(() => product.stop());

async function ended(run: string, status = "completed") {
  await product.reaches(run, status);
  return (await product.engine.read(run))!;
}

async function runFrom(act: () => Promise<unknown>): Promise<string> {
  const started = new Promise<string>((resolve) =>
    product.engine.events.on("committed", ({ id, position }) => position === 1 && resolve(id)),
  );
  await act();
  return started;
}

const attach = (content: string | Buffer) =>
  runFrom(() => initiator.say("@threadrun sql", { files: [{ name: "q.sql", content }] }));
const post = (body: object, headers = {}) =>
  product.api(people.initiator, "POST", "/runs", { channel: CHANNEL, ...body }, headers);

test("pasted code is kept, and shown as code", async () => {
  const sql = "  SELECT *\n  FROM <t> -- *a*\n";
  await initiator.command("/run sql");
  const run = await runFrom(() => initiator.submit({ sql }));
  expect((await ended(run)).outputs).toEqual({ text: sql });
  expect(JSON.stringify((await rootOf(product, run)).blocks)).toContain(
    JSON.stringify({ type: "rich_text_preformatted", elements: [{ type: "text", text: sql }] }),
  );
});

test("the start form and a form take an upload", async () => {
  const script = { name: "q.sql", content: "SELECT 1" };
  await initiator.command("/run sql");
  const first = await runFrom(() => initiator.submit({ script }));
  expect(await ended(first)).toMatchObject({ inputs: { script: "q.sql" }, outputs: { text: "SELECT 1" } });

  const second = await startApart(product, "ask");
  await initiator.click("Answer", await cardOf(product, second, "Answer"));
  await initiator.submit({ script });
  expect((await ended(second)).outputs).toEqual({ text: "SELECT 1" });
});

const text = "UPDATE people\nSET name = 'Zoé' WHERE city = 'Besançon';\n";
const saved = `\ufeff${text.replaceAll("\n", "\r\n")}`;

test.each([
  ["UTF-8", Buffer.from(saved)],
  ["UTF-16", Buffer.from(saved, "utf16le")],
  ["Latin-1", Buffer.from(text, "latin1")],
])("a mention's file in %s is read as plain text", async (_, content) => {
  expect((await ended(await attach(content))).outputs).toEqual({ text });
});

test.each([
  ["is not a text file", Buffer.from([0x50, 0x4b, 3, 4, 0, 0, 0, 8])],
  ["over the limit of 1 MB", "x".repeat(2 ** 20 + 1)],
])("a run fails with: %s", async (reason, content) => {
  expect((await ended(await attach(content), "failed")).interruption!.reason).toContain(reason);
});

test("a file's text is redacted", async () => {
  expect((await ended(await attach("made-up-password-1"))).outputs).toEqual({
    text: "[redacted:env.DB_PASSWORD]",
  });
});

test("the API takes files as text, and refuses the name of one that it was not given", async () => {
  const start = { workflow: "sql", inputs: { script: "q.sql" } };
  expect((await post(start)).body.detail).toContain('No file named "q.sql"');
  const { body } = await post({ ...start, files: { "q.sql": "SELECT 2" } });
  expect((await ended(body.id)).outputs).toEqual({ text: "SELECT 2" });
});

test("an email becomes an id, in a command and in a repeated request", async () => {
  const { id, email } = product.slack.as("approver");
  const typed = await runFrom(() => initiator.command(`/run greet who=${email.toUpperCase()}`));
  expect((await ended(typed)).outputs).toEqual({ id, email });
  const send = () => post({ workflow: "greet", inputs: { who: email } }, { "idempotency-key": "one" });
  const first = await send();
  expect([first.body.inputs, (await send()).body.id]).toEqual([{ who: id }, first.body.id]);
});

test("an email that is nobody's, or a guest's, starts nothing", async () => {
  for (const who of ["nobody@example.com", product.slack.as("guest").email])
    expect((await post({ workflow: "greet", inputs: { who } })).body.detail).toContain("no full member");
});

test("run.url is the link to the thread", async () => {
  const run = await startApart(product, "link");
  const { channel, ts } = await rootOf(product, run);
  expect((await ended(run)).outputs!.url).toContain(`/archives/${channel}/p${ts.replace(".", "")}`);
});

test("clean-up does not wait for a thread that Slack does not take", async () => {
  product.slack.faults.always("chat.postMessage", "server_error");
  const run = await startApart(product, "tidy");
  const { calls, channel } = await ended(run);
  product.slack.faults.clear();
  expect([...calls.values()]).toMatchObject([
    { args: { target: `https://slack.com/app_redirect?channel=${channel}` } },
  ]);
});

test("a run says that it waits for Slack, and asks again after a restart", async () => {
  product.slack.faults.always("users.info", { error: "internal_error" });
  const run = await startApart(product, "find");
  await initiator.waitForMessage("Waiting for Slack");
  await Promise.all(product.servers.map((server) => server.stop()));
  product.slack.faults.clear();
  await product.serve();
  expect((await ended(run, "failed")).interruption!.reason).toContain('has the id "U0NEWCOMER"');
});
