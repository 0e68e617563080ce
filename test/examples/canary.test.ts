import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { textOf } from "../../playground/index.js";
import { until } from "../support/wait.js";
import { type Example, startExample } from "./support.js";

let product: Example;
beforeAll(async () => {
  product = await startExample("canary", ["traffic"], { config: { limits: { processTimeout: "3s" } } });
}, 60_000);
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop());

const routeOf = (service: string) => product.stored(`routes/${service}`);

async function shifted(version: string, soak = 1, service = "api") {
  const run = await product.start("canary", { soak, version, service });
  await product.press("approver", "Approve", run);
  await until(() => routeOf(service)?.canary?.version === version);
  return run;
}

async function asksToPromote(run: string) {
  const card = await product.cardOf(run);
  return product.slack.as("approver").waitForMessage("The canary failed 0% of 100 requests", { in: card });
}

test("a healthy version is promoted by a second approval, and holds its service until then", async () => {
  const run = await shifted("1.1.0", 1, "web");
  const promotion = await asksToPromote(run);

  await product.slack.as("developer").command("/run canary service=web version=1.2.0");
  await product.slack.as("developer").waitForMessage("deploy/web", { privately: true });
  expect(routeOf("web")).toMatchObject({ stable: "1.0.0", canary: { version: "1.1.0", percent: 5 } });
  await product.slack.as("second-approver").click("Approve", promotion);

  await product.reaches(run, "completed");
  expect(routeOf("web")).toEqual({ stable: "1.1.0", previous: "1.0.0", deploy: run });
  expect(textOf(await product.cardOf(run))).toMatch(/Service.*Version.*Percent.*Seconds/s);
  // The lock is free again. This run then holds it, while the tests below deploy the other service.
  await product.start("canary", { service: "web", version: "1.2.0" });
});

test.for([
  ["1.2.0", "errorPercent is 20"],
  ["1.3.0", "errorPercent is missing"],
] as const)("%s is rolled back, and the initiator hears that %s", async ([version, cause]) => {
  const run = await shifted(version);

  const notice = await product.slack.as("initiator").waitForMessage(cause, { privately: true });

  await product.reaches(run, "failed");
  expect(textOf(notice)).toMatch(/Roll back.*done/);
  expect(routeOf("api")).toEqual({ stable: "1.0.0" });
});

test("a rejected promotion is rolled back", async () => {
  const run = await shifted("1.1.0");

  await product.slack.as("approver").click("Reject", await asksToPromote(run));
  await product.slack.as("approver").submit({ Comment: "Not during the sale." });

  await product.reaches(run, "rejected");
  expect(routeOf("api")).toEqual({ stable: "1.0.0" });
});

test("a cancel during the soak is rolled back", async () => {
  const run = await shifted("1.1.0", 600);

  await product.press("admin", "Cancel run", run);

  await product.reaches(run, "canceled");
  expect(routeOf("api")).toEqual({ stable: "1.0.0" });
});

test("after a kill -9, with Slack down and nobody awake, a bad version is still rolled back", async () => {
  await product.servers[0]!.stop();
  const doomed = await product.serve({ spawn: true });
  const run = await shifted("1.2.0", 3);

  await doomed.signal("SIGKILL");
  expect(routeOf("api").canary).toBeDefined();
  product.slack.faults.hook = () => "server_error";
  await product.serve();

  await until(() => !routeOf("api").canary);
  product.slack.faults.clear();
  await product.reaches(run, "failed");
  expect(routeOf("api")).toEqual({ stable: "1.0.0" });
}, 90_000);
