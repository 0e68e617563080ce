import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import type { Database } from "../../engine/store/database.js";
import { Jobs } from "../../jobs/jobs.js";
import { testDatabase } from "../support/database.js";
import { until } from "../support/wait.js";

async function started<Booking>(
  database: Database,
  register: (jobs: Jobs) => Booking,
  log = pino({ level: "silent" }),
) {
  const jobs = new Jobs(database, log);
  const book = register(jobs);
  await jobs.start();
  onTestFinished(() => jobs.stop());
  return { jobs, book };
}

/** Stands for a collection of due times. */
function dueTimes() {
  const due = new Set<number>();
  const work = async () => {
    for (const at of due) if (at <= Date.now()) due.delete(at);
    return due.size > 0 ? Math.min(...due) : undefined;
  };
  return { due, work };
}

test("an alarm books only the earliest time, and still meets the later ones", async () => {
  const database = await testDatabase();
  const { due, work } = dueTimes();
  const { book } = await started(database, (jobs) => jobs.alarm("wake", work));
  const first = Date.now() + 1500;

  for (const at of [first, first + 20, first + 40]) {
    due.add(at);
    await book(at);
  }
  await book(first + 86_400_000);

  const later = { "data.at": { $gt: first } };
  expect(await database.connection.collection("jobs").countDocuments(later)).toBe(0);
  await until(() => due.size === 0);
});

test("a due time that got no job is found by the next process", async () => {
  const { due, work } = dueTimes();
  due.add(Date.now());

  await started(await testDatabase(), (jobs) => jobs.alarm("wake", work));

  await expect.poll(() => due.size).toBe(0);
});

test("a booked job outlives its process, and is tried again when it throws", async () => {
  const database = await testDatabase();
  const tries: string[] = [];
  const register = (jobs: Jobs) =>
    jobs.define<{ name: string }>("greet", async ({ name }) => {
      if (tries.push(name) === 1) throw new Error("not this time");
    });
  const first = await started(database, register);
  await first.jobs.stop();
  await first.book(Date.now(), { name: "world" });

  await started(database, register);

  await expect.poll(() => tries).toEqual(["world", "world"]);
  await expect.poll(() => database.connection.collection("jobs").countDocuments()).toBe(0);
});

test("a job that ends just as Agenda checks on it is not reported as failed", async () => {
  const database = await testDatabase();
  const lines: string[] = [];
  async function work() {
    // The check is due 2.5 s in. Blocking past it makes it run during the job's last save.
    await sleep(2000);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  }
  const log = pino({}, { write: (line) => lines.push(line) });
  const { book } = await started(database, (jobs) => jobs.define("slow", work), log);

  await book(Date.now(), {});

  await until(async () => (await database.connection.collection("jobs").countDocuments()) === 0);
  expect(lines).toEqual([]);
});
