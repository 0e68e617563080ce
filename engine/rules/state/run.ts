import type { Found } from "../../workflow/cel-lookups.js";
import type { Json, JsonObject, Task, Workflow } from "../../workflow/types.js";
import type { Deadlines } from "../deadlines.js";
import type { Person } from "../people.js";
import type { Blob, Call, Certificate, Question } from "./call.js";
import type { Ahead, InnerLock } from "./lock.js";
import type { Approval, Feedback, Permit, Request } from "./request.js";
import type { ServerSession } from "./server-session.js";
import type { Handoff, Input, Part, Session, Step, Usage } from "./session.js";
import type { Shown } from "./shown.js";

export const sources = [
  "command",
  "home",
  "shortcut",
  "message",
  "schedule",
  "api",
  "event",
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

/** With `task`, it answers only that task's calls. */
export type Mock = ({ result: Json } | { error: string } | { unknown: string } | { asks: Question }) & {
  task?: string;
};

export interface TestSetup {
  /** By `server.tool`; the last of a list repeats. */
  mocks: Record<string, Mock[]>;
  /** Scripted model replies by task, in place of a model; the last of a list repeats. */
  replies?: Record<string, Part[][]>;
  /** These take over once an approval is rejected or has expired. */
  repliesIfRejected?: Record<string, Part[][]>;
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

/** Where a run lives that a mention or a direct message started. Both values are Slack's `ts`. */
export interface Chat {
  thread: string;
  firstMention: string;
  /** From 0, among the chats that the thread has had. */
  number: number;
  isDirect?: true;
}

export type Proposable = Pick<Workflow, "name" | "description" | "inputs">;

/** All that is fixed when a run starts. */
export interface Origin {
  workflow: Workflow;
  /** Those that its `workflow` tasks run, however deep, by their names in lower case. */
  innerWorkflows?: Record<string, Workflow>;
  /** Null in a test run. */
  version: number | null;
  environment: { name: string; vars: JsonObject };
  inputs: JsonObject;
  initiator: Person;
  /** The person for whom a program asked. They take part, and lend the run none of their rights. */
  onBehalfOf?: Person;
  source: Source;
  audience: Workflow["audience"];
  /** Where it was asked for. Only a `channel` run shows anything there. */
  startedIn?: string;
  /** What the agents are told besides their task: the message it started from, or the run it follows. */
  context?: string;
  link?: Link;
  chat?: Chat;
  /** The workflows that its agents may propose. */
  proposable?: Proposable[];
  schedule?: { cron: string; dueAt: number; isLate: boolean };
  /** For a run that an event started. `filled` are the inputs whose values came from the event. */
  trigger?: { from: string; key?: string; filled: string[] };
  test?: TestSetup;
  lock?: string;
  /** `limits.timeout` in ms, and the time at which `limits.deadline` falls. */
  timeout: number;
  deadline?: number;
}

export interface RunFile {
  name: string;
  /** Set if it came with this tool's answer. */
  tool?: string;
  call?: string;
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

export type EntryContent =
  /** What the model wrote in a step. It exists, empty, from the step's start, to hold the stream's place. */
  | {
      kind: "reply";
      step: string;
      text: string;
      state: "writing" | "written" | "abandoned" | "stopped";
      agent?: string;
    }
  /** The calls of one agent's turn. A `call` task has only its line on the card. */
  | { kind: "calls"; calls: string[] }
  | { kind: "request"; request: string }
  | { kind: "say"; text: string }
  | { kind: "shown"; shown: Shown[] }
  /** The end of an agent's or worker's task, or any task's failure. */
  | { kind: "ending"; status: TaskStatus; text: string }
  | { kind: "file"; name: string }
  /** A message that came while the agent was busy. */
  | { kind: "held"; from: Person; state: "held" | "given" | "unheard" }
  /** How many later events had come with the run's key at the time `asOf`. */
  | { kind: "events"; count: number; asOf: number }
  /** A line from the engine, in plain text, about something that `by` did if that is set. It ends in links to `threads`. */
  | { kind: "notice"; text: string; by?: Person; threads?: string[] }
  | { kind: "activity"; worker: string; text: string }
  | { kind: "proposal"; workflow: string; inputs: JsonObject }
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
 * `sessions` that an MCP server has as many at work as `limits.serverSessions` allows. `slack` means that an
 * expression waits for a person, an upload or the thread's link.
 */
export type Hold = "channel" | "lock" | "slack" | "capacity" | "pause" | "server" | "sessions";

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
  hold?: { reason: Hold; since: number };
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
