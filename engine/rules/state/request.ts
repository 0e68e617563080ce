import type { Risk } from "../../config.js";
import type { Fields, Json, JsonObject, People, Role } from "../../workflow/types.js";
import type { Person } from "../people.js";
import type { Question } from "./call.js";
import type { SignedAs, SignInNeed } from "./sign-in.js";
import type { Change } from "./task.js";
import type { Input } from "./session.js";
import type { Shown } from "./shown.js";
import type { WorkerTerms } from "./work.js";

/** What an `allow` reads at `path`, besides the arguments. Without `value`, there is nothing there. */
export interface BoundValue {
  path: string[];
  value?: Json;
}

/** One thing that an approval allows, exactly as its card shows it. */
export interface Permit {
  task: string;
  /** Set if that task has yet to be made: the task whose part it will be in, and its own title. */
  within?: string;
  title?: string;
  /** The expression of a list that is not known yet. The call is permitted once for each of its items. */
  each?: Json;
  tool: string;
  risk: Risk;
  as?: SignedAs;
  /** For an agent's call as the initiator: the run holds other people's words, or a channel reads the result. */
  cautions?: ("others" | "channel")[];
  /** Arguments whose value is fixed. */
  args: JsonObject;
  /** Arguments that are not known yet, as their expressions. */
  unknown?: JsonObject;
  /** Set when an agent chooses the other arguments; `args` then holds the pinned ones, and `values` the known ones that `allow` reads. */
  bounds?: { allow?: string; values?: BoundValue[]; maxCalls?: number };
  /** The binding's `pin` as written, which tells apart two agents' bindings of one tool. */
  pin?: JsonObject;
  /** By argument: where the agent found a value that no person and no workflow supplied. */
  sources?: Record<string, string>;
  /** An address that the agent composed itself, which is why this read is put to a person. */
  composedAddress?: string;
  /** The task's `if`, when it cannot be evaluated yet. */
  condition?: string;
  /** The call will be put to a person again before it is sent. */
  asksAgain?: boolean;
  /** How often the call is tried again after the tool reports an error. */
  retries?: number;
  /** After an error, the initiator or an admin may have it tried again. */
  mayBeTriedAgain?: boolean;
  /** The condition up to which the read is repeated. */
  until?: string;
  /** The read that is made if the call has no answer. */
  verifiedWith?: string;
  /** The arguments that Edit may change, with their schemas. */
  editable?: Fields;
  /** The binding's `allow`, which an edit must meet too. */
  editBound?: string;
  editValues?: BoundValue[];
}

export interface Vote {
  by: Person;
  at: number;
  comment?: string;
}

export interface ApprovalTerms {
  kind: "approval";
  subject: "task" | "call" | "plan";
  /** The initiator confirms their own agent's call; no approver is involved. */
  isConfirmation?: boolean;
  /** They are asked only because the call carries their own sign-in. */
  isOfSignIn?: boolean;
  title: string;
  summary?: string;
  shown?: Shown[];
  permits: Permit[];
  /** The lists that its permits were worked out for, by the id of their task. */
  lists?: Record<string, Json[]>;
  /** For `recheck`: by the id of each read task, the call whose output this card rests on. */
  restsOn?: Record<string, string | undefined>;
  /** What had changed when the approval before this one lapsed. */
  changes?: Change[];
  quorum: number;
  allowSelf: boolean;
  /** Those whose votes the policy takes away. */
  excluded?: People;
  /** In a chat: those whose mentions led to it. Like the initiator, they have no vote without `allowSelf`. */
  askers?: Person[];
  /** Whether Request changes is offered. */
  hasChanges?: boolean;
  /** For a call: its time in ms. It has no `deadline` until it could be seen. */
  expiresAfter?: number;
  remindEvery?: number;
  escalation?: { at: number; to: People };
  /** The request that an Edit replaced. */
  replaces?: string;
  /** The approval that covered the call before someone pressed Send again. */
  repeats?: string;
  /** Those whom the policy named, once a reassignment or an escalation has changed `who`. */
  firstAsked?: People;
  votes: Vote[];
  /** It was given, and then lapsed because these had changed. */
  lapsedBy?: Change[];
  lapsedAt?: number;
  /** Ids of those who may decide, as the directory last said. It drives notices, never the right to act. */
  eligible?: string[];
  /** While they are too few: why each of the others cannot decide. */
  shortage?: string[];
  /** The names under `excluded` that stand for nobody, and so take no vote away. */
  strangers?: string[];
  /** Each time that someone stopped being eligible, with the index of the reassignment that caused it, if one did. */
  reliefs?: { user: string; reassignment?: number }[];
  reminders?: { count: number; at: number };
  escalatedAt?: number;
  reassignments?: { by: Person; to: Person[]; at: number }[];
  /** Votes that stopped counting, because their voter was no longer eligible when another vote came. */
  lapses?: { vote: Vote; at: number }[];
  consultation?: string;
  /** What people wrote under its card and in its consultation. */
  remarks?: Input[];
}

