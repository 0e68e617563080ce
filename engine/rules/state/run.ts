import type { Json, JsonObject, Task, Workflow } from "../../workflow/types.js";
import type { Deadlines } from "../deadlines.js";
import type { Person } from "../people.js";
import type { Blob, Call, Certificate, Question } from "./call.js";
import type { Approval, Feedback, Permit, Request } from "./request.js";
import type { ServerSession } from "./server-session.js";
import type { Handoff, Part, Session, Step, Usage } from "./session.js";

export const sources = [
  "command",
  "home",
  "shortcut",
  "message",
  "schedule",
  "api",
  "follow_up",
  "playground",
] as const;
export type Source = (typeof sources)[number];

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

/** Tasks that were made together and share a scope, such as a workflow's `tasks` or its `finally`. */
export interface TaskGroup {
  /** Goes before a task's name to make its id. */
  prefix: string;
  workflow: Workflow;
  inputs: JsonObject;
  /** By the names that their definitions give them. */
  tasks: Map<string, TaskState>;
  /** Where a name is looked up that none of its own tasks has. */
  outer?: TaskGroup;
}

/** One instance of a task's definition. */
export interface TaskState<Definition extends Task = Task> {
  /** Unique in the run. */
  id: string;
  group: TaskGroup;
  /** From 1, as on the run card. */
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
  /** A call task's call in this try. */
  call?: string;
  feedback?: Feedback;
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

/** With `task`, it answers only that task's calls. */
export type Mock = ({ result: Json } | { error: string } | { unknown: string } | { asks: Question }) & {
  task?: string;
};

export interface TestSetup {
  /** By `server.tool`; the last of a list repeats. */
  mocks: Record<string, Mock[]>;
  /** Scripted model replies by task, in place of a model; the last of a list repeats. */
  replies?: Record<string, Part[][]>;
}

export interface Link {
  kind: "retry" | "follow_up";
  run: string;
  /** The id of the first run in the chain. */
  conversation: string;
  /** What a person wrote with the follow-up. Another try of it keeps that. */
  message?: { by: Person; text: string };
  /** For another try: how the first try was started, which says what its `context` is. */
  firstSource?: Source;
}

/** All that is fixed when a run starts. */
export interface Origin {
  workflow: Workflow;
  /** Null in a test run. */
  version: number | null;
  environment: { name: string; vars: JsonObject };
  inputs: JsonObject;
  initiator: Person;
  source: Source;
  audience: Workflow["audience"];
  /** Where it was asked for. Only a `channel` run shows anything there. */
  startedIn?: string;
  /** What the agents are told besides their task: the message it started from, or the run it follows. */
  context?: string;
  link?: Link;
  schedule?: { cron: string; dueAt: number; isLate: boolean };
  test?: TestSetup;
  lock?: string;
  /** `limits.timeout` in ms, and the time at which `limits.deadline` falls. */
  timeout: number;
  deadline?: number;
}

export interface RunFile {
  name: string;
  size: number;
  /** Unset for an agent's file or a tool's result. */
  from?: Person;
  status: "fetching" | "stored" | "failed";
  /** What the bot needs to download an attachment. */
  source?: JsonObject;
  blob?: Blob;
  error?: string;
  /** The run began with it. */
  isFromStart?: boolean;
}

export type EntryContent =
  /** What the model wrote in a step. It exists, empty, from the step's start, to hold the stream's place. */
  | { kind: "reply"; step: string; text: string; state: "writing" | "written" | "abandoned"; agent?: string }
  /** The calls of one agent's turn. A `call` task has only its line on the card. */
  | { kind: "calls"; calls: string[] }
  | { kind: "request"; request: string }
  | { kind: "say"; text: string }
  /** The end of an agent's or worker's task, or any task's failure. */
  | { kind: "ending"; status: TaskStatus; text: string }
  | { kind: "file"; name: string }
  /** A message that came while the agent was busy. */
  | { kind: "held"; from: Person; state: "held" | "given" | "unheard" }
  /** A line from the engine, in plain text, about something that `by` did if that is set. */
  | { kind: "notice"; text: string; by?: Person }
  | { kind: "activity"; worker: string; text: string }
  | { kind: "result" };

/** One thing for a thread to show. */
export type Entry = EntryContent & {
  key: string;
  /** A session with a thread of its own: never a delegate. */
  session: string;
  task?: string;
  at: number;
  /** The position of the last commit that changed what it shows. */
  changed: number;
};

/**
 * Why work that could go on does not. `server` means that a serving process has yet to take it up, and
 * `sessions` that an MCP server has as many at work as `limits.serverSessions` allows.
 */
export type Hold = "channel" | "capacity" | "pause" | "server" | "sessions";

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
  /** In card order, `finally` tasks last. */
  tasks: Map<string, TaskState>;
  requests: Map<string, Request>;
  calls: Map<string, Call>;
  certificates: Map<string, Certificate>;
  sessions: Map<string, Session>;
  /** By MCP server. */
  serverSessions: Map<string, ServerSession>;
  steps: Map<string, Step>;
  handoffs: Handoff[];
  files: Map<string, RunFile>;
  /** In the order in which they are shown. */
  entries: Map<string, Entry>;
  usage: { settled: Usage; estimated: Usage };
  /** Used since the start, or since the last reply to an interactive agent. */
  allowance: { modelTurns: number; toolCalls: number };
  clock: Clock;
  /** Budgets as an admin raised them; `dailyCost` is the cost up to which this run may pass that limit. */
  raised: { tokens?: number; cost?: number; dailyCost?: number };
  hold?: { reason: Hold; since: number };
  /** The run is being ended from outside its tasks. */
  interruption?: { outcome: Ending; reason: string; by?: Person };
  /** Set when the tasks are over and `finally` begins; final once `finishedAt` is set. */
  outcome?: Ending;
  finishedAt?: number;
  /** Slack would not make its channel, so nothing ran; `interruption` says why. */
  isUnstarted?: boolean;
  isArchived?: boolean;
  isDeleted?: boolean;
  watchers: Set<string>;
  /** Non-participants who have been told that the run does not hear them. */
  strangers: Set<string>;
  /** Identities of the commands already taken. */
  seen: Set<string>;

  // Indexes over the above, so that a command costs the same in a long run as in a short one.
  ready: Set<TaskState>;
  active: Set<TaskState>;
  openRequests: Set<Request>;
  unsettledCalls: Set<Call>;
  /** Active tasks and unsettled calls that wait for nothing in the run, so each command tries to move them on. */
  movableTasks: Set<TaskState>;
  movableCalls: Set<Call>;
  /** Unsettled writes whose task has ended, or been sent back. */
  leftBehind: Set<Call>;
  deadlines: Deadlines<TaskState | Request | Call | Session>;
  /** By process: the calls, model steps and openings of server sessions that it has under way. */
  inFlight: Map<string, Set<Call | Session | ServerSession>>;
  /** The ids of the models' tool parts, which providers want unique. */
  useIds: Set<string>;
  /** The entry that shows each agent's call. */
  entryOfCall: Map<string, Entry>;
  /** Keys (see `keysFor`) of everyone who takes part. */
  participants: Set<string>;
}
