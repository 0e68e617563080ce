// What waiting runs cost while they wait, and how fast they wake.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "undici";
import type { Bench } from "../harness/bench.js";
import { approveClick, send } from "../harness/clicks.js";
import { openEngine } from "../harness/engine.js";
import { inParallel, median, timeOf } from "../harness/measure.js";
import { atMost, atMostTimes, type Row } from "../harness/report.js";
import { gated, step } from "../harness/shapes.js";
import { setStage } from "../harness/stage.js";
import { newMessage } from "../harness/step-server.js";
import { spawnDriver } from "./compared.js";

const [WAITING, CLICKS, DUE] = [100_000, 20, 5000];

export async function open({ uri }: { uri: string }) {
  const ours = await openEngine(uri, newMessage);
  const { engine } = ours;
  await ours.publish(gated.name, gated.tasks);
  const timer = { pause: { wait: { until: "${{ inputs.at }}" } }, apply: step("pause") };
  await ours.publish("timer", timer, { inputs: { at: { type: "string" } } });
  let msPerStart = 5;

  return {
    /** Leaves runs waiting for approval, and gives the requests of the first few. */
    async park(count: number, few: number) {
      const targets = await inParallel(count, 500, async () => {
        const run = await ours.start(gated.name);
        return { run, request: await ours.waiting(run) };
      });
      await engine.projected();
      // At Slack's pace their cards would take days to post, so they are marked as shown.
      const { matchedCount } = await ours.database.runs.updateMany(
        { status: "awaiting_approval" },
        { $unset: { isDirty: "" } },
      );
      assert.equal(matchedCount, count);
      return targets.slice(0, few);
    },

    /** The ms from their common due time until all have taken their next step and ended. */
    async wake(count: number) {
      const dueAt = Math.ceil((Date.now() + 2000 + count * msPerStart * 1.5) / 1000) * 1000;
      const inputs = { at: new Date(dueAt).toISOString() };
      let runs: string[] = [];
      const startMs = await timeOf(async () => {
        runs = await inParallel(count, 500, () => ours.start("timer", inputs));
        await engine.projected();
      });
      msPerStart = startMs / count;
      assert(Date.now() < dueAt, "The runs fell due before all had started. Try a quieter machine.");
      await Promise.all(runs.map((run) => ours.completed(run)));
      await engine.projected();
      return Date.now() - dueAt;
    },

    close: () => ours.close(),
  };
}

export async function waiting(bench: Bench): Promise<Row[]> {
  const { rounds } = bench.settings;
  async function sideWith(count: number) {
    const stage = await setStage(bench, [gated], { rateLimits: false });
    const filler = await bench.spawn<typeof open>(import.meta.url, { uri: stage.uri });
    const targets = await filler.park(count + rounds * CLICKS, rounds * CLICKS);
    await filler.close();
    return { ...stage, targets, startUp: [] as number[], click: [] as number[], memory: [] as number[] };
  }
  const [none, many] = [await sideWith(0), await sideWith(WAITING)];

  for (let round = 1; round <= rounds; round++) {
    for (const side of [none, many]) {
      const { inside, url, startUpMs } = await side.serve();
      // Time for what a server does just after it has started.
      await sleep(2000);
      const client = new Client(url);
      const clicks = side.targets.splice(0, CLICKS).map((target) => approveClick(side.slack, target));
      side.click.push(median(await inParallel(CLICKS, 1, (index) => send(client, clicks[index]!))));
      await inside.completes(round * CLICKS);
      side.startUp.push(startUpMs);
      side.memory.push(await inside.megabytes());
      await client.close();
      await inside.close();
    }
  }

  const row = (title: string, figure: "startUp" | "click") =>
    atMostTimes(
      {
        title: `100,000 waiting runs, ${title}`,
        ours: many[figure],
        base: { title: "none", values: none[figure] },
      },
      1.5,
    );
  const more = many.memory.map((megabytes, round) => megabytes - none.memory[round]!);
  return [
    row("ms for a click", "click"),
    row("ms to start up", "startUp"),
    atMost({ title: "100,000 waiting runs, MB more memory than none", ours: more }, 30),
  ];
}

export async function due(bench: Bench): Promise<Row[]> {
  const chains = await spawnDriver(bench, "inProcess");
  const timers = await bench.spawn<typeof open>(import.meta.url, await bench.mongo());
  await chains.chain(300, 50, 10);
  await timers.wake(500);
  const [ours, allowed]: [number[], number[]] = [[], []];
  while (ours.length < bench.settings.rounds) {
    allowed.push(2 * (await chains.chain(DUE / 10, 50, 10)).ms + 2000);
    ours.push(await timers.wake(DUE));
  }
  const base = { title: "twice CHAIN's 5,000 steps, plus 2 s", values: allowed };
  return [atMostTimes({ title: "5,000 waits due at once, ms until all have ended", ours, base }, 1)];
}
