// What a feature costs the server at its usual size and at ten times that, through Slack and the API.
import assert from "node:assert/strict";
import { mapValues } from "es-toolkit/object";
import { slackLimits } from "../../bot/delivery/slack/rate-limiter.js";
import type { Bench } from "../harness/bench.js";
import { inParallel, range } from "../harness/measure.js";
import type { Row } from "../harness/report.js";
import { chain, review, step, workflowFile } from "../harness/shapes.js";
import { atBothSizes, type Times } from "../harness/sizes.js";
import { setStage } from "../harness/stage.js";

const hosts = (count: number) => ({ call: { tool: "bench.hosts", with: { count } } });

/** Without Slack's limits, which would hide the server's own work. */
async function serve(bench: Bench, workflows: { name: string }[]) {
  await bench.tidy();
  const { slack, serve } = await setStage(bench, workflows, { rateLimits: false });
  await slack.setGroup("sre", ["approver"], { silently: true });
  const server = await serve(mapValues(slackLimits, () => 1_000_000));
  async function cpuOf(work: () => Promise<unknown>): Promise<number> {
    const before = await server.inside.cpuMs();
    await work();
    return (await server.inside.cpuMs()) - before;
  }
  return { ...server, cpuOf, approver: slack.as("approver") };
}

async function nested(bench: Bench, count: number): Promise<Times> {
  const restart = { workflow: { name: "restart" } };
  const zone = { each: { in: "${{ tasks.hosts.output.hosts }}", tasks: { restart } } };
  const roll = workflowFile("roll", {
    zones: hosts(count / 10),
    hosts: hosts(10),
    review: review("zones", "hosts"),
    roll: {
      needs: ["review"],
      each: { in: "${{ tasks.zones.output.hosts }}", as: "zone", parallel: 5, tasks: { zone } },
    },
  });
  const { inside, start, cpuOf, approver } = await serve(bench, [roll, workflowFile("restart", chain(2))]);
  let run = "";
  const times = {
    "CPU up to the approval card": await cpuOf(async () => {
      run = await start("roll");
      await approver.waitForButton("Approve");
    }),
    "CPU of the run": await cpuOf(async () => {
      await approver.click("Approve", await approver.waitForButton("Approve"));
      await inside.completes(1);
    }),
    "CPU of every tab of Details": await cpuOf(() => inside.details(run)),
  };
  assert.equal(await inside.auditedCalls(), 2 * count + 2);
  return times;
}

async function table(bench: Bench, rows: number): Promise<Times> {
  const list = { ...hosts(rows), show: [{ table: "${{ output.hosts }}" }] };
  const { inside, start, cpuOf } = await serve(bench, [workflowFile("report", { list })]);
  return {
    "CPU until it is shown": await cpuOf(async () => {
      await start("report");
      await inside.completes(1);
      await inside.isShown();
    }),
  };
}

async function queue(bench: Bench, runs: number): Promise<Times> {
  const lock = { key: "production", whenHeld: "queue" };
  const { inside, start, cpuOf, approver } = await serve(bench, [
    workflowFile("hold", { review: review() }, { lock }),
    workflowFile("deploy", { apply: step() }, { lock }),
  ]);
  await start("hold");
  const card = await approver.waitForButton("Approve");
  return {
    "CPU of the starts": await cpuOf(() => inParallel(runs, 10, () => start("deploy"))),
    "CPU until all have ended": await cpuOf(async () => {
      await approver.click("Approve", card);
      await inside.completes(runs + 1);
    }),
  };
}

async function library(bench: Bench, count: number): Promise<Times> {
  const files = range(count).map((index) => workflowFile(`job${index}`, chain(4)));
  const { api, cpuOf } = await serve(bench, files);
  const list = async () => assert.equal(JSON.parse(await api("/workflows")).workflows.length, count);
  return { "CPU of listing them ten times": await cpuOf(() => inParallel(10, 1, list)) };
}

export async function features(bench: Bench): Promise<Row[]> {
  return [
    ...(await atBothSizes("inner workflows in nested lists", 100, (size) => nested(bench, size))),
    ...(await atBothSizes("rows in a table", 2000, (size) => table(bench, size))),
    ...(await atBothSizes("runs queued for a lock", 30, (size) => queue(bench, size))),
    ...(await atBothSizes("workflows", 100, (size) => library(bench, size))),
  ];
}
