// What the engine must know of a kind of request. Each kind is one module under kinds/.
import { asksInitiator, isParticipant } from "../access.js";
import { accepted, type Answer, type Result } from "../commands.js";
import type { Decision } from "../decision.js";
import type { RequestEvent } from "../events.js";
import { type Actor, isAdmin, isAmong, type Person, personOf } from "../people.js";
import type {
  Call,
  LiveStatus,
  Outcome,
  OutcomeKind,
  Request,
  RunState,
  SessionStatus,
  WorkerState,
} from "../state.js";
import { closeRequest } from "./requests.js";

/** One person's answer, whose right to give it has been checked. */
export interface Answered<Kind extends Request> {
  decision: Decision;
  request: Kind;
  actor: Actor;
  /** The people that `peopleToConfirm` named. */
  others: Actor[];
}

export type Answering<Kind extends Request, Type extends Answer["type"]> = Answered<Kind> & {
  answer: Extract<Answer, { type: Type }>;
};

export type Handlers<Kind extends Request> = {
  [Type in Answer["type"]]?: ((answering: Answering<Kind, Type>) => Result) | false;
};

export interface RequestRule<Kind extends Request = Request> {
  /** A `system` request waits for the time or for a program, and is in nobody's inbox. */
  audience: "person" | "system";
  /** Whether its outcome goes into the audit record. */
  isAudited: boolean;
  /**
   * Whose rights an answer rests on, besides the person who gives it: all of them are read from Slack
   * afresh. Undefined lets cached facts do, where an answer lets out no write and no money.
   */
  peopleToConfirm(request: Kind, answer: Answer): string[] | undefined;
  /** Whether the people whom it asks become participants of the run. */
  admits(request: Kind): boolean;
  /** Whether it is in the admins' inboxes too. */
  needsAdmin(request: Kind): boolean;
  /** Why this person may not give this answer, if they may not. */
  objection(state: RunState, request: Kind, actor: Actor, answer: Answer["type"]): string | undefined;
  /** The answers that it takes, in the order of their buttons, and what each does. */
  answers(request: Kind): Handlers<Kind>;
  /** What a run and an agent's session show while they wait for it. */
  status(request: Kind): [run: LiveStatus, session: SessionStatus];
  /** One sentence: what is waited for, and who can free it. `task` is a title in quotes. */
  describe(state: RunState, request: Kind, task: string): string;

  /** Whether it is in this person's inbox, if that is not simply whoever it asks. */
  awaits?(state: RunState, request: Kind, actor: Actor): boolean;
  /** The calls that its card shows. */
  shownCalls?(state: RunState, request: Kind): Pick<Call, "tool" | "args">[];
  /** What its projection carries, for a signal or a worker to find it by. */
  matchedBy?(request: Kind): RequestKeys;
  /** What people did with it before its outcome, in order. */
  history?(request: Kind): DecisionStep[];
  /** What undid its outcome afterwards. */
  undoing?(request: Kind): DecisionStep | undefined;
  /** What a message in its thread means to it; see `agents/messages.ts`. */
  onMessage?(
    request: Kind,
    actor: Actor,
    message: { text: string; isAddressed?: boolean },
  ): MessageUse | undefined;
  /** For someone who types under its card, if that takes no words: a sentence that names its buttons. */
  hint?(request: Kind): string | undefined;
  /** The next time before its deadline at which `age` has something to do. */
  dueAt?(request: Kind): number | undefined;
  age?(decision: Decision, request: Kind): void;
  /** Folds in what an event about it changes, beyond what it does for every kind. */
  evolve?(state: RunState, request: Kind, event: RequestEvent): void;
}

export interface RequestKeys {
  /** The least generation of the account's sign-in that frees it. */
  signIn?: { account: string; generation: number };
  /** `hasLooked` is set once the signals that were there before it have been tried. */
  signal?: { name: string; key: string; hasLooked?: true };
  worker?: {
    pool: string;
    state: WorkerState;
    worker?: string;
    claim?: string;
    requires?: string[];
    place?: string;
  };
}

/** One thing that a person did with a request, or that became of their vote. */
export interface DecisionStep {
  at: number;
  decision: OutcomeKind | "voted" | "lapsed" | "reassigned" | "escalated";
  by?: Person;
  comment?: string;
  to?: Person[];
}

export type MessageUse =
  /** Any message ends the wait, however old: nothing was asked. */
  | "wakes"
  | "answers"
  /** It may be about anything, so the question stays open, and the agent reads it with the answer. */
  | "accompanies"
  /** It shows that its writer is there, in whichever of the run's threads. */
  | "attends"
  /** It goes to a worker that has asked, or that listens. */
  | "replies"
  | "consults";

export function close(
  { decision, request, actor }: Answered<Request>,
  kind: OutcomeKind,
  more: Partial<Outcome> = {},
): Result {
  closeRequest(decision, request, { kind, by: personOf(actor), ...more });
  return accepted;
}

export const unless = (isAllowed: boolean, objection: string): string | undefined =>
  isAllowed ? undefined : objection;

export function onlyThoseAsked(state: RunState, request: Request, actor: Actor): string | undefined {
  const asked = asksInitiator(state, request) ? "the initiator" : "the people who were asked";
  return unless(isAmong(actor, request.who), `Waiting for ${asked} to respond.`);
}

/** Admins take no part in a run, but may get it going again. */
export function onlyParticipants(
  state: RunState,
  _request: Request,
  actor: Actor,
  answer: Answer["type"],
): string | undefined {
  const mayFree = isParticipant(state, actor) || (answer === "resume" && isAdmin(actor));
  return unless(mayFree, "Only this run's participants can do that.");
}
