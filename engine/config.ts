import type { Secret } from "./secrets.js";
import type { JsonObject, People, Role, Workflow } from "./workflow/types.js";

// threadrun.yml as the engine sees it: defaults applied, `env` filled in, durations in ms, sizes in bytes.

export const risks = ["read", "write", "destructive"] as const;
export type Risk = (typeof risks)[number];

export interface ModelConfig {
  provider: "anthropic" | "openai" | "google" | "openai-compatible";
  model: string;
  apiKey?: string;
  baseUrl?: string;
  contextTokens?: number;
  /** USD per million tokens. */
  price?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
}

export type ServerConfig = {
  risk: Record<string, Risk>;
  idempotent: string[];
  /** Whether each run has a session of its own, as it has when this is unset. */
  session?: "run" | "shared";
} & (
  | { command: string; args: string[]; env: Record<string, string>; cwd?: string }
  | { url: string; headers: Record<string, string> }
);

export interface Environment {
  name: string;
  vars: JsonObject;
  /** The top-level entries with this environment's overrides applied. */
  models: Record<string, ModelConfig>;
  mcpServers: Record<string, ServerConfig>;
}

export interface Limits {
  callApprovalExpiry: number;
  elicitationExpiry: number;
  processTimeout: number;
  workerTimeout: number;
  activeRuns: number;
  sessionsPerRun: number;
  /** For each MCP server, in each process. */
  serverSessions: number;
  fileSize: number;
  runFileSize: number;
  /** Starts that one person may make in a minute. */
  startsPerMinute: number;
  dailyCost?: number;
  retention?: number;
}

export interface Config {
  /** The project folder: servers start in it, and knowledge is read from it. */
  dir: string;
  /** Never empty; the first is the default. Without any in the file there is one, named "default". */
  environments: [Environment, ...Environment[]];
  groups: Record<string, string[]>;
  /** Nobody holds a role that is unset, unless `isOpenRole`. */
  roles: Partial<Record<Role, People>>;
  api: { tokens: { user: string; token: string }[] };
  workerPools: Record<string, People>;
  slack: { runCommand: string; runsCommand: string };
  timezone: string;
  limits: Limits;
  /** Values that must never reach Slack, logs, the database or a model. */
  secrets: Secret[];
}

export const environmentNamed = ({ environments }: Config, name: string): Environment | undefined =>
  environments.find((environment) => environment.name === name);

/** Those that the workflow may run in; the first is its default. */
export const environmentsFor = ({ environments }: Config, workflow: Workflow): Environment[] =>
  environments.filter(({ name }) => workflow.environments?.includes(name) ?? true);

/** Whether all full members hold the role, because threadrun.yml does not say who does. */
export const isOpenRole = (roles: Config["roles"], role: Role): boolean =>
  !roles[role] && (role === "requester" || role === "approver");
