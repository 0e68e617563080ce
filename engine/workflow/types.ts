// A workflow as the engine runs it. Runs store this shape, so it is part of the storage format.
import type { CallTask } from "./kinds/call.js";
import type { TaskBody } from "./kinds/index.js";
import type { Numeric } from "./numbers.js";
import type { WrittenWorkflow } from "./schema.js";
import type { TaskBase } from "./task-parts.js";

export type Json = null | boolean | Numeric | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** Text that may hold `${{ … }}`. */
export type Template = string;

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

export type { AgentTask } from "./kinds/agent.js";
export type { ApprovalTask } from "./kinds/approval.js";
export type { CallTask } from "./kinds/call.js";
export type { EachTask } from "./kinds/each.js";
export type { FormTask } from "./kinds/form.js";
export type { ReviewTask } from "./kinds/review.js";
export type { SayTask } from "./kinds/say.js";
export type { SignalTask } from "./kinds/signal.js";
export type { WaitTask } from "./kinds/wait.js";
export type { WorkerTask } from "./kinds/worker.js";
export type { WorkflowTask } from "./kinds/workflow.js";
export type { Binding, Gate, Policy, Show } from "./task-parts.js";

export type Task = TaskBase & TaskBody;
export type SubAgent = WrittenWorkflow["agents"][string];
export type Schedule = WrittenWorkflow["schedules"][number];

export interface Workflow extends Omit<WrittenWorkflow, "$schema" | "lock" | "tasks" | "finally"> {
  description: string;
  initiators?: People;
  participants?: People;
  lock?: Template;
  /** Unset: a start is refused while another run holds the lock. */
  whenHeld?: "queue";
  /** In the order that people see them numbered: every task after those it needs, else as in the file. */
  tasks: Task[];
  /** Their `needs` and `after` name other `finally` tasks only. */
  finally: CallTask[];
}
