import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

let product: TestProduct;

const waiting = (more = {}) => ({
  inputs: { key: { type: "string" } },
  tasks: { built: { signal: { name: "build", key: "${{ inputs.key }}", ...more } } },
});
const send = (key: unknown, payload?: unknown, user = people.initiator, headers = {}) =>
  product.api(user, "POST", "/signals", { name: "build", key, payload }, headers);
const inspect = async (id: string, user = people.initiator) =>
  (await product.api(user, "GET", `/signals/${id}`)).body;
const unmatched = async (key: string, user = people.admin) =>
  (await product.api(user, "GET", `/signals?key=${key}`)).body.signals;
const stored = () => product.database.connection.collection<any>("signals");
const hasLooked = (id: string) => until(() => stored().findOne({ _id: id, mark: null }));

async function outputOf(run: string) {
  await product.reaches(run, "completed");
  return (await product.engine.read(run))!.tasks.get("built")!.output as any;
}

async function waiter(key: string, workflow = "ship") {
  const run = await product.start(workflow, { key });
  await until(() => product.database.requests.findOne({ run, "signal.hasLooked": true }));
  return run;
}

beforeAll(async () => {
  product = await startTestProduct({
    workflows: {
      ship: waiting(),
      open: waiting({ from: { groups: ["sre"] } }),
      brief: waiting({ expires: "1s" }),
    },
  });
  await product.serve();
});
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop());

test("a waiting run takes the payload as its output, and the signal says which run took it", async () => {
  const run = await waiter("42");

  const { status, body } = await send(42, { image: "api:7", "a.b": { $set: {} } });

  expect(status).toBe(202);
  expect(await outputOf(run)).toEqual({ image: "api:7", "a.b": { $set: {} } });
  await expect.poll(() => inspect(body.id)).toMatchObject({ status: "consumed", run });
  expect(await inspect(body.id)).not.toHaveProperty("payload");
});

test("signals that come first are taken oldest first, and a repeated request is one signal", async () => {
  const once = { "idempotency-key": "first" };
  const repeats = await Promise.all([1, 2, 3].map(() => send("early", { n: 1 }, people.initiator, once)));
  await send("early", { n: 2 });

  expect(repeats.map(({ status, body }) => [status, body.id])).toEqual(
    Array(3).fill([202, repeats[0]!.body.id]),
  );
  expect((await send("early", { n: 9 }, people.initiator, once)).status).toBe(422);
  expect(await outputOf(await product.start("ship", { key: "early" }))).toEqual({ n: 1 });
  await send("early", { n: 1 }, people.initiator, once);
  expect(await outputOf(await product.start("ship", { key: "early" }))).toEqual({ n: 2 });
  await expect.poll(() => unmatched("early")).toEqual([]);
});

test("a signal from someone not allowed neither blocks a run nor is lost to one that hears them", async () => {
  const run = await waiter("mixed");
  const { body: foreign } = await send("mixed", { by: "approver" }, people.approver);
  await hasLooked(foreign.id);
  await product.reaches(run, "awaiting_event");

  expect(await unmatched("mixed", people.approver)).toMatchObject([
    { id: foreign.id, payload: { by: "approver" } },
  ]);
  expect(await unmatched("mixed", people.admin)).toHaveLength(1);
  expect(await unmatched("mixed", people.initiator)).toEqual([]);
  expect(await inspect(foreign.id)).toMatchObject({ status: 404 });
  const admin = product.slack.as("admin");
  await admin.openHome();
  await admin.click("Operations", "home");
  expect(textOf(await admin.waitForHome("Unmatched signals"))).toContain("mixed");

  await send("mixed", { by: "initiator" });
  expect(await outputOf(run)).toEqual({ by: "initiator" });
  expect(await outputOf(await product.start("open", { key: "mixed" }))).toEqual({ by: "approver" });
});

test("racing signals and waiters on two servers pair off, each signal once", async () => {
  const post = (index: number, path: string, body: object) =>
    fetch(`${product.servers[index % 2]!.url}/api${path}`, {
      method: "POST",
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${tokenOf(people.initiator)}`, "content-type": "application/json" },
    }).then((response): any => response.json());
  const numbers = Array.from({ length: 12 }, (_, n) => n);

  const [runs] = await Promise.all([
    Promise.all(numbers.slice(2).map((n) => post(n, "/runs", { workflow: "ship", inputs: { key: "race" } }))),
    Promise.all(numbers.map((n) => post(n, "/signals", { name: "build", key: "race", payload: { n } }))),
  ]);

  const taken = await Promise.all(runs.map(({ id }) => outputOf(id)));
  await expect.poll(() => stored().countDocuments({ key: "race", status: "consumed" })).toBe(10);
  await expect.poll(() => unmatched("race")).toHaveLength(2);
  const left = (await unmatched("race")).map(({ payload }: any) => payload);
  expect([...taken, ...left].map(({ n }) => n).sort((one, other) => one - other)).toEqual(numbers);
});

test.each([
  ["before the run took it", "waiting", 0],
  ["after the run took it", "answered", 0],
  ["for a run that has since been canceled", "canceled", 1],
])("a signal that a crash left offered %s is consumed once", async (_name, key, taker) => {
  const runs = [await waiter(key), await waiter(key)];
  const { body } = await send(`held-${key}`, { key });
  await hasLooked(body.id);
  const offer = {
    run: runs[0]!,
    request: "q1",
    actor: (await product.engine.directory.actor(people.initiator))!,
  };
  const answer = { type: "signal", signal: body.id, payload: { key } } as const;
  if (key === "answered")
    await product.engine.act(offer.run, offer.actor, { type: "answer", request: "q1", answer });
  if (key === "canceled") await product.engine.act(offer.run, offer.actor, { type: "cancel" });

  await stored().updateOne({ _id: body.id }, { $set: { key, status: "offered", offer, mark: "crashed" } });
  await send("unrelated");

  expect(await outputOf(runs[taker]!)).toEqual({ key });
  await expect.poll(() => inspect(body.id)).toMatchObject({ status: "consumed", run: runs[taker] });
  await product.reaches(runs[1 - taker]!, taker ? "canceled" : "awaiting_event");
});

test("a signal is kept for 24 hours, and a task that expires does not take an older one", async () => {
  const { body } = await send("old");
  expect(Date.parse(body.expiresAt) - Date.parse(body.sentAt)).toBe(24 * 3600_000);
  await stored().updateOne({ _id: body.id }, { $set: { expiresAt: new Date(Date.now() - 1) } });

  await product.reaches(await product.start("brief", { key: "old" }), "failed");

  expect(await unmatched("old")).toEqual([]);
});

test.each([
  [{ key: "1" }, 400, "name"],
  [{ name: "build", keys: "1" }, 400, "keys"],
  [{ name: "build", payload: "x".repeat(300_000) }, 413, "262144 bytes"],
  [`{"name":"build","payload":${"[".repeat(50_000)}${"]".repeat(50_000)}}`, 400, "32 levels"],
])("a bad signal is refused with its cause (%#)", async (body, status, cause) => {
  const refused = await product.api(people.initiator, "POST", "/signals", body);

  expect(refused.body).toMatchObject({ status, detail: expect.stringContaining(cause) });
});

test("a secret in a payload is not stored", async () => {
  const { value: secret, source } = product.engine.config.secrets[0]!;

  const { body } = await send("leaky", { secret });

  expect(await inspect(body.id)).toMatchObject({ payload: { secret: `[redacted:${source}]` } });
});
