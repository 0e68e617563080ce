// Events from outside. Each is stored first, then matched with the triggers, then handled in its key's queue.
import { randomUUID } from "node:crypto";
import debounce from "es-toolkit/compat/debounce";
import { type Connection, mongo } from "mongoose";
import { Background } from "../async/background.js";
import { systemClock } from "../async/clock.js";
import type { Engine } from "../engine.js";
import type { Refusal } from "../rules/commands.js";
import { createRedactor, type Redactor } from "../secrets.js";
import { eventTriggersOf } from "../workflow/event-triggers.js";
import { parseJson, stringifyJson } from "../workflow/json-text.js";
import type { Workflow } from "../workflow/types.js";
import { asSentence } from "../workflow/suggest.js";
import { listensTo, type Match, matchesOf, type Payload, type Sender } from "./match.js";
import { isDuplicate, Queues } from "./queues.js";
import { type DeliveryRecord, type Handling, idOf, type Records, recordsIn, UNMATCHED } from "./records.js";

export interface Arrival extends Payload {
  sender: Sender;
  /** The sender's own id for it, by which a repeat is known. */
  id?: string;
  postedAt?: number;
}

const MATCHED_AT_ONCE = 100;
const TELLING_TIME = 30_000;

export class Deliveries {
  private readonly records: Records;
  private readonly queues: Queues;
  private readonly redactor: Redactor;
  private readonly background: Background;
  /** In a burst the senders are answered first, and the matching waits for a lull. */
  private readonly matchSoon = debounce(() => this.work(UNMATCHED), 50, { maxWait: 2000 });

  /** Without `tell` it only stores events, and leaves them to a server. */
  constructor(
    private readonly engine: Engine,
    connection: Connection,
    private readonly tell?: (user: string, text: string) => Promise<void>,
  ) {
    this.records = recordsIn(connection);
    this.redactor = createRedactor(engine.config.secrets);
    this.queues = new Queues(engine, this.records, (match, refusal) => this.noteRefusal(match, refusal));
    this.background = new Background(systemClock, (error) =>
      engine.logger.warn({ err: error }, "An event will be tried again"),
    );
    engine.events.on("committed", ({ workflow, environment, trigger }, events) => {
      if (trigger?.key !== undefined && events.some(({ type }) => type === "run_finished"))
        this.work(queueOf({ workflow: workflow.name, environment: environment.name, key: trigger.key }));
    });
    engine.onRetry(async ({ workflow, environment, trigger }, run, start) => {
      if (trigger?.key === undefined) return start();
      const queue = queueOf({ workflow: workflow.name, environment: environment.name, key: trigger.key });
      return this.queues.handOver(queue, run, start).finally(() => this.work(queue));
    });
    engine.onDelete(async (run) => {
      await this.records.queues.updateMany(
        { run, inHand: { $exists: false } },
        { $unset: { run: 1 }, $set: { idleSince: new Date() } },
      );
    });
  }

  /** Resolves once the event is stored. */
  async receive({
    sender,
    id,
    postedAt,
    event,
    headers,
  }: Arrival): Promise<{ id: string; isRepeat: boolean }> {
    const _id = idOf(sender, id ?? randomUUID());
    const isRepeat = await this.records.deliveries
      .insertOne({
        _id,
        sender,
        postedAt,
        receivedAt: Date.now(),
        // MongoDB replaces an empty timestamp with its own.
        order: new mongo.Timestamp({ t: 0, i: 0 }),
        payload: stringifyJson(this.redactor.json({ event, headers })),
        open: [UNMATCHED],
      })
      .then(
        () => false,
        (error: unknown) => isDuplicate(error) || Promise.reject(error),
      );
    this.matchSoon();
    return { id: _id, isRepeat };
  }

  async isAwaited(sender: Sender): Promise<boolean> {
    const active = await this.engine.library.active();
    return active.some(({ workflow }) => eventTriggersOf(workflow).some((one) => listensTo(one, sender)));
  }

