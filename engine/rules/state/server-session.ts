import type { Call } from "./call.js";
import type { SignInNeed } from "./sign-in.js";

/** A run's own session with one MCP server, through all its openings. */
export interface ServerSession {
  /** Unset from a loss until the next opening. Only `process` can reach it. */
  live?: { id: string; process: string; status: "waiting" | "opening" | "open" };
  openings: number;
  /** The calls that made it what it is, in the order in which they were sent. */
  calls: Set<Call>;
  /** Those of them that have yet to be answered, or that wait for the answer to a question. */
  underWay: Set<Call>;
  /** How many reads were sent again to rebuild it. */
  repeatedReads: number;
  /** When it was first lost beyond rebuilding. Since then it lacks what the calls before had set up. */
  lostAt?: number;
  /** Set from such a loss until a person has chosen to go on. */
  loss?: SessionLoss;
}

export interface SessionLoss {
  /** The agents' sessions whose calls it had seen; undefined stands for `call` tasks. */
  callers: Set<string | undefined>;
  /** For each agent's session that has been told, the step whose calls were turned back. */
  told: Map<string, string>;
}

export type SessionOutcome =
  /** Every session that the process may have with the server is at work. More follows. */
  | { kind: "waiting" }
  /** `isRebuilt` is false if a read that was sent again went otherwise than it had. */
  | { kind: "open"; isRebuilt: boolean }
  | { kind: "failed"; text: string; signIn?: SignInNeed }
  /** It is not wanted any more, or its process is stopping. */
  | { kind: "aborted" };
