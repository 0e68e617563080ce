import type { Risk } from "../../config.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import type { Person } from "../people.js";
import type { SignedAs, SignInNeed } from "./sign-in.js";

/** What a server asks in the middle of a call. */
export type Question = { message: string } & ({ schema: JsonObject } | { url: string });
export interface QuestionAnswer {
  action: "accept" | "decline" | "cancel";
  content?: JsonObject;
}

/** A server or a model, by its name in the config. */
export interface Service {
  kind: "server" | "model";
  name: string;
}

/** Bytes in the file store. */
export interface Blob {
  id: string;
  size: number;
  mimeType: string;
}

export interface ToolFile {
  extension: string;
  blob: Blob;
}

/** What came with an answer besides text. */
export interface ToolFiles {
  files?: ToolFile[];
  /** How many more there were, which could not be stored. */
  filesLost?: number;
}

export type CallOutcome =
  /** `output` is the structured content, else `{ text }`; `text` is set only when it says more. */
  | (ToolFiles & {
      kind: "result";
      output: Json;
      text?: string;
      /** The whole of a long result. With `isCut` it could not be stored, and `text` is all there is. */
      overflow?: Blob;
      isCut?: true;
    })
  /** The tool answered that it failed; with `hasRun` it answered with a result, which was refused. */
  | (ToolFiles & { kind: "error"; text: string; hasRun?: boolean; overflow?: Blob; isCut?: boolean })
  /** It is certain that the call never left. With `isCrowdedOut` it got a 429 beside other calls of ours. */
  | { kind: "unsent"; text: string; signIn?: SignInNeed; isCrowdedOut?: boolean }
  /** It never left, because its process had lapsed and others may have taken the run over. */
  | { kind: "withheld" }
  /** It may have been carried out: a timeout or a lost connection. */
  | { kind: "unknown"; text: string }
  /** The server ended the call with questions, and expects it again with the answers and `state`. */
  | { kind: "input_required"; questions: Record<string, Question>; state?: string };

export type Authority = { kind: "initiator" } | { kind: "approval"; request: string; by: Person[] };

/** The right to call one tool within bounds. It ends with its task. */
export interface Certificate {
  id: string;
  task: string;
  tool: string;
  authority: Authority;
  /** With `isExact` the whole arguments, else the pinned ones. */
  args: JsonObject;
  isExact: boolean;
  allow?: string;
  /** Unset: as many as the run's limits allow. */
  usesLeft?: number;
}

export type CallStatus =
  | "denied"
  | "awaiting_approval"
  /** A certificate covers it, and it is not on its way yet. */
  | "cleared"
  | "started"
  /** Waiting for answers to `input_required` questions. */
  | "asking"
  | "unknown"
  | "succeeded"
  | "failed"
  | "rejected"
  | "expired"
  /** Given up because the task, the turn or the run ended first. */
  | "withdrawn";

export interface Proposal {
  id: string;
  task: string;
  /** Set when an agent made it. */
  session?: string;
  agent?: string;
  tool: string;
  args: JsonObject;
  risk: Risk;
  /** A repeat does no harm. */
  isRepeatable: boolean;
  elicits?: boolean;
  timeout?: number;
  /** The write whose outcome this read is to show. */
  verifies?: string;
  isMocked?: boolean;
  as?: SignedAs;
}

export interface Call extends Proposal {
  status: CallStatus;
  /** Why it is denied, failed, rejected, withdrawn or unknown. */
  reason?: string;
  certificate?: string;
  /** The initiator has agreed that it carries their sign-in. */
  isConfirmed?: boolean;
  /** The files of the run that came with its answer. */
  files?: string[];
  /** Its approval or its recovery. */
  request?: string;
  /** The elicitations of the present attempt, and what the server wants back with their answers. */
  questions: string[];
  questionState?: string;
  /** How often it was logged as started. */
  attempt: number;
  /** Attempts that certainly never reached the tool. */
  unsent: number;
  /** Attempts that ended without an answer. */
  silences: number;
  /** An attempt had no answer, or its result was refused, so it may have been carried out whatever its status. */
  isInDoubt?: boolean;
  process?: string;
  /** The id of the run's session with the server that its last attempt went into. */
  serverSession?: string;
  /** That session lacked what the run's earlier calls had set up, since theirs was lost. */
  isInFreshSession?: boolean;
  /** Who pressed Send again, and the approvals that have yet to be asked for again. */
  resend?: { by: Person; approvals: string[] };
  notBefore?: number;
  output?: Json;
  text?: string;
  /** Its result did not fit into the log, so `output` is empty and `text` has only the start. */
  isTooLarge?: boolean;
  /** It was denied because the run has used all its tool calls. */
  isOverLimit?: boolean;
  /** The read that `verify` made since it last had no answer, and whether that settled it. */
  evidence?: string;
  isVerified?: boolean;
  /** Who said whether it happened, when no answer came. */
  settledBy?: Person;
  /** Who chose Send again, and who Send anyway, each time. */
  sentAgainBy?: Person[];
  sentAnywayBy?: Person[];
  proposedAt: number;
  startedAt?: number;
  finishedAt?: number;
}
