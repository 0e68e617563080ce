import type { Json, JsonObject } from "../../workflow/types.js";
import type { Person } from "../people.js";

/** `meta` is the provider's own data, such as a reasoning signature, and goes back to it unchanged. */
export type Part =
  /** `isNote` marks what came as reasoning and was written for people, as Claude's notes before a call are. */
  | { type: "text" | "reasoning"; text: string; isNote?: true; meta?: JsonObject }
  /** `input` is the text as the model wrote it when that is not JSON. */
  | { type: "tool"; id: string; name: string; input: Json; meta?: JsonObject };

export interface ToolReply {
  id: string;
  name: string;
  text: string;
  isError?: boolean;
  /** The run's files that came with it. The model is shown those that are images. */
  files?: string[];
}

/** An image that a model was not shown. `why` gives cause and fix, and has no last full stop. */
export interface UnseenImage {
  name: string;
  why: string;
}

/** A reply with tool parts is always followed by one `tool` message that answers them all. */
export type Message =
  | { role: "user"; text: string; from?: Person; files?: string[] }
  | { role: "assistant"; parts: Part[] }
  | { role: "tool"; replies: ToolReply[] };

export interface Usage {
  /** Cached tokens included. */
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  /** USD; 0 when the model has no price. */
  cost: number;
}

/** One tool part of the model's last reply, and what it waits for. */
export interface Use {
  id: string;
  name: string;
  input: Json;
  call?: string;
  request?: string;
  delegate?: string;
  reply?: Omit<ToolReply, "id" | "name">;
}

/** A model's reply whose tool uses are not all answered. It joins the history with the answers. */
export interface Turn {
  step: string;
  parts: Part[];
  uses: Use[];
  isCutOff?: boolean;
}

/** Words from outside the run's participants. `source` reads like "a forwarded message". */
export interface Quotation {
  source: string;
  text: string;
}

/** Something for the model to read before its next step. */
export interface Input {
  /** With `from`, only what that person wrote themselves. */
  text: string;
  from?: Person;
  quoted?: Quotation[];
  /** The id of the person's message. */
  message?: string;
  files?: string[];
  /** In a chat: its place in the thread, and what was written there before it. */
  ts?: string;
  earlier?: Input[];
  /** It stays for the session's next task if this one ends first. */
  isLasting?: boolean;
  /** The approval under whose card it was written, before the decision. */
  about?: string;
}

export interface SessionOpening {
  id: string;
  name: string;
  /** A `delegate` has no thread or status of its own: it works in its parent's. */
  kind: "main" | "branch" | "consultation" | "delegate";
  parent?: string;
  /** The approval that a consultation is about. */
  approval?: string;
}

/** What a session knows only while it works on one task. */
export interface Assignment {
  task: string;
  /** The statement of the task, kept exact when the history is summarised. */
  briefing: string;
  /** The plan that was last approved, kept exact in the same way. */
  plan?: string;
  /** The sub-agent at work, and whether a handoff put it there. */
  agent?: string;
  isHandedOff?: boolean;
  /** That sub-agent's own prompt. */
  instructions?: string;
  corrections: number;
  /** How often its ending, or its next question, was put off so that it could read a message. */
  postponements?: number;
  /** `reminded`: its last reply did nothing, and it was told how to end its task. `stopped`: by a person. */
  phase: "working" | "reminded" | "stopped";
  /** It was stopped with a message unread, which it still answers in words. */
  owesReply?: boolean;
  /** Finish run was pressed. */
  isFinishing?: boolean;
}

export type NewAssignment = Omit<Assignment, "phase">;

export interface Session extends SessionOpening {
  assignment?: Assignment;
  history: Message[];
  /** The first `upTo` messages reach the model as this summary. */
  compaction?: { upTo: number; summary: string };
  notes: string[];
  inbox: Input[];
  /** The approvals whose remarks it has been told. */
  heardOf?: Set<string>;
  /** The model step in flight. */
  step?: { id: string; process: string; startedAt: number };
  turn?: Turn;
  /** What the session itself waits on between turns: a question or a stall. */
  request?: string;
  /** Model errors in a row, and when to try again. After a lasting one it waits to be told to. */
  failures: number;
  hasGivenUp?: boolean;
  notBefore?: number;
  /** Since when the provider has been busy, how often it was tried, and when the last pause ends. */
  busy?: { since: number; tries: number; until: number };
  /** Its last reply had neither words nor calls. */
  wasEmpty?: boolean;
  /** Steps in a row that nobody reported on. */
  losses?: number;
  /** Steps since a person last wrote; it bounds a consultation. */
  stepsSinceMessage: number;
  isClosed?: boolean;
}

/** One attempt at a model step, for the activity, usage and technical views. */
export interface Step {
  id: string;
  session: string;
  task?: string;
  agent?: string;
  /** Its name under `models`. */
  model: string;
  startedAt: number;
  finishedAt?: number;
  finishReason?: string;
  error?: string;
  usage?: Usage;
  isEstimated?: boolean;
}

export interface Handoff {
  type: "transfer" | "delegation" | "route_error";
  session: string;
  task: string;
  from?: string;
  to: string;
  error?: string;
  at: number;
}

export type SessionStatus =
  | "queued"
  | "running"
  | "waiting_for_input"
  | "waiting_for_approval"
  | "waiting_for_initiator"
  | "scheduled"
  | "idle"
  | "done"
  | "error";
