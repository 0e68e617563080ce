// Bounds on what a server or a model is given at once, and answers that come late.
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "es-toolkit";
import { expect, onTestFinished, test } from "vitest";
import type { Engine } from "../../engine/engine.js";
import type { Answer } from "../../engine/rules/commands.js";
import { statusOf, waitingFor } from "../../engine/rules/status.js";
import { call, initiator } from "../rules/world.js";
import { testDatabase } from "../support/database.js";
import { httpApi } from "../support/http-api.js";
import { stdioServer } from "../support/mcp.js";
import { finish, startModel } from "../support/model.js";
import { until } from "../support/wait.js";
import { openEngine, start } from "./support.js";

const write = (id: number | string, more = {}, server = "hr") => ({
  tasks: { change: { call: { tool: `${server}.create`, with: { id } }, ...more } },
});
const stateOf = async (engine: Engine, run: string) => (await engine.read(run))!;
const reaches = (engine: Engine, run: string, status: string) =>
  until(async () => expect(statusOf(await stateOf(engine, run))).toBe(status));
const noticesOf = async (engine: Engine, run: string) =>
  (await engine.commits(run)).flatMap(({ events }) =>
    events.flatMap((event) => (event.type === "run_noticed" ? event.text : [])),
  );

/** An API that answers only when the test does, and a healthy one beside it. */
async function withSlowApi(entry = {}, limits = {}) {
  const open: ServerResponse[] = [];
  const [slow, sound] = [await httpApi((_, response) => void open.push(response)), await httpApi()];
  const tools = { create: "POST /accounts" };
  const settings = {
    httpServers: { hr: { url: slow.url, tools, ...entry }, sound: { url: sound.url, tools } },
  };
  const database = await testDatabase();
  const engine = await openEngine(database, { settings, limits });
  onTestFinished(slow.stop);
  const ids = () => slow.requests.map(({ body }) => JSON.parse(body).id);
  const answer = async (index: number, status = 200) =>
    (await until(() => open[index])).writeHead(status).end("{}");
  return { engine, ids, answer, database, settings };
}

test("calls wait their turn in order, unsent, without a timeout and without a place among the runs at work", async () => {
  const { engine, ids, answer } = await withSlowApi({ maxConcurrent: 1 }, { activeRuns: 2 });
  const runs = [await start(engine, write(0))];
  for (const id of [1, 2, 3]) runs.push(await start(engine, write(id, { timeout: "1s" })));
  expect(waitingFor(await stateOf(engine, runs[1]!))).toMatch(/^Waiting its turn at the server "hr"/);
  await reaches(engine, await start(engine, write(9, {}, "sound")), "completed");
  await engine.act(runs[2]!, initiator.id, { type: "cancel" });
  await sleep(1100);
  expect(ids()).toEqual([0]);

  for (const index of range(3)) await answer(index);
  await reaches(engine, runs[3]!, "completed");
  expect(ids()).toEqual([0, 1, 3]);
  const canceled = await stateOf(engine, runs[2]!);
  expect([canceled.outcome, canceled.requests.size]).toEqual(["canceled", 0]);
});

test("another process sends what waited in one that stopped, and asks nobody", async () => {
  const { engine, ids, answer, database, settings } = await withSlowApi({ maxConcurrent: 1 });
  await start(engine, write(0));
  const waiting = await start(engine, write(1));
  const closing = engine.close();
  await answer(0);
  await closing;
  expect(ids()).toEqual([0]);

  const next = await openEngine(database, { settings });
  await answer(1);
  await reaches(next, waiting, "completed");
  expect([ids(), (await stateOf(next, waiting)).requests.size]).toEqual([[0, 1], 0]);
});

test("a server that answers 429 to all but one call at a time fails none", async () => {
  let [isBusy, done] = [false, 0];
  const api = await httpApi((_, response) => {
    if (isBusy) return { status: 429 };
    isBusy = true;
    setTimeout(() => {
      [isBusy, done] = [false, done + 1];
      response.end("{}");
    }, 20);
    return undefined;
  });
  const settings = { httpServers: { hr: { url: api.url, tools: { create: "POST /accounts" } } } };
  const engine = await openEngine(await testDatabase(), { settings });
  const alarm = setInterval(() => void engine.wakeDue(), 200);
  onTestFinished(() => clearInterval(alarm));
  const tasks = Object.fromEntries(range(30).map((id) => [`t${id}`, write(id).tasks.change]));
  await reaches(engine, await start(engine, { tasks }), "completed");
  expect(done).toBe(30);
  expect(api.requests.length).toBeLessThan(60);
});

test("a model is given no more than maxConcurrent", async () => {
  let [working, most] = [0, 0];
  const model = await startModel(async () => {
    most = Math.max(most, ++working);
    await sleep(150);
    working--;
    return finish();
  });
  onTestFinished(() => model.stop());
  const settings = { models: { default: { ...model.config, maxConcurrent: 2 } } };
  const engine = await openEngine(await testDatabase(), { settings });
  const runs = await Promise.all(
    range(6).map(() => start(engine, { tasks: { work: { agent: { prompt: "Go." } } } })),
  );
  for (const run of runs) await reaches(engine, run, "completed");
  expect([most, model.requests.length]).toEqual([2, 6]);
});

test("a late answer over MCP settles the write, in its run's own session and after a cancellation", async () => {
  const ops = stdioServer();
  const engine = await openEngine(await testDatabase(), { settings: { mcpServers: { ops: ops.config } } });
  const file = { tasks: { change: call("apply", { target: "db", delayMs: 1500 }, { timeout: "300ms" }) } };
  const [kept, canceled] = [await start(engine, file), await start(engine, file)];
  await reaches(engine, canceled, "needs_recovery");
  await engine.act(canceled, initiator.id, { type: "cancel" });

  await reaches(engine, kept, "completed");
  await until(async () =>
    expect((await stateOf(engine, canceled)).calls.get("c1")?.status).toBe("succeeded"),
  );
  const [one, other] = [await stateOf(engine, kept), await stateOf(engine, canceled)];
  expect(one.calls.get("c1")?.output).toEqual({ target: "db", state: "applied" });
  expect([one.requests.get("q1")?.outcome?.kind, other.openRequests.size]).toEqual(["withdrawn", 0]);
  expect(ops.calls("apply")).toHaveLength(2);
});

test("a late answer that a person has overtaken changes nothing, and the thread is told", async () => {
  const { engine, ids, answer } = await withSlowApi();
  const cases: [Answer["type"], number, string, string][] = [
    ["happened", 422, "completed", "initiator had said that it happened"],
    ["fail", 200, "failed", "it succeeded. Its task had ended"],
    ["resend", 200, "needs_recovery", "may have happened twice"],
  ];
  for (const [index, [type, status, ending, words]] of cases.entries()) {
    const run = await start(engine, write(type, { timeout: "200ms" }));
    await reaches(engine, run, "needs_recovery");
    await engine.act(run, initiator.id, { type: "answer", request: "q1", answer: { type } as Answer });
    await answer(index, status);
    await until(async () => expect(await noticesOf(engine, run)).toEqual([expect.stringContaining(words)]));
    await reaches(engine, run, ending);
  }
  expect(ids()).toEqual(["happened", "fail", "resend", "resend"]);
});
