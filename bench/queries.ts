// Whether App Home, each filter and Details stay as quick with 100,000 stored runs as with 1,000.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { drawDetails } from "../bot/details/draw.js";
import { drawHome } from "../bot/home/draw.js";
import type { Services } from "../bot/interaction.js";
import { Engine } from "../engine/engine.js";
import { WorkflowLibrary } from "../engine/library/library.js";
import type { RunFilters } from "../engine/queries/filters.js";
import { foldTotals } from "../engine/queries/totals.js";
import type { Actor } from "../engine/rules/people.js";
import { type RunStatus, sources } from "../engine/rules/state.js";
import { openDatabase } from "../engine/store/database.js";
import { openEmbedded } from "../src/embedded/embedded.js";
import { loadProject } from "../src/project/load.js";
import { actor, runRecord } from "../test/operating/records.js";
import { detailsTabs } from "../views/details/details.js";
import { type HomeTab, homeTabs } from "../views/home/place.js";

const [SMALL, LARGE, ROUNDS, TARGET] = [1000, 100_000, 41, 2];
const admin = actor("UADMIN", { roles: ["admin", "requester"] });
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
  const url = new URL(uri);
  url.pathname = `runs-${size}`;
  const database = await openDatabase(url.href);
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
  };
  const engine = new Engine({ database, config, directory, library, log: pino({ level: "warn" }) });
  await engine.open();
  let run = "";
  for (let started = 0; started < 10; started++) {
    const result = await engine.start({
      user: initiator.id,
      workflow: "gated",
      inputs: {},
      source: "api",
      channel: "C1",
    });
    if (!result.ok) throw new Error(result.message);
    run = result.run;
  }
  await engine.projected();
  const services = {
    engine,
    delivery: { permalink: async () => undefined } as unknown as Services["delivery"],
  };
  return { engine, services, run };
}

type Store = Awaited<ReturnType<typeof store>>;

const home =
  (viewer: Actor, tab: HomeTab, filters: RunFilters = {}) =>
  (at: Store) =>
    drawHome(at.services, {}, viewer, { tab, filters, trail: [] });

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
for (const tab of detailsTabs.filter((one) => one !== "graph")) {
  cases.push([
    `details: ${tab}`,
    async ({ services, engine, run }) => {
      const parts = { services, later: { of: async () => [] }, uploads: { picture: async () => "" } };
      return drawDetails(parts, { state: (await engine.read(run))!, actor: admin }, { run, tab, page: 0 });
    },
  ]);
}

/** The stores take turns, and the lower quartile is kept, since other work on the machine only ever adds time. */
async function timesOf(work: (at: Store) => Promise<unknown>, stores: Store[]) {
  const times = stores.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, at] of stores.entries()) {
      const began = performance.now();
      await work(at);
      times[index]!.push(performance.now() - began);
    }
  }
  return times.map((taken) => taken.sort((one, other) => one - other)[ROUNDS >> 2]!);
}

const dir = await mkdtemp(join(tmpdir(), "threadrun-bench-"));
const review = { approval: { approvers: { groups: ["sre"] } } };
await mkdir(join(dir, "workflows"));
await writeFile(
  join(dir, "workflows/gated.yml"),
  JSON.stringify({ name: "gated", description: "Waits", audience: "channel", tasks: { review } }),
);
const embedded = await openEmbedded(dir, process.env, "command");
const stores = [await store(embedded.uri, dir, SMALL), await store(embedded.uri, dir, LARGE)];

const rows = [];
for (const [view, work] of cases) {
  const [small = 0, large = 0] = await timesOf(work, stores);
  rows.push({
    view,
    "ms at 1,000": +small.toFixed(2),
    "ms at 100,000": +large.toFixed(2),
    ratio: +(large / small).toFixed(2),
  });
}
console.table(rows);

// One in 50 runs is this viewer's and one in 10 failed, but none is both: the smaller set is read whole.
const disjoint = await timesOf(home(initiator, "runs", { status: "failed" }), stores);
console.log(
  `Two large sets with no run in common: ${disjoint.map((ms) => ms.toFixed(1)).join(" and ")} ms (not flat)`,
);

const db = stores[1]!.engine.database.connection.db!;
await db.setProfilingLevel("all");
for (const [, work] of cases) await work(stores[1]!);
await db.setProfilingLevel("off");
const profile = await db
  .collection("system.profile")
  .find({ planSummary: { $exists: true } })
  .toArray();
const scanned = [
  ...new Set(
    profile.filter(({ planSummary }) => planSummary.includes("COLLSCAN")).map(({ ns }) => ns as string),
  ),
];
const worst = Math.max(...rows.map(({ ratio }) => ratio));
console.log(`Worst ratio: ${worst} (target: at most ${TARGET})`);
console.log(
  `Most documents that one of ${profile.length} queries examined: ${Math.max(...profile.map(({ docsExamined = 0 }) => docsExamined))}`,
);
console.log(`Collections scanned: ${scanned.join(", ") || "none"}`);
if (worst > TARGET || scanned.length > 0) process.exitCode = 1;

for (const { engine } of stores) await engine.close().then(() => engine.database.connection.close());
await embedded.release();
await rm(dir, { recursive: true });
