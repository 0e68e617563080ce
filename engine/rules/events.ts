// The vocabulary of the log. Events are stored, so a change here is a change of the storage format.
import type { Found, Lookup } from "../workflow/cel-lookups.js";
import type { Json, JsonObject, People } from "../workflow/types.js";
import type { Person } from "./people.js";
import type * as State from "./state.js";

export type RunEvent =
  /** `hasNamedMarks` is unset in logs from when a secret was hidden as a bare `[redacted]`. */
  | { type: "run_started"; origin: State.Origin; hasNamedMarks?: true }
  | { type: "run_placed"; channel: string }
  | { type: "run_held"; reason?: State.Hold; at?: State.Service }
  | { type: "run_interrupted"; outcome: State.Ending; reason: string; by?: Person; isUnstarted?: boolean }
  | { type: "run_closing"; outcome: State.Ending }
  | { type: "run_finished"; outcome: State.Ending; outputs?: JsonObject }
  | { type: "run_watched" | "run_archived" | "run_unarchived" | "run_deleted"; by: string }
  /** A message from a participant, and the first from anyone else. */
  | { type: "run_heard" | "run_overheard"; by: string }
  /** In a chat, this person has spoken to the agent. */
  | { type: "run_asked"; by: Person }
  | { type: "run_workflow_proposed"; workflow: string; inputs: JsonObject; session: string; task?: string }
  /** An event from outside has come with the run's key. */
  | { type: "run_event_joined" }
  | { type: "run_budget_raised"; limit: "tokens" | "cost" | "dailyCost"; to: number }
  | { type: "run_noticed"; text: string; session?: string; task?: string; by?: Person; threads?: string[] }
  | { type: "run_looked_up"; lookup: Lookup; found: Found }
  | { type: "run_file_added"; file: State.RunFile; session?: string; task?: string }
  | { type: "run_file_fetched"; name: string; blob?: State.Blob; error?: string };

export type TaskEnding =
  /** `outputOf` names the call whose output it is, which the log holds already. */
  | { status: "completed"; output?: Json; outputOf?: string; summary?: string }
  | { status: "failed"; failure: State.Failure; output?: Json; summary?: string }
  | { status: "skipped"; skipped: NonNullable<State.TaskState["skipped"]>; summary?: string };

export type TaskEvent = { task: string } & (
  | { type: "task_started"; timeout?: number }
  | { type: "task_said"; text: string }
  | { type: "task_shown"; shown: State.Shown[] }
  | { type: "task_tools_excluded"; excluded: Record<string, string> }
  | { type: "task_retried"; failure: State.Failure; notBefore: number }
  | { type: "task_resumed" }
  | { type: "task_stalled" | "task_halted"; failure: State.Failure }
  /** Its `until` did not hold; `reading` says what it found. */
  | { type: "task_missed"; reading: string; notBefore: number }
  | { type: "task_rechecking" }
  | { type: "task_lapsed"; approval: string; changes: State.Change[] }
  | { type: "task_listed"; items: Json[] }
  /** `titles` are those that held expressions, by the name of their task. */
  | ({ type: "task_part_opened"; titles?: Record<string, string> } & State.PartOpening)
  | ({ type: "task_ended" } & TaskEnding)
  /** `task` is where the work goes back to; `tasks` are all that become pending again. */
  | { type: "task_sent_back"; tasks: string[]; feedback: State.Feedback }
);

export type WorkerChange = { [Key in keyof State.WorkerTerms]?: State.WorkerTerms[Key] | null };

export type RequestEvent =
  | { type: "request_opened"; request: State.Terms & State.Opening }
  | ({ request: string } & (
      | { type: "request_closed"; outcome: State.Outcome }
      /** `lapsed` are earlier voters who are no longer eligible. */
      | { type: "request_voted"; by: Person; comment?: string; lapsed?: string[] }
      /** `names` has those of `to`, by id. */
      | {
          type: "request_reassigned";
          by: Person;
          to: string[];
          names?: Record<string, string>;
          lapsed?: string[];
        }
      | { type: "request_escalated"; to: People }
      | { type: "request_reminded" }
      /** Someone wrote under an approval's card, or in its consultation. */
      | { type: "request_discussed"; input: State.Input }
      | { type: "request_staffed"; eligible: string[]; shortage?: string[]; strangers?: string[] }
      /** A call's approval was posted, so its time runs. */
      | { type: "request_seen"; deadline: number }
      /** Null removes a field. A `permission` is added, or replaces the one with its id. */
      | ({ type: "request_worked"; change: WorkerChange; permission?: State.Permission } & State.WorkerNews)
    ));

