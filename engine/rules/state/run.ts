import type { Found } from "../../workflow/cel-lookups.js";
import type { JsonObject } from "../../workflow/types.js";
import type { Deadlines } from "../deadlines.js";
import type { Person } from "../people.js";
import type { Blob, Call, Certificate, Service } from "./call.js";
import type { Entry } from "./entry.js";
import type { Ahead, InnerLock } from "./lock.js";
import type { Origin } from "./origin.js";
import type { Approval, Request, RequestOf } from "./request.js";
import type { ServerSession } from "./server-session.js";
import type { Handoff, Input, Session, Step, Usage } from "./session.js";
import type { Clock, TaskGroup, TaskState } from "./task.js";

export const endings = ["completed", "failed", "rejected", "timed_out", "canceled"] as const;
export type Ending = (typeof endings)[number];

/** In order of precedence. */
export const liveStatuses = [
  "needs_recovery",
  "stalled",
  "awaiting_approval",
  "needs_input",
  "awaiting_budget",
  "running",
  "queued",
  "awaiting_event",
  "scheduled",
] as const;
export type LiveStatus = (typeof liveStatuses)[number];
export type RunStatus = LiveStatus | Ending;

export interface RunFile {
  name: string;
  /** Set if it came with this tool's answer. */
  tool?: string;
  call?: string;
  /** Set if it is this tool's answer, which was too large for the log. */
  overflowOf?: string;
  /** For an image: the models that cannot be shown it. */
  unseen?: { model: string; why: string }[];
  size: number;
  /** Unset for an agent's file or a tool's result. */
  from?: Person;
  /** See `Attachment`. `from` is then the person whose mention brought it in. */
  sharedBy?: string;
  status: "fetching" | "stored" | "failed";
  /** What the bot needs to download an attachment. */
  source?: JsonObject;
  blob?: Blob;
  error?: string;
  /** The run began with it. */
  isFromStart?: boolean;
}

/**
 * Why work that could go on does not. `server` means that a serving process has yet to take it up, and
 * `sessions` that an MCP server has as many at work as `limits.serverSessions` allows. `slack` means that an
 * expression waits for a person, an upload or the thread's link, and `turn` that a server or a model is full.
 */
export type Hold = "channel" | "lock" | "slack" | "capacity" | "pause" | "server" | "sessions" | "turn";

export interface RunState extends Origin {
  id: string;
  /** The number of commits folded in. */
  position: number;
  startedAt: number;
  updatedAt: number;
  /** Without it, `[redacted]` in one of the run's values may stand for a secret. */
  hasNamedMarks?: boolean;
  /** Where the thread is; unset until a private run has its channel. */
  channel?: string;
  /** The workflow's own tasks and its `finally`, which are what the run card lists. */
  groups: [TaskGroup, TaskGroup];
  /** Those first, and then the tasks of parts, in the order in which they were made. */
  tasks: Map<string, TaskState>;
  requests: Map<string, Request>;
  calls: Map<string, Call>;
  certificates: Map<string, Certificate>;
  sessions: Map<string, Session>;
  /** By MCP server. */
  serverSessions: Map<string, ServerSession>;
  /** By server: the latest request for a sign-in to it. */
  signIns: Map<string, RequestOf<"sign_in">>;
  steps: Map<string, Step>;
  handoffs: Handoff[];
  files: Map<string, RunFile>;
  /** What its expressions have looked up, by `keyOf`. Each answer holds for the whole run. */
  lookups: Map<string, Found>;
  /** In the order in which they are shown. */
  entries: Map<string, Entry>;
  usage: { settled: Usage; estimated: Usage };
  /** Used since the start, or since the last reply to an interactive agent. */
  allowance: { modelTurns: number; toolCalls: number };
  clock: Clock;
  /** Budgets as an admin raised them; `dailyCost` is the cost up to which this run may pass that limit. */
  raised: { tokens?: number; cost?: number; dailyCost?: number };
  hold?: { reason: Hold; since: number; at?: Service };
  /** Set for as long as it lacks its own lock, which is for ever if it ends in the queue. */
  ahead?: Ahead;
  /** When it got the lock that it had queued for. */
  queuedUntil?: number;
  innerLocks: Map<string, InnerLock<TaskState>>;
  /** The run is being ended from outside its tasks. */
  interruption?: { outcome: Ending; reason: string; by?: Person };
  /** Set when the tasks are over and `finally` begins; final once `finishedAt` is set. */
  outcome?: Ending;
  finishedAt?: number;
  /** The values of the workflow's `outputs`, once it has completed. */
  outputs?: JsonObject;
  /** Slack would not make its channel, so nothing ran; `interruption` says why. */
  isUnstarted?: boolean;
  isArchived?: boolean;
  isDeleted?: boolean;
  /** How many events with its key have come since the one that started it. */
  laterEvents: number;
  watchers: Set<string>;
  /** Non-participants who have been told that the run does not hear them. */
  strangers: Set<string>;
  /** In a chat: those whose words the agent is acting on, since it last answered and fell silent. */
  askers: Map<string, Person>;
  /** In a chat: the messages of its thread that an agent has been given, by `ts`. */
  threadHeard: Set<string>;
  /** Identities of the commands already taken. */
  seen: Set<string>;

  // Indexes over the above, so that a command costs the same in a long run as in a short one.
  ready: Set<TaskState>;
  active: Set<TaskState>;
  /** Tasks that have ended, and whose `show` has yet to be worked out. */
  unshown: Set<TaskState>;
  openRequests: Set<Request>;
  /** The open ones again, by the status that each gives the run. */
  requestsByStatus: Map<LiveStatus, Set<Request>>;
  /** What waits for its `notBefore`. */
  backingOff: Set<TaskState | Call | Session>;
  /** Approvals that have `remarks`. */
  discussed: Set<Approval>;
  unsettledCalls: Set<Call>;
  /** Active tasks and unsettled calls that wait for nothing in the run, so each command tries to move them on. */
  movableTasks: Set<TaskState>;
  movableCalls: Set<Call>;
  /** By server, and apart from `movableCalls`: those that are to be sent to it, in order. */
  clearedCalls: Map<string, Set<Call>>;
  /** Unsettled writes whose task has ended, or been sent back. */
  leftBehind: Set<Call>;
  deadlines: Deadlines<TaskState | Request | Call | Session>;
  /** By process: the calls, model steps and openings of server sessions that it has under way. */
  inFlight: Map<string, Set<Call | Session | ServerSession>>;
  /** All that people have written to its agents, or that came with their words. */
  heard: Input[];
  /** The ids of the models' tool parts, which providers want unique. */
  useIds: Set<string>;
  /** The entry that shows each agent's call. */
  entryOfCall: Map<string, Entry>;
  /** Keys (see `keysFor`) of everyone who takes part. */
  participants: Set<string>;
}
