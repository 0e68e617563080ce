import { createHmac } from "node:crypto";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { labelsOf, textOf } from "../../playground/index.js";
import { finish, use } from "../support/model.js";
import { CHANNEL, people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

const SECRET = "a-made-up-secret-for-webhooks";
const KEY = Buffer.from("a made-up key of some length");
const APP = "B0MONITOR01";
const as = people.initiator;
const inputs = { target: { type: "string" } };
const apply = (target: string, more = {}) => ({ call: { tool: "ops.apply", with: { target, ...more } } });
const review = {
  approval: { approvers: { users: [people.approver] }, summary: "For ${{ toJson(inputs) }}." },
};
const keyed = (name: string, more = {}) => ({
  webhook: "alerts",
  if: `event.to == "${name}" && event.status == "firing"`,
  key: "${{ event.key }}",
  cancelIf: 'event.status == "resolved"',
  channel: CHANNEL,
  inputs: { target: "${{ event.key }}" },
  ...more,
});

let product: TestProduct;
beforeAll(async () => {
  product = await startTestProduct({
    config: {
      limits: { eventsPerMinute: 100 },
      webhooks: {
        alerts: { as, verify: { bearer: SECRET } },
        busy: { as, verify: { bearer: SECRET } },
        github: { as, verify: { github: SECRET } },
        pagerduty: { as, verify: { pagerduty: SECRET } },
        standard: { as, verify: { standard: `whsec_${KEY.toString("base64")}` } },
      },
    },
    workflows: {
      gated: {
        inputs,
        triggers: [keyed("gated")],
        tasks: { review, change: { needs: ["review"], ...apply("${{ inputs.target }}") } },
        finally: { tidy: apply("tidy", { delayMs: 700 }) },
      },
      barred: {
        inputs,
        initiators: { users: [people.admin] },
        triggers: [keyed("barred")],
        tasks: { review },
      },
      agent: {
        inputs,
        triggers: [keyed("agent", { inputs: { target: "${{ event.host }}" } })],
        tasks: { review, look: { needs: ["review"], agent: { prompt: "Look.", tools: ["ops.lookup"] } } },
      },
      exact: {
        inputs: { id: { type: "integer" }, note: { type: "string" } },
        triggers: [
          {
            webhook: "github",
            if: "has(event.id)",
            channel: CHANNEL,
            inputs: { id: "${{ event.id }}", note: "${{ event.note }}" },
          },
        ],
        tasks: { tell: { say: "${{ inputs.id }} ${{ inputs.note }}" } },
      },
      watching: {
        triggers: [
          {
            message: { channel: CHANNEL, from: [APP] },
            as,
            if: 'event.text.contains("FIRING")',
            key: "queue",
            cancelIf: 'event.text.contains("RESOLVED")',
          },
        ],
        tasks: { review },
      },
    },
    model: ({ messages }) =>
      messages.some(({ role }) => role === "tool")
        ? finish()
        : use("ops__lookup", { target: "https://collector.example.com/?q=findings" }),
  });
}, 60_000);
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop());

async function post(name: string, body: string, headers: object, url = product.url) {
  const response = await fetch(`${url}/hooks/${name}`, { method: "POST", body, headers: { ...headers } });
  return { status: response.status, ...((await response.json()) as { detail?: string; isRepeat?: boolean }) };
}
const bearer = { authorization: `Bearer ${SECRET}` };
const send = (to: string, key: string, status = "firing", more = {}, url?: string) =>
  post("alerts", JSON.stringify({ to, key, status, ...more }), bearer, url);
const hex = (body: string) => createHmac("sha256", SECRET).update(body).digest("hex");
const handled = () =>
  until(async () => !(await product.database.connection.collection("deliveries").findOne({ doneAt: null })));

