// Agenda as an alarm clock. What is due is kept elsewhere, so a late, lost or repeated job does no harm.
import { setTimeout as sleep } from "node:timers/promises";
import { MongoBackend } from "@agendajs/mongo-backend";
import { Agenda, InMemoryNotificationChannel, type Job } from "agenda";
import { LRUCache } from "lru-cache";
import type { Connection } from "mongoose";
import type { Logger } from "pino";
import { Background } from "../engine/async/background.js";
import { systemClock } from "../engine/async/clock.js";

const COLLECTION = "jobs";
/** How soon the job of a dead process is run by another. */
const LOCK_LIFETIME = 5000;
const SCAN_INTERVAL = 500;
/** Agenda starts about one job in six a scan late, so an alarm's job comes this early and waits out the rest. */
const HEAD_START = SCAN_INTERVAL + 100;
const SWEEP_INTERVAL = 5000;
/** A time further off needs no job yet: several sweeps come first. */
const HORIZON = 6 * SWEEP_INTERVAL;
/** The pause before looking again at something that was due and is still due. */
const RECHECK_AFTER = 250;

/** What Agenda's watchdog says if it looks while a job that has finished is being saved. */
const FALSE_ALARM = /no lockedAt date found/;

/** Register jobs before `start`. Any job may run twice, so its work has to be idempotent. */
export class Jobs {
  private readonly agenda: Agenda;
  private readonly atStart: (() => Promise<unknown>)[] = [];
  private readonly running = new Set<Promise<unknown>>();
  /** While MongoDB is down, every scan fails in the same way. */
  private readonly reported = new LRUCache<string, true>({ max: 100, ttl: 60_000 });
  private readonly alarms = new Background(systemClock, (error) => this.report(error));
  private isStopped = false;

  constructor(
    { connection }: { connection: Connection },
    private readonly logger: Logger,
  ) {
    this.agenda = new Agenda({
      backend: new MongoBackend({
        mongo: connection.getClient().db(connection.name),
        collection: COLLECTION,
        // Agenda would build it in its constructor, where nothing can catch a failure.
        ensureIndex: false,
      }),
      notificationChannel: new InMemoryNotificationChannel(),
      processEvery: SCAN_INTERVAL,
      defaultLockLifetime: LOCK_LIFETIME,
      // Equal, so that no job waits for a slot while its lock runs out.
      defaultLockLimit: 200,
      defaultConcurrency: 200,
      maxConcurrency: 10_000,
      removeOnComplete: true,
    });
    this.agenda.on("error", (error) => {
      if (!FALSE_ALARM.test(String(error))) this.report(error);
    });
    this.atStart.push(() => connection.collection(COLLECTION).createIndex({ name: 1, nextRunAt: 1 }));
  }

  /** Once in each interval, across all processes. */
  every(name: string, interval: number, work: () => Promise<unknown>): void {
    this.define(name, () => work().catch((error: unknown) => this.report(error, name)));
    this.atStart.push(() => this.agenda.every(interval, name));
  }

  /**
   * `work` does all that is due and returns the next due time. Call the returned function after storing
   * a due time. `work` also runs at the start and every few seconds, which covers a lost job.
   */
  alarm(name: string, work: () => Promise<number | undefined>): (at: number) => Promise<void> {
    let booked = 0;
    const book = async (at: number): Promise<void> => {
      const now = Date.now();
      // An earlier job that is still to come will learn of this time from `work`.
      if (at > now + HORIZON || (now < booked && booked <= at)) return;
      await this.agenda.schedule(new Date(at - HEAD_START), name, { at });
      booked = at;
    };
    const ring = async (): Promise<void> => {
      const began = Date.now();
      const next = await work();
      if (next !== undefined) await book(next <= began ? Date.now() + RECHECK_AFTER : next);
    };
    this.define(name, async ({ at }: { at: number }) => {
      while (Date.now() < at) await sleep(at - Date.now());
      // A failure is left to the next sweep. The job waits, so that it stays locked while the work goes on.
      this.alarms.start(name, () => ring().catch((error: unknown) => this.report(error, name)));
      await this.alarms.finished(name);
    });
    this.atStart.push(
      () => this.agenda.every(SWEEP_INTERVAL, name, { at: 0 }),
      () => book(Date.now()),
    );
    return book;
  }

  async start(): Promise<void> {
    await this.agenda.start();
    await Promise.all(this.atStart.map((begin) => begin()));
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.agenda.stop(false);
    await Promise.allSettled(this.running);
  }

  private define<Data>(name: string, work: (data: Data) => Promise<unknown>): void {
    const run = async (job: Job<Data>): Promise<void> => {
      const keepLock = (): void => void job.touch().catch((error: unknown) => this.report(error, name));
      const working = work(job.attrs.data);
      const timer = setInterval(keepLock, LOCK_LIFETIME / 3);
      this.running.add(working);
      await working.finally(() => {
        clearInterval(timer);
        this.running.delete(working);
      });
    };
    this.agenda.define(name, run);
  }

  private report(error: unknown, job?: string): void {
    const key = `${job}/${String(error)}`;
    if (this.isStopped || this.reported.has(key)) return;
    this.reported.set(key, true);
    this.logger.warn({ err: error, job }, "A background job failed and will run again");
  }
}
