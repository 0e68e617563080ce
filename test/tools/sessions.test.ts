import { afterEach, describe, expect, test } from "vitest";
import { httpServer } from "../support/mcp.js";
import { startTestProduct, type TestProduct, type TestProductOptions } from "../support/product.js";
import { until } from "../support/wait.js";

const step = (tool: string, more = {}) => ({
  tool: `ops.${tool}`,
  with: { target: "${{ inputs.target }}", ...more },
});

/** Chooses a target with that tool, waits for approval, and wipes whatever is chosen by then. */
const wiping = (chooser: string, more = {}) => ({
  inputs: { target: { type: "string" } },
  tasks: {
    choose: { call: step(chooser, more) },
    review: {
      needs: ["choose"],
      approval: { approvers: { groups: ["sre"] }, summary: "Wipe ${{ inputs.target }}?" },
    },
    wipe: { needs: ["review"], call: step("wipe") },
  },
});

const workflows = {
  selecting: wiping("select"),
  visiting: wiping("visit"),
  slow: wiping("select", { delayMs: 4000 }),
  growing: {
    inputs: { target: { type: "string" } },
    tasks: { grow: { call: step("grow") }, use: { needs: ["grow"], call: step("extra") } },
  },
};

let product: TestProduct;
afterEach(() => product.stop());

const open = async (options: TestProductOptions = {}) =>
  (product = await startTestProduct({ workflows, session: "run", ...options }));
const wiped = () => product.mcp.calls("wiped").map(({ target }) => target);
const pidOf = (target: string) => product.mcp.received().find(({ args }) => args.target === target)!.pid;

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function waiting(workflow: string, target: string) {
  const run = await product.start(workflow, { target });
  await product.reaches(run, "awaiting_approval");
  return run;
}

async function approve(target: string) {
  const approver = product.slack.as("approver");
  await approver.click("Approve", await approver.waitForMessage(`Wipe ${target}?`));
}

describe.each([
  ["a current", false],
  ["an older", true],
])("on %s server", (_name, legacy) => {
  test("each run's write lands on its own target, and its process ends with it", async () => {
    await open({ mcp: { legacy } });
    const staging = await waiting("selecting", "staging");
    await waiting("selecting", "production");
    await approve("staging");
    await product.reaches(staging, "completed");
    expect(wiped()).toEqual(["staging"]);
    await expect.poll(() => isRunning(pidOf("staging"))).toBe(false);
    expect(isRunning(pidOf("production"))).toBe(true);
  });

  test("a tool that appears in a run's session can be called by that run", async () => {
    await open({ mcp: { legacy } });
    await product.reaches(await product.start("growing", { target: "extra" }), "completed");
    const other = await product.reaches(await product.start("growing", { target: "another" }), "failed");
    expect(JSON.stringify(other.tasks)).toContain('has no tool \\"extra\\"');
  });
});

test("a click on another process reaches the session, and a cancellation there closes it", async () => {
  await open();
  const [staging, production] = [
    await waiting("selecting", "staging"),
    await waiting("selecting", "production"),
  ];
  const second = await product.serve();
  product.slack.deliverTo(`${second.url}/slack/events`);
  await approve("staging");
  await product.reaches(staging, "completed");
  expect(wiped()).toEqual(["staging"]);

  await product.api("U0INITIATOR", "POST", `/runs/${production}/cancel`);
  await expect.poll(() => isRunning(pidOf("production"))).toBe(false);
});

test("after kill -9, reads are sent again unasked, and a write that followed a write is held", async () => {
  await open({ spawn: true, config: { limits: { processTimeout: "3s" } } });
  const [visited, selected] = [await waiting("visiting", "page"), await waiting("selecting", "cluster")];
  await product.slack.as("approver").waitForMessage("Wipe cluster?");
  await product.restart();
  await approve("page");
  await approve("cluster");
  await product.reaches(visited, "completed");
  await product.reaches(selected, "needs_recovery");
  expect([product.mcp.calls("visit").length, product.mcp.calls("select").length, wiped()]).toEqual([
    2,
    1,
    ["page"],
  ]);

  const initiator = product.slack.as("initiator");
  await initiator.click("Send anyway", await initiator.waitForMessage("session: shared"));
  await product.reaches(selected, "completed");
  expect(wiped()).toEqual(["page", "default"]);
});