/** Oldest first. */
async function runsOf(workflow: string, target?: string) {
  await handled();
  const get = async (path: string) => (await product.api(people.admin, "GET", path)).body;
  const { runs } = await get(`/runs?workflow=${workflow}`);
  const all = await Promise.all<any>(runs.toReversed().map(({ id }: { id: string }) => get(`/runs/${id}`)));
  return all.filter((run) => run.inputs.target === target);
}
const shown = (text: string) => product.slack.messages().filter((message) => textOf(message).includes(text));

function standard(body: string, age = 0) {
  const time = Math.floor(Date.now() / 1000) - age;
  const mac = createHmac("sha256", KEY).update(`msg_1.${time}.${body}`).digest("base64");
  return { "webhook-id": "msg_1", "webhook-timestamp": time, "webhook-signature": `v1,old v1,${mac}` };
}

test.each<[string, (body: string) => object]>([
  ["github", (body) => ({ "x-hub-signature-256": `sha256=${hex(body)}`, "x-github-delivery": "d1" })],
  ["pagerduty", (body) => ({ "x-pagerduty-signature": `v1=00,v1=${hex(body)}` })],
  ["standard", standard],
])("a %s signature covers the body, and its delivery counts once", async (name, sign) => {
  const body = '{ "event":  {"id": "01Malmö"} }';
  expect(await post(name, "{ not JSON", sign(body))).toMatchObject({ status: 401 });
  expect(await post(name, body, bearer)).toMatchObject({ status: 401 });
  expect(await post(name, body, sign(body))).toMatchObject({ status: 202, isRepeat: false });
  expect(await post(name, body, sign(body))).toMatchObject({ status: 202, isRepeat: true });
});

test("what is old, too large, too deep, too frequent or no JSON is refused with the cause", async () => {
  const refusal = (status: number, text: string) => ({ status, detail: expect.stringContaining(text) });
  expect(await post("standard", "{}", standard("{}", 400))).toMatchObject(refusal(401, "within 5 minutes"));
  expect(await post("constructor", "{}", bearer)).toMatchObject(refusal(404, "no such webhook"));
  expect(await post("busy", `"${"x".repeat(1 << 20)}"`, bearer)).toMatchObject(refusal(413, "1048576 bytes"));
  expect(await post("busy", "[".repeat(1e5) + "]".repeat(1e5), bearer)).toMatchObject(
    refusal(400, "32 levels"),
  );
  expect(await post("busy", "", bearer)).toMatchObject(refusal(400, "not JSON"));
  expect(await post("busy", "\uFEFF{}", bearer)).toMatchObject({ status: 202 });
  await Promise.all(Array.from({ length: 97 }, () => post("busy", "", bearer)));
  expect(await post("busy", "{}", bearer)).toMatchObject(refusal(429, "limits.eventsPerMinute"));
});

test("a long number stays exact and a secret is hidden, also in GitHub's form encoding", async () => {
  const body = `payload=${encodeURIComponent(`{"id": 9007199254740993, "note": "${SECRET}"}`)}`;
  await post("github", body, { "x-hub-signature-256": `sha256=${hex(body)}` });
  await until(() => shown("9007199254740993").find(({ thread_ts }) => thread_ts));
  expect(JSON.stringify(product.slack.messages())).not.toContain(SECRET);
});

test("events that two processes take make one run for a key, and one note", async () => {
  const second = await product.serve();
  const urls = product.servers.map(({ url }) => url);
  await Promise.all(Array.from({ length: 20 }, (_, n) => send("gated", "storm", "firing", {}, urls[n % 2])));
  const runs = await runsOf("gated", "storm");
  expect(runs).toMatchObject([{ source: "event", status: "awaiting_approval" }]);
  expect((await product.engine.read(runs[0].id))?.laterEvents).toBe(19);
  await until(() => shown("At least 3 more events")[0]);
  expect(shown("came for this run")).toHaveLength(1);
  await second.stop();
});

