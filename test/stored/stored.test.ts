// Today's code opens a database of each format that there has been, and finishes the runs that wait in it.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openDatabase, STORAGE_FORMAT } from "../../engine/store/database.js";
import { labelsOf } from "../../playground/index.js";
import { createDatabase } from "../support/database.js";
import { CHANNEL, people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { restore } from "./fixture.js";
import { ATTACHMENT, cluster, config, NOTES, rootsOf, waits, workflowsAt } from "./waits.js";

const formats = Array.from({ length: STORAGE_FORMAT }, (_, index) => index + 1);

test("processes that open a database of format 1 at once, or after a crash, all find it in format 2", async () => {
  const { uri, drop } = await createDatabase();
  onTestFinished(drop);
  await restore(1, uri);
  async function open() {
    const { connection, settings, digestKey } = await openDatabase(uri);
    onTestFinished(() => connection.close());
    const hasTasks = (await connection.listCollections()).some(({ name }) => name === "tasks");
    return { settings, found: [(await settings.findOne().lean())?.format, digestKey, hasTasks] };
  }
  const upgraded = [STORAGE_FORMAT, "0".repeat(64), false];

  const [one, other] = await Promise.all([open(), open()]);
  expect([one.found, other.found]).toEqual([upgraded, upgraded]);
  // As a crash just before the mark leaves it.
  await one.settings.updateOne({}, { format: 1 });
  expect((await open()).found).toEqual(upgraded);
});

describe.each(formats)("a database in format %i", (format) => {
  const names = Object.keys(waits).filter((name) => (waits[name]!.since ?? 1) <= format);
  let product: TestProduct;
  let runs: Record<string, string>;
  let drop: () => Promise<void>;

  beforeAll(async () => {
    const database = await createDatabase();
    const restored = await restore(format, database.uri);
    [runs, drop] = [restored.runs, database.drop];
    product = await startTestProduct({
      config: { ...config, limits: { ...config.limits, activeRuns: 200, workerTimeout: "5s" } },
      // Closing so many runs at once takes about a minute's edits.
      slackLimits: { "chat.update": 200 },
      files: workflowsAt(2),
      env: { MONGODB_URI: database.uri },
      playground: { stateFile: restored.stateFile },
    });
  });
  afterAll(() => product?.stop().then(drop));

  const get = async (path: string) => (await product.api(people.initiator, "GET", path)).body;
  const written = (target: string) => product.mcp.calls("apply").filter((args) => args.target === target);

  test("keeps its lock, its files and its pause", async () => {
    const start = { workflow: "quorum", channel: CHANNEL };
    expect((await product.api(people.initiator, "POST", "/runs", start)).status).toBe(409);
    expect(await get(`/runs/${runs.question}/files/list.csv`)).toBe(ATTACHMENT);
    expect(await get(`/runs/${runs.question}/files/notes.md`)).toBe(NOTES);

    await product.reaches(runs["write-in-flight"]!, "needs_recovery");
    expect((await get(`/runs/${runs.pause}`)).waitingFor).toContain("paused");
    expect(product.mcp.calls("apply")).toEqual([]);
    await product.engine.unpause();
  });

  test.each(names)("finishes the run that waits for: %s", async (name) => {
    await waits[name]!.free?.(product, runs[name]!);

    expect((await product.reaches(runs[name]!, "completed")).version).toBe(1);
    expect(written(`${name} v1`)).toHaveLength(1);
  });

  test("repeats no write, and carries on in the threads that it has", async () => {
    const once = (name: string) => (names.includes(name) ? 1 : 0);
    expect(product.mcp.calls("slow")).toEqual(names.includes("send-again") ? [{ target: "send-again" }] : []);
    expect([cluster.calls("select").length, cluster.calls("wiped").length]).toEqual([
      0,
      once("lost-session"),
    ]);
    expect([written("gated").length, written("held").length]).toEqual([1, 1]);
    for (const run of Object.values(runs)) {
      const hasResult = (root: any) =>
        product.slack.thread(root).some((one) => labelsOf(one).includes("Follow up"));
      await until(() => rootsOf(product, run).some(hasResult));
      expect(rootsOf(product, run)).toHaveLength(1);
    }
    expect(product.slack.violations).toEqual([]);
  });

  test("starts new runs at the version that was stored last", async () => {
    const run = await product.start("capacity");

    expect((await product.reaches(run, "completed")).version).toBe(2);
  });
});
