import { expect, test } from "vitest";
import type { Engine } from "../../engine/engine.js";
import { statusOf, waitingFor } from "../../engine/rules/status.js";
import { commitId } from "../../engine/store/commit-ids.js";
import { approver, call, initiator, parse, review } from "../rules/world.js";
import { testDatabase } from "../support/database.js";
import { until } from "../support/wait.js";
import { openEngine, start } from "./support.js";

const queue = { key: "prod", whenHeld: "queue" };
const rest = { wait: { for: "1h" } };
const holding = { lock: "prod", tasks: { rest } };
const changing = (target: string) => ({
  lock: queue,
  tasks: { change: call("apply", { target }) },
  finally: { tidy: call("apply", { target: `after ${target}` }) },
});
const inOrder = (targets: string[]) => targets.flatMap((target) => [target, `after ${target}`]);
const cancel = (engine: Engine, run: string) => engine.act(run, initiator.id, { type: "cancel" });
const stateOf = async (engine: Engine, run: string) => (await engine.read(run))!;
const reaches = (engine: Engine, run: string, status: string) =>
  until(async () => statusOf(await stateOf(engine, run)) === status);

const published = (inner: object) => [{ workflow: parse({ name: "inner", ...inner }).workflow!, version: 1 }];
function startOuter(engine: Engine, inner: object, tasks = {}) {
  const file = { tasks: { part: { workflow: { name: "inner" } }, ...tasks } };
  const workflow = { workflow: parse(file, { inner }).workflow!, version: 1 };
  return engine.start({ user: initiator.id, workflow, inputs: {}, source: "api", channel: "C0GENERAL" });
}
async function outerRun(...args: Parameters<typeof startOuter>) {
  const started = await startOuter(...args);
  if (!started.ok) throw new Error(started.message);
  return started.run;
}

test("runs get the lock in the order of their starts, whichever process took them", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  const engines = [await openEngine(database, { applied }), await openEngine(database, { applied })];
  const [one, other] = engines as [Engine, Engine];
  const holder = await start(one, holding);
  const targets = "abcdefghijkl".split("");
  const runs: string[] = [];
  for (const [index, target] of targets.entries())
    runs.push(await start(engines[index % 2]!, changing(target), target));
  expect(await start(other, changing("a"), "a")).toBe(runs[0]);
  const waitOf = async (index: number) => waitingFor(await stateOf(one, runs[index]!));
  expect(await waitOf(1)).toContain(`2 runs are ahead: job by initiator (run ${holder}), then job`);
  expect(await waitOf(10)).toContain("More than 10 runs are ahead");

  await cancel(other, runs[1]!);
  await until(async () => (await waitOf(10)).includes("10 runs are ahead: job"));
  expect(applied).toEqual([]);
  await cancel(other, holder);
  await reaches(one, runs.at(-1)!, "completed");
  expect(applied).toEqual(inOrder(targets.filter((target) => target !== "b")));

  await Promise.all(engines.map((engine) => engine.projected()));
  const rows = await database.audit.find({ run: runs[10], type: "decision" }).sort({ position: 1 }).lean();
  expect(rows).toMatchObject([{ decision: "queued" }, { decision: "lock_taken" }]);
});

test("starts that race through two processes hold the lock one at a time, oldest first", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  const engines = [await openEngine(database, { applied }), await openEngine(database, { applied })];
  const targets = "abcdef".split("");
  const runs = await Promise.all(
    targets.map((target, index) => start(engines[index % 2]!, changing(target))),
  );
  for (const run of runs) await reaches(engines[0]!, run, "completed");
  const order = applied.filter((target) => targets.includes(target));
  expect([applied, order.toSorted()]).toEqual([inOrder(order), targets]);
  const states = await Promise.all(
    order.map((target) => stateOf(engines[0]!, runs[targets.indexOf(target)]!)),
  );
  const times = states.map(({ startedAt }) => startedAt);
  expect(times).toEqual(times.toSorted((a, b) => a - b));
});

test("after a crash between the holder's end and the hand-over, nobody jumps the queue", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  // It hands nothing over, like a process that died with its last commit.
  const dying = await openEngine(database, { isServer: false });
  const holder = await start(dying, holding);
  await start(dying, changing("a"));
  await cancel(dying, holder);
  await dying.projected();
  await database.commits.updateOne({ _id: commitId(holder, 1) }, { lock: "prod" });
  await expect(start(dying, holding)).rejects.toThrow('holds the lock "prod"');
  const last = await start(dying, changing("b"));

  await reaches(await openEngine(database, { applied }), last, "completed");
  expect(applied).toEqual(inOrder(["a", "b"]));
});

test("a queued run does not name a private one that is ahead", async () => {
  const engine = await openEngine(await testDatabase());
  await start(engine, { ...holding, audience: "participants" });
  const run = await start(engine, changing("a"));
  expect(waitingFor(await stateOf(engine, run))).toBe(
    'Queued for the lock "prod". 1 run is ahead: a private run.',
  );
  expect(JSON.stringify((await engine.commits(run)).flatMap(({ events }) => events.slice(1)))).not.toContain(
    "job",
  );
});

test("an inner workflow's lock keeps other runs out until its task ends, and it never queues", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  const inner = { lock: queue, tasks: { review: review() } };
  const active = published(inner);
  const dying = await openEngine(database, { isServer: false, active });
  const outer = await outerRun(dying, inner, { more: { ...rest, needs: ["part"] } });
  await dying.projected();
  const engine = await openEngine(database, { applied, active });
  await reaches(engine, outer, "awaiting_approval");

  await expect(start(engine, holding)).rejects.toThrow('holds the lock "prod"');
  const queued = await start(engine, changing("a"));
  const rival = await outerRun(engine, inner);
  await reaches(engine, rival, "failed");
  expect((await stateOf(engine, rival)).tasks.get("part")?.failure?.message).toContain(`(run ${outer})`);
  expect(applied).toEqual([]);

  await engine.act(outer, approver.id, { type: "answer", request: "q1", answer: { type: "approve" } });
  await reaches(engine, queued, "completed");
  expect(statusOf(await stateOf(engine, outer))).toBe("scheduled");
});

test("a run can take an inner lock again that it has let go of", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  const inner = changing("a");
  const engine = await openEngine(database, { applied, active: published(inner) });
  const run = await outerRun(engine, inner, { again: { workflow: { name: "inner" }, needs: ["part"] } });
  await reaches(engine, run, "completed");
  await engine.projected();
  expect([applied, await engine.queries.holderOf("prod")]).toEqual([inOrder(["a", "a"]), undefined]);
});

test("a start is refused if an inner workflow has changed so that the outer one fails its checks", async () => {
  const active = published({ inputs: { host: { type: "string" } }, tasks: { rest } });
  const engine = await openEngine(await testDatabase(), { active });
  expect(await startOuter(engine, { tasks: { rest } })).toMatchObject({
    code: "invalid",
    message: expect.stringMatching(/"job" cannot start: .*host/),
  });
});
