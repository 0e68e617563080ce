// Many calls in flight whose results come one at a time, so that each is a commit of its own.
import { once } from "node:events";
import type { Bench } from "../harness/bench.js";
import { openEngine } from "../harness/engine.js";
import { range, timeOf } from "../harness/measure.js";
import { atMostTimes, type Row } from "../harness/report.js";
import { step } from "../harness/shapes.js";
import { newMessage } from "../harness/step-server.js";

const [SMALL, LARGE] = [500, 4000];

export async function open({ uri }: { uri: string }) {
  let onCall: (answer: (message: string) => void) => void;
  const ours = await openEngine(uri, () => new Promise((answer) => onCall(answer)));
  return {
    /** Milliseconds from the first answer to the run's end. */
    async measure(size: number) {
      await ours.publish("wide", Object.fromEntries(range(size).map((index) => [`step${index}`, step()])));
      const answers: ((message: string) => void)[] = [];
      const allSent = new Promise<void>((resolve) => {
        onCall = (answer) => answers.push(answer) === size && resolve();
      });
      const run = await ours.start("wide");
      await allSent;
      return timeOf(async () => {
        for (const answer of answers) {
          answer(newMessage());
          await once(ours.engine.events, "committed");
        }
        await ours.completed(run);
      });
    },
    close: () => ours.close(),
  };
}

export async function oneByOne(bench: Bench): Promise<Row[]> {
  const ours = await bench.spawn<typeof open>(import.meta.url, { uri: (await bench.mongo()).uri });
  // The first run only warms up.
  await ours.measure(SMALL);
  const base = { title: `${SMALL}`, values: [await ours.measure(SMALL)] };
  const title = `${LARGE.toLocaleString("en-US")} results one by one, ms`;
  return [atMostTimes({ title, ours: [await ours.measure(LARGE)], base }, 10)];
}
