// What the engine needs from the parts around it.
import type { Readable } from "node:stream";
import type { StepOutcome } from "./rules/commands.js";
import type { ToolLookup } from "./rules/facts.js";
import type { Actor } from "./rules/people.js";
import type * as State from "./rules/state.js";
import type { JsonObject, People, Workflow } from "./workflow/types.js";

/** Who people are. A method rejects, with a message for the person, when it cannot find out. */
export interface Directory {
  /**
   * `user` is an id or an email; undefined means that there is no such person. The answer may be
   * briefly cached, except that with `confirm` the person, their roles and their place in those
   * people are all read after this call began.
   */
  actor(user: string, confirm?: People): Promise<Actor | undefined>;
  /** Everyone whom `people` names. */
  members(people: People): Promise<Actor[]>;
  /** Why this person cannot start a run whose thread is in this channel, if they cannot. */
  objectionTo(channel: string, user: string): Promise<string | undefined>;
  /** Whether this person can read the channel. No, if that cannot be found out. */
  isOpenTo(channel: string, actor: Actor): Promise<boolean>;
}

/** The link to a run's thread; undefined until its first message is in Slack. */
export type ThreadUrl = (run: string) => Promise<string | undefined>;

export interface Published {
  workflow: Workflow;
  version: number;
}

export interface Library {
  /** The active workflow of that name, in any letter case. */
  current(name: string): Promise<Published | undefined>;
  active(): Promise<Published[]>;
  /** What the active workflows that have or had these names are called now, by each name's lower case. */
  presentNames(names: string[]): Promise<Map<string, string>>;
}

export interface CallOrder {
  environment: string;
  tool: string;
  args: JsonObject;
  /** In ms. It stands still while `ask` is waited for. */
  timeout: number;
  signal: AbortSignal;
  run: string;
  /** The id of the run's initiator, whose sign-in it carries where the server wants a person's. */
  initiator: string;
  /** The call's id within its run. It is the same each time that the call is sent. */
  call: string;
  /** The id of an earlier call that this one tries again, if that one may have happened. */
  repeats?: string;
  /** Awaited at the last moment before the call leaves; false means that it must not. */
  maySend(): Promise<boolean>;
  /** Unset: the tool may not ask, and its call fails if it does. */
  ask?: (question: State.Question) => Promise<State.QuestionAnswer>;
  /** The run's own session, which it must go into. Unset where runs have none. */
  session?: string;
  /** Continues a call that ended with `input_required`. */
  resume?: { answers: Record<string, State.QuestionAnswer>; state?: string };
}

export interface SessionOrder extends Pick<
  CallOrder,
  "run" | "initiator" | "environment" | "signal" | "maySend"
> {
  server: string;
  /** The id that the run's log gives it. */
  session: string;
  /** To be sent in this order, so that it comes to where a lost session was. */
  reads: (Pick<CallOrder, "call" | "tool" | "args" | "timeout"> & { hadSucceeded: boolean })[];
  /** All of `limits.serverSessions` are at work, so this one waits its turn. */
  onWait(): void;
}

/** The sessions with MCP servers that runs have in this process. */
export interface ServerSessions {
  /** False for `session: shared`, and for an HTTP server that is known to keep no sessions. */
  areNeeded(environment: string, server: string, user?: string): boolean;
  /** Never rejects, and returns no secret. */
  open(order: SessionOrder): Promise<State.SessionOutcome>;
  has(run: string, session: string): boolean;
  /** Closes the run's sessions other than these. Idle ones may be closed to make room for other runs. */
  keep(run: string, sessions: string[], isIdle: boolean): void;
  /** Those that have one. */
  runs(): string[];
}

export type ToolOutcome = State.CallOutcome & {
  /** The images and other bytes that came with the answer. */
  media?: { mimeType: string; bytes: Buffer }[];
  /** The server answered 429. */
  isRateLimited?: boolean;
  /** Of a write that ran out of time: what comes of it in the end. Never rejects. */
  late?: Promise<ToolOutcome>;
};

/** `user` is a run's initiator. A server that wants a person's sign-in may offer each of them other tools. */
export interface Tools {
  sessions: ServerSessions;
  isInProcess(server: string): boolean;
  /** Undefined when the server was never asked, or when its last failure is no longer recent. */
  lookup(environment: string, tool: string, run?: string, user?: string): ToolLookup | undefined;
  /** The bare names of a server's tools, as far as it has been asked. */
  names(environment: string, server: string, user?: string): string[];
  /** Never rejects. Afterwards `lookup` has an answer for that tool, for some seconds at least. */
  discover(environment: string, tool: string, user?: string): Promise<void>;
  /** Never rejects, sends at most once, and returns no secret. */
  call(order: CallOrder): Promise<ToolOutcome>;
  close(): Promise<void>;
}

export interface Offer {
  name: string;
  description: string;
  inputSchema: JsonObject;
}

/** All that one model step needs. Nothing in it changes while the step runs. */
export interface StepOrder {
  run: string;
  environment: string;
  /** A name under `models`. */
  model: string;
  instructions: string;
  /** The whole history; the messages keep their identity from step to step. */
  history: State.Message[];
  compaction?: State.Session["compaction"];
  /** Task, plan and notes: given word for word beside a summary. */
  exact: string;
  offers: Offer[];
  /** For the built-in tools: `list_files`, `read_file`, `write_file`, `search_knowledge`, `read_knowledge`. */
  files: State.RunFile[];
  /** The text of a name such as `outputs/logs`, which stands for that task's output. */
  outputFile: (name: string) => string | undefined;
  knowledge: string[];
  /** A test run's reply, to be played in place of a model's. */
  scripted?: State.Part[];
  signal: AbortSignal;
  /** The reply's text so far, whole each time, and free of secrets. */
  onText(text: string): void;
}

export interface Agent {
  /** One request to the model. Never rejects, and returns no secret. */
  step(order: StepOrder): Promise<StepOutcome & { isRateLimited?: boolean }>;
}

export interface Blobs {
  /** Rejects, leaving nothing behind, if the stream fails or exceeds `maxSize`. */
  put(run: string, content: Readable | Buffer, mimeType: string, maxSize?: number): Promise<State.Blob>;
  open(id: string, range?: { start: number; end: number }): Readable;
  remove(id: string): Promise<void>;
  deleteRun(run: string): Promise<void>;
}
