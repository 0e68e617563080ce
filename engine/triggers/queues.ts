// Handles the events of a key in order. Which events are next, and which run they find, is stored before
// any is handled. Each step after that gives the same answer however often it is taken, so any number of
// processes may work on one key, and any of them may die.
import { randomUUID } from "node:crypto";
import { mongo } from "mongoose";
import type { Engine } from "../engine.js";
import { type Refusal, refuse } from "../rules/commands.js";
import { isPassing, type Started } from "../runtime/starting.js";
import { parseJson } from "../workflow/json-text.js";
import { type Match, noticeOf, originOf, type Payload, type Sender } from "./match.js";
import type { DeliveryRecord, Handling, Outcome, QueueRecord, Records } from "./records.js";

const AT_ONCE = 25;
const STARTING_TIME = 60_000;

export const isDuplicate = (error: unknown): boolean =>
  error instanceof mongo.MongoServerError && error.code === 11000;

const isHeld = (queue: QueueRecord | null): boolean => (queue?.heldUntil ?? 0) > Date.now();

export class Queues {
  constructor(
    private readonly engine: Engine,
    private readonly records: Records,
    private readonly onRefusal: (match: Match, refusal: Refusal) => Promise<void>,
  ) {}

  /** Resolves when the queue is empty, or its first event has to wait. */
  async drain(_id: string, signal: AbortSignal): Promise<void> {
    const { queues, deliveries } = this.records;
    while (!signal.aborted) {
      const queue = await queues.findOne({ _id });
      if (isHeld(queue)) return;
      if (queue?.inHand) {
        if (!(await this.handleAll(queue, queue.inHand))) return;
        continue;
      }
      const next = await deliveries
        .find({ open: _id }, { projection: { _id: 1 }, sort: { order: 1 }, limit: AT_ONCE })
        .toArray();
      if (!next.length) return;
      const taken = { version: randomUUID(), inHand: next.map((delivery) => delivery._id) };
      await queues
        .updateOne(
          { _id, version: queue?.version ?? "" },
          { $set: taken, $unset: { idleSince: 1 } },
          { upsert: !queue },
        )
        .catch((error: unknown) => isDuplicate(error) || Promise.reject(error));
    }
  }

  /** Makes `run` the key's one run, so that the key's later events join or cancel it. */
  async handOver(_id: string, run: string, start: () => Promise<Started>): Promise<Started> {
    const { queues } = this.records;
    const queue = await queues.findOne({ _id });
    if (queue?.run === run && (await this.engine.read(run))) return start();
    const last = queue?.run === undefined ? undefined : await this.engine.read(queue.run);
    if (last && last.finishedAt === undefined)
      return refuse(
        "conflict",
        "A newer run has this event's key, and a key has one run at a time. Follow that run, or cancel it first.",
      );
    const busy = refuse("unavailable", "An event or another try with this run's key came first. Try again.");
    if (queue?.inHand || isHeld(queue)) return busy;
    const version = randomUUID();
    const held = { version, run, postedAt: queue?.postedAt, heldUntil: Date.now() + STARTING_TIME };
    const isOurs = await queues
      .replaceOne({ _id, version: queue?.version ?? "" }, held, { upsert: true })
      .then(
        () => true,
        (error: unknown) => (isDuplicate(error) ? false : Promise.reject(error)),
      );
    if (!isOurs) return busy;
    const started = await start();
    const after = started.ok ? { run } : { idleSince: new Date() };
    await queues.replaceOne({ _id, version }, { version: randomUUID(), postedAt: held.postedAt, ...after });
    return started;
  }

