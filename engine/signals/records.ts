import type { Model } from "mongoose";
import type { Actor } from "../rules/people.js";
import { type Database, ifPresent, modelOf } from "../store/database.js";

export interface Offer {
  run: string;
  request: string;
  /** The sender's rights when it was offered, so that whoever completes the offer gets the same answer. */
  actor: Actor;
}

export interface SignalRecord {
  _id: string;
  name: string;
  key: string;
  sender: string;
  sentAt: number;
  expiresAt: Date;
  /** Of name, key and payload, to tell a repeat from another signal under the same idempotency key. */
  digest: string;
  /** JSON. Once consumed it is in the run's log alone, and goes when that is deleted. */
  payload?: string;
  /** An `offered` signal is bound to one request until the run's log says what became of that request. */
  status: "unmatched" | "offered" | "consumed";
  offer?: Offer;
  run?: string;
  /** Present while it has to look for a waiter, and new with each reason to look. */
  mark?: string;
}

export async function openSignalRecords(database: Database): Promise<Model<SignalRecord>> {
  const records = modelOf<SignalRecord>(database.connection, "signals", [
    [{ name: 1, key: 1, status: 1, sender: 1, sentAt: 1 }],
    [{ sender: 1, status: 1, sentAt: -1 }],
    [{ status: 1, sentAt: -1 }],
    [{ mark: 1 }, ifPresent("mark")],
    [{ expiresAt: 1 }, { expireAfterSeconds: 0 }],
  ]);
  await Promise.all([
    records.init(),
    database.requests.collection.createIndex(
      { "signal.hasLooked": 1 },
      { partialFilterExpression: { kind: "signal" } },
    ),
  ]);
  return records;
}

/** MongoDB removes expired documents only once a minute. */
export const unexpired = (): { expiresAt: { $gt: Date } } => ({ expiresAt: { $gt: new Date() } });
