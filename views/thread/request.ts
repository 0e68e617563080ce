import type { KnownBlock } from "@slack/types";
import type { Approval, Outcome, OutcomeKind, Request, RunState } from "../../engine/rules/state.js";
import { isObject } from "../../engine/workflow/json.js";
import type { Json, JsonObject } from "../../engine/workflow/types.js";
import { requestButton } from "../actions.js";
import { lines } from "../layout.js";
import { actions, context, date, inline, listOf, MAX_NAMES, mention, section, visible } from "../text.js";
import { approvalBody } from "./approval.js";
import { Excerpt } from "./excerpt.js";
import { fieldLines, type Names } from "./fields.js";
import { realCallOf, realCallWarning } from "./marks.js";
import { requestButtons } from "./request-buttons.js";
import { type Wording, wordingOf } from "./request-terms.js";

export interface CardOptions {
  /** For a list, such as the inbox. */
  isCompact?: boolean;
  /** Only a message takes Markdown, and only in a thread can people simply reply. */
  isInThread?: boolean;
  /** The address of the approval's consultation. */
  consultation?: string;
  /** Small print in place of the buttons, for a reader who has nothing to press. */
  note?: string;
  /** For a list that the reader has open, once it no longer waits for them: as tall as when it did. */
  isHoldingPlace?: boolean;
  names?: Names;
}

const outcomes: Record<OutcomeKind, string> = {
  approved: "✅ *Approved*",
  rejected: "🚫 *Rejected*",
  changes: "↩️ *Changes requested*",
  edited: "✏️ *Edited*",
  answered: "✅ *Answered*",
  declined: "🚫 *Declined*",
  dismissed: "➖ *Canceled*",
  resumed: "▶️ *Resumed*",
  finished: "🏁 *Finished*",
  happened: "✅ *It happened*, as confirmed",
  not_happened: "➖ *It did not happen*, as confirmed",
  resend: "🔁 *Send again* chosen",
  send_anyway: "▶️ *Sent anyway*",
  failed: "❌ *Failed*",
  raised: "💰 *Budget raised*",
  expired: "⌛ *Expired* unanswered",
  withdrawn: "➖ *No longer needed*",
};

const ownOutcomes: { [Kind in Request["kind"]]?: Partial<typeof outcomes> } = {
  recovery: { withdrawn: "➖ *Closed* unanswered" },
  signal: { answered: "✅ *Received*" },
  timer: { resumed: "⏩ *Ended early*", answered: "⏩ *Ended early*", withdrawn: "➖ *Cut short*" },
  worker: { answered: "✅ *Completed*", resumed: "🔁 *Offered again*" },
};

/** Slack may refuse blocks of over 11,000 characters in all; a card's own words need some of that. */
const CARD_SPACE = 6000;
const COMPACT_SPACE = 900;
const MAX_ANSWERS = 20;

export function requestCard(state: RunState, given: Request, options: CardOptions = {}): KnownBlock[] {
  const request = options.isHoldingPlace ? { ...given, outcome: undefined } : given;
  const excerpt = new Excerpt(options.isCompact ? COMPACT_SPACE : CARD_SPACE, options.isInThread);
  const wording =
    request.kind === "approval"
      ? approvalWording(state, request, excerpt, options)
      : wordingOf(state, request, excerpt);
  const { emoji, open, closed, hint } = wording;
  const warning = realCallWarning(state, request);
  const body = [...(warning ? [section(warning)] : []), ...(wording.body ?? [])];

  if (request.outcome) {
    const isTimeUp = request.kind === "timer" && !request.outcome.by && request.outcome.kind !== "withdrawn";
    if (isTimeUp) return [context(`${emoji} Waited until ${date(request.closedAt ?? request.openedAt)}`)];
    const ending = closing(request, request.outcome, options.names);
    const isCut = excerpt.isCut || ending.isCut;
    const shortened = isCut ? [context("Shortened here. The transcript, in Details, has all of it.")] : [];
    if (request.kind === "approval")
      return [section(lines(closed && `*${closed}*`, ending.line)), ...ending.blocks, ...body, ...shortened];
    // Without its emoji, so that it does not look as if it still wanted something.
    if (body.length === 0) return [context(closed, ending.line), ...ending.blocks, ...shortened];
    return [context(closed), ...body, section(ending.line), ...ending.blocks, ...shortened];
  }

  const buttons = options.note ? [] : requestButtons(state.id, request, !options.isInThread);
  const showAll = requestButton("show_all", { run: state.id, request: request.id });
  if (excerpt.isCut) buttons.push(showAll);
  const expires = request.kind !== "approval" && request.kind !== "timer" && request.deadline;
  const notes = [
    excerpt.isCut ? "⚠️ *Not everything fits here.* Show all has the rest." : undefined,
    options.note ?? hint,
    expires ? `Expires ${date(expires)}` : undefined,
  ];
  const middle = [...body, ...(notes.some(Boolean) ? [context(...notes)] : [])];
  const heading = section(`${emoji} *${open}*`);
  if (!options.isHoldingPlace) return [heading, ...middle, ...(buttons.length > 0 ? [actions(buttons)] : [])];
  // The button at its side makes the last line as tall as the row of buttons was.
  return given.outcome
    ? [section(`*${closed}*`), ...middle, section(verdictLine(given, given.outcome), showAll)]
    : [heading, ...middle, section("☑️ *It no longer waits for you.*", showAll)];
}

