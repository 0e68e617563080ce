import { isDeepStrictEqual } from "node:util";
import type { Found, Lookup } from "../workflow/cel-lookups.js";
import type { Json, JsonObject, People } from "../workflow/types.js";
import type { Actor, Person } from "./people.js";
import type {
  Ahead,
  Blob,
  CallOutcome,
  Failure,
  Input,
  Origin,
  OtherRun,
  Part,
  PlanItem,
  Question,
  SessionOutcome,
  UnseenImage,
  Usage,
  WorkerChanges,
  WorkerFacts,
  WorkerToolUse,
} from "./state.js";

/** What a person does with a request. Each kind of request takes only some of these. */
export type Answer =
  | { type: "approve"; comment?: string }
  | { type: "reject"; comment?: string }
  | { type: "changes"; comment: string }
  /** `permit` is an index into the approval's permits; `args` holds editable arguments only. */
  | { type: "edit"; edits: { permit: number; args: JsonObject }[]; comment?: string }
  | { type: "reassign"; to: string[] }
  /** A form's values, or Accept on an elicitation. */
  | { type: "values"; values: JsonObject; attachments?: Attachment[] }
  /** A choice, a suggested reply, or a reply to a worker. */
  | { type: "text"; text: string }
  | { type: "decline" }
  /** Cancel on an elicitation. */
  | { type: "dismiss" }
  /** Resume, Resume now, and Try again on a stall or a worker. */
  | { type: "resume" }
  | { type: "finish" }
  | { type: "happened"; output?: Json }
  | { type: "not_happened" }
  | { type: "resend" }
  | { type: "send_anyway" }
  | { type: "fail" }
  /** The new limit of tokens or cost; for `dailyCost`, how many more USD this run may spend. */
  | { type: "raise"; amount: number }
  | { type: "signal"; signal: string; payload: Json };

export interface Attachment {
  name: string;
  size: number;
  source: JsonObject;
  /** Set when its bytes are stored for the run already. */
  blob?: Blob;
  /** For a file of the thread above a mention: the name of whoever posted it. */
  sharedBy?: string;
}

/** What a worker asks leave to do. With `refusal` it has said no itself, and nobody is asked. */
export interface WorkerAction {
  title: string;
  kind?: string;
  reason?: string;
  input?: JsonObject;
  diff?: string;
  refusal?: string;
}

export type WorkerReport = { claim: string; details?: JsonObject; facts?: WorkerFacts } & (
  | { type: "claim"; worker: string; capabilities: string[]; place?: string }
  | { type: "reclaim" }
  | { type: "activity"; text?: string; plan?: PlanItem[]; tools?: WorkerToolUse[] }
  | { type: "listen"; on: boolean }
  | ({ type: "permission"; id: string } & WorkerAction)
  /** The worker is about to do what was approved. */
  | { type: "use"; permission: string }
  | { type: "withdraw"; permission: string }
  | ({ type: "changes" } & WorkerChanges)
  | { type: "ask"; question: string }
  /** The worker has the reply with this id. */
  | { type: "received"; reply: string }
  | { type: "complete"; summary?: string; output?: Json }
  | { type: "fail"; error: string }
  | { type: "release" }
);

/** What models have written so far of their replies, by step. */
export type Unfinished = Record<string, string>;

/** What a person wrote to a chat. `talk` is what its thread holds above that. */
export interface Mention {
  ts: string;
  text: string;
  quoted?: Input["quoted"];
  writtenAt: number;
  attachments?: Attachment[];
  talk?: Input[];
}

/** What a person, or a program with their token, can do to a run. */
export type Action =
  | { type: "answer"; request: string; answer: Answer }
  /** `session` is the one whose thread it was written in. `isAddressed`: it mentions the app. */
  | ({
      type: "message";
      session: string;
      text: string;
      writtenAt: number;
      isAddressed?: boolean;
      attachments?: Attachment[];
    } & Pick<Input, "quoted" | "ts" | "earlier">)
  | ({ type: "mention" } & Mention)
  /** Without `session`: every session that is at work. */
  | { type: "stop"; session?: string; unfinished?: Unfinished }
  | { type: "cancel"; unfinished?: Unfinished }
  | { type: "watch" }
  | { type: "archive" }
  | { type: "unarchive" }
  /** A write in doubt refuses it if the caller `lacksOption`, which is the one that would force it. */
  | { type: "delete"; lacksOption?: string }
  | { type: "work"; request: string; report: WorkerReport };

/** The result of a built-in tool that needs I/O, run by the step that asked for it. */
export interface BuiltinResult {
  text: string;
  isError?: boolean;
  /** `write_file`: the stored bytes; the rules give them their name. */
  file?: { name: string; blob: Blob };
  /** `read_file`: the name of an image, which the model is to be shown. */
  image?: string;
}

