// All that the checker is given. It imports nothing of the product.
import type { Kind } from "./project.js";

/** A start that the API acknowledged. */
export interface Order {
  run: string;
  kind: Kind;
  label: string;
  initiator: string;
  approvers: string[];
  /** Of its lock or its signal. */
  key: string;
  /** When it was first sent, and when it was acknowledged. */
  sentAt: number;
  at: number;
}

/** A firing that had to start a run, and the repeats before it was resolved. All were acknowledged. */
export interface Alert {
  key: string;
  label: string;
  repeats: number;
}

/** A run as the product reports it at the end. */
export interface Run {
  id: string;
  kind: Kind;
  label?: string;
  status: string;
  waitingFor: string | null;
  isFinished: boolean;
  /** For a run that an event started: how many later ones it took, and when it lived. */
  alerted?: { repeats: number; from: number; until: number };
  /** By request, in the order in which they were closed. */
  outcomes: Record<string, { status: string; by?: string }>;
  schedule?: { dueAt: number; isLate: boolean };
}

/** A call in the tool server's own record. */
export interface Write {
  run: string;
  step: string;
  word?: string;
  at: number;
  /** Its `Idempotency-Key`, on the plain HTTP API. */
  key?: string;
}

/** A call in the record of the server with state. */
export interface Visit {
  run: string;
  tool: "select" | "view" | "clear";
  session: string;
  /** What the session had selected, after this call. */
  cluster: string;
  at: number;
}

export interface Click {
  run: string;
  request: string;
  user: string;
  label: string;
  /** The text of the card that was clicked. */
  shown: string;
  at: number;
  /** Slack got its answer in time, and the person was told of no refusal or delay. */
  isAcknowledged: boolean;
}

/** A word that the product acknowledged, and that a run's write has to carry. */
export type Word =
  | { from: "form" | "reply" | "worker"; word: string; run: string }
  | { from: "signal"; word: string; key: string; isAllowed: boolean };

/** One of the bot's messages that Slack holds at the end. */
export interface Post {
  channel: string;
  thread?: string;
  content: string;
  run?: string;
  /** "root", "result", or the id of the request that it has shown buttons for. */
  card?: string;
  /** It still has a request's buttons, or Cancel run. */
  isOpen: boolean;
}

export interface Evidence {
  orders: Order[];
  /** Those of a key are in the order in which they were sent. */
  alerts: Alert[];
  runs: Run[];
  writes: Write[];
  visits: Visit[];
  clicks: Click[];
  words: Word[];
  /** Each time that a worker was told to go ahead with what it had asked for. */
  uses: { run: string; at: number }[];
  /** Runs whose cancellation the API acknowledged. */
  cancels: string[];
  posts: Post[];
  /** By channel, without the bot. */
  privateMembers: Record<string, string[]>;
  /** Admins are told of every recovery, also in a private run. */
  admin: string;
  /** The schedule had to fire throughout this time. */
  schedule: { from: number; until: number; period: number };
  /** Calls that Slack would refuse, servers that ended by themselves, and answers that no client expects. */
  mishaps: string[];
}

/** The step of the write that a card asks about. Most runs have only one. */
export const stepIn = (shown: string) => /\w\/(item-\w|first)\b/.exec(shown)?.[1] ?? "write";