export type CallEnding = Pick<
  State.Call,
  "reason" | "output" | "text" | "settledBy" | "isInDoubt" | "isTooLarge" | "isOverLimit" | "isVerified"
> & {
  status: "denied" | "succeeded" | "failed" | "rejected" | "expired" | "withdrawn";
};

export type CallEvent =
  | { type: "call_proposed"; call: State.Proposal; use?: string }
  | { type: "call_certificate_issued"; certificate: State.Certificate }
  | ({ call: string } &
      /** `args` is set when an approver edited them. */
      (
        | { type: "call_cleared"; certificate: string; args?: JsonObject }
        | { type: "call_started"; process: string; serverSession?: string }
        | { type: "call_asked"; state?: string }
        /** No answer came. With `resendAt` it goes again; without, its outcome is unknown. */
        | { type: "call_silent"; reason: string; isLost?: boolean; resendAt?: number }
        /** It may go out again: a person said so, its questions are answered, or it never left. */
        | { type: "call_requeued"; isConfirmed?: true; notBefore?: number; isUnsent?: true }
        /** Someone pressed Send again, and it waits for approval once more. */
        | { type: "call_reopened"; resend: State.Call["resend"] }
        /** Its task is over, so it never goes again; the run still waits to hear what came of it. */
        | { type: "call_left" }
        /** The run no longer waits to hear what came of it. */
        | { type: "call_abandoned" }
        | ({ type: "call_ended" } & CallEnding)
      ));

export type StepEnding = Pick<State.Step, "usage" | "isEstimated" | "finishReason" | "error"> & {
  parts?: State.Part[];
  /** What the model had written when a person stopped it. */
  stoppedText?: string;
  compaction?: State.Session["compaction"];
  unseenImages?: State.UnseenImage[];
  /** Set after a model error: when to try again. */
  retryAt?: number;
  /** The error was that the provider is overloaded or limits us. */
  isBusy?: boolean;
  /** The reply reached the output limit, and the model is to be told. */
  isCutOff?: boolean;
  /** Set after a model error that is not tried again unasked. */
  isLasting?: boolean;
  isLost?: boolean;
};

export type SessionEvent = { session: string } & (
  | ({ type: "session_opened" } & Omit<State.SessionOpening, "id"> & { use?: string })
  | { type: "session_assigned"; assignment: State.NewAssignment }
  | {
      type: "session_steered";
      change: Partial<State.NewAssignment> & { isReminded?: true; isStopped?: boolean };
    }
  | { type: "session_released" }
  | { type: "session_closed" }
  | { type: "session_told"; input: State.Input; isHeld?: boolean; renews?: boolean }
  | { type: "session_noted"; text: string }
  | { type: "session_handed_off"; handoff: Omit<State.Handoff, "at" | "session"> }
  | { type: "session_step_started"; step: string; process: string }
  | ({ type: "session_step_ended"; step: string } & StepEnding)
  | { type: "session_use_answered"; use: string; text: string; isError?: boolean; files?: string[] }
  | { type: "session_turn_closed" }
);

export interface SessionRequested {
  type: "server_session_requested";
  server: string;
  id: string;
  process: string;
  /** The calls that are sent again to rebuild it. */
  reads: string[];
}

export type ServerSessionEvent =
  | SessionRequested
  | ({ server: string } & (
      | { type: "server_session_changed"; status: "waiting" | "open" }
      /** It is gone, and may yet be rebuilt. */
      | { type: "server_session_closed" }
      /** It cannot be rebuilt. */
      | { type: "server_session_lost" }
      | { type: "server_session_loss_told"; session: string; step: string }
      | { type: "server_session_loss_accepted" }
    ));

export type LockEvent =
  /** The run lacks its own lock. It is logged again when those ahead have changed. */
  | { type: "lock_queued"; ahead: State.Ahead }
  | { type: "lock_wanted"; task: string; lock: string; inputs: JsonObject }
  /** A lock that is taken at the start, or released by the run's end, has no event. */
  | { type: "lock_taken"; lock: string }
  | { type: "lock_released"; lock: string };

export type Event =
  RunEvent | LockEvent | TaskEvent | RequestEvent | CallEvent | SessionEvent | ServerSessionEvent;

export interface Commit {
  position: number;
  at: number;
  command?: string;
  events: Event[];
}
