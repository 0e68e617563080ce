// Starts the runs of published schedules. Any process may do so at any time: a start's key makes it one run.
import type { Connection, mongo } from "mongoose";
import type { Engine } from "../engine.js";
import { keyOf } from "../library/records.js";
import type { Published } from "../ports.js";
import type { Refusal } from "../rules/commands.js";
import { isPassing } from "../runtime/starting.js";
import type { Schedule } from "../workflow/types.js";
import { latestDue, nextDue, type Timing } from "./times.js";

export interface Fire {
  /** The first of the due times that it stands for, which after downtime is before `dueAt`. */
  firstDueAt: number;
  dueAt: number;
  isLate: boolean;
  run?: string;
  /** Why no run started. */
  refusal?: string;
}

interface ScheduleRecord {
  _id: string;
  /** Nothing is left to do for any time up to this. It begins as the time when the schedule was first seen. */
  doneUntil: number;
  /** Newest first. */
  fires: Fire[];
  /** The refusal that people were last told of. */
  told?: { refusal: string; at: number; isLock: boolean } | null;
  /** Stored with the fire, and kept until everyone has been told. */
  untold?: { refusal: Refusal; reached: string[]; tryAt: number };
}

export interface ActiveSchedule extends Schedule, Timing {
  id: string;
  timezone: string;
  published: Published;
}

export interface ScheduleStatus extends ActiveSchedule {
  nextAt: number;
  fires: Fire[];
}

/** Tells those who are not yet `reached`, and yields each of them once they are. */
export type OnRefusal = (
  schedule: ActiveSchedule,
  refusal: Refusal,
  reached: string[],
) => AsyncIterable<string>;

const FIRES_KEPT = 10;
const LATE_AFTER = 30_000;
const RETRY_AFTER = 5000;
const TELLING_TIME = 30_000;
const TELL_AGAIN_AFTER = 24 * 3600_000;

export class Schedules {
  private readonly records: mongo.Collection<ScheduleRecord>;
  private readonly upSince = Date.now();

  constructor(
    private readonly engine: Engine,
    connection: Connection,
    private readonly onRefusal: OnRefusal,
  ) {
    this.records = connection.getClient().db(connection.name).collection("schedules");
  }

  async list(): Promise<ScheduleStatus[]> {
    const [records, active] = await Promise.all([this.stored(), this.active()]);
    return active.map((schedule) => {
      const { doneUntil = Date.now(), fires = [] } = records.get(schedule.id) ?? {};
      return { ...schedule, fires, nextAt: nextDue(schedule, doneUntil) };
    });
  }

  /** Follows the library, fires what is due, and returns when to look again. */
  async fireDue(now = Date.now()): Promise<number | undefined> {
    // In this order, so that a record which another process has just added is not taken for a leftover.
    const records = await this.stored();
    const active = await this.active();
    const ids = new Set(active.map(({ id }) => id));
    const gone = [...records.keys()].filter((id) => !ids.has(id));
    if (gone.length) await this.records.deleteMany({ _id: { $in: gone } });

    const looks = active.map((schedule) =>
      this.look(schedule, records.get(schedule.id), now).catch((error: unknown) => {
        this.engine.logger.warn({ err: error, schedule: schedule.id }, "A schedule will be tried again");
        return now + RETRY_AFTER;
      }),
    );
    const next = active.length ? Math.min(...(await Promise.all(looks))) : undefined;
    await this.tellUntold(active, now);
    return next;
  }

  /** A try that fails, or whose process dies, is taken up again after `TELLING_TIME`. */
  private async tellUntold(active: ActiveSchedule[], now: number): Promise<void> {
    try {
      for (;;) {
        const { _id, untold } =
          (await this.records.findOneAndUpdate(
            { "untold.tryAt": { $lte: now } },
            { $set: { "untold.tryAt": now + TELLING_TIME } },
          )) ?? {};
        const schedule = active.find(({ id }) => id === _id);
        if (!schedule || !untold) return;
        const ours = { _id, "untold.tryAt": now + TELLING_TIME };
        for await (const user of this.onRefusal(schedule, untold.refusal, untold.reached))
          await this.records.updateOne(ours, { $push: { "untold.reached": user } });
        await this.records.updateOne(ours, { $unset: { untold: "" } });
      }
    } catch (error) {
      this.engine.logger.warn({ err: error }, "Word of a refused schedule will be sent again");
    }
  }

