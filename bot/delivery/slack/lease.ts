import { randomUUID } from "node:crypto";
import type { Connection, mongo } from "mongoose";
import type { Clock } from "../../../engine/async/clock.js";
import { collectionOf, modelOf } from "../../../engine/store/database.js";

interface LeaseRecord {
  _id: "sender";
  holder: string;
  /** On the database's clock. */
  until: Date;
  seenAt?: Date;
  /** Counts the changes to groups and users that the other processes have heard of. */
  peopleChanges?: number;
}

export class LapsedLeaseError extends Error {
  override readonly name = "LapsedLeaseError";
  override readonly message =
    "This process could not renew its lease to send to Slack in time, and sends nothing until it has.";
}

const _id = "sender";

/** The right to send. Slack's limits are per workspace, so one process spends them for all. */
export class Lease {
  private readonly collection: mongo.Collection<LeaseRecord>;
  private readonly holder = randomUUID();
  private sendUntil = 0;

  constructor(
    connection: Connection,
    private readonly duration: number,
    private readonly clock: Clock,
  ) {
    this.collection = collectionOf(modelOf<LeaseRecord>(connection, "slack_lease"));
  }

  /** Throws from a little before another process may take over, also when this one was paused meanwhile. */
  assertHeld(): void {
    if (this.clock.elapsed() >= this.sendUntil) throw new LapsedLeaseError();
  }

  async acquire(): Promise<boolean> {
    await this.collection.updateOne({ _id }, { $setOnInsert: { until: new Date(0) } }, { upsert: true });
    return (await this.extend({ $expr: { $lt: ["$until", "$$NOW"] } })) !== "lost";
  }

  /** Resolves to the count of `peopleChanges`, or to "lost" once another process has taken over. */
  renew(): Promise<number | "lost"> {
    return this.extend({ holder: this.holder });
  }

  async release(): Promise<void> {
    this.sendUntil = 0;
    await this.collection.updateOne({ _id, holder: this.holder }, { $set: { until: new Date(0) } });
  }

  /** Tells the holder, who finds out with its next renewal. */
  async notePeopleChanged(): Promise<void> {
    await this.collection.updateOne({ _id }, { $inc: { peopleChanges: 1 } });
  }

  private async extend(filter: object): Promise<number | "lost"> {
    const askedAt = this.clock.elapsed();
    const held = await this.collection.findOneAndUpdate({ _id, ...filter }, [
      { $set: { holder: this.holder, seenAt: "$$NOW", until: { $add: ["$$NOW", this.duration] } } },
    ]);
    this.sendUntil = held ? askedAt + this.duration * 0.9 : 0;
    return held ? (held.peopleChanges ?? 0) : "lost";
  }
}