export type StepOutcome = { usage: Usage; isEstimated?: boolean; isUnpriced?: boolean } & (
  | {
      kind: "reply";
      parts: Part[];
      finishReason: string;
      /** By index into `parts`. */
      builtinResults: Record<number, BuiltinResult>;
      unseenImages?: UnseenImage[];
    }
  /** In place of a reply: the older messages were summarised, and the step is to be taken again. */
  | { kind: "compacted"; upTo: number; summary: string }
  | { kind: "error"; message: string; isLasting?: boolean; isBusy?: boolean; retryAfter?: number }
  | { kind: "context_limit"; message: string }
  | { kind: "aborted" }
);

export interface LookedUp {
  type: "looked_up";
  lookup: Lookup;
  found: Found;
}

export type LockNotice = { lock: string } & (
  | { type: "lock_offered" }
  | { type: "lock_refused"; holder: OtherRun }
  | { type: "queue_moved"; ahead: Ahead }
);

/** What the product's own parts tell a run. */
export type Notice =
  | LockNotice
  /** Look at the time and at what is left to do. Always harmless. */
  | { type: "tick" }
  | { type: "placed"; channel: string }
  /** The sign-in that the request waits for has been stored. */
  | { type: "signed_in"; request: string; generation: number; by: Person }
  | { type: "unplaceable"; reason: string }
  /** `candidates` are the people whom the request names at present, and `listed` those whom the config puts in its groups. */
  | { type: "count_approvers"; request: string; candidates: Actor[]; listed?: string[]; strangers?: string[] }
  /** An approver could see the request from `at` on. */
  | { type: "seen"; request: string; at: number }
  | LookedUp
  | { type: "fetched"; name: string; blob?: Blob; error?: string }
  /** A plain line for the thread, such as that someone was removed from the channel. */
  | { type: "announce"; text: string }
  /** A later event with the run's key. `cancels` is the `cancelIf` that it meets. */
  | { type: "event"; from: string; text: string; cancels?: string }
  /** A file that the product itself made for the thread. */
  | { type: "attach"; name: string; blob: Blob }
  | { type: "worker_silent"; request: string; claim: string }
  /** A mock's answer to that try of a signal or worker task. */
  | { type: "task_mocked"; task: string; tries: number; output?: Json; failure?: Failure }
  /** A worker's mock asks to run a command, having asked `asked` times before. */
  | { type: "worker_mock_asked"; task: string; asked: number; command: string }
  | { type: "step_ended"; step: string; outcome: StepOutcome }
  | { type: "call_ended"; call: string; attempt: number; outcome: CallOutcome }
  | { type: "server_session"; server: string; session: string; outcome: SessionOutcome }
  | { type: "call_asked"; call: string; attempt: number; question: Question };

export type StartOrder = Omit<Origin, "initiator" | "lock" | "timeout" | "deadline"> & {
  /** The files of the form or the message that the run starts from. */
  attachments?: Attachment[];
  /** What a chat starts with. */
  mention?: Mention;
  /** The people whom its inputs, titles and lock name. */
  lookedUp?: LookedUp[];
  /** It starts in the queue for its lock, behind these. */
  ahead?: Ahead;
};

/** Whom the directory must be asked about before a command can be decided. */
export interface PeopleNeeded {
  /** Everyone's place among these people must be read afresh. Without it, cached facts will do. */
  who?: People;
  /** Besides whoever acts: earlier voters, and those named in a reassignment. */
  others: string[];
}

export type Command = {
  /** A command that comes again under the same identity is taken once. */
  id?: string;
  /** The need that the command's facts about people were read for. */
  confirmed?: PeopleNeeded;
} & (
  | Notice
  /** `others` are the facts about `confirmed.others`. */
  | (Action & { actor: Actor; others?: Actor[] })
  /** An answer comes without facts at first, to learn which are needed. */
  | (Extract<Action, { type: "answer" }> & { actor?: undefined })
);

export type RefusalCode =
  | "not_found"
  | "forbidden"
  | "closed"
  | "invalid"
  | "conflict"
  | "rate_limited"
  /** Something that had to be asked could not be: Slack, or the database. */
  | "unavailable";

export interface Refusal {
  ok: false;
  code: RefusalCode;
  /** Plain text for the person, naming cause and fix. */
  message: string;
  /** Errors by field name, for a form. */
  fields?: Record<string, string>;
  /** The run that holds the lock, if they may read it. */
  run?: string;
  /** A link to that run's thread, if they can open its channel. */
  thread?: string;
  /** Not a verdict: the command is to be sent again with facts about these people. */
  needs?: PeopleNeeded;
}

/** `note` is something to tell the person privately. */
export type Result = { ok: true; note?: string } | Refusal;

export function refuse(code: RefusalCode, message: string, fields?: Record<string, string>): Refusal {
  return { ok: false, code, message, ...(fields && { fields }) };
}

export const accepted: Result = { ok: true };

export const lacking = (needs: PeopleNeeded): Refusal => ({
  ...refuse("unavailable", "Nothing was done, because the people concerned have yet to be looked up."),
  needs,
});

/** Refuses a command whose facts about people were not read for what it now needs. */
export const objectionToFacts = ({ confirmed }: Command, needs: PeopleNeeded): Refusal | undefined =>
  isDeepStrictEqual(needs, confirmed) ? undefined : lacking(needs);