  private async stored(): Promise<Map<string, ScheduleRecord>> {
    const records = await this.records.find().toArray();
    return new Map(records.map((record) => [record._id, record]));
  }

  /** A new version that keeps a schedule's time and person keeps the schedule, with its history. */
  private async active(): Promise<ActiveSchedule[]> {
    const { library, config } = this.engine;
    const twins = new Map<string, number>();
    return (await library.active()).flatMap((published) =>
      published.workflow.schedules.map((schedule) => {
        const { cron, timezone = config.timezone, as } = schedule;
        const name = [keyOf(published.workflow.name), cron, schedule.timezone, as].join("|");
        twins.set(name, (twins.get(name) ?? 0) + 1);
        return { ...schedule, timezone, published, id: `${name}|${twins.get(name)}` };
      }),
    );
  }

  private async look(
    schedule: ActiveSchedule,
    record: ScheduleRecord | undefined,
    now: number,
  ): Promise<number> {
    if (!record) {
      const fresh = { doneUntil: now, fires: [] };
      await this.records.updateOne({ _id: schedule.id }, { $setOnInsert: fresh }, { upsert: true });
    }
    const firstDueAt = nextDue(schedule, record?.doneUntil ?? now);
    if (!record || firstDueAt > now) return firstDueAt;
    const dueAt = latestDue(schedule, firstDueAt, now);
    const isLate = dueAt > firstDueAt || dueAt < this.upSince || now - dueAt > LATE_AFTER;
    return nextDue(schedule, await this.fire(schedule, record, { firstDueAt, dueAt, isLate }, now));
  }

  /** Returns the time up to which the schedule is now done. */
  private async fire(
    schedule: ActiveSchedule,
    record: ScheduleRecord,
    fire: Fire,
    now: number,
  ): Promise<number> {
    const { id, cron, as: user, published: workflow, inputs, channel, environment } = schedule;
    const started = await this.engine.start({
      user,
      workflow,
      inputs,
      channel,
      environment,
      source: "schedule",
      schedule: { cron, dueAt: fire.dueAt, isLate: fire.isLate },
      // Every process agrees on the first due time, however late each of them looks.
      key: `schedule/${id}/${fire.firstDueAt}`,
    });
    if (!started.ok) {
      if (isPassing(started)) throw new Error(started.message);
      const refusal = started.message;
      const isNews = record.told?.refusal !== refusal || now - record.told.at >= TELL_AGAIN_AFTER;
      const told = isNews ? { refusal, at: now, isLock: started.code === "conflict" } : record.told;
      const untold = { refusal: started, reached: [], tryAt: 0 };
      await this.note(record, { ...fire, refusal }, { told, ...(isNews && { untold }) });
      return fire.dueAt;
    }
    const { dueAt, isLate } = (started.isRepeat && (await this.engine.read(started.run))?.schedule) || fire;
    const fired = { ...fire, dueAt, isLate, run: started.run };
    // A lock that every other fire meets is not news each time.
    const told = record.told?.isLock ? record.told : null;
    if (!(await this.note(record, fired, { told }))) await this.correct(id, fired);
    return dueAt;
  }

  /** False if another process has noted this fire. */
  private async note(
    { _id, doneUntil, fires }: ScheduleRecord,
    fire: Fire,
    word: Pick<ScheduleRecord, "told" | "untold">,
  ): Promise<boolean> {
    const record = { doneUntil: fire.dueAt, fires: [fire, ...fires].slice(0, FIRES_KEPT), ...word };
    return (await this.records.updateOne({ _id, doneUntil }, { $set: record })).matchedCount > 0;
  }

  /** A key belongs to a user's id, so it does not bind a process that found nobody at the `as` email. */
  private async correct(_id: string, fire: Fire): Promise<void> {
    await this.records.updateOne(
      { _id, "fires.firstDueAt": fire.firstDueAt },
      { $set: { "fires.$": fire }, $max: { doneUntil: fire.dueAt } },
    );
  }
}
