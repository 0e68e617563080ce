// A task in a worker's hands.
import type { JsonObject } from "../../workflow/types.js";
import type { Person } from "../people.js";

export const workerStates = [
  "queued",
  "pending",
  "active",
  "awaiting_input",
  "complete",
  "error",
  "stale",
  "cancelled",
] as const;
export type WorkerState = (typeof workerStates)[number];

export const planStatuses = ["pending", "in_progress", "completed"] as const;
export interface PlanItem {
  text: string;
  status: (typeof planStatuses)[number];
}

export const toolUseStatuses = [...planStatuses, "failed"] as const;
/** A call of one of the worker's own tools, as the worker tells of it. */
export interface WorkerToolUse {
  id: string;
  title: string;
  status: (typeof toolUseStatuses)[number];
}

export interface WorkerReply {
  id: string;
  from: Person;
  text: string;
}

/** Something that a worker has asked to do. `id` is its own name for it, and `request` the approval's. */
export interface Permission {
  id: string;
  request: string;
  isUsed?: boolean;
}

/** What a worker has changed in a Git repository. `tree` is the id of the files' exact contents. */
export interface WorkerChanges {
  branch: string;
  diff: string;
  tree?: string;
  /** Where they are, on the worker's machine. */
  folder?: string;
}

/** What a worker says of its work, where the product does more with it than list it. */
export interface WorkerFacts {
  tokens?: { input: number; output: number };
  /** In USD. */
  cost?: number;
  links?: string[];
  /** The agent's own session, which a later pass continues. */
  session?: string;
}

export interface WorkerTerms {
  kind: "worker";
  pool: string;
  /** The capabilities that a worker needs for it. */
  requires?: string[];
  prompt: string;
  /** After Request changes: where the earlier work is kept, and what is new to a session that has done it. */
  continues?: { place: string; session?: string; message: string; cost?: number };
  state: WorkerState;
  claim?: { id: string; worker: string; by: Person; at: number; capabilities: string[]; place?: string };
  /** How many activities it has put in the thread. */
  activities?: number;
  question?: string;
  /** It takes replies without having asked. */
  isListening?: boolean;
  /** Kept until the worker confirms that it has it. */
  reply?: WorkerReply;
  /** Those that wait behind it, for a worker that listens. */
  laterReplies?: WorkerReply[];
  permissions?: Permission[];
  changes?: WorkerChanges;
  facts?: WorkerFacts;
  /** What the worker says of itself: tokens, working folder, links, how to reopen the work. */
  details?: JsonObject;
}

/** What a worker adds to the thread. A plan replaces the last, and a tool use the one with its id. */
export interface WorkerNews {
  activity?: string;
  plan?: PlanItem[];
  tools?: WorkerToolUse[];
}
