// A model that refuses, and servers that hang, flood or take one call at a time. No limit is configured.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { finish, startModel } from "../../test/support/model.js";
import type { Bench } from "../harness/bench.js";
import { openEngine } from "../harness/engine.js";
import type { Flood } from "../harness/faulty-stdio.js";
import { inParallel, range, timeOf } from "../harness/measure.js";
import { atMost, atMostTimes, type Row } from "../harness/report.js";
import { chain } from "../harness/shapes.js";

const RUNS = 200;
const [MODEL_TAKES, REPLY_MS] = [20, 2000];
/** As 3 s are to the usual timeout of five minutes. */
const [WRITE_MS, WRITE_TIMEOUT] = [100, "10s"];

interface Setting {
  uri: string;
  session: string;
  model?: object;
}

export async function open({ uri, session, model }: Setting) {
  const args = [fileURLToPath(new URL("../harness/faulty-stdio.js", import.meta.url))];
  const mcpServers = { faulty: { command: process.execPath, args, session } };
  const ours = await openEngine(uri, undefined, session, { mcpServers, models: model && { default: model } });
  const startAll = (name: string) => Promise.all(range(RUNS).map(() => ours.start(name)));
  const run = async (name: string) => ours.completed(await ours.start(name));
  const troubled = new Set<string>();
  ours.engine.events.on("committed", (state) => state.openRequests.size && troubled.add(state.id));
  await ours.publish("one", chain(1));
  await ours.publish("ten", chain(10));

  return {
    /** The time until every run has completed or asked a person, and how many did the latter. */
    async crowd(task: object) {
      await ours.publish("crowd", { task });
      const ms = await timeOf(async () => {
        const runs = await startAll("crowd");
        await Promise.all(runs.map((id) => Promise.race([ours.completed(id), ours.waiting(id)])));
      });
      return { ms, troubled: troubled.size };
    },

    async besideHung(rounds: number) {
      await run("one");
      await ours.publish("hung", { task: { call: { tool: "faulty.hang" } } });
      const runs = await startAll("hung");
      const isStuck = async (id: string) => {
        const { hold, calls } = (await ours.engine.read(id))!;
        return (hold && hold.reason !== "server") || calls.get("c1")?.status === "started";
      };
      while (!(await Promise.all(runs.map(isStuck))).every(Boolean)) await sleep(500);
      return inParallel(rounds, 1, () => sleep(2000).then(() => timeOf(() => run("one"))));
    },

    async besideFlood(kind: Flood, rounds: number) {
      const measure = () => inParallel(rounds, 1, () => timeOf(() => inParallel(30, 1, () => run("ten"))));
      await measure();
      const quiet = await measure();
      await ours.publish("flood", { task: { call: { tool: "faulty.flood", with: { kind } } } });
      const flooding = await ours.start("flood");
      while ((await ours.engine.read(flooding))?.calls.get("c1")?.status !== "started") await sleep(100);
      await sleep(500);
      const flooded = await measure();
      assert.equal(troubled.size, 0);
      return { quiet, flooded };
    },

    /** The servers go first, or the engine would wait for their calls. */
    close: () => ours.tools.close().then(() => ours.close()),
  };
}

const spawn = async (bench: Bench, setting: Omit<Setting, "uri">) =>
  bench.spawn<typeof open>(import.meta.url, { uri: (await bench.mongo()).uri, ...setting });

export async function busyModel(bench: Bench): Promise<Row[]> {
  let working = 0;
  const model = await startModel(async () => {
    if (working >= MODEL_TAKES) return { error: { status: 429 } };
    working++;
    await sleep(REPLY_MS);
    working--;
    return finish();
  });
  bench.afterwards(() => model.stop());
  const ours = await spawn(bench, { session: "run", model: model.config });
  const { ms, troubled } = await ours.crowd({ agent: { prompt: "Work." } });
  const title = `${RUNS} agent runs on a model that takes ${MODEL_TAKES} at once`;
  const base = { title: "least possible", values: [((RUNS / MODEL_TAKES) * REPLY_MS) / 1000] };
  return [
    atMostTimes({ title: `${title}, s`, ours: [ms / 1000], base }, 1.25),
    atMost({ title: `${title}, stalls`, ours: [troubled] }, 0),
    { title: `${title}, 429s`, ours: [model.requests.length - RUNS] },
  ];
}

export async function hungServer(bench: Bench): Promise<Row[]> {
  const rows: Row[] = [];
  for (const session of ["run", "shared"]) {
    const ours = await spawn(bench, { session });
    const title = `A run while ${RUNS} wait for a server that hangs, \`session: ${session}\`, ms`;
    rows.push(atMost({ title, ours: await ours.besideHung(bench.settings.rounds) }, 1000));
    await ours.close();
  }
  return rows;
}

export async function serialServer(bench: Bench): Promise<Row[]> {
  const ours = await spawn(bench, { session: "shared" });
  const call = { tool: "faulty.in_turn", with: { ms: WRITE_MS } };
  const { ms, troubled } = await ours.crowd({ call, timeout: WRITE_TIMEOUT });
  const title = `${RUNS} writes to a server that takes one at a time`;
  return [
    atMost({ title: `${title}, recoveries`, ours: [troubled] }, 0),
    {
      title: `${title}, s`,
      ours: [ms / 1000],
      base: { title: "least possible", values: [(RUNS * WRITE_MS) / 1000] },
    },
  ];
}

export async function flood(bench: Bench): Promise<Row[]> {
  const kinds: Flood[] = [
    "stderr without a newline",
    "stderr lines",
    "stdout lines",
    "progress",
    "other notifications",
  ];
  const rows: Row[] = [];
  for (const kind of kinds) {
    const ours = await spawn(bench, { session: "shared" });
    const { quiet, flooded } = await ours.besideFlood(kind, bench.settings.rounds);
    const title = `300 steps beside a flood of ${kind}, ms`;
    rows.push(atMostTimes({ title, ours: flooded, base: { title: "none", values: quiet } }, 2));
    await ours.close();
  }
  return rows;
}
