// `threadrun dev` as a real process on its embedded database.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { labelsOf, type Message } from "../../playground/index.js";
import { writeFolder } from "../support/folder.js";
import { runCli, spawnCli } from "../support/process.js";
import { CHANNEL, people, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

const token = tokenOf(people.initiator);
const config = { api: { tokens: [{ user: people.initiator, token }] } };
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

test("a saved config applies without a restart", async () => {
  writeFolder({ "threadrun.yml": { ...config, environments: { staging: {} } } }, dir);

  await dev.prints(/Reloaded[^]*Reloaded/);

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
    const saved = JSON.parse(readFileSync(join(dir, ".threadrun/playground.json"), "utf8"));
    const copies = (saved.messages as Message[]).filter(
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
