import type { Json, JsonObject, Workflow } from "../../workflow/types.js";
import type { Person } from "../people.js";
import type { Question } from "./call.js";
import type { Part } from "./session.js";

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
