import fc from "fast-check";
import { expect, test } from "vitest";
import { parseFilters } from "../../engine/queries/filters.js";
import { tallyOf } from "../../engine/store/listing.js";
import { metricsOf } from "../../engine/queries/metrics.js";
import { conversationOf, listRuns, type RunQuery } from "../../engine/queries/runs.js";
import { foldTotals } from "../../engine/queries/totals.js";
import { workQueueOf } from "../../engine/queries/work-queue.js";
import { type Actor, holdsAny, isAdmin } from "../../engine/rules/people.js";
import type { Database } from "../../engine/store/database.js";
import { testDatabase } from "../support/database.js";
import { actor, runRecord } from "./records.js";

const hour = 3_600_000;
const admin = actor("UADMIN", { roles: ["admin"] });

async function allPages(database: Database, viewer: Actor, query: RunQuery) {
  const ids: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await listRuns(database, viewer, { ...query, cursor });
    if (!page.ok) throw new Error(page.message);
    ids.push(...page.runs.map((run) => run._id));
    cursor = page.next;
  } while (cursor);
  return ids;
}

test("paging gives each readable run that matches once, newest first, also among equal start times", async () => {
  const database = await testDatabase();
  const traits = {
    workflow: fc.constantFrom("deploy", "Triage"),
    status: fc.constantFrom("completed" as const, "failed" as const, "scheduled" as const),
    source: fc.constantFrom("api" as const, "home" as const),
  };
  const shape = fc.record({
    ...traits,
    tags: fc.subarray(["prod", "db"]),
    isTest: fc.boolean(),
    isArchived: fc.boolean(),
    startedAt: fc.integer({ min: 1, max: 8 }),
    participants: fc.subarray(["user:u1", "user:u2", "approver/group:g0", "approver/group:g299"], {
      minLength: 1,
    }),
  });
  const runs = fc
    .sample(shape, { seed: 6, numRuns: 120 })
    .map((given, index) => runRecord(`r${1000 + index}`, given));
  await database.runs.insertMany(runs, { lean: true });
  const groups = Array.from({ length: 300 }, (_, index) => `g${index}`);
  const viewers = [
    admin,
    actor("U1"),
    actor("U3"),
    actor("U4", { groups }),
    actor("U5", { groups, roles: [] }),
  ];
  const filters = fc.record(
    { ...traits, tag: fc.constantFrom("PROD", "db"), test: fc.boolean(), archived: fc.boolean() },
    { requiredKeys: [] },
  );

  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...viewers),
      filters,
      fc.integer({ min: 3, max: 20 }),
      async (viewer, wanted, limit) => {
        const expected = runs
          .filter((run) => isAdmin(viewer) || holdsAny(viewer, run.participants))
          .filter(
            (run) =>
              run.isArchived === (wanted.archived ?? false) && run.isTest === (wanted.test ?? run.isTest),
          )
          .filter((run) =>
            (["workflow", "status", "source"] as const).every(
              (name) => run[name] === (wanted[name] ?? run[name]),
            ),
          )
          .filter((run) => !wanted.tag || run.tags.includes(wanted.tag.toLowerCase()))
          .sort((one, other) => other.startedAt - one.startedAt || other._id.localeCompare(one._id));
        expect(await allPages(database, viewer, { ...wanted, limit })).toEqual(
          expected.map((run) => run._id),
        );
      },
    ),
    { seed: 6, numRuns: 60 },
  );
  expect(await listRuns(database, admin, { cursor: "nonsense" })).toMatchObject({
    ok: false,
    code: "invalid",
  });
});

test("filters are read as people type them, and a slip gets a suggestion", () => {
  expect(
    parseFilters({ Status: "Timed-Out", source: "follow up", test: "No", tag: " prod ", workflow: "" }),
  ).toEqual({
    ok: true,
    filters: { status: "timed_out", source: "follow_up", test: false, tag: "prod" },
  });
  expect(parseFilters({ status: "cancelled" })).toMatchObject({ filters: { status: "canceled" } });
  expect(parseFilters({ status: "faild" })).toMatchObject({
    message: expect.stringContaining('Did you mean "failed"?'),
  });
  expect(parseFilters({ workflw: "x" })).toMatchObject({
    message: expect.stringContaining('Did you mean "workflow"?'),
  });
});

