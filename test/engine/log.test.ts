import { pino } from "pino";
import { expect, test, vi } from "vitest";
import type { Engine } from "../../engine/engine.js";
import { inboxOf } from "../../engine/queries/inbox.js";
import { operator } from "../../engine/rules/access.js";
import { statusOf } from "../../engine/rules/status.js";
import { Spending } from "../../engine/runtime/spending.js";
import type { Database } from "../../engine/store/database.js";
import { Log } from "../../engine/store/log.js";
import { approver, call, review, second } from "../rules/world.js";
import { testDatabase } from "../support/database.js";
import { stopPoint } from "../support/stop-point.js";
import { until } from "../support/wait.js";
import { openEngine, start } from "./support.js";

const gated = (target = "db") => ({
  tasks: { review: review(), change: call("apply", { target }, { needs: ["review"] }) },
});
const approve = (engine: Engine, run: string, by = approver, id?: string) =>
  engine.act(run, by.id, { type: "answer", request: "q1", answer: { type: "approve" } }, id);
const reaches = (engine: Engine, run: string, status: string) =>
  until(async () => statusOf((await engine.read(run))!) === status);
const projections = ({ runs, audit }: Database) =>
  Promise.all(
    [runs, audit].map(({ collection }) =>
      collection.find({}, { projection: { position: 0 }, sort: { _id: 1 } }).toArray(),
    ),
  );

test("of two decisions racing through two processes, one wins and the other is told", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  const [one, other] = [await openEngine(database, { applied }), await openEngine(database, { applied })];
  const targets = Array.from({ length: 30 }, (_, index) => `target-${index}`);
  await Promise.all(
    targets.map(async (target) => {
      const run = await start(one, gated(target));
      await reaches(other, run, "awaiting_approval");
      const results = await Promise.all([approve(one, run), approve(other, run, second)]);
      expect(results.map((result) => (result.ok ? "ok" : result.code)).sort()).toEqual(["closed", "ok"]);
      await reaches(one, run, "completed");
    }),
  );
  expect(applied.sort()).toEqual(targets.sort());
});

test.each(["after it commits", "before it commits", "in a failover"])(
  "a write whose answer is lost %s is stored once",
  async (when) => {
    const [database, applied] = [await testDatabase(), [] as string[]];
    const engine = await openEngine(database, { applied });
    const run = await start(engine, gated());
    await reaches(engine, run, "awaiting_approval");
    const db = database.connection.db!;
    const command = db.command.bind(db);
    const lossy = vi.spyOn(db, "command").mockImplementationOnce(async (...args) => {
      if (when === "after it commits") await command(...args);
      if (when === "in a failover")
        return { ok: 1, n: 1, writeConcernError: { errmsg: "Primary stepped down" } };
      throw new Error("connection timed out");
    });

    expect(await approve(engine, run, approver, "click")).toEqual({ ok: true });
    await reaches(engine, run, "completed");
    expect(await approve(engine, run, approver, "click")).toEqual({ ok: true });
    expect([lossy.mock.calls[0]?.[0].insert, applied]).toEqual(["commits", ["db"]]);
  },
);

test("commits that are too large to share a write are all stored, each with a clear answer", async () => {
  const logger = pino({ enabled: false });
  const [log, warn] = [new Log(await testDatabase(), logger), vi.spyOn(logger, "warn")];
  const commit = { position: 1, at: 0, events: ["€".repeat(2 ** 21)] as never };
  const runs = ["a", "b", "c", "d"];

  expect(await Promise.all(runs.map((run) => log.append(run, commit)))).toEqual(runs.map(() => "stored"));
  expect([await log.read("d"), warn.mock.calls]).toMatchObject([[commit], []]);
});

test("a log that a newly elected primary does not show yet is read again", async () => {
  const database = await testDatabase();
  const log = new Log(database, pino({ enabled: false }));
  const commit = { position: 1, at: 0, events: [] };
  await log.append("a", commit);
  vi.spyOn(database.commits.collection, "find").mockImplementationOnce(() => {
    const change = { previousDescription: { maxElectionId: 1 }, newDescription: { maxElectionId: 2 } };
    database.connection.getClient().emit("topologyDescriptionChanged", change as never);
    return { toArray: async () => [] } as never;
  });
  expect(await log.read("a")).toMatchObject([commit]);
});

test("projections that a crash left unwritten catch up from the log", async () => {
  const database = await testDatabase();
  const engine = await openEngine(database);
  const run = await start(engine, gated());
  await reaches(engine, run, "awaiting_approval");
  await approve(engine, run);
  await reaches(engine, run, "completed");
  await engine.projected();
  const before = await projections(database);
  const lose = () =>
    Promise.all([database.runs, database.audit].map(({ collection }) => collection.deleteMany({})));

  await lose();
  await database.commits.collection.updateMany({}, { $set: { unprojected: 1 } });
  await until(async () => (await database.commits.countDocuments({ unprojected: 1 })) === 0);
  expect(await projections(database)).toEqual(before);
});

