// What a kind of request must say about how it is shown. `index.ts` has the table of kinds.
import type { KnownBlock } from "@slack/types";
import type { Answer } from "../../engine/rules/commands.js";
import type { Actor, Person } from "../../engine/rules/people.js";
import type { Outcome, OutcomeKind, Request, RunState, RunStatus } from "../../engine/rules/state.js";
import type { ConnectLink } from "../../engine/sign-in/sign-ins.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";
import type { Look, RequestAction } from "../actions.js";
import type { AnswerDialog } from "../modals/answers.js";
import type { Excerpt } from "../thread/excerpt.js";
import type { Links } from "../thread/message.js";
import type { PermitGroup } from "../thread/permit-groups.js";

/** `direct` and `shownAnswer` decide who learns what, so they have no default. */
export interface RequestView<R extends Request> {
  direct: {
    /** Who is sent a direct message while the request is open. */
    to(request: R): Group[];
    /** Whether those messages name the run's inputs. A message stays with someone who later loses access. */
    showsInputs: boolean;
    /** Once it is closed, each message shows the whole card, or only its outcome. A function writes them all itself. */
    copies: "card" | "outcome" | ((request: R, mailing: Mailing) => DirectNotice[]);
    /** Small print in place of the buttons, for those who are not admins. */
    noteForNonAdmins?: string;
    /** They hold what the card cannot, so they go even to someone who is following the thread. */
    isApartFromCard?: boolean;
  };
  /** What the closed card repeats of the answer. The transcript too shows `values` only if they are given here. */
  shownAnswer(outcome: Outcome, request: R): { text?: string; values?: Json; schema?: JsonObject };
  wording(request: R, excerpt: Excerpt, state: RunState, options: CardOptions): Wording;
  /** Plain text for a notification while it is open. `task` is its task's title. */
  headline(task: string, request: R, state: RunState): string;
  /** All that the card may have shortened, for Show all and the transcript. */
  fullTerms(request: R, state: RunState): Term[];
  /** What Show all has after the terms. */
  appendix?(state: RunState): KnownBlock[];
  /** In place of the outcome's usual label, in a notification. */
  closedHeadline?: string;
  /** In place of the usual labels, on the card. */
  outcomes?: Partial<Record<OutcomeKind, string>>;
  /** In mrkdwn, in front of an outcome that no longer holds. */
  undone?(request: R): string | undefined;
  /** Whether its closed card may yet have to say so. */
  mayBeUndone?(state: RunState, request: R): boolean;
  /** Those whose votes made up the outcome. */
  voters?(request: R, outcome: Pick<Outcome, "kind">): Person[] | undefined;
  /** In place of an answer's usual button. */
  buttons?(request: R, options: CardOptions): Partial<Record<Answer["type"], Offer[]>>;
  /** What a button asks for before it answers. Undefined where the click is the whole answer. */
  dialog?(request: R, action: RequestAction, index: number, reader: Reader): AnswerDialog | undefined;
  /** The text that a `choice` button answers with. */
  choice?(request: R, index: number): string | undefined;
  /** While the run has this status, its card names the people whom this request asks. */
  namesPeopleIn?: RunStatus;
}

/** Someone who has a run in front of them. */
export interface Reader {
  state: RunState;
  actor: Actor;
}

export interface CardOptions {
  /** For a list, such as the inbox. */
  isCompact?: boolean;
  /** Only a message takes Markdown, and only in a thread can people simply reply. */
  isInThread?: boolean;
  /** Small print in place of the buttons, for a reader who has nothing to press. */
  note?: string;
  /** For a list that the reader has open, once it no longer waits for them: as tall as when it did. */
  isHoldingPlace?: boolean;
  /** All its terms, to stand in place of Show all if the card is cut. */
  whole?: KnownBlock[];
  links?: Links;
}

export interface Wording {
  emoji: string;
  /** In mrkdwn, while it is open and once it is closed. */
  open: string;
  closed: string;
  body?: KnownBlock[];
  /** Small print that says who can do what; it goes when the request closes. */
  hint?: string;
  /** Only its task says what it is about. In the thread, the card stands under that task's title. */
  needsTask?: boolean;
  /** The wording gives the deadline, so the card adds no "Expires". */
  hasDeadline?: boolean;
  /** The wording says on whose behalf the run was started, so the card does not. */
  namesAskers?: boolean;
  /** Once closed, the card starts with its verdict, or is only `closed`. Usually the verdict comes last. */
  verdict?: "first" | "none";
}

/** A button. Without `action`, it has the answer's usual one. */
export type Offer = Look & { action?: RequestAction; index?: number };

/** Somebody's words, an exact value with a `label` in plain text, or the terms of some permits. Words that are absent are left out. */
export type Term = string | undefined | { exact: string; label?: string; group?: PermitGroup };

/** `asked` are those whom the request names and who may answer it. */
export type Group = "initiator" | "admins" | "asked";

/** Slack user ids, which delivery looks up. */
export interface Recipients {
  asked: string[];
  admins: string[];
  /** Those who have had a message about it. */
  told: string[];
  /** Those of them who may still read the run, once an approval is closed. */
  readers: string[];
  /** For a sign-in: each one's own link. */
  connect?: Map<string, ConnectLink>;
}

/** What the direct messages about one request are made from. */
export interface Mailing extends Recipients {
  state: RunState;
  /** The members of the groups that `direct.to` names. Nobody, once the request is closed. */
  due: string[];
  headline: string;
  /** Once it is closed: what came of it, with nothing of the run in it. */
  verdict?: string;
  card: (note?: string) => KnownBlock[];
}

/** A person gets one message for each `topic` of a request. */
export interface DirectNotice {
  user: string;
  topic: string;
  text: string;
  blocks: KnownBlock[];
  /** If not, a message that the person already has is edited, and no new one is sent. */
  isDue: boolean;
  isFinal?: boolean;
  /** The person cannot open the run's thread, so they get no link to it. */
  isOutside?: boolean;
}
