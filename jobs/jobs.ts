// Agenda as an alarm clock. What is due is kept elsewhere, so a late, lost or repeated job does no harm.
import { setTimeout as sleep } from "node:timers/promises";
import { MongoBackend } from "@agendajs/mongo-backend";
import { Agenda, InMemoryNotificationChannel, type Job } from "agenda";
import { LRUCache } from "lru-cache";
import type { Connection } from "mongoose";
import type { Logger } from "pino";
import { Background } from "../engine/async/background.js";
import { systemClock } from "../engine/async/clock.js";
import type { Quiet } from "../engine/store/quiet.js";

const COLLECTION = "jobs";
/** All alarms share one name, since Agenda's scan sends a command for each name. */
const JOB = "alarm";
/** How soon the job of a dead process is run by another. */
const LOCK_LIFETIME = 5000;
const SCAN_INTERVAL = 1000;
/** Agenda starts about one job in six a scan late, so an alarm's job comes this early and waits out the rest. */
const HEAD_START = SCAN_INTERVAL + 100;
const [SWEEP_INTERVAL, QUIET_SWEEP_INTERVAL] = [5000, 15_000];
/** A time further off needs no job yet: a sweep comes first. */
const HORIZON = 2 * QUIET_SWEEP_INTERVAL;
/** The pause before looking again at something that was due and is still due. */
const RECHECK_AFTER = 250;

/** What Agenda's watchdog says if it looks while a job that has finished is being saved. */
const FALSE_ALARM = /no lockedAt date found/;

/** Register jobs before `start`. Any job may run twice, and in any process, so its work has to be idempotent. */
export class Jobs {
  private readonly agenda: Agenda;
  private readonly connection: Connection;
  private readonly quiet: Quiet;
  private readonly alarms = new Map<string, () => Promise<void>>();
  private readonly waits = new Set<Promise<unknown>>();
  /** While MongoDB is down, every scan fails in the same way. */
  private readonly reported = new LRUCache<string, true>({ max: 100, ttl: 60_000 });
  private readonly background = new Background(systemClock, (error) => this.report(error));
  private isStarted = false;

  constructor(
    { connection, quiet }: { connection: Connection; quiet: Quiet },
    private readonly logger: Logger,
  ) {
    this.connection = connection;
    this.quiet = quiet;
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
      defaultLockLimit: 1000,
      defaultConcurrency: 1000,
      maxConcurrency: 1000,
      removeOnComplete: true,
    });
    this.agenda.on("error", (error) => {
      if (!FALSE_ALARM.test(String(error))) this.report(error);
    });
    this.agenda.define(JOB, ({ attrs: { data } }: Job<{ name: string; at: number }>) => {
      const wait = this.ringAt(data.name, data.at).finally(() => this.waits.delete(wait));
      this.waits.add(wait);
      return wait;
    });
  }

  /** At the start, and then at the first sweep after each interval. */
  every(name: string, interval: number, work: () => Promise<unknown>): void {
    let dueAt = 0;
    this.alarm(name, async () => {
      if (Date.now() < dueAt) return undefined;
      dueAt = Date.now() + interval;
      await work();
    });
  }

  /**
   * `work` does all that is due and returns the next due time. Call the returned function after storing
   * a due time. `work` also runs at the start and at every sweep, which covers a lost job.
   */
  alarm(name: string, work: () => Promise<number | undefined>): (at: number) => Promise<void> {
    let booked = 0;
    const book = async (at: number): Promise<void> => {
      const now = Date.now();
      if (at <= now) return this.ring(name);
      // An earlier job that is still to come will learn of this time from `work`.
      if (at > now + HORIZON || (now < booked && booked <= at)) return;
      await this.agenda.schedule(new Date(at - HEAD_START), JOB, { name, at });
      booked = at;
    };
    this.alarms.set(name, async () => {
      const began = Date.now();
      const next = await work();
      if (next !== undefined) await book(next <= began ? Date.now() + RECHECK_AFTER : next);
    });
    return book;
  }

  async start(): Promise<void> {
    await this.connection.collection(COLLECTION).createIndex({ name: 1, nextRunAt: 1 });
    this.isStarted = true;
    await this.agenda.start();
    const isDue = this.quiet.pace(QUIET_SWEEP_INTERVAL);
    this.background.start("sweep", async () => {
      for (; ; await this.background.sleep(SWEEP_INTERVAL))
        if (isDue()) for (const name of this.alarms.keys()) this.ring(name);
    });
  }

  async stop(): Promise<void> {
    await this.agenda.stop(false);
    await Promise.all(this.waits);
    await this.background.stop();
  }

  private async ringAt(name: string, at: number): Promise<void> {
    while (Date.now() < at) await sleep(at - Date.now());
    this.ring(name);
  }

  /** A failure is left to the next sweep. */
  private ring(name: string): void {
    const work = this.alarms.get(name);
    if (work && this.isStarted)
      this.background.start(`ring ${name}`, () => work().catch((error: unknown) => this.report(error, name)));
  }

  private report(error: unknown, job?: string): void {
    const key = `${job}/${String(error)}`;
    if (this.background.signal.aborted || this.reported.has(key)) return;
    this.reported.set(key, true);
    this.logger.warn({ err: error, job }, "A background job failed and will run again");
  }
}