test("the work queue has unfinished runs of any age, then the last eight hours, and counts past its ten", async () => {
  const database = await testDatabase();
  const now = 100 * hour;
  const recent = Array.from({ length: 11 }, (_, index) =>
    runRecord(`recent${index}`, { startedAt: now - hour - index }),
  );
  const hidden = [
    runRecord("old", { startedAt: now - 9 * hour }),
    runRecord("archived", { startedAt: now - hour, isArchived: true }),
    runRecord("foreign", { status: "running", participants: ["user:u2"] }),
  ];
  await database.runs.insertMany([runRecord("waiting", { status: "scheduled" }), ...recent, ...hidden], {
    lean: true,
  });

  const queue = await workQueueOf(database, actor("U1"), now);

  expect(queue.runs.map((run) => run._id)).toEqual(["waiting", ...recent.slice(0, 9).map((run) => run._id)]);
  expect(queue.count).toBe(12);
});

test("a conversation shows only the linked runs that the viewer may read", async () => {
  const database = await testDatabase();
  const linked = [
    runRecord("first", { isArchived: true }),
    runRecord("foreign", { conversation: "first", startedAt: 2000, participants: ["user:u2"] }),
    runRecord("last", { conversation: "first", startedAt: 3000 }),
  ];
  await database.runs.insertMany([...linked, runRecord("unrelated")], { lean: true });

  expect((await conversationOf(database, actor("U1"), "first")).map((run) => run._id)).toEqual([
    "first",
    "last",
  ]);
});

test("metrics leave out tests, count scheduled runs as active, and are the same after racing folds", async () => {
  const database = await testDatabase();
  const now = 100 * hour;
  const runs = [
    runRecord("a"),
    runRecord("b", { status: "failed" }),
    runRecord("c", { startedAt: now - 1000 }),
    runRecord("d", { status: "scheduled", wakeAt: now - 3000 }),
    runRecord("e", { isTest: true }),
    runRecord("f", { isTest: true, status: "running" }),
    runRecord("g", { workflow: "design session", status: "needs_input" }),
  ];
  await database.runs.insertMany(runs, { lean: true });
  const approval = { kind: "approval", isTest: false };
  const waits = [{ openedAt: now - 30 * hour }, { openedAt: now - hour }, { openedAt: 0, isTest: true }];
  await database.requests.insertMany(
    waits.map((wait, index) => ({ _id: `d/${index}`, ...approval, ...wait })),
    { lean: true },
  );
  await database.audit.insertMany(
    ["voted", "approved"].map((decision) => ({
      _id: `a/${decision}`,
      at: 5,
      type: "decision",
      workflow: "deploy",
      decision,
      ...approval,
    })),
    { lean: true },
  );

  const before = await metricsOf(database, now);
  await Promise.all([foldTotals(database, now), foldTotals(database, now + 1)]);
  await database.runs.deleteMany({ _id: { $in: ["a", "b"] } });

  expect(before).toMatchObject({
    approvals: { pending: 2, overADay: 1, oldestAge: 30 * hour },
    timerLateness: 3000,
  });
  expect(before.workflows).toMatchObject([
    {
      started: 4,
      active: { scheduled: 1 },
      finished: { completed: 2, failed: 1 },
      failures: { tool: 1 },
      decisions: { approved: 1 },
      inputTokens: 44,
      leadTime: 1500,
    },
  ]);
  expect(before.workflows[0]!.decisions).toEqual({ approved: 1 });
  expect(await metricsOf(database, now)).toEqual(before);
});

test("a finished design session adds nothing to the metrics", () => {
  const finished = (name: string): any => ({
    workflow: { name },
    finishedAt: 2,
    outcome: "completed",
    tasks: new Map(),
  });

  expect(tallyOf(finished("deploy"))).toMatchObject({ outcome: "completed" });
  expect(tallyOf(finished("design session"))).toBeUndefined();
});