test("a server's process that dies while the run waits is a lost session too", async () => {
  await open();
  const run = await waiting("selecting", "staging");
  process.kill(pidOf("staging"), "SIGKILL");
  await until(() => !isRunning(pidOf("staging")));
  await approve("staging");
  await product.reaches(run, "needs_recovery");
  expect(wiped()).toEqual([]);
});

test("an HTTP server's sessions are kept apart, and one that it forgot holds the write", async () => {
  const ops = await httpServer({ legacy: true });
  await open({ config: { mcpServers: { ops: ops.config } } });
  const runs = [
    await waiting("selecting", "one"),
    await waiting("selecting", "two"),
    await waiting("visiting", "three"),
  ];
  await approve("one");
  await product.reaches(runs[0]!, "completed");
  await ops.stop();
  await ops.start();
  await approve("two");
  await approve("three");
  await product.reaches(runs[1]!, "needs_recovery");
  await product.reaches(runs[2]!, "completed");
  expect(ops.calls("wiped")).toEqual([{ target: "one" }, { target: "three" }]);
  await ops.stop();
});

test("an HTTP server without sessions holds nothing up after a restart", async () => {
  const ops = await httpServer();
  await open({ config: { mcpServers: { ops: ops.config } } });
  const run = await waiting("selecting", "one");
  await product.restart();
  await approve("one");
  await product.reaches(run, "completed");
  expect(ops.calls("wipe")).toEqual([{ target: "one" }]);
  await ops.stop();
});

test("at the limit, an idle session that saw only reads is closed first", async () => {
  await open({ config: { limits: { serverSessions: 2 } } });
  const runs = [
    await waiting("selecting", "one"),
    await waiting("visiting", "two"),
    await waiting("selecting", "three"),
  ];
  await expect.poll(() => isRunning(pidOf("two"))).toBe(false);
  for (const [index, target] of [
    [0, "one"],
    [1, "two"],
    [2, "three"],
  ] as const) {
    await approve(target);
    await product.reaches(runs[index]!, "completed");
  }
  expect(wiped()).toEqual(["one", "two", "three"]);
});

test("with every session at work, a call waits and says so", async () => {
  await open({ config: { limits: { serverSessions: 1 } } });
  await product.start("slow", { target: "one" });
  await until(() => product.mcp.calls("select").length);
  const run = await product.start("selecting", { target: "two" });
  expect((await product.reaches(run, "queued")).waitingFor).toContain("limits.serverSessions");
  expect(product.mcp.calls("select")).toHaveLength(1);
  await product.reaches(run, "awaiting_approval");
});

test("a write that is between two rounds when its process is given up is asked about, and not sent again", async () => {
  const tasks = { write: { call: { tool: "ops.linger", with: { target: "db", amount: 1000 } } } };
  await open({
    spawn: true,
    workflows: { lingering: { tasks } },
    config: { limits: { processTimeout: "2s" } },
  });
  const [frozen] = product.servers;
  const run = await product.start("lingering");
  await until(() => product.mcp.calls("round").length);
  await frozen!.signal("SIGSTOP");
  await product.serve();
  await product.reaches(run, "needs_recovery");
  await frozen!.signal("SIGCONT");
  await until(() => frozen!.log().includes("taken over"));
  // It closes the old session only once it has reported on the call.
  await expect.poll(() => isRunning(pidOf("db"))).toBe(false);
  await product.reaches(run, "needs_recovery");
  expect(product.mcp.calls("round").filter(({ round }) => round === 0)).toHaveLength(1);
});
