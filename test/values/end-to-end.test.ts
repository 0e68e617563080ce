import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeEach, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { transcriptOf } from "../../views/details/transcript.js";
import { writeFolder } from "../support/folder.js";
import { finish, replies, use } from "../support/model.js";
import { spawnCli } from "../support/process.js";
import { people, startTestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

const ID = "1873402219984461827";
const ROW = `{"id":${ID},"balance":12345678901234567.89,"far":1e400,"note":"é ${ID}"}`;

const folder = writeFolder({ record: "" });
const wire = [fileURLToPath(new URL("wire-server.mjs", import.meta.url)), join(folder, "record")];
const children = ["json", "sse"].map((format) => spawn(process.execPath, [...wire, format]));
const [json, sse] = await Promise.all(
  children.map(async ({ stdout }) => ({
    url: `http://127.0.0.1:${String(await once(stdout, "data")).trim()}`,
  })),
);
const received = () => readFileSync(wire[1]!, "utf8");
const saved = () => [...received().matchAll(/"name":"save","arguments":(\{.*?\})/g)].map(([, args]) => args);

const save = (id: string, more = {}) => ({
  call: { tool: "stdio.save", with: { id: `\${{ ${id} }}` }, ...more },
});
const saving = (first: object) => ({
  tasks: { first, save: { needs: ["first"], ...save("tasks.first.output.id") } },
});
const copying = (server: string) => ({
  tasks: {
    find: { call: { tool: `${server}.find` } },
    save: {
      needs: ["find"],
      call: {
        tool: `${server}.save`,
        with: Object.fromEntries(
          ["id", "balance", "far", "note"].map((key) => [key, `\${{ tasks.find.output.${key} }}`]),
        ),
      },
    },
  },
});
const inputs = { id: { type: "integer" } };
const approval = { approvers: { users: [people.approver] }, editable: ["id"] };

const product = await startTestProduct({
  model: replies(use("stdio__find"), use("stdio__save", `{"id":${ID}}`), finish()),
  config: {
    mcpServers: {
      stdio: { command: process.execPath, args: wire },
      newer: { command: process.execPath, args: [...wire, "newer"] },
      json,
      sse,
    },
    workerPools: { coding: { users: [people.developer] } },
  },
  workflows: {
    stdio: copying("stdio"),
    json: copying("json"),
    sse: copying("sse"),
    newer: copying("newer"),
    lost: saving({ call: { tool: "newer.die" } }),
    given: { inputs, tasks: { save: save("inputs.id") } },
    gated: { inputs, tasks: { save: save("inputs.id", { approval }) } },
    signalled: saving({ signal: { name: "row", key: ID } }),
    worked: saving({ worker: { pool: "coding", prompt: "Find the row." } }),
    "ask-stdio": { tasks: { ask: { call: { tool: "stdio.ask", elicits: true } } } },
    "ask-newer": { tasks: { ask: { call: { tool: "newer.ask", elicits: true } } } },
    agent: {
      tasks: {
        work: { agent: { prompt: "Copy.", tools: ["stdio.find", { tool: "stdio.save", approval: "none" }] } },
      },
    },
  },
});
afterAll(async () => {
  await product.stop();
  for (const child of children) child.kill();
});

/** A channel for each test, because posts to one channel are paced. */
let channel: string;
beforeEach(() => {
  writeFolder({ record: "" }, folder);
  const name = `run-${product.slack.channels().length}`;
  channel = product.slack.addChannel(name, { members: ["initiator", "approver"], withBot: true }).id;
});
const start = (workflow: string, id?: string) =>
  product.api(
    people.initiator,
    "POST",
    "/runs",
    `{"workflow":"${workflow}","channel":"${channel}","inputs":{${id ? `"id":${id}` : ""}}}`,
  );
async function completes(workflow: string, id?: string) {
  const { body } = await start(workflow, id);
  await product.reaches(body.id, "completed");
  return body.id as string;
}
const answerText = async (path: string) =>
  (
    await fetch(`${product.url}/api${path}`, {
      headers: { authorization: `Bearer ${tokenOf(people.admin)}` },
    })
  ).text();

test.each(["stdio", "json", "sse", "newer"])(
  "over %s, a result's numbers reach the next call and the API whole",
  async (server) => {
    const run = await completes(server);

    expect(saved()).toEqual([ROW]);
    expect(await answerText(`/runs/${run}`)).toContain(`"output":${ROW}`);
  },
);

test("an input from the API outlasts a restart, shows on the card, and can be edited", async () => {
  const { body } = await start("gated", ID);
  const approver = product.slack.as("approver");
  const card = await approver.waitForMessage(`id: ${ID}`);
  expect(textOf(card)).not.toContain("1873402219984461800");
  await product.restart();

  await approver.click("Edit", await approver.waitForButton("Edit"));
  await approver.submit({ id: "1873402219984461825" });

  await product.reaches(body.id, "completed");
  expect(saved()).toEqual(['{"id":1873402219984461825}']);
  expect(await answerText(`/runs/${body.id}`)).toContain(`"inputs":{"id":${ID}}`);
  expect((await product.cli("runs", "show", body.id, "--json")).stdout).toContain(`"id": ${ID}`);
});

test("the transcript and both exports hold every digit", async () => {
  const run = await completes("stdio");

  const [whole, asTest] = await Promise.all([
    product.cli("runs", "export", run),
    product.cli("runs", "export", run, "--as-test"),
  ]);

  expect(transcriptOf((await product.engine.read(run))!)).toMatch(
    /1873402219984461827[^]*12345678901234567\.89/,
  );
  expect(whole.stdout).toContain(`"id": ${ID}`);
  expect(asTest.stdout).toMatch(/id: 1873402219984461827\n +balance: 12345678901234567\.89\n +far: 1e400\n/);
});

test("a long fraction is no whole number", async () => {
  const { status, body } = await start("given", `${ID}.5`);

  expect([status, body.detail]).toEqual([400, expect.stringContaining("id must be a whole number")]);
});

test("a typed command keeps a long number", async () => {
  await product.slack.as("initiator").command(`/run given id=${ID}`, { channel });

  await until(() => expect(saved()).toEqual([`{"id":${ID}}`]));
});

test("a signal's key and payload are kept", async () => {
  await product.api(
    people.initiator,
    "POST",
    "/signals",
    `{"name":"row","key":${ID},"payload":{"id":${ID}}}`,
  );
  expect(await answerText("/signals")).toContain(`"payload":{"id":${ID}}`);

  await completes("signalled");

  expect(saved()).toEqual([`{"id":${ID}}`]);
});

test("what a worker's command prints is kept", async () => {
  const env = { THREADRUN_URL: product.url, THREADRUN_TOKEN: tokenOf(people.developer) };
  const command = [process.execPath, "-e", `console.log('{"id":${ID}}')`];
  const worker = spawnCli(folder, ["worker", "--pool", "coding", "--", ...command], env);
  try {
    await completes("worked");
  } finally {
    worker.child.kill();
  }

  expect(saved()).toEqual([`{"id":${ID}}`]);
});

test("an agent reads a long number, and sends it", async () => {
  await completes("agent");

  expect(product.model.requests[1]!.messages.at(-1).content).toContain(ROW);
  expect(saved()).toEqual([`{"id":${ID}}`]);
});

test("the output that a person vouches for is kept", async () => {
  await start("lost");
  const initiator = product.slack.as("initiator");

  await initiator.click("It happened", await initiator.waitForButton("It happened"));
  await initiator.submit({ Output: `{"id": ${ID}}` });

  await until(() => expect(saved()).toEqual([`{"id":${ID}}`]));
});

test.each(["stdio", "newer"])(
  "a question from %s keeps its default, and the answer its digits",
  async (server) => {
    const { body } = await start(`ask-${server}`);
    const initiator = product.slack.as("initiator");

    await initiator.click("Resume", await initiator.waitForButton("Resume"));
    await initiator.click("Answer", await initiator.waitForButton("Answer"));
    await initiator.submit({});

    await product.reaches(body.id, "completed");
    expect(received()).toContain(`"content":{"row":${ID}}`);
  },
);
