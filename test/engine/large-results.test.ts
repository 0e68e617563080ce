import { expect, onTestFinished, test } from "vitest";
import { statusOf } from "../../engine/rules/status.js";
import { call } from "../rules/world.js";
import { testDatabase } from "../support/database.js";
import { until } from "../support/wait.js";
import { openEngine, start } from "./support.js";

async function writeWhileFilesAreRefused() {
  const database = await testDatabase();
  const db = database.connection.db!;
  // Other tests use the database before and after.
  const drop = async () => {
    await db.dropCollection("blobs.chunks");
  };
  await drop();
  onTestFinished(drop);
  await db.createCollection("blobs.chunks", { validator: { never: true } });
  const applied: string[] = [];
  const engine = await openEngine(database, { applied, answer: "x".repeat(1_200_000) });
  const run = await start(engine, { tasks: { write: call("apply", { target: "db" }) } });
  // The store makes its indexes as the first upload begins.
  await until(async () => (await db.collection("blobs.chunks").indexes()).length > 1);
  const ended = () =>
    until(async () => {
      const state = (await engine.read(run))!;
      expect(statusOf(state)).toBe("completed");
      return state;
    });
  return { db, applied, ended };
}

test("a large result is stored once the file store works again", async () => {
  const { db, applied, ended } = await writeWhileFilesAreRefused();
  await db.command({ collMod: "blobs.chunks", validator: {} });
  expect([...(await ended()).files.values()]).toMatchObject([{ size: 1_200_000 }]);
  expect(applied).toEqual(["db"]);
});

test("a write whose large result cannot be stored is still known to have happened, and the thread is told", async () => {
  const { applied, ended } = await writeWhileFilesAreRefused();
  const { requests, entries } = await ended();
  expect([applied, requests.size]).toEqual([["db"], 0]);
  expect(JSON.stringify([...entries.values()])).toContain(
    "only the start of its long result could be stored",
  );
});
