import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { tellOfRefusal } from "../../bot/home/schedules.js";
import { createSlack } from "../../bot/slack.js";
import type { WorkflowLibrary } from "../../engine/library/library.js";
import { Schedules } from "../../engine/schedules/schedules.js";
import { labelsOf, textOf } from "../../playground/index.js";
import { slackSettingsFrom } from "../../src/environment.js";
import { loadProject } from "../../src/project/load.js";
import { CHANNEL, people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

let product: TestProduct;

const scheduled = (cron: string, more = {}, schedule = {}) => ({
  schedules: [{ cron, timezone: "Europe/Berlin", as: people.initiator, channel: CHANNEL, ...schedule }],
  tasks: { greet: { say: "Hello" } },
  ...more,
});

/** Makes this the project's only workflow. */
async function publish(name: string, workflow: object) {
  product.write({ "workflows/only.yml": { name, description: name, audience: "channel", ...workflow } });
  const { workflows } = await loadProject(product.dir, product.env);
  await (product.engine.library as WorkflowLibrary).publishFiles(workflows);
  await until(() =>
    product.database.connection.collection("schedules").findOne({ _id: new RegExp(`^${name}`) as any }),
  );
}

/** Both servers look at the schedules at once, believing that it is this time. */
async function lookAt(time: string) {
  const looks = product.servers.map(({ engine }) => {
    const { logger } = engine!;
    const tell = tellOfRefusal({
      slack: createSlack(slackSettingsFrom(product.env), logger),
      engine: engine!,
      logger,
    });
    return new Schedules(engine!, product.database.connection, tell).fireDue(Date.parse(time));
  });
  await Promise.all(looks);
}

async function runsOf(workflow: string) {
  await Promise.all(product.servers.map(({ engine }) => engine!.projected()));
  const { body } = await product.api(people.admin, "GET", `/runs?workflow=${workflow}`);
  const states = await Promise.all(body.runs.map(({ id }: any) => product.engine.read(id)));
  return states.sort((one, other) => one.schedule.dueAt - other.schedule.dueAt);
}

const firesOf = async (workflow: string) =>
  (await runsOf(workflow)).map(
    ({ schedule }) =>
      `${new Date(schedule.dueAt).toISOString().slice(0, 16)}${schedule.isLate ? " late" : ""}`,
  );

beforeAll(async () => {
  product = await startTestProduct();
  await product.serve();
});
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop());

test("two servers start one run for each due time, and none from before the schedule or after it", async () => {
  const before = Date.now();
  await publish("often", scheduled("* * * * * *"));
  await until(async () => (await runsOf("often")).length >= 3);
  await publish("rare", scheduled("0 0 1 1 *"));
  const after = Date.now();

  const runs = await runsOf("often");
  const times = runs.map(({ schedule }) => schedule.dueAt);
  expect(new Set(times).size).toBe(times.length);
  expect(times[0]).toBeGreaterThan(before);
  expect(runs[0]).toMatchObject({
    source: "schedule",
    initiator: { id: people.initiator },
    channel: CHANNEL,
  });
  await lookAt(new Date(after + 60_000).toISOString());
  expect((await runsOf("often")).at(-1).schedule.dueAt).toBeLessThanOrEqual(after);
});

test("a daily run starts once on each day that the clocks change, and once, late, after downtime", async () => {
  await publish("nightly", scheduled("30 2 * * *"));

  for (const time of [
    "03-26T12:00",
    "03-27T01:30",
    "03-28T00:30",
    "03-28T01:10",
    "03-28T01:30",
    "03-28T02:30",
  ])
    await lookAt(`2094-${time}Z`);
  for (const time of ["10-30T12:00", "10-31T00:30", "10-31T01:30", "11-01T00:30", "11-01T01:30"])
    await lookAt(`2094-${time}Z`);

  expect(await firesOf("nightly")).toEqual([
    "2094-03-26T01:30 late",
    "2094-03-27T01:30",
    "2094-03-28T01:30",
    "2094-10-30T00:30 late",
    "2094-10-31T00:30",
    "2094-11-01T01:30",
  ]);
});

test("a fire whose note a crash lost is not started again, and the next is not skipped", async () => {
  await publish("crashed", scheduled("0 9 * * *"));
  await lookAt("2094-01-01T08:00Z");
  const records = product.database.connection.collection("schedules");
  const unnoted = await records.findOne({ _id: /^crashed/ as any });
  await lookAt("2094-01-02T08:00Z");
  await records.replaceOne({ _id: unnoted!._id }, unnoted!);

  await lookAt("2094-01-03T09:00Z");
  await lookAt("2094-01-03T09:00Z");

  expect(await firesOf("crashed")).toEqual([
    "2094-01-01T08:00 late",
    "2094-01-02T08:00",
    "2094-01-03T08:00 late",
  ]);
});

