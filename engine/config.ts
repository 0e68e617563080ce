import type { Secret } from "./secrets.js";
import { quoted, suggestion } from "./workflow/suggest.js";
import type { JsonObject, People, Role, Workflow } from "./workflow/types.js";

// threadrun.yml as the engine sees it: defaults applied, `env` filled in, durations in ms, sizes in bytes.

export const risks = ["read", "write", "destructive"] as const;
export type Risk = (typeof risks)[number];

export const providers = [
  "anthropic",
  "openai",
  "google",
  "bedrock",
  "vertex",
  "azure",
  "openai-compatible",
] as const;
export type Provider = (typeof providers)[number];

export interface ModelConfig {
  provider: Provider;
  model: string;
  apiKey?: string;
  baseUrl?: string;
  headers?: Record<string, string>;
  /** For Bedrock and Vertex. */
  region?: string;
  /** Whether to use the identity that the machine has in its cloud. */
  defaultCredentials?: boolean;
  /** For Bedrock. */
  accessKeyId?: string;
  secretAccessKey?: string;
  sessionToken?: string;
  /** For Vertex. `credentials` is the JSON text of a credentials file. */
  project?: string;
  credentials?: string;
  contextTokens?: number;
  /** False for a model that is not to be sent images. */
  images?: boolean;
  maxOutputTokens?: number;
  maxConcurrent?: number;
  /** Handed to the provider's SDK. */
  options?: JsonObject;
  /** USD per million tokens. */
  price?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
}

/** How a server is signed in to, with OAuth. */
export interface Auth {
  as: "person" | "shared";
  grant: "authorization_code" | "client_credentials";
  clientId?: string;
  clientSecret?: string;
  privateKey?: string;
  algorithm?: string;
  scopes?: string[];
  issuer?: string;
  authorizationUrl?: string;
  tokenUrl?: string;
}

/** What the config says of a server's tools. */
export interface ToolSettings {
  risk: Record<string, Risk>;
  idempotent: string[];
  auth?: Auth;
  maxConcurrent?: number;
}

export type McpServerConfig = ToolSettings & {
  /** Whether each run has a session of its own, as it has when this is unset. */
  session?: "run" | "shared";
} & (
    | { command: string; args: string[]; env: Record<string, string>; cwd?: string }
    | { url: string; headers: Record<string, string>; isSse?: true }
  );

/** Where an argument goes in an HTTP request. */
export interface Argument {
  /** `field` is one key of the body, and `body` the whole of it. */
  in: "path" | "query" | "header" | "field" | "body";
  name: string;
  /** How a list or an object is written: joined, with each key as a parameter of its own, or as JSON. */
  style?: { separator: string } | "spread" | "json";
  /** The argument whose value it has unless it is given. */
  defaultsTo?: string;
}

/** One tool of an HTTP server. */
export interface Operation {
  method: string;
  /** With `{name}` for each argument in it. */
  path: string;
  /** The part of the query that no argument fills. */
  query: string;
  description: string;
  /** An argument that is not here is a field of the body if there is one, and else in the query. */
  arguments: Map<string, Argument>;
  body?: { type: string; isRequired: boolean };
  /** Worked out when asked for, since a project uses few of a large document's operations. */
  inputSchema: () => JsonObject;
  /** Why it cannot be called. */
  problem?: string;
}

/** Its `risk` has every tool. */
export interface HttpServerConfig extends ToolSettings {
  url: string;
  headers: Record<string, string>;
  operations: Map<string, Operation>;
}

export interface Environment {
  name: string;
  vars: JsonObject;
  /** The top-level entries with this environment's overrides applied. */
  models: Record<string, ModelConfig>;
  mcpServers: Record<string, McpServerConfig>;
  /** The MCP servers that the config turns off here. */
  disabledServers: string[];
  /** None has the name of an MCP server. */
  httpServers: Record<string, HttpServerConfig>;
}

export const schemes = ["bearer", "github", "pagerduty", "standard"] as const;
export type Scheme = (typeof schemes)[number];

export interface Webhook {
  as: string;
  /** With an empty secret no request is accepted. */
  verify: { scheme: Scheme; secret: string };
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
  /** For each webhook, in each process. */
  eventsPerMinute: number;
  dailyCost?: number;
  retention?: number;
}

/** The address for each protocol, or "" for none, and the hosts that are reached directly. */
export interface Proxy {
  http: string;
  https: string;
  except: string;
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
  webhooks: Record<string, Webhook>;
  slack: { runCommand: string; runsCommand: string };
  /** Where people's browsers reach Threadrun, if they do. */
  publicUrl?: string;
  timezone: string;
  limits: Limits;
  proxy?: Proxy;
  /** Values that must never reach Slack, logs, the database or a model. */
  secrets: Secret[];
}

export const environmentNamed = ({ environments }: Config, name: string): Environment | undefined =>
  environments.find((environment) => environment.name === name);

export const serversOf = ({ mcpServers, httpServers }: Environment): Record<string, ToolSettings> => ({
  ...mcpServers,
  ...httpServers,
});

export const configuredRisk = (server: ToolSettings | undefined, tool: string): Risk | undefined =>
  server && Object.hasOwn(server.risk, tool) ? server.risk[tool] : undefined;

/** Why an HTTP server's tool cannot be called, if it cannot. */
export function whyUnusable(
  name: string,
  { operations }: HttpServerConfig,
  tool: string,
): string | undefined {
  const operation = operations.get(tool);
  if (operation) return operation.problem && `${name}.${tool} cannot be used: ${operation.problem}`;
  return `The HTTP server "${name}" has no tool ${quoted(tool)}. ${suggestion(tool, operations.keys(), "")}`;
}

/** Those that the workflow may run in; the first is its default. */
export const environmentsFor = ({ environments }: Config, workflow: Workflow): Environment[] =>
  environments.filter(({ name }) => workflow.environments?.includes(name) ?? true);

/** Whether all full members hold the role, because threadrun.yml does not say who does. */
export const isOpenRole = (roles: Config["roles"], role: Role): boolean =>
  !roles[role] && (role === "requester" || role === "approver");
