// Real server processes, killed, paused and stopped in the middle of their work.
import { afterAll, beforeAll, expect, test } from "vitest";
import { finish, use } from "../support/model.js";
import { people, startTestProduct, type TestProduct, tokenOf } from "../support/product.js";
import { until } from "../support/wait.js";

const PROCESS_TIMEOUT = 3000;

const call = (tool: string, target: string, more = {}) => ({
  call: { tool: `ops.${tool}`, with: { target, ...more } },
});
const thenApply = (target: string, first: object) => ({
  tasks: { first, second: { needs: ["first"], ...call("apply", target) } },
});
const agent = { agent: { prompt: "Do the work.", tools: [{ tool: "ops.apply", approval: "none" }] } };

let product: TestProduct;

beforeAll(async () => {
  product = await startTestProduct({
    spawn: true,
    config: { limits: { processTimeout: `${PROCESS_TIMEOUT / 1000}s` } },
    workflows: {
      approval: thenApply("approval", { approval: { approvers: { groups: ["sre"] } } }),
      form: thenApply("form", { form: { fields: { reason: { type: "string" } } } }),
      timer: thenApply("timer", { wait: { for: "2s" } }),
      read: { tasks: { read: call("lookup", "read", { delayMs: 1500 }) } },
      quick: { tasks: { quick: call("lookup", "quick") } },
      write: { tasks: { write: call("slow", "write") } },
      agent: { tasks: { agent } },
      drain: thenApply("after drain", call("apply", "drain", { delayMs: 1000 })),
    },
  });
});
afterAll(() => product?.stop());

const sent = (tool: string, target: string) =>
  product.mcp.calls(tool).filter((args) => args.target === target).length;

/** Leaves two servers, and gives the one that the next start goes to, and that will do its work. */
async function oneOfTwo() {
  if (product.servers.length < 2) {
    // Until a process has heard from the MCP server, the other may take up its new runs.
    await product.reaches(await product.start("quick"), "completed");
    await product.serve();
    product.servers.reverse();
  }
  return product.servers[1]!;
}

test("runs that are waiting lose nothing to kill -9", async () => {
  const waits = { approval: "awaiting_approval", form: "needs_input", timer: "scheduled" };
  const runs = [];
  for (const [workflow, status] of Object.entries(waits)) {
    runs.push(await product.start(workflow));
    await product.reaches(runs.at(-1)!, status);
  }

  await product.restart();

  await product.slack.as("approver").click("Approve");
  await product.slack.as("initiator").click("Answer");
  await product.slack.as("initiator").submit({ reason: "It is time" });
  for (const run of runs) await product.reaches(run, "completed");
  expect(Object.keys(waits).map((target) => sent("apply", target))).toEqual([1, 1, 1]);
});

test("a killed process's read is sent again by another, and its write waits for a person", async () => {
  const doomed = await oneOfTwo();
  const [write, read] = [await product.start("write"), await product.start("read")];
  await until(() => sent("slow", "write") && sent("lookup", "read"));

  await doomed.signal("SIGKILL");

  await product.reaches(write, "needs_recovery", PROCESS_TIMEOUT + 5000);
  await product.reaches(read, "completed");
  expect([sent("slow", "write"), sent("lookup", "read")]).toEqual([1, 2]);
});

test("a paused process that wakes after the takeover sends nothing, and then works again", async () => {
  const sleeper = await oneOfTwo();
  const asked = product.model.requests.length;
  product.model.script = async (_request, index) => {
    if (index === asked) await sleeper.signal("SIGSTOP");
    return (
      [use("ops__apply", { target: "stale" }), use("ops__apply", { target: "fresh" })][index - asked] ??
      finish()
    );
  };

  const starting = product.start("agent");
  await until(() => sent("apply", "fresh"));
  await sleeper.signal("SIGCONT");

  await product.reaches(await starting, "completed");
  await product.reaches(await product.start("agent"), "completed");
  expect([sent("apply", "stale"), sent("apply", "fresh")]).toEqual([0, 1]);
});

test("a cancellation reaches the process that holds the model call", async () => {
  await oneOfTwo();
  product.model.script = () => ({ fault: "hang" });
  const asked = product.model.requests.length;
  const run = await product.start("agent");
  const request = await until(() => product.model.requests[asked]);

  const headers = { authorization: `Bearer ${tokenOf(people.initiator)}` };
  await fetch(`${product.servers[0]!.url}/api/runs/${run}/cancel`, { method: "POST", headers });

  await until(() => request.isClosed);
  expect((await product.reaches(run, "canceled")).finishedAt).toBeTruthy();
});

test("SIGTERM lets a write in flight finish, and another process does the rest", async () => {
  const leaving = await oneOfTwo();
  const run = await product.start("drain");
  await until(() => sent("apply", "drain"));

  expect(await leaving.signal("SIGTERM")).toBe(0);

  await product.reaches(run, "completed");
  expect([sent("apply", "drain"), sent("apply", "after drain")]).toEqual([1, 1]);
  expect(leaving.log()).not.toMatch(/"level":"(error|fatal)"/);
});
