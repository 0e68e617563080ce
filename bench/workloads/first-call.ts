// What a session of its own adds to a run's first call, on a stdio server that answers at once.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bench, Store } from "../harness/bench.js";
import { openEngine } from "../harness/engine.js";
import { median, timeOf } from "../harness/measure.js";
import { atMostMore, type Row } from "../harness/report.js";
import { step } from "../harness/shapes.js";
import { MESSAGE_LENGTH } from "../harness/step-server.js";

const HUMAN_PAUSE = 2000;
const PACED = { runs: 5, pause: HUMAN_PAUSE };
const BACK_TO_BACK = { runs: 20, pause: 0 };

export async function open({ uri, session }: Store & { session: "run" | "shared" }) {
  const ours = await openEngine(uri, undefined, session);
  await ours.publish("one", { only: step() });

  async function run() {
    const { tasks } = await ours.completed(await ours.start("one"));
    assert.equal((tasks.get("only")!.output as { text: string }).text.length, MESSAGE_LENGTH);
  }

  await run();
  return {
    /** The median time of a run of one call. It ends at rest, so that the other side's turn is not slowed. */
    async measure({ runs, pause }: typeof PACED) {
      const times: number[] = [];
      while (times.length < runs) {
        times.push(await timeOf(run));
        if (pause) await sleep(pause);
      }
      if (!pause) await sleep(HUMAN_PAUSE);
      return median(times);
    },
    close: () => ours.close(),
  };
}

export async function firstCall(bench: Bench): Promise<Row[]> {
  const spawn = async (session: "run" | "shared") =>
    bench.spawn<typeof open>(import.meta.url, { ...(await bench.mongo()), session });
  const [own, shared] = [await spawn("run"), await spawn("shared")];
  await sleep(HUMAN_PAUSE);

  async function compare(title: string, pace: typeof PACED) {
    const row = { title, ours: [] as number[], base: { title: "`shared`", values: [] as number[] } };
    while (row.ours.length < bench.settings.rounds) {
      row.ours.push(await own.measure(pace));
      row.base.values.push(await shared.measure(pace));
    }
    return row;
  }
  return [
    atMostMore(await compare("A first call with `session: run`, runs 2 s apart, ms", PACED), 50),
    await compare("A first call with `session: run`, runs back to back, ms", BACK_TO_BACK),
  ];
}