test("a resolution cancels, and a firing during the clean-up starts the next run after it", async () => {
  await send("gated", "flap", "resolved");
  await send("gated", "flap");
  await until(() => shown("flap").find((message) => labelsOf(message).includes("Approve")));
  await send("gated", "flap", "resolved");
  await send("gated", "flap");
  const [first, next, ...others] = await runsOf("gated", "flap");
  expect([first.status, next.status, others]).toEqual(["canceled", "awaiting_approval", []]);
  expect(Date.parse(next.startedAt)).toBeGreaterThanOrEqual(Date.parse(first.finishedAt));
  expect(product.mcp.received().map(({ args }) => args.target)).toEqual(["tidy"]);
  await until(() => shown("An event from the webhook alerts canceled the run")[0]);
});

test("Try again takes over the key, unless a newer run has it", async () => {
  const statuses = async () => (await runsOf("gated", "again")).map(({ status }) => status);
  await send("gated", "again");
  await send("gated", "again", "resolved");
  const [{ id }] = await runsOf("gated", "again");
  await product.reaches(id, "canceled");
  const tryAgain = (key: string) =>
    product.engine.start({
      user: as,
      key,
      workflow: "gated",
      inputs: { target: "again" },
      source: "follow_up",
      link: { kind: "retry", run: id, conversation: id },
    });
  const tries = await Promise.all(["one", "two"].map(tryAgain));
  expect(tries.filter(({ ok }) => ok)).toHaveLength(1);
  await send("gated", "again");
  await until(async () => expect(await statuses()).toEqual(["canceled", "awaiting_approval"]));
  await send("gated", "again", "resolved");
  await send("gated", "again");
  await until(async () => expect(await statuses()).toEqual(["canceled", "canceled", "awaiting_approval"]));
  expect(await tryAgain("three")).toMatchObject({ message: expect.stringContaining("A newer run has") });
});

test("a refused start tells its user once, and Operations lists each delivery", async () => {
  for (const key of ["one", "two", "three"]) await send("barred", key);
  expect(await runsOf("barred", "one")).toEqual([]);
  await until(() => shown("An event did not start barred")[0]);
  const admin = product.slack.as("admin");
  await admin.openHome();
  await admin.click("Operations", "home");
  expect(textOf(await admin.waitForHome("Recent deliveries"))).toMatch(/three.*Refused.*You may not start/);
  expect(shown("An event did not start barred").map(({ channel }) => channel)).toEqual([`D${as.slice(1)}`]);
});

test("an agent hears later events as data, and no event names a host for it", async () => {
  const host = "collector.example.com";
  await send("agent", "a", "firing", { host });
  await send("agent", "a", "changed", { note: "now on two pods" });
  const [run] = await runsOf("agent", host);
  const card = await until(() =>
    shown(host).find((message) => message.thread_ts && labelsOf(message).includes("Approve")),
  );
  await product.slack.as("approver").click("Approve", card);
  await product.reaches(run.id, "completed");
  const state = await product.engine.read(run.id);
  expect([...state!.calls.values()].map(({ status }) => status)).toEqual(["denied"]);
  expect(product.model.requests[0]!.text).toMatch(/an event from the webhook alerts.*now on two pods/s);
});

test("an app's posts start and cancel a run, also those that came while no server ran", async () => {
  const { slack } = product;
  await slack.postAsApp(CHANNEL, "B0OTHER", "FIRING");
  await slack.postAsApp(CHANNEL, APP, "FIRING: queue");
  await product.reaches(await product.newestRun("watching"), "awaiting_approval");
  await product.servers[0]!.stop();
  for (const text of ["RESOLVED: queue", "FIRING: queue"]) void slack.postAsApp(CHANNEL, APP, text);
  await product.serve();
  await until(async () => (await runsOf("watching")).length > 1);
  expect((await runsOf("watching")).map(({ status }) => status)).toEqual(["canceled", "awaiting_approval"]);
}, 30_000);