test("one mark stands for a busy run's later commits, and stays while their process is at work", async () => {
  const database = await testDatabase();
  const gate = stopPoint();
  const engine = await openEngine(database);
  await reaches(
    engine,
    await start(engine, { tasks: { warm: call("apply", { target: "db" }) } }),
    "completed",
  );
  await engine.projected();
  // From here on it writes no projection, as if it were about to crash, and takes up no abandoned mark.
  const { projector, projections: buffer, executors } = engine["runtime"];
  vi.spyOn(projector, "add").mockReturnValue();
  vi.spyOn(projector, "recover").mockResolvedValue();
  vi.spyOn(buffer as any, "passAll").mockReturnValue(undefined);
  const recover = async () => {
    await database.commits.updateMany({ unprojected: { $exists: true } }, { unprojected: 1 });
    await (await openEngine(database, { isServer: false })).projected();
    return database.commits.countDocuments({ unprojected: { $exists: true } });
  };
  const send = executors!.tools.call.bind(executors!.tools);
  vi.spyOn(executors!.tools, "call").mockImplementation((order) => gate.pass().then(() => send(order)));
  const stopped = gate.arm();
  const one = call("apply", { target: "one" });
  const run = await start(engine, {
    tasks: { one, two: call("apply", { target: "two" }, { needs: ["one"] }) },
  });
  const resume = await stopped;
  expect(await recover()).toBe(1);

  resume();
  await reaches(engine, run, "completed");
  expect(await database.commits.countDocuments({ unprojected: { $exists: true } })).toBe(1);
  expect(await recover()).toBe(0);
  expect(await database.audit.countDocuments({ run, outcome: "succeeded" })).toBe(2);
  expect(await database.runs.findById(run).lean()).toMatchObject({ status: "completed" });
});

test("the CLI starts no effects, and a server takes up what it leaves", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  const cli = await openEngine(database, { applied, isServer: false });
  const run = await start(cli, {
    tasks: { hold: { wait: { for: "1h" } } },
    finally: { tidy: call("apply", { target: "tidy" }) },
  });
  await cli.act(run, operator, { type: "cancel" });
  expect(applied).toEqual([]);
  await reaches(await openEngine(database, { applied }), run, "canceled");
  expect(applied).toEqual(["tidy"]);
});

test("deleting a run blanks its log, keeps its positions and its audit record, and frees no key", async () => {
  const database = await testDatabase();
  const engine = await openEngine(database);
  const file = { tasks: { change: call("apply", { target: "payroll-secret" }) } };
  const run = await start(engine, file, "once");
  await reaches(engine, run, "completed");
  await engine.act(run, operator, { type: "delete" });
  await engine.projected();

  const stored = await Promise.all(
    (await database.connection.db!.collections()).map((collection) => collection.find().toArray()),
  );
  expect(JSON.stringify(stored)).not.toContain("payroll-secret");
  expect([await engine.read(run), await database.audit.countDocuments({ type: "invocation" })]).toEqual([
    undefined,
    1,
  ]);
  await expect(start(engine, file, "once")).rejects.toThrow("has been deleted");
});

test("runs past the limit queue, and all get their turn", async () => {
  const [database, applied] = [await testDatabase(), [] as string[]];
  const engine = await openEngine(database, { applied, limits: { activeRuns: 2 } });
  let most = 0;
  const working = new Set<string>();
  engine.events.on("committed", (state) => {
    if ([...state.unsettledCalls].some(({ status }) => status === "started")) working.add(state.id);
    else working.delete(state.id);
    most = Math.max(most, working.size);
  });
  const runs = await Promise.all(
    Array.from({ length: 20 }, () => start(engine, { tasks: { change: call("apply", { target: "db" }) } })),
  );
  await Promise.all(runs.map((run) => reaches(engine, run, "completed")));
  expect([applied.length, most]).toEqual([20, 2]);
});

test("results that are too large for one commit are stored one by one", async () => {
  const database = await testDatabase();
  const engine = await openEngine(database, { answer: "€".repeat(900_000) });
  const tasks = Array.from({ length: 8 }, (_, index) => [`t${index}`, call("apply", { target: "db" })]);
  const run = await start(engine, { tasks: Object.fromEntries(tasks) });
  await until(async () => (await engine.read(run))!.finishedAt);
  expect(statusOf((await engine.read(run))!)).toBe("completed");
});

test("the day's spending starts again at midnight, without waiting for a count", async () => {
  const spending = new Spending(await testDatabase(), "Europe/Berlin");
  const midnight = Date.parse("2027-01-05T00:00+01:00");
  spending.add(3, midnight - 1000);
  expect([spending.today(midnight - 1), spending.today(midnight)]).toEqual([3, 0]);
});

test("a log that cannot be read holds up no other run", async () => {
  const database = await testDatabase();
  const first = await openEngine(database);
  const [damaged, sound] = [await start(first, gated("one")), await start(first, gated("other"))];
  for (const run of [damaged, sound]) await reaches(first, run, "awaiting_approval");
  await first.projected();
  await database.runs.deleteMany({});
  await database.commits.updateMany({}, { unprojected: 1 });
  await database.commits.updateOne({ _id: { $regex: `^${damaged}/` } }, { events: '[{"type":"run_st' });

  const engine = await openEngine(database);
  const reads = await Promise.all([engine.read(damaged), engine.read(sound)]);
  expect(reads).toMatchObject([undefined, { id: sound }]);
  await until(async () => expect(await database.runs.distinct("_id", { unreadable: null })).toEqual([sound]));
  expect((await inboxOf(engine, approver, 10)).map(({ state }) => state.id)).toEqual([sound]);
});
