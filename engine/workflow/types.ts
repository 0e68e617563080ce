// A workflow as the engine runs it. Runs store this shape, so it is part of the storage format.
import type { Numeric } from "./numbers.js";

export type Json = null | boolean | Numeric | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** Text that may hold `${{ … }}`. */
export type Template = string;
/** A bare CEL expression that yields a boolean. */
export type Condition = string;

export const roles = ["admin", "requester", "approver", "developer", "reviewer"] as const;
export type Role = (typeof roles)[number];

export interface People {
  /** Slack ids or emails. In a task, an entry may be an expression that yields one or a list. */
  users: string[];
  /** Config groups, or Slack user groups by handle or id. */
  groups: string[];
  /** Everyone who holds one of these. The engine sets it; a file cannot. */
  roles?: Role[];
}

/** A name mapped to its JSON Schema, which may also say `optional: true`. */
export type Fields = Record<string, JsonObject>;

export interface Policy {
  approvers: People;
  quorum: number | Template;
  allowSelf: boolean;
  expires?: Template;
  remind?: Template;
  escalate?: { after: Template; to: People };
  editable: string[];
}

export type Gate = { kind: "none" } | { kind: "task"; task: string } | { kind: "policy"; policy: Policy };

export interface Binding {
  /** `server.tool`; the server's name ends at the first dot. */
  tool: string;
  approval?: Gate;
  pin?: JsonObject;
  allow?: Condition;
  maxCalls?: number;
  elicits?: boolean;
}

export interface SubAgent {
  prompt: Template;
  model?: string;
  tools: Binding[];
  transfers: string[];
  delegates: string[];
}

interface TaskBase {
  id: string;
  /** Plain text; the id when the file gives none. */
  title: string;
  needs: string[];
  after: string[];
  if?: Condition;
  check?: Condition;
  optional?: boolean;
  retries: number;
  timeout?: Template;
}

export interface AgentTask extends TaskBase {
  kind: "agent";
  prompt: Template;
  model?: string;
  tools: Binding[];
  output?: Fields;
  approval?: Policy;
  interactive?: boolean;
  use?: string;
}

export interface CallTask extends TaskBase {
  kind: "call";
  tool: string;
  with: JsonObject;
  elicits?: boolean;
  approval?: Policy;
}

interface Reviewing {
  summary?: Template;
  changes?: string;
  maxPasses: number;
}

export interface ApprovalTask extends TaskBase, Reviewing {
  kind: "approval";
  policy: Policy;
}

/** In a file: `approval` with `agent` in place of approvers. */
export interface ReviewTask extends TaskBase, Reviewing {
  kind: "review";
  prompt: Template;
  model?: string;
}

export interface FormTask extends TaskBase {
  kind: "form";
  prompt?: Template;
  fields: Fields;
  responder?: People;
  expires?: Template;
}

export interface WaitTask extends TaskBase {
  kind: "wait";
  for?: Template;
  until?: Template;
  timezone?: string;
  wakeEarly?: boolean;
  wakeLabel?: string;
}

export interface SignalTask extends TaskBase {
  kind: "signal";
  name: Template;
  key?: Template;
  from?: People;
  expires?: Template;
}

export interface SayTask extends TaskBase {
  kind: "say";
  text: Template;
}

export interface WorkerTask extends TaskBase {
  kind: "worker";
  pool: string;
  prompt: Template;
}

export type Task =
  AgentTask | CallTask | ApprovalTask | ReviewTask | FormTask | WaitTask | SignalTask | SayTask | WorkerTask;

export interface Schedule {
  cron: string;
  timezone?: string;
  as: string;
  channel?: string;
  environment?: string;
  inputs: JsonObject;
}

export interface WorkflowLimits {
  /** Unset: one hour, counting agents' work alone. */
  timeout?: Template;
  deadline?: Template;
  modelTurns: number;
  toolCalls: number;
  tokens?: number;
  /** USD. */
  cost?: number;
}

export interface Workflow {
  name: string;
  description: string;
  tags: string[];
  audience: "participants" | "channel";
  initiators?: People;
  participants?: People;
  lock?: Template;
  knowledge: string[];
  environments?: string[];
  limits: WorkflowLimits;
  schedules: Schedule[];
  inputs: Fields;
  agents: Record<string, SubAgent>;
  /** In the order that people see them numbered: every task after those it needs, else as in the file. */
  tasks: Task[];
  /** Their `needs` and `after` name other `finally` tasks only. */
  finally: CallTask[];
}
