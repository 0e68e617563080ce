import type { JsonObject, People, Role } from "./workflow/types.js";

// threadrun.yml as the engine sees it: defaults applied, `env` filled in, durations in ms, sizes in bytes.

export type Risk = "read" | "write" | "destructive";

export interface ModelConfig {
  provider: "anthropic" | "openai" | "google" | "openai-compatible";
  model: string;
  apiKey?: string;
  baseUrl?: string;
  contextTokens?: number;
  /** USD per million tokens. */
  price?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
}

export type ServerConfig = { risk: Record<string, Risk>; idempotent: string[] } & (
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
  /** An unset `requester` or `approver` means all full members; any other, nobody. */
  roles: Partial<Record<Role, People>>;
  api: { tokens: { user: string; token: string }[] };
  workerPools: Record<string, People>;
  slack: { runCommand: string; runsCommand: string };
  timezone: string;
  limits: Limits;
  /** Values that must never reach Slack, logs, the database or a model. */
  secrets: string[];
}
