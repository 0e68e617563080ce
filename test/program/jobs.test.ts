import { MongoJobRepository } from "@agendajs/mongo-backend";
import { Agenda } from "agenda";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Database } from "../../engine/store/database.js";
import { Quiet } from "../../engine/store/quiet.js";
import { Jobs } from "../../jobs/jobs.js";
import { testDatabase } from "../support/database.js";
import { until } from "../support/wait.js";

async function started<Booking>(
  database: Database,
  register: (jobs: Jobs) => Booking,
  log = pino({ level: "silent" }),
) {
  const jobs = new Jobs({ ...database, quiet: new Quiet(database.connection) }, log);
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

test("due times that got no job are found by the next process", async () => {
  const database = await testDatabase();
  const { due, work } = dueTimes();
  const first = await started(database, (jobs) => jobs.alarm("wake", work));
  await first.jobs.stop();
  const later = Date.now() + 25_000;
  due.add(Date.now()).add(later);

  await started(database, (jobs) => jobs.alarm("wake", work));

  await until(() => database.connection.collection("jobs").findOne({ "data.at": later }));
  expect([...due]).toEqual([later]);
});

test("a due time whose job was lost is found by a process that is running", async () => {
  const database = await testDatabase();
  const { due, work } = dueTimes();
  const looks = vi.fn(work);
  await started(database, (jobs) => jobs.alarm("wake", looks));
  await until(() => looks.mock.calls.length);

  due.add(Date.now());

  await expect.poll(() => due.size).toBe(0);
});

test("a job that ends just as Agenda checks on it is not reported as failed", async () => {
  const emit = vi.spyOn(Agenda.prototype, "emit");
  const errors = () => emit.mock.calls.flatMap(([event, error]) => (event === "error" ? String(error) : []));
  // A job's last save, which lifts its lock, is held up until Agenda has checked on it.
  // oxlint-disable-next-line typescript/unbound-method -- It is called with its `this` below.
  const { saveJobState } = MongoJobRepository.prototype;
  vi.spyOn(MongoJobRepository.prototype, "saveJobState").mockImplementation(async function (
    this: MongoJobRepository,
    job,
    ...more
  ) {
    if (!job.lockedAt) await until(() => errors().length);
    return saveJobState.call(this, job, ...more);
  });
  onTestFinished(() => void vi.restoreAllMocks());
  const lines: string[] = [];
  const log = pino({}, { write: (line) => lines.push(line) });

  const { book } = await started(await testDatabase(), (jobs) => jobs.alarm("quick", async () => {}), log);
  await book(Date.now() + 500);

  await expect.poll(errors).toEqual([expect.stringContaining("no lockedAt date found")]);
  expect(lines).toEqual([]);
});
