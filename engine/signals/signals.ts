import { createHash, randomUUID } from "node:crypto";
import type { Model } from "mongoose";
import type { Engine } from "../engine.js";
import { type Refusal, refuse } from "../rules/commands.js";
import { type Actor, isAdmin } from "../rules/people.js";
import { createRedactor, type Redactor } from "../secrets.js";
import { digestWith } from "../store/audit-rows.js";
import { stringifyJson } from "../workflow/json-text.js";
import type { Json } from "../workflow/types.js";
import { Matcher } from "./matcher.js";
import { openSignalRecords, type SignalRecord, unexpired } from "./records.js";
import type { Database } from "../store/database.js";

export interface Signal {
  name: string;
  key: string;
  payload: Json;
}

const KEPT_FOR = 24 * 3600_000;
const MOST_UNMATCHED = 10_000;

export class Signals {
  /** Set by whoever calls `match`; called once there is something to match. */
  onArrival: () => void = () => {};
  private readonly matcher: Matcher;
  private readonly redactor: Redactor;

  private constructor(
    engine: Engine,
    private readonly database: Database,
    private readonly records: Model<SignalRecord>,
  ) {
    this.matcher = new Matcher(engine, database.requests, records);
    this.redactor = createRedactor(engine.config.secrets);
    engine.events.on("committed", (_state, events) => {
      if (events.some((event) => event.type === "request_opened" && event.request.kind === "signal"))
        this.onArrival();
    });
  }

  static async open(engine: Engine, database: Database): Promise<Signals> {
    return new Signals(engine, database, await openSignalRecords(database));
  }

  /** Resolves once the signal is stored. `isSame` is false if the key was used for another signal. */
  async send(
    { id: sender }: Actor,
    given: Signal,
    idempotencyKey: string = randomUUID(),
  ): Promise<{ ok: true; signal: SignalRecord; isSame: boolean } | Refusal> {
    const { name, key, payload } = this.redactor.json(given);
    const _id = createHash("sha256").update(`${sender}\n${idempotencyKey}`).digest("hex").slice(0, 24);
    const unmatched = await this.records.countDocuments({ sender, status: "unmatched" });
    if (unmatched >= MOST_UNMATCHED && !(await this.records.exists({ _id }))) {
      return refuse(
        "rate_limited",
        `You have ${MOST_UNMATCHED} signals that no run has taken, which is the limit. Each expires after 24 hours; GET /api/signals lists them.`,
      );
    }
    const sentAt = Date.now();
    const digest = digestWith(this.database.digestKey)({ name, key, payload });
    const fresh = {
      name,
      key,
      sender,
      sentAt,
      digest,
      payload: stringifyJson(payload),
      expiresAt: new Date(sentAt + KEPT_FOR),
      status: "unmatched",
      mark: randomUUID(),
    };
    const signal = (await this.records
      .findOneAndUpdate({ _id }, { $setOnInsert: fresh }, { upsert: true, returnDocument: "after" })
      .lean()) as SignalRecord;
    if (signal.mark) this.onArrival();
    return { ok: true, signal, isSame: signal.digest === digest };
  }

  /** Returns when to do so again, if that is before the next arrival. */
  async match(): Promise<number | undefined> {
    return (await this.matcher.matchArrivals()) ? Date.now() : undefined;
  }

  async get(viewer: Actor, _id: string): Promise<SignalRecord | undefined> {
    return (await this.records.findOne({ _id, ...visibleTo(viewer) }).lean()) ?? undefined;
  }

  /** Newest first. */
  unmatched(
    viewer: Actor,
    limit: number,
    where: Partial<Omit<Signal, "payload">> = {},
  ): Promise<SignalRecord[]> {
    return this.records
      .find({ ...where, status: "unmatched", ...visibleTo(viewer) })
      .sort({ sentAt: -1 })
      .limit(limit)
      .lean<SignalRecord[]>()
      .exec();
  }
}

const visibleTo = (viewer: Actor): object => ({
  ...unexpired(),
  ...(!isAdmin(viewer) && { sender: viewer.id }),
});