test("each fire takes the newest version and its rights; a refusal is told once and kept in the history", async () => {
  const inputs = { service: { type: "string" } };
  const report = (service: string, more = {}) =>
    scheduled("0 9,10 * * *", { inputs, ...more }, { inputs: { service } });
  await publish("report", report("api"));
  await lookAt("2094-01-01T08:00Z");
  await publish("report", report("web"));
  await lookAt("2094-01-02T08:00Z");
  await publish("report", report("web", { initiators: { groups: ["sre"] } }));
  await lookAt("2094-01-03T08:00Z");
  await lookAt("2094-01-03T09:00Z");

  const runs = await runsOf("report");
  expect(runs.map(({ version, inputs }) => [version, inputs.service])).toEqual([
    [1, "api"],
    [2, "web"],
  ]);
  for (const name of ["initiator", "admin"]) {
    const told = product.slack
      .as(name)
      .privateMessages()
      .map((message) => textOf(message));
    expect(told.filter((text) => text.includes('may not start "report"'))).toHaveLength(1);
  }

  const admin = product.slack.as("admin");
  await admin.openHome();
  await admin.click("Operations", "home");
  expect(textOf(await admin.waitForHome("Not started"))).toContain("0 9,10 * * *");
  const initiator = product.slack.as("initiator");
  await initiator.openHome();
  await initiator.click("Workflows", "home");
  await initiator.click("Schedules", "home");
  const history = textOf(await initiator.waitForModal("Not started"));
  expect(history.match(/Not started/g)).toHaveLength(2);
  expect(history).toMatch(new RegExp(`Completed \`?${runs[1].id}`));

  const approver = product.slack.as("approver");
  await approver.openHome();
  await approver.click("Workflows", "home");
  expect(labelsOf(await approver.waitForHome("report"))).not.toContain("Schedules");
});

test("a lock that refuses every other fire is told once, and not to the admins", async () => {
  await publish(
    "overlapping",
    scheduled("0 * * * *", { lock: "slow", tasks: { rest: { wait: { for: "1h" } } } }),
  );
  await product.database.connection
    .collection("schedules")
    .updateMany({}, { $set: { doneUntil: Date.parse("2094") } });

  for (const hour of [1, 3]) {
    await lookAt(`2094-01-01T0${hour}:00Z`);
    await lookAt(`2094-01-01T0${hour + 1}:00Z`);
    await product.engine.act((await runsOf("overlapping")).at(-1).id, people.initiator, { type: "cancel" });
  }

  const told = (name: string) =>
    product.slack
      .as(name)
      .privateMessages()
      .filter(({ text }) => text.includes("holds the lock"));
  expect(await firesOf("overlapping")).toEqual(["2094-01-01T01:00", "2094-01-01T03:00"]);
  expect([told("initiator").length, told("admin").length]).toEqual([1, 0]);
});

test("word of a refusal outlasts its process and an outage, and reaches each person once", async () => {
  await publish("barred", scheduled("0 9 * * *", { initiators: { groups: ["sre"] } }));
  const told = () =>
    ["initiator", "admin"].map(
      (name) =>
        product.slack
          .as(name)
          .privateMessages()
          .filter(({ text }) => text.includes("of barred did not start")).length,
    );
  let posts = 0;
  product.slack.faults.hook = ({ method }) =>
    method === "chat.postMessage" && ++posts > 1 ? "server_error" : undefined;
  await lookAt("2094-01-01T08:00Z");
  expect(told().toSorted()).toEqual([0, 1]);

  product.slack.faults.clear();
  await lookAt("2094-01-01T08:05Z");
  await lookAt("2094-01-01T08:10Z");

  expect(told()).toEqual([1, 1]);
});

test("a fire that Slack cannot confirm waits for Slack, and is not lost", async () => {
  const dba = product.slack.addChannel("databases", { members: ["initiator"], withBot: true });
  await publish("patient", scheduled("0 9 * * *", {}, { channel: dba.id }));
  product.slack.faults.hook = ({ args }: any) =>
    args.channel === dba.id ? { error: "fatal_error" } : undefined;
  await lookAt("2094-01-01T08:00Z");
  expect(await firesOf("patient")).toEqual([]);

  product.slack.faults.hook = undefined as any;
  await lookAt("2094-01-01T08:05Z");

  expect(await firesOf("patient")).toEqual(["2094-01-01T08:00 late"]);
});
