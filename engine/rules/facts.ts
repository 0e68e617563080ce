import type { Limits, Risk } from "../config.js";
import type { Lookup } from "../workflow/cel-lookups.js";
import type { JsonObject } from "../workflow/types.js";
import type { Service } from "./state.js";
import type { SignedAs, SignInNeed } from "./state/sign-in.js";

export interface ToolFacts {
  description: string;
  inputSchema: JsonObject;
  risk: Risk;
  /** Named under `idempotent` in the config. A server's own hint is not trusted with this. */
  isIdempotent: boolean;
  as?: SignedAs;
}

/** The server cannot be reached, lacks a sign-in or has no such tool; `unavailable` names cause and fix. */
export type ToolLookup =
  ToolFacts | { unavailable: string; configuredRisk?: Risk; as?: SignedAs; signIn?: SignInNeed };

/** What must be found out before held work can go on, or where it needs a turn. */
export type Want = Lookup | { kind: "tool"; name: string } | Service;

export const isService = (want: Want): want is Service => want.kind === "server" || want.kind === "model";

/** By `kind/name`, so that each is asked for once. */
export type Wanted = Map<string, Want>;

/** All that the rules may know of the world outside a run. */
export interface Facts {
  now: number;
  /** Unset where no effect may be started, as in the CLI. */
  process?: string;
  /** Whether nobody will ever report on the model step or call with this id, or the server session is gone. */
  isLost(effect: string, process: string): boolean;
  /** Undefined while the server has yet to be asked; the work is then held for a later tick. */
  tool(environment: string, tool: string, user: string): ToolLookup | undefined;
  /** The bare names of a server's tools, as far as it has been asked. */
  toolNames(environment: string, server: string, user: string): string[];
  /** Whether each run has a session of its own with this MCP server. */
  hasSessions(environment: string, server: string, user: string): boolean;
  hasModel(environment: string): boolean;
  /** How many characters of a result a model there is given at once. */
  resultLimit(environment: string): number;
  /** Whether one more run may begin to work. */
  hasRoom: boolean;
  /** How many more requests the run may begin there now. Unset where nothing bounds them. */
  freePlaces?(environment: string, service: Service): number;
  isPaused: boolean;
  /** USD spent today by all runs. */
  spentToday: number;
  limits: Limits;
  timezone: string;
}
