import { createHash } from "node:crypto";
import type { Connection, mongo } from "mongoose";
import { collectionOf, ifPresent, modelOf } from "../store/database.js";
import { stringifyJson } from "../workflow/json-text.js";
import type { Sender } from "./match.js";

/** What came of an event in one workflow. */
export interface Outcome {
  /** Only `waiting` is not final. */
  kind: "started" | "joined" | "canceled" | "dropped" | "refused" | "waiting";
  run?: string;
  reason?: string;
}

export interface Handling {
  workflow: string;
  key?: string;
  /** The event meets `cancelIf`. */
  isCanceling: boolean;
  /** The `Match` as JSON, until the outcome is final. */
  match?: string;
  outcome?: Outcome;
}

export interface DeliveryRecord {
  _id: string;
  sender: Sender;
  receivedAt: number;
  /** When an app posted it. */
  postedAt?: number;
  /** Stamped by MongoDB, so that all processes agree on it. */
  order: mongo.Timestamp;
  /** JSON, until nothing is left to do. */
  payload?: string;
  /** `UNMATCHED` at first, and then the queues in which it has yet to be handled. */
  open: string[];
  /** By queue. */
  handlings?: Record<string, Handling>;
  doneAt?: Date;
}

/** The events of one key of a workflow, or all those of the workflow that have none. */
export interface QueueRecord {
  _id: string;
  /** New with each change, which is made only if this is still what was read. */
  version: string;
  /** The deliveries that are being handled. The other fields say how things stood before them. */
  inHand?: string[];
  /** The key's latest run. */
  run?: string;
  /** While a person starts `run` as another try, no event is handled. It lapses if their process dies. */
  heldUntil?: number;
  /** When the latest post was written that started a run or met `cancelIf`. */
  postedAt?: number;
  /** Set while there is no run to remember. */
  idleSince?: Date;
}

/** Word of a refused start. While it is kept, the same kind of refusal is not told again. */
export interface RefusalRecord {
  _id: string;
  at: Date;
  user: string;
  text: string;
  /** Until it has been told. */
  tryAt?: number;
}

export const UNMATCHED = "unmatched";

/** As long as missed posts are read back from Slack, so that none of them counts twice. */
const KEPT_FOR = { expireAfterSeconds: 7 * 24 * 3600 };

export const idOf = (...parts: unknown[]): string =>
  createHash("sha256").update(stringifyJson(parts)).digest("hex").slice(0, 32);

export interface Records {
  deliveries: mongo.Collection<DeliveryRecord>;
  queues: mongo.Collection<QueueRecord>;
  refusals: mongo.Collection<RefusalRecord>;
}

export const recordsIn = (connection: Connection): Records => ({
  deliveries: collectionOf(
    modelOf<DeliveryRecord>(connection, "deliveries", [
      [{ open: 1, order: 1 }],
      [{ order: 1 }],
      [{ doneAt: 1 }, { ...ifPresent("doneAt"), ...KEPT_FOR }],
    ]),
  ),
  queues: collectionOf(
    modelOf<QueueRecord>(connection, "delivery_queues", [
      [{ run: 1 }, ifPresent("run")],
      [{ idleSince: 1 }, { ...ifPresent("idleSince"), ...KEPT_FOR }],
    ]),
  ),
  refusals: collectionOf(
    modelOf<RefusalRecord>(connection, "delivery_refusals", [[{ at: 1 }, { expireAfterSeconds: 3600 }]]),
  ),
});
