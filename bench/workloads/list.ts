// A list of 1,000 items and one of 10,000 under one approval, through the API, Slack and a stdio server.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bench } from "../harness/bench.js";
import { timeOf } from "../harness/measure.js";
import { atMostMore, atMostTimes, type Row } from "../harness/report.js";
import { review, workflowFile } from "../harness/shapes.js";
import { setStage } from "../harness/stage.js";

const [SMALL, LARGE] = [1000, 10_000];
const POST = /^(chat\.(postMessage|startStream)|files\.completeUploadExternal)/;

async function measure(bench: Bench, count: number, parallel: number) {
  const tasks = {
    list: { call: { tool: "bench.hosts", with: { count } } },
    review: review("list"),
    roll: {
      needs: ["review"],
      each: {
        in: "${{ tasks.list.output.hosts }}",
        parallel,
        tasks: { step: { call: { tool: "bench.step", with: { mark: "${{ item.name }}" } } } },
      },
    },
  };
  const { slack, serve } = await setStage(bench, [workflowFile("roll", tasks)]);
  await slack.setGroup("sre", ["approver"], { silently: true });
  const { inside, start } = await serve();
  const idle = await inside.megabytes();
  const ms = await timeOf(async () => {
    await start("roll");
    await slack.as("approver").click("Approve", await slack.as("approver").waitForButton("Approve"));
    await inside.completes(1);
  });
  for (let seen = -1; seen !== slack.calls.length; await sleep(3000)) seen = slack.calls.length;
  assert.deepEqual(slack.violations, []);
  assert.equal(await inside.auditedCalls(), count + 1);
  const posts = slack.calls.filter(({ method }) => POST.test(method)).length;
  const megabytes = (await inside.peakMegabytes()) - idle;
  await bench.tidy();
  return { ms, megabytes, posts };
}

export async function list(bench: Bench): Promise<Row[]> {
  const rows: Row[] = [];
  for (const parallel of [1, 50]) {
    const [small, large] = [await measure(bench, SMALL, parallel), await measure(bench, LARGE, parallel)];
    const row = (what: string, key: keyof typeof small) => ({
      title: `10,000 items, ${parallel} at a time, ${what}`,
      ours: [large[key]],
      base: { title: "1,000", values: [small[key]] },
    });
    rows.push(
      atMostTimes(row("ms", "ms"), 12),
      atMostTimes(row("MB more at the peak", "megabytes"), 12),
      atMostMore(row("Slack posts", "posts"), 5),
    );
  }
  return rows;
}
