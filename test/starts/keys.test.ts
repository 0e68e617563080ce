// A key's answer is final. Each race holds one request just before its commit, while another with the
// same key is answered by a second process.
import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import type { Engine, StartRequest } from "../../engine/engine.js";
import { operator } from "../../engine/rules/access.js";
import { Schedules } from "../../engine/schedules/schedules.js";
import { Log } from "../../engine/store/log.js";
import { textOf } from "../../playground/index.js";
import { CHANNEL, people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { stopPoint } from "../support/stop-point.js";
import { until } from "../support/wait.js";

const { initiator, admin } = people;
const inputs = { name: { type: "string" } };
const tasks = { hold: { wait: { for: "1h" } } };
const beforeFirstCommit = stopPoint();
const beforeRefusal = stopPoint();

let product: TestProduct;
let one: Engine;
let other: Engine;

beforeAll(async () => {
  const schedules = [{ cron: "0 0 29 2 *", as: initiator, channel: CHANNEL }];
  product = await startTestProduct({
    workflows: {
      locked: { inputs, lock: "${{ inputs.name }}", tasks },
      leap: { lock: "leap", schedules, tasks },
    },
  });
  await product.serve();
  [one, other] = product.servers.map(({ engine }) => engine!) as [Engine, Engine];
});
beforeEach(() => {
  const append = Reflect.get(Log.prototype, "append");
  const refuse = Reflect.get(Log.prototype, "refuse");
  vi.spyOn(Log.prototype, "append").mockImplementation(async function (this: Log, ...args) {
    if (args[1].position === 1) await beforeFirstCommit.pass();
    return append.apply(this, args);
  });
  vi.spyOn(Log.prototype, "refuse").mockImplementation(async function (this: Log, ...args) {
    await beforeRefusal.pass();
    return refuse.apply(this, args);
  });
});
afterEach(() => void vi.restoreAllMocks());
afterAll(() => product?.stop());

async function post(server: number, key: string, name: string) {
  const response = await fetch(`${product.servers[server]!.url}/api/runs`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${tokenOf(initiator)}`,
      "content-type": "application/json",
      "idempotency-key": key,
    },
    body: JSON.stringify({ workflow: "locked", inputs: { name }, channel: CHANNEL }),
  });
  return { ...((await response.json()) as { id?: string; detail?: string }), status: response.status };
}

async function end(run: string) {
  await other.act(run, operator, { type: "cancel" });
  await product.reaches(run, "canceled");
  await other.projected();
}

const runsWith = (text: string) =>
  product.database.commits.countDocuments({ _id: /\/0+1$/, events: new RegExp(text) });

test("a request that is still on its way starts nothing once its key has been refused", async () => {
  const holder = await product.start("locked", { name: "slow" });
  const stopped = beforeFirstCommit.arm();
  const slow = post(0, "slow", "slow");
  const resume = await stopped;
  const refused = await post(1, "slow", "slow");
  await end(holder);
  resume();

  expect([await slow, await post(1, "slow", "slow")]).toEqual([refused, refused]);
  expect(refused).toMatchObject({ status: 409, run: holder, detail: expect.stringContaining("a new one") });
  expect(await runsWith('"lock":"slow"')).toBe(1);
  expect((await post(1, "a new key", "slow")).status).toBe(201);
});

test("a request that is about to be refused gets the run that its key has made meanwhile", async () => {
  const holder = await product.start("locked", { name: "overtaken" });
  const stopped = beforeRefusal.arm();
  const slow = post(0, "overtaken", "overtaken");
  const resume = await stopped;
  await end(holder);
  const { status, id } = await post(1, "overtaken", "overtaken");
  resume();

  expect([status, await slow]).toMatchObject([201, { status: 201, id }]);
});

const request = (name: string): StartRequest => ({
  user: initiator,
  workflow: "locked",
  inputs: { name },
  source: "api",
  channel: CHANNEL,
  key: name,
});

// What the second process sees may differ for a moment: a new version, a changed group, a channel left.
test.each<[string, (engine: Engine) => unknown, string]>([
  ["workflow", ({ library }) => vi.spyOn(library, "current").mockResolvedValue(undefined), "not_found"],
  ["channel", ({ directory }) => vi.spyOn(directory, "objectionTo").mockResolvedValue("No."), "forbidden"],
  ["person", ({ directory }) => vi.spyOn(directory, "actor").mockResolvedValue(undefined), "forbidden"],
  [
    "inputs",
    async ({ library }) => {
      const { workflow } = (await library.current("locked"))!;
      vi.spyOn(library, "current").mockResolvedValue({ workflow: { ...workflow, inputs: {} }, version: 2 });
    },
    "invalid",
  ],
])("a refusal over the %s is final too", async (name, differ, code) => {
  const stopped = beforeFirstCommit.arm();
  const slow = one.start(request(name));
  const resume = await stopped;
  await differ(other);
  const refused = await other.start(request(name));
  resume();

  expect([refused, await slow]).toMatchObject([{ code }, refused]);
  expect(await runsWith(`"lock":"${name}"`)).toBe(0);
});

test("an outage does not use up a key", async () => {
  vi.spyOn(one.directory, "actor").mockRejectedValueOnce(new Error("Slack is down."));
  expect(await one.start(request("outage"))).toMatchObject({ code: "unavailable" });
  expect(await one.start(request("outage"))).toMatchObject({ ok: true, isRepeat: false });
});

test("the key of a deleted run starts no other", async () => {
  const { id } = await post(0, "deleted", "deleted");
  await end(id!);
  await product.api(admin, "DELETE", `/runs/${id}`);
  expect(await post(0, "deleted", "deleted")).toMatchObject({
    status: 409,
    detail: expect.stringContaining("has been deleted"),
  });
});

test("a repeat is known even if a secret was removed from its inputs", async () => {
  const name = `with ${tokenOf(admin)} ${product.env.SLACK_BOT_TOKEN}`;
  const { id } = await post(0, "secret", name);
  expect(await post(1, "secret", name)).toMatchObject({ status: 201, id });
});

test("a fire that one process has refused is not started by another", async () => {
  const holder = await product.start("leap");
  const records = product.database.connection.collection("schedules");
  await until(() => records.findOne({}));
  const [first, second] = [one, other].map(
    (engine) => new Schedules(engine, product.database.connection, async function* () {}),
  );
  const dueAt = (await first!.list())[0]!.nextAt;
  const stopped = beforeFirstCommit.arm();
  const slow = first!.fireDue(dueAt);
  const resume = await stopped;
  await second!.fireDue(dueAt);
  await end(holder);
  resume();
  await slow;

  expect((await first!.list())[0]!.fires).toMatchObject([{ refusal: expect.stringContaining("the lock") }]);
  expect(await runsWith('"source":"schedule"')).toBe(0);
});

test("a mention that is heard twice is not both refused and started", async () => {
  const person = product.slack.as("initiator");
  const stopped = beforeFirstCommit.arm();
  // Slack sends a mention as two events, and each process takes one. The second finds no such workflow.
  vi.spyOn(other.library, "current").mockImplementation(() => stopped.then(() => undefined));
  const starts = vi.spyOn(one, "start");
  const sent = person.mention("locked name=twice");
  const resume = await stopped;
  await until(() => person.privateMessages().some((message) => textOf(message).includes("no workflow")));
  resume();
  await sent;

  expect(await starts.mock.results[0]!.value).toMatchObject({ code: "invalid" });
  expect(await runsWith('"lock":"twice"')).toBe(0);
});

test("a form that a lock has refused can be sent again", async () => {
  const person = product.slack.as("initiator");
  const holder = await product.start("locked", { name: "form" });
  await person.command("/run locked");
  await person.waitForModal("locked");
  await person.submit({ name: "form" });
  await person.waitForModal("holds the lock");
  person.closeModal();
  await end(holder);
  await person.submit();

  await expect.poll(() => runsWith('"lock":"form"')).toBe(2);
});

test("the owner of a later follow-up that has started is not told that it did not", async () => {
  const followUps = product.database.connection.collection<any>("followUps");
  const stopped = beforeRefusal.arm();
  // One process finds the old run deleted, just after another has read it.
  await followUps.insertOne({ _id: "gone/form", run: "gone", user: initiator, dueAt: 0 });
  const resume = await stopped;
  expect(await other.start({ ...request("follow-up"), key: "gone/form" })).toMatchObject({ ok: true });
  resume();

  await expect.poll(() => followUps.countDocuments()).toBe(0);
  const told = product.slack.as("initiator").privateMessages().map(textOf);
  expect(told.filter((text) => text.includes("did not start"))).toEqual([]);
});