  /** Takes up what waits, and what another process has left. */
  async sweep(): Promise<undefined> {
    const open = await this.records.deliveries.distinct("open", { open: { $gt: "" } });
    for (const queue of open) this.work(queue);
    this.background.start("refusals", () => this.tellRefusals());
  }

  stop(): Promise<void> {
    return this.background.stop();
  }

  /** Newest first. */
  recent(limit: number): Promise<DeliveryRecord[]> {
    return this.records.deliveries
      .find({}, { projection: { payload: 0 }, sort: { order: -1 }, limit })
      .toArray();
  }

  private work(queue: string): void {
    if (!this.tell) return;
    const { background } = this;
    background.start(queue, () =>
      queue === UNMATCHED ? this.matchNext() : this.queues.drain(queue, background.signal),
    );
  }

  /** The writes are in order, so no event is in a queue before one that was stored earlier. */
  private async matchNext(): Promise<void> {
    const { deliveries } = this.records;
    const next = await deliveries
      .find({ open: UNMATCHED }, { sort: { order: 1 }, limit: MATCHED_AT_ONCE })
      .toArray();
    if (!next.length) return;
    const workflows = (await this.engine.library.active()).map(({ workflow }) => workflow);
    const matched = next.map((delivery) => ({
      _id: delivery._id,
      handlings: this.handlingsOf(delivery, workflows),
    }));
    await deliveries.bulkWrite(
      matched.map(({ _id, handlings }) => {
        const open = Object.keys(handlings);
        const update = open.length
          ? { $set: { handlings, open } }
          : { $set: { handlings, open, doneAt: new Date() }, $unset: { payload: true as const } };
        return { updateOne: { filter: { _id, open: UNMATCHED }, update } };
      }),
    );
    for (const { handlings } of matched) for (const queue of Object.keys(handlings)) this.work(queue);
    if (next.length === MATCHED_AT_ONCE) this.work(UNMATCHED);
  }

  private handlingsOf(
    { sender, payload = "" }: DeliveryRecord,
    workflows: Workflow[],
  ): Record<string, Handling> {
    const parsed = parseJson(payload) as Payload;
    const matches = workflows.flatMap((workflow) => matchesOf(this.engine.config, workflow, sender, parsed));
    return Object.fromEntries(
      matches.map((match) => {
        const { workflow, key, cancels } = match;
        return [queueOf(match), { workflow, key, isCanceling: !!cancels, match: stringifyJson(match) }];
      }),
    );
  }

  private async noteRefusal({ workflow, user }: Match, { code, message }: Refusal): Promise<void> {
    const text = `An event did not start ${workflow} as ${user}. It was told: ${asSentence(message)} More refusals of this kind within the hour are only listed in Operations.`;
    const { upsertedCount } = await this.records.refusals.updateOne(
      { _id: idOf(workflow, user, code) },
      { $setOnInsert: { at: new Date(), user, text, tryAt: 0 } },
      { upsert: true },
    );
    if (!upsertedCount) return;
    this.engine.logger.warn(text);
    this.background.start("refusals", () => this.tellRefusals());
  }

  /** A try that fails, or whose process dies, is taken up again after `TELLING_TIME`. */
  private async tellRefusals(): Promise<void> {
    const { refusals } = this.records;
    for (;;) {
      const now = Date.now();
      const due = await refusals.findOneAndUpdate(
        { tryAt: { $lte: now } },
        { $set: { tryAt: now + TELLING_TIME } },
      );
      if (!due) return;
      await this.tell?.(due.user, due.text);
      await refusals.updateOne({ _id: due._id }, { $unset: { tryAt: 1 } });
    }
  }
}

const queueOf = ({ workflow, environment, key }: Pick<Match, "workflow" | "environment" | "key">): string =>
  idOf(workflow.toLowerCase(), environment, key);
