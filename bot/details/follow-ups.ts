// Follow-ups that wait for their time.
import type { Connection, Model } from "mongoose";
import { readRun } from "../../engine/queries/runs.js";
import { type Refusal, refuse } from "../../engine/rules/commands.js";
import type { Started } from "../../engine/engine.js";
import { isPassing } from "../../engine/runtime/starting.js";
import { modelOf, ofRun } from "../../engine/store/database.js";
import { parseJson, stringifyJson } from "../../engine/workflow/json-text.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { noteOf, sendDirect } from "../private-note.js";
import type { Services } from "../services.js";
import { type Alarm, RETRY_DELAY } from "./alarm.js";
import { linkedRequest, successorOf } from "./linked.js";

export interface FollowUpRecord {
  /** `run/identity of the form`. It is also the start's key, so two processes start one run. */
  _id: string;
  run: string;
  user: string;
  dueAt: number;
  /** JSON of `Wish`; it goes when the run is deleted. */
  wish?: string;
  /** Why it did not start, kept until its owner has been told. */
  refusal?: Refusal;
}

interface Wish {
  inputs: JsonObject;
  message?: string;
}

const BATCH_SIZE = 20;

export class ScheduledFollowUps {
  private readonly records: Model<FollowUpRecord>;
  private readonly wakeAt: (at: number) => Promise<void>;

  constructor(
    private readonly services: Services,
    connection: Connection,
    alarm: Alarm,
  ) {
    this.records = modelOf(connection, "followUps", [[{ dueAt: 1 }]]);
    this.wakeAt = alarm("follow-ups", () => this.startDue());
    // The follow-ups of a deleted run fall due at once, so that their owners are told that they will not start.
    services.engine.onDelete(async (run) => {
      await this.records.updateMany({ _id: ofRun(run) }, { $set: { dueAt: 0 }, $unset: { wish: 1 } });
    });
  }

  async add(
    id: string,
    { run, user, dueAt }: Pick<FollowUpRecord, "run" | "user" | "dueAt">,
    wish: Wish,
  ): Promise<void> {
    const record = { run, user, dueAt, wish: stringifyJson(wish) };
    await this.records.updateOne({ _id: `${run}/${id}` }, { $set: record }, { upsert: true });
    await this.wakeAt(dueAt);
  }

  of(run: string): Promise<FollowUpRecord[]> {
    return this.records
      .find({ _id: ofRun(run), refusal: { $exists: false } })
      .sort({ dueAt: 1 })
      .lean<FollowUpRecord[]>()
      .exec();
  }

  /** False if it has fallen due, is gone, or is not that user's. */
  async callOff(_id: string, user?: string): Promise<boolean> {
    const waiting = { _id, dueAt: { $gt: Date.now() }, ...(user && { user }) };
    return (await this.records.deleteOne(waiting)).deletedCount > 0;
  }

  private async startDue(): Promise<number | undefined> {
    const soonest = await this.records.find().sort({ dueAt: 1 }).limit(BATCH_SIZE).lean<FollowUpRecord[]>();
    await Promise.all(
      soonest.filter(({ dueAt }) => dueAt <= Date.now()).map((record) => this.settle(record)),
    );
    return soonest[0]?.dueAt;
  }

  private async settle(record: FollowUpRecord): Promise<void> {
    const { _id, run, user, dueAt } = record;
    const later = { dueAt: Date.now() + RETRY_DELAY };
    const result =
      record.refusal ??
      (await this.start(record).catch((error: unknown) => {
        this.services.logger.warn({ err: error, run }, "A follow-up could not start and will be tried again");
        return refuse("unavailable", "");
      }));
    const refusal = result.ok ? undefined : result;
    if (refusal && isPassing(refusal)) {
      await this.records.updateOne({ _id }, { $set: later });
      return;
    }
    if (refusal) {
      // One process gets to tell, and if it fails the record falls due again.
      const { matchedCount } = await this.records.updateOne({ _id, dueAt }, { $set: { ...later, refusal } });
      if (matchedCount === 0) return;
      await sendDirect(
        this.services,
        user,
        noteOf(`Your scheduled follow-up of run ${run} did not start. ${refusal.message}`),
      );
    }
    await this.records.deleteOne({ _id });
  }

  /** The person's rights are those of now, not those of when they asked. */
  private async start({ _id, run, user, wish }: FollowUpRecord): Promise<Started> {
    const { engine, directory } = this.services;
    const actor = await directory.actor(user);
    const state = actor && (await readRun(engine, actor, run));
    if (!state || !wish)
      return engine.refuseStart(
        user,
        _id,
        refuse("not_found", "That run was deleted, or you are no longer one of its participants."),
      );
    const today = await successorOf(this.services, state, actor);
    if ("ok" in today) return engine.refuseStart(user, _id, today);
    const wanted = { kind: "follow_up", ...(parseJson(wish) as Wish) } as const;
    const request = await linkedRequest(this.services, { state, actor, today }, wanted);
    return engine.start({ ...request, key: _id });
  }
}
