// `threadrun dev` as a real process on its embedded database.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { labelsOf, type Message, textOf } from "../../playground/index.js";
import { writeFolder } from "../support/folder.js";
import { runCli, spawnCli } from "../support/process.js";
import { CHANNEL, people, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

const token = tokenOf(people.initiator);
const config = {
  // Neither account is one of the playground's own.
  api: { tokens: [{ user: "admin@corp.example", token }] },
  webhooks: { alerts: { as: "U012ABCDEF", verify: { bearer: tokenOf(people.approver) } } },
  httpServers: { hr: { url: "http://127.0.0.1:1", tools: { list: "GET /teams" } } },
};
const workflow = (task: object) => ({
  name: "job",
  description: "A job",
  audience: "channel",
  tasks: { task },
});
const dir = writeFolder({ "threadrun.yml": config, "workflows/job.yml": workflow({ wait: { for: "1s" } }) });

let dev: ReturnType<typeof spawnCli>;
let apiUrl: string;

async function startDev() {
  dev = spawnCli(dir, ["dev"], { PORT: "0" });
  [apiUrl] = await dev.prints(/http:\S+\/api/);
}

async function api(path: string, body?: object): Promise<any> {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  return (
    await fetch(apiUrl + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) })
  ).json();
}
const startJob = () => api("/runs", { workflow: "job", channel: CHANNEL });
const statusOf = async (run: string) => (await api(`/runs/${run}`)).status;
const messages = (): Message[] =>
  JSON.parse(readFileSync(join(dir, ".threadrun/playground.json"), "utf8")).messages;

beforeAll(startDev);
afterAll(async () => {
  dev.child.kill("SIGTERM");
  await dev.ended;
});

test("a run goes on after MongoDB is killed", async () => {
  const { id } = await startJob();

  process.kill(Number(readFileSync(join(dir, ".threadrun/mongodb/data/mongod.lock"), "utf8")), "SIGKILL");

  await expect.poll(() => statusOf(id), { timeout: 40_000 }).toBe("completed");
});

test("a broken save is shown and changes nothing, and a good one becomes the next version", async () => {
  writeFolder({ "workflows/job.yml": workflow({ wiat: { for: "1h" } }) }, dir);
  await dev.prints(/job\.yml:\d+[^]*Nothing was reloaded/);
  expect((await startJob()).version).toBe(1);

  writeFolder({ "workflows/job.yml": workflow({ wait: { for: "1h" } }) }, dir);
  await dev.prints(/Reloaded/);
  expect((await startJob()).version).toBe(2);
});

test("the accounts that a token and a trigger act as are added", async () => {
  const triggers = [{ webhook: "alerts", channel: CHANNEL }];
  writeFolder({ "workflows/alert.yml": { ...workflow({ say: "Fire" }), name: "alert", triggers } }, dir);
  await dev.prints(/account admin@corp\.example [^]*account U012ABCDEF [^]*Reloaded/);

  const headers = { authorization: `Bearer ${tokenOf(people.approver)}`, "content-type": "application/json" };
  await fetch(new URL("/hooks/alerts", apiUrl), { method: "POST", headers, body: "{}" });

  // The API would hide this run from the token's account, which takes no part in it.
  await expect.poll(() => textOf(messages())).toMatch(/<@U012ABCDEF>[^]*Fire/);
});

test("a saved workflow does not restart the engine, also beside an HTTP API", async () => {
  const { id } = await startJob();
  const headers = { authorization: `Bearer ${token}`, accept: "text/event-stream" };
  const stream = await fetch(`${apiUrl}/runs/${id}/events`, { headers });

  writeFolder({ "workflows/other.yml": { ...workflow({ say: "Hello" }), name: "other" } }, dir);
  await dev.prints(/Reloaded.*other/);
  await api(`/runs/${id}/cancel`, {});

  // A restart would have ended the stream before this.
  expect(await stream.text()).toMatch(/cancel/i);
});

test("a saved config applies without a restart", async () => {
  writeFolder({ "threadrun.yml": { ...config, environments: { staging: {} } } }, dir);

  await dev.prints(/Reloaded.*other[^]*Reloaded/);

  expect((await startJob()).environment).toBe("staging");
});

test("a group of the real workspace gets stand-ins, so its approval does not stall", async () => {
  writeFolder(
    { "workflows/job.yml": workflow({ approval: { approvers: { groups: ["DBA"] }, quorum: 2 } }) },
    dir,
  );
  await dev.prints(/group dba .* approver, second-approver[^]*Reloaded/);

  const { id } = await startJob();

  // A run waits at first in any case. Its approvers get their copies only once they have been counted.
  function copiesAt() {
    const copies = messages().filter(
      (message) => !message.thread_ts && labelsOf(message).includes("Approve"),
    );
    return copies.map(({ channel }) => channel).sort();
  }
  await expect.poll(copiesAt).toEqual(["D0APPROVER", "D0SECONDAPPROVER"]);
  expect(await statusOf(id)).toBe("awaiting_approval");
});

test("after kill -9 a command starts the database for a moment, and the next server has the run", async () => {
  const { id } = await startJob();
  dev.child.kill("SIGKILL");
  await dev.ended;

  expect((await runCli(dir, ["runs", "cancel", id])).code).toBe(0);

  await startDev();
  await until(async () => (await statusOf(id)) === "canceled");
});

test("Ctrl-C stops it cleanly", async () => {
  dev.child.kill("SIGINT");

  expect(await dev.ended).toMatchObject({ code: 0, stderr: "" });
  expect(readFileSync(join(dir, ".threadrun/mongodb/data/mongod.lock"), "utf8")).toBe("");
});
