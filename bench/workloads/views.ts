// Whether App Home, each filter and Details stay as quick with 100,000 stored runs as with 1,000.
import { pino } from "pino";
import { drawHome } from "../../bot/home/draw.js";
import { Engine } from "../../engine/engine.js";
import { WorkflowLibrary } from "../../engine/library/library.js";
import type { RunFilters } from "../../engine/queries/filters.js";
import { foldTotals } from "../../engine/queries/totals.js";
import type { Actor } from "../../engine/rules/people.js";
import { type RunStatus, sources } from "../../engine/rules/state.js";
import { openDatabase } from "../../engine/store/database.js";
import { loadProject } from "../../src/project/load.js";
import { actor, runRecord } from "../../test/operating/records.js";
import { type HomeTab, homeTabs } from "../../views/home/place.js";
import type { Bench } from "../harness/bench.js";
import { admin, drawTab, servicesOf, textTabs } from "../harness/details.js";
import { percentile, timeOf } from "../harness/measure.js";
import { atMost, atMostTimes, type Row } from "../harness/report.js";
import { gated } from "../harness/shapes.js";
import { writeProject } from "../harness/stage.js";

const [SMALL, LARGE, ROUNDS] = [1000, 100_000, 21];
const approver = actor("UAPPROVER", { groups: ["sre"] });
const initiator = actor("U1");
const viewers = { admin, approver, outsider: actor("UOUTSIDER") };

/** Counted from the newest, so both stores have the same present and differ only in how long their past is. */
function storedRun(age: number, now: number) {
  const status: RunStatus = age < 50 ? "scheduled" : age % 10 === 0 ? "failed" : "completed";
  return runRecord(`stored${age}`, {
    status,
    startedAt: now - (age + 1) * 300_000,
    workflow: `workflow${age % 19}`,
    source: sources[age % 7],
    tags: [`tag${age % 11}`],
    isTest: age % 23 === 0,
    isArchived: age > 50 && age % 13 === 0,
    participants: [`user:u${age % 50}`, ...(age % 3 === 0 ? ["approver/group:sre"] : [])],
  });
}

async function store(uri: string, dir: string, size: number) {
  const database = await openDatabase(uri);
  const now = Date.now();
  for (let from = 0; from < size; from += 1000) {
    const runs = Array.from({ length: 1000 }, (_, index) => storedRun(from + index, now));
    const decisions = runs.map(({ _id, startedAt, workflow }) => ({
      _id: `${_id}/1`,
      at: startedAt,
      workflow,
      type: "decision",
      kind: "approval",
      decision: "approved",
      isTest: false,
    }));
    await Promise.all([
      database.runs.insertMany(runs, { lean: true }),
      database.audit.insertMany(decisions, { lean: true }),
    ]);
  }
  await foldTotals(database, now);
  const { config, workflows } = await loadProject(dir, {});
  const library = await WorkflowLibrary.open(database);
  await library.publishFiles(workflows);
  const directory = {
    actor: async () => initiator,
    members: async () => [approver],
    objectionTo: async () => undefined,
    isOpenTo: async () => false,
  };
  const engine = new Engine({ database, config, directory, library, logger: pino({ level: "warn" }) });
  await engine.open();
  let run = "";
  for (let started = 0; started < 10; started++) {
    const result = await engine.start({
      user: initiator.id,
      workflow: gated.name,
      inputs: {},
      source: "api",
      channel: "C1",
    });
    if (!result.ok) throw new Error(result.message);
    run = result.run;
  }
  await engine.projected();
  return { engine, database, run };
}

type Store = Awaited<ReturnType<typeof store>>;

const home =
  (viewer: Actor, tab: HomeTab, filters: RunFilters = {}) =>
  (at: Store) =>
    drawHome(servicesOf(at.engine), {}, viewer, { tab, filters, trail: [] });

const filters: RunFilters[] = [
  { workflow: "workflow3" },
  { status: "failed" },
  { status: "active" },
  { status: "timed_out" },
  { source: "api" },
  { tag: "tag5" },
  { test: true },
  { archived: true },
  { status: "completed", tag: "none" },
  { status: "completed", workflow: "workflow3" },
];

const cases: [string, (at: Store) => Promise<unknown>][] = [];
for (const [who, viewer] of Object.entries(viewers)) {
  for (const tab of homeTabs)
    if (tab !== "operations" || viewer === admin) cases.push([`${who}: ${tab}`, home(viewer, tab)]);
  for (const filter of filters)
    cases.push([`${who}: runs ${JSON.stringify(filter)}`, home(viewer, "runs", filter)]);
}
for (const tab of textTabs) cases.push([`details: ${tab}`, ({ engine, run }) => drawTab(engine, run, tab)]);

/** The stores take turns, and the lower quartile is kept, since other work on the machine only ever adds time. */
async function timesOf(work: (at: Store) => Promise<unknown>, stores: Store[]) {
  const times = stores.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, at] of stores.entries()) times[index]!.push(await timeOf(() => work(at)));
  }
  return times.map((taken) => percentile(taken, 0.25));
}

async function collectionScans(at: Store): Promise<number> {
  const db = at.database.connection.db!;
  await db.setProfilingLevel("all");
  for (const [, work] of cases) await work(at);
  await db.setProfilingLevel("off");
  return db
    .collection("system.profile")
    .countDocuments({ planSummary: /COLLSCAN/ }, { readConcern: "local" });
}

export async function open({ dir, small, large }: { dir: string; small: string; large: string }) {
  const stores = [await store(small, dir, SMALL), await store(large, dir, LARGE)];
  async function rowOf(view: string, work: (at: Store) => Promise<unknown>) {
    const [few = 0, many = 0] = await timesOf(work, stores);
    return {
      title: `Among 100,000 runs, ms: ${view}`,
      ours: [many],
      base: { title: "among 1,000", values: [few] },
    };
  }
  return {
    async measure(): Promise<Row[]> {
      const rows = [];
      for (const [view, work] of cases) rows.push(await rowOf(view, work));
      const growth = ({ ours, base }: Awaited<ReturnType<typeof rowOf>>): number =>
        ours[0]! / base.values[0]!;
      const worst = rows.reduce((one, other) => (growth(other) > growth(one) ? other : one));
      return [
        atMostTimes({ ...worst, title: `${worst.title}, which grows most of ${rows.length} views` }, 2),
        await rowOf("an approver's inbox", home(approver, "inbox")),
        // One in 50 runs is this viewer's and one in 10 failed, but none is both: the smaller set is read whole.
        await rowOf("two large filters with no run in common", home(initiator, "runs", { status: "failed" })),
        atMost({ title: "Collection scans by those views", ours: [await collectionScans(stores[1]!)] }, 0),
      ];
    },
    async close() {
      for (const { engine, database } of stores) await engine.close().then(() => database.connection.close());
    },
  };
}

export async function views(bench: Bench): Promise<Row[]> {
  const [small, large] = [(await bench.mongo()).uri, (await bench.mongo()).uri];
  const stores = await bench.spawn<typeof open>(import.meta.url, {
    dir: writeProject(bench, [gated]),
    small,
    large,
  });
  return stores.measure();
}
