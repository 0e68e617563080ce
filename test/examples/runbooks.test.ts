// The runbook examples on the servers that ship with them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import getPort from "get-port";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { packageRoot } from "../../src/package-root.js";
import { until } from "../support/wait.js";
import { type Example, startExample } from "./support.js";

let product: Example;
let port: number;
beforeAll(async () => {
  port = await getPort({ host: "127.0.0.1" });
  const { hr } = parse(readFileSync(join(packageRoot, "examples/threadrun.yml"), "utf8")).httpServers;
  product = await startExample(
    ["sql", "rolling-restart", "onboard", "offboard", "sync-access"],
    ["hosts", "readonly", "production"],
    { spawn: true, config: { httpServers: { hr: { ...hr, url: `http://127.0.0.1:${port}` } } } },
  );
}, 60_000);
afterEach(() => expect(product.slack.violations).toEqual([]));
afterAll(() => product.stop());

test.for(["sql", "rolling-restart", "onboard"])("%s takes at most 40 lines", (name) => {
  const text = readFileSync(join(packageRoot, `examples/workflows/${name}.yml`), "utf8");
  expect(text.trimEnd().split("\n").length).toBeLessThanOrEqual(40);
});

test("an approved statement changes the stuck orders", async () => {
  const sql = "UPDATE orders SET status = 'held' WHERE status = 'stuck' RETURNING *;";
  const run = await product.start("sql", { reason: "Hold them.", sql });
  await product.reaches(run, "awaiting_approval");
  expect(product.stored("orders")).toBeUndefined();

  await product.press("approver", "Approve", run);

  expect((await product.reaches(run, "completed")).outputs).toEqual({ rows: 5 });
  expect(product.stored("orders")[6]).toMatchObject({ id: 7, status: "held" });
});

// The server is a process of its own, since only there does Node's fetch run on the undici package's dispatcher.
test("a long result arrives as a CSV file", async () => {
  const run = await product.start("sql", { reason: "Audit.", sql: "SELECT * FROM orders" });
  await product.press("approver", "Approve", run);

  const card = await product.cardOf(run);
  const csv = await until(() => product.slack.thread(card).flatMap(({ files = [] }) => files)[0]);
  const lines = product.slack.fileBytes(csv.id).toString().trim().split(/\r?\n/);
  expect([lines.length, lines[1]]).toEqual([2001, "1,customer-1,paid,20"]);
});

test("every host of a pool is restarted under one approval", async () => {
  const run = await product.start("rolling-restart", { pool: "web" });
  await product.press("approver", "Approve", run);

  expect((await product.reaches(run, "completed", 40_000)).outputs).toEqual({ restarted: 6 });
  expect(product.stored("hosts/web-6")).toMatchObject({ request: run });
});

test("a colleague joins with the manager's approval and one Try again, and leaves", async () => {
  const env = { ...process.env, HR_PORT: `${port}` };
  const api = spawn(process.execPath, [join(product.dir, "servers/hr.mjs")], { env });
  onTestFinished(() => void api.kill());
  await once(api.stdout, "data");
  const person = "outsider@example.com";

  const joining = await product.start("onboard", { person });
  await product.press("initiator", "Answer", joining);
  await product.slack.as("initiator").submit({ team: "research" });
  await product.press("approver", "Approve", joining);
  await product.slack.as("initiator").waitForMessage("hr.sync_groups: The server answered HTTP 409");
  await product.press("initiator", "Try again", joining);
  const { outputs } = await product.reaches(joining, "completed");
  expect(outputs).toEqual({ account: person, groups: ["research", "gpu-users"] });

  const leaving = await product.start("offboard", { person });
  await product.press("approver", "Approve", leaving);
  await product.reaches(leaving, "completed");
  expect(product.stored(`accounts/${person}`)).toMatchObject({ open: false, groups: [] });
});