/** The comment that sends work back. */
export interface Feedback {
  from: string;
  text: string;
}

export type Terms =
  | ApprovalTerms
  | WorkerTerms
  /** A `form` task, or an agent's `ask` with fields. */
  | { kind: "form"; prompt?: string; shown?: Shown[]; schema: JsonObject; canFinish?: boolean }
  /** An agent waits for a message: after `ask`, or without `text` after a plain reply or Stop. */
  | { kind: "question"; text?: string; suggestions?: string[]; choices?: string[]; canFinish?: boolean }
  /** "Waiting for initiator", before a task whose tool may ask questions. */
  | { kind: "presence"; tools: string[] }
  | { kind: "elicitation"; call: string; tool: string; key: string; question: Question }
  /** `outputKeys` are those that later tasks read. With `isAfterTask` there is nothing left to send again or to fail, only the record to put right. */
  | {
      kind: "recovery";
      call: string;
      reason: string;
      needsOutput: boolean;
      outputKeys?: string[];
      isAfterTask?: boolean;
      /** The server with which the run has lost its session. With `isHeld`, the call waits because of that. */
      lostSession?: string;
      isHeld?: boolean;
    }
  /** `passes` is freed by Resume; the others by Try again. `failure` takes Fail task too. */
  | { kind: "stall"; cause: "model" | "verdict" | "passes" | "failure"; reason: string; feedback?: Feedback }
  | ({ kind: "sign_in" } & SignInNeed)
  | { kind: "budget"; limit: "tokens" | "cost" | "dailyCost"; allowed: number; used: number }
  /** A `wait` task or an agent's `sleep`; `deadline` is the time waited for. */
  | { kind: "timer"; isSleep?: boolean; wakeEarly?: boolean; wakeLabel?: string }
  | { kind: "signal"; name: string; key: string };

export type OutcomeKind =
  | "approved"
  | "rejected"
  | "changes"
  | "edited"
  | "answered"
  | "declined"
  | "dismissed"
  | "resumed"
  | "finished"
  | "happened"
  | "not_happened"
  | "resend"
  | "send_anyway"
  | "failed"
  | "raised"
  | "expired"
  /** Nobody needs the answer any more; `text` says why. */
  | "withdrawn";

export interface Outcome {
  kind: OutcomeKind;
  by?: Person;
  /** A comment, a reply or a reason. */
  text?: string;
  values?: Json;
  /** The signal or the message that settled it. */
  source?: string;
}

/** What waits for a request's outcome. */
export type Holder =
  | { of: "run" | "task" }
  /** The worker that does the task, which waits for leave to act. */
  | { of: "worker" }
  | { of: "call"; call: string }
  | { of: "session"; session: string }
  | { of: "use"; session: string; use: string };

export interface Opening {
  id: string;
  holder: Holder;
  task?: string;
  /** The session whose thread shows it. */
  session: string;
  /** Who is asked; with `role`, only those of them who hold it. See `mayAnswer` for the whole rule. */
  who: People;
  role?: Role;
  deadline?: number;
  /** In a chat: when the run completes if this is still unanswered. */
  silentAt?: number;
}

export interface Progress {
  openedAt: number;
  outcome?: Outcome;
  closedAt?: number;
}

/** Every wait is a request, so that all share one path for rights, staleness, expiry and notices. */
export type Request = Terms & Opening & Progress;
export type RequestOf<Kind extends Terms["kind"]> = Extract<Request, { kind: Kind }>;
export type Approval = RequestOf<"approval">;
