import type { Json, JsonObject, Task, Workflow } from "../../workflow/types.js";
import type { Call, Certificate } from "./call.js";
import type { Approval, Feedback, Permit, Request } from "./request.js";
import type { Ending } from "./run.js";
import type { Shown } from "./shown.js";

export const taskStatuses = ["pending", "in_progress", "completed", "failed", "skipped"] as const;
export type TaskStatus = (typeof taskStatuses)[number];

export type FailureKind =
  | "rejected"
  | "expired"
  | "expression"
  | "check"
  | "tool"
  | "denied"
  | "unavailable"
  | "unknown_outcome"
  | "lost_session"
  /** Its inner workflow could not have its lock. */
  | "locked"
  /** A task of one of its parts failed. */
  | "part"
  | "agent"
  | "limit"
  | "timeout"
  | "worker"
  | "interrupted";

export interface Failure {
  kind: FailureKind;
  message: string;
}

/** Time that passes only while something is being worked on. */
export interface Clock {
  spent: number;
  /** The effects in flight; `spent` is counted up to `since`. */
  busy: Set<string>;
  since: number;
}

export interface Grant {
  approval: Approval;
  permit: Permit;
  /** It was used in an earlier pass, and covers nothing more. */
  isSpent?: boolean;
}

/** Tasks that were made together and share a scope: a workflow's `tasks` or its `finally`, or those of one item. */
export interface TaskGroup {
  /**
   * The first goes before a task's name to make its id, as in `roll[3].restart`. The others, with `*` for
   * an index, are how an approval names the task if it was given before the list was known.
   */
  prefixes: string[];
  workflow: Workflow;
  inputs: JsonObject;
  /** `index`, and the item of each list that it is within. */
  variables?: JsonObject;
  /** Only while an approval looks ahead: the variables, and the `inputs.NAME`, that have no value yet. */
  unknown?: string[];
  /** By the names that their definitions give them. */
  tasks: Map<string, TaskState>;
  unfinished: number;
  /** Where a name is looked up that none of its own tasks has. */
  outer?: TaskGroup;
  /** The `each` or `workflow` task that it is a part of. */
  owner?: TaskState;
  /** What people would call the items that it is within. */
  label?: string;
  isFinally: boolean;
  /** For an inner workflow's `finally`: how that workflow's tasks ended. */
  outcome?: Ending;
}

/** An inner workflow's inputs, for its tasks, and then their outcome, for its `finally`. */
export interface PartOpening {
  inputs?: JsonObject;
  outcome?: Ending;
}

/** A task whose output a `recheck` found changed, with the ids of the two calls. */
export interface Change {
  task: string;
  before: string;
  after: string;
}

/** One instance of a task's definition. */
export interface TaskState<Definition extends Task = Task> {
  /** Unique in the run. */
  id: string;
  group: TaskGroup;
  /** From 1, as on the run card. The tasks of a part have their owner's. */
  number: number;
  definition: Definition;
  isFinally: boolean;
  needs: TaskState[];
  after: TaskState[];
  /** Tasks that name this one in `needs` or `after`. */
  dependents: TaskState[];
  status: TaskStatus;
  /** It has ended, and so has all that comes before it: a failure skips a task without waiting for the rest. */
  isOver?: boolean;
  /** From 1; a review that sends the work back adds one. */
  pass: number;
  /** Retries used in this pass. */
  retries: number;
  /** How often it has been started or tried again, in all passes. */
  tries: number;
  attempted: boolean;
  output?: Json;
  summary?: string;
  /** What its `show` came to when it ended. */
  shown?: Shown[];
  /** While it is in progress: why the last try failed. */
  failure?: Failure;
  /** `upstream` holds back its dependents; `condition` and `choice` do not. */
  skipped?: "condition" | "choice" | "upstream" | "ending";
  /** The session that works it; for other kinds, the one whose line of work it continues. */
  session?: string;
  /** The request that the task itself waits or last waited on. */
  request?: string;
  /** The calls of this pass, and the certificates that hold until it ends. */
  calls: Call[];
  certificates: Certificate[];
  /** Its own, and those of its calls and its agent. */
  openRequests: Set<Request>;
  /** What approval tasks have permitted it. */
  grants: Grant[];
  /** Once it has started: the nearest approvals among what it and its owners need, if they were given. */
  approvalsBefore: TaskState[];
  /** A call task's call in this try. */
  call?: string;
  feedback?: Feedback;
  /** It waits for a person to press Try again or Fail task; `failure` says why. */
  isStalled?: boolean;
  /** How often its `until` did not hold, and what was read the last time. */
  misses: number;
  lastMiss?: string;
  /** An approval that has been given, and the reads made since to see that it still stands. */
  recheck?: { approval: string; reads: Call[] };
  /** How often an approval lapsed because such a read differed, and what differed the last time. */
  lapses: number;
  changes?: Change[];
  /** The groups that it has made: one for each item that has started, or an inner workflow's. */
  parts: TaskGroup[];
  partsUnderWay: number;
  /** It has started all the parts that it can, until one ends. */
  awaitsParts?: boolean;
  /** The tasks within it, however deep, that will make it fail unless they are tried again. */
  failing?: Set<TaskState>;
  items?: Json[];
  /** Its grants by the id of the task that each is for, and the approvals that gave them. */
  promised?: { grants: Map<string, Grant[]>; approvals: Approval[] };
  /** Its inner workflow's lock, and the inputs that this key was worked out from. */
  claim?: { lock: string; inputs: JsonObject };
  /** Why its parts are being cut short. It fails for this reason once they have ended. */
  halt?: Failure;
  /** The initiator is there for the questions of its tools. */
  isAttended?: boolean;
  /** Bound tools that could not be offered, with the reason. */
  excluded?: Record<string, string>;
  notBefore?: number;
  /** Its `timeout` in ms, and when this try began. */
  timeout?: number;
  triedAt?: number;
  clock: Clock;
  startedAt?: number;
  finishedAt?: number;
}