  /** False if one of them has to wait. */
  private async handleAll(queue: QueueRecord, inHand: string[]): Promise<boolean> {
    const { _id, version } = queue;
    const { queues, deliveries } = this.records;
    const found = await deliveries.find({ _id: { $in: inHand } }, { sort: { order: 1 } }).toArray();
    const writes: mongo.AnyBulkWriteOperation<DeliveryRecord>[] = [];
    let { run, postedAt } = queue;
    let isWaiting = false;
    for (const delivery of found) {
      const handling = delivery.handlings?.[_id];
      if (!handling) continue;
      const { match, outcome: stored } = handling;
      // Posts that were missed are read back later than those that came meanwhile.
      const isOvertaken = (delivery.postedAt ?? Infinity) < (postedAt ?? 0);
      const outcome = match
        ? await this.handle(delivery, parseJson(match) as Match, run, isOvertaken)
        : stored;
      if (!outcome) continue;
      isWaiting = outcome.kind === "waiting";
      if (match && !(isWaiting && stored?.reason === outcome.reason))
        writes.push(noting(delivery._id, _id, handling, outcome));
      if (isWaiting) break;
      if (handling.key === undefined) continue;
      if (outcome.kind === "started") run = outcome.run;
      if (!isOvertaken && (outcome.kind === "started" || handling.isCanceling))
        postedAt = delivery.postedAt ?? postedAt;
    }
    if (writes.length) await deliveries.bulkWrite(writes);
    if (isWaiting) return false;
    const idleSince = run === undefined ? new Date() : undefined;
    await queues.replaceOne({ _id, version }, { version: randomUUID(), run, postedAt, idleSince });
    return true;
  }

  private async handle(
    delivery: DeliveryRecord,
    match: Match,
    run: string | undefined,
    isOvertaken: boolean,
  ): Promise<Outcome> {
    if (isOvertaken) return { kind: "dropped", reason: "A newer post with its key was handled before it." };
    const { engine } = this;
    const { otherwise } = match;
    const payload = parseJson(delivery.payload ?? "") as Payload;
    if (run !== undefined) {
      const told = await engine.tell(run, noticeOf(delivery.sender, payload, match), `event/${delivery._id}`);
      if (told.ok) return { kind: match.cancels ? "canceled" : "joined", run };
      if (told.code !== "closed" && told.code !== "not_found")
        return { kind: "waiting", run, reason: told.message };
    }
    if ("dropped" in otherwise) return { kind: "dropped", reason: otherwise.dropped };
    const last = run === undefined ? undefined : await engine.read(run);
    if (last && last.finishedAt === undefined)
      return { kind: "waiting", run, reason: "It starts a run once the last one with its key has ended." };

    const { user, workflow, environment, channel } = match;
    const key = `event/${delivery._id}/${workflow}/${environment}/${match.key ?? ""}`;
    const started: Started =
      "refusal" in otherwise
        ? refuse("invalid", otherwise.refusal)
        : ((await this.refuseStranger(delivery.sender, user, key)) ??
          (await engine.start({
            user,
            workflow,
            environment,
            channel,
            key,
            inputs: otherwise.inputs,
            ...originOf(delivery.sender, payload, match.key, otherwise.filled),
          })));
    if (started.ok) return { kind: "started", run: started.run };
    if (isPassing(started)) return { kind: "waiting", reason: started.message };
    await this.onRefusal(match, started);
    return { kind: "refused", reason: started.message };
  }

  /** A run is given the post, so its user must be able to read it. Rejects while Slack will not say. */
  private async refuseStranger(sender: Sender, user: string, key: string): Promise<Started | undefined> {
    if ("webhook" in sender) return undefined;
    const { directory } = this.engine;
    const actor = await directory.actor(user);
    if (!actor) return undefined;
    const objection = await directory.objectionTo(sender.channel, actor.id);
    if (!objection || (await directory.isOpenTo(sender.channel, actor))) return undefined;
    const refusal = refuse(
      "forbidden",
      `You cannot read the watched channel ${sender.channel}. ${objection}`,
    );
    return this.engine.refuseStart(actor.id, key, refusal);
  }
}

/** The event itself goes with its last final outcome: from then on only a run's log has it. */
function noting(
  _id: string,
  queue: string,
  { match: _match, ...handling }: Handling,
  outcome: Outcome,
): mongo.AnyBulkWriteOperation<DeliveryRecord> {
  const filter = { _id, open: queue };
  if (outcome.kind === "waiting")
    return { updateOne: { filter, update: { $set: { [`handlings.${queue}.outcome`]: outcome } } } };
  const whileOpen = (value: string, after: string): object => ({ $cond: [{ $size: "$open" }, value, after] });
  const update = [
    {
      $set: {
        open: { $setDifference: ["$open", [queue]] },
        [`handlings.${queue}`]: { $literal: { ...handling, outcome } },
      },
    },
    { $set: { payload: whileOpen("$payload", "$$REMOVE"), doneAt: whileOpen("$$REMOVE", "$$NOW") } },
  ];
  return { updateOne: { filter, update } };
}
