import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { textOf } from "../../playground/index.js";
import { people } from "../support/product.js";
import { until } from "../support/wait.js";
import { type Example, startExample } from "./support.js";

const HOUR = 3_600_000;

let product: Example;
beforeAll(async () => {
  product = await startExample("db-access", ["database"], { config: { limits: { processTimeout: "3s" } } });
}, 60_000);
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(async () => {
  await product.stop();
  vi.useRealTimers();
});

const request = (inputs = {}) =>
  product.start("db-access", { database: "orders", reason: "Repair an order.", ...inputs });
const grantOf = (run: string) => product.stored(`grants/${run}`);

async function approve(run: string) {
  await product.press("approver", "Approve", run);
  await product.reaches(run, "scheduled");
  expect(grantOf(run)).toMatchObject({ user: "initiator@example.com", database: "orders" });
  return run;
}

async function downFor(hours: number) {
  await Promise.all(product.servers.slice().map((server) => server.stop()));
  vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true, now: Date.now() + hours * HOUR });
  await product.serve();
}

test("write access takes two owners, and the initiator can end it early", async () => {
  const run = await request({ access: "write" });
  const [initiator, card] = [product.slack.as("initiator"), await product.cardOf(run)];

  await product.press("approver", "Approve", run);
  await initiator.waitForMessage("1 of 2 approvals", { in: card });
  expect(grantOf(run)).toBeUndefined();
  await product.press("second-approver", "Approve", run);
  await until(() => /Scheduled\W* to go on .*\nUntil then: .*Access is open/.test(textOf(card)));
  expect(grantOf(run)).toMatchObject({ access: "write" });
  await product.press("initiator", "End access now", run);

  await initiator.waitForMessage(/Revoke access.*clean-up.*done/, { privately: true });
  await initiator.waitForMessage("Ended early", { in: card });
  expect(grantOf(run)).toBeUndefined();
});

test("a cancel revokes that run's access and no other", async () => {
  const [canceled, other] = [await approve(await request()), await approve(await request())];

  await product.press("initiator", "Cancel run", canceled);

  await product.reaches(canceled, "canceled");
  expect([grantOf(canceled), grantOf(other)?.request]).toEqual([undefined, other]);
});

test("access outlasts neither a kill -9 nor a cancel made while no server runs", async () => {
  await product.servers[0]!.stop();
  const doomed = await product.serve({ spawn: true });
  const run = await approve(await request());

  await doomed.signal("SIGKILL");
  expect((await product.cli("runs", "cancel", run)).code).toBe(0);
  await product.serve();

  await product.reaches(run, "canceled");
  expect(grantOf(run)).toBeUndefined();
}, 90_000);

test("with Slack and the model both down, access ends at the deadline, and on time", async () => {
  const late = await request({ hours: 8 });
  await product.reaches(late, "awaiting_approval");
  await downFor(7);
  await approve(late);
  const onTime = await approve(await request());

  product.slack.faults.hook = () => "server_error";
  product.model.script = () => ({ error: { status: 503 } });
  await downFor(5.5);

  await until(() => !grantOf(late) && !grantOf(onTime));
  product.slack.faults.clear();
  await product.reaches(late, "timed_out");
  await product.reaches(onTime, "completed");
  expect((await product.api(people.admin, "GET", "/runs?status=active")).body.runs).toEqual([]);
}, 90_000);