function approvalWording(
  state: RunState,
  approval: Approval,
  excerpt: Excerpt,
  options: CardOptions,
): Wording {
  const noun = approval.isConfirmation ? "Confirmation" : "Approval";
  const title = inline(visible(approval.title), 300).replaceAll("*", "∗");
  excerpt.isCut ||= title.endsWith("…");
  const body = approvalBody(state, approval, excerpt, { ...options, maxPermits: options.isCompact ? 1 : 10 });
  // In the thread, the card stands under a heading with its task's title.
  const subject = options.isInThread && approval.subject !== "plan" ? "" : title;
  return { emoji: "✋", open: `${noun} needed${subject && `: ${subject}`}`, closed: subject, body };
}

/** What came of it, by whom and when, with nothing of the run in it. */
export const verdictLine = (request: Request, outcome: Outcome): string =>
  `${verdictOf(request, outcome)}  ·  ${date(request.closedAt ?? request.openedAt)}`;

export function verdictOf(request: Request, { kind, by }: Outcome): string {
  const verdict = ownOutcomes[request.kind]?.[kind] ?? outcomes[kind];
  const voters =
    request.kind === "approval" && kind === "approved" ? request.votes.map((vote) => vote.by) : [];
  const deciders = [...new Set([...voters, ...(by ? [by] : [])].map(mention))];
  return `${verdict}${by ? ` by ${listOf(deciders, MAX_NAMES)}` : ""}`;
}

function closing(
  request: Request,
  outcome: Outcome,
  names?: Names,
): { line: string; blocks: KnownBlock[]; isCut: boolean } {
  const { kind, text, values, source } = outcome;
  const space = new Excerpt(2000);
  // A written reply or a worker's report is in the thread already, and what a tool was told may be a credential.
  const isReport = request.kind === "worker" && kind !== "withdrawn";
  const words = source || isReport || request.kind === "timer" ? [] : space.quote(text);
  const blocks = [
    ...words,
    ...(request.kind === "form" ? answers(request.schema, values, space, names) : []),
  ];
  return { line: verdictLine(request, outcome), blocks, isCut: space.isCut };
}

function answers(schema: JsonObject, values: Json | undefined, space: Excerpt, names?: Names): KnownBlock[] {
  if (!isObject(values)) return [];
  const all = Object.entries(values);
  space.isCut ||= all.length > MAX_ANSWERS;
  return fieldLines(schema, Object.fromEntries(all.slice(0, MAX_ANSWERS)), names, (text) =>
    space.take(text, 0.5),
  );
}

/** Plain text for a notification. */
export function requestHeadline(state: RunState, request: Request): string {
  const task = state.tasks.get(request.task ?? "")?.definition.title ?? state.workflow.name;
  if (request.outcome && request.kind === "timer") return `${task}: the wait is over`;
  if (request.outcome) return `${task}: ${outcomes[request.outcome.kind].replaceAll("*", "")}`;
  switch (request.kind) {
    case "approval":
      return `${request.isConfirmation ? "Confirmation" : "Approval"} needed${realCallOf(state, request) ? " for a real call" : ""}: ${request.title}`;
    case "presence":
      return `Waiting for initiator: ${task}`;
    case "recovery":
      return `${state.finishedAt === undefined ? "Needs recovery" : "Outcome unknown"}: ${task}`;
    case "stall":
      return `Stalled: ${task}`;
    case "budget":
      return `Waiting for budget: ${task}`;
    case "timer":
    case "signal":
      return `Waiting: ${task}`;
    case "worker":
      return `${request.state === "awaiting_input" ? "Answer needed" : "Worker"}: ${task}`;
    default:
      return `Answer needed: ${task}`;
  }
}
