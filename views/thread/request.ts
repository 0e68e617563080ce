import type { KnownBlock } from "@slack/types";
import type { Outcome, OutcomeKind, Request, RunState } from "../../engine/rules/state.js";
import { isObject } from "../../engine/workflow/json.js";
import { requestButton } from "../actions.js";
import { dotted, lines } from "../layout.js";
import { viewOf } from "../requests/index.js";
import type { CardOptions } from "../requests/view.js";
import { taskTitle } from "../tasks.js";
import { actions, askers, context, date, listOf, MAX_NAMES, mention, section } from "../text.js";
import { Excerpt } from "./excerpt.js";
import { fieldLines } from "./fields.js";
import { realCallWarning } from "./marks.js";
import { requestButtons } from "./request-buttons.js";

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

/** A worker may well still want what it asked for, and is told no. */
const usualLabel = ({ holder }: Request, { kind }: Outcome): string =>
  kind === "withdrawn" && holder.of === "worker" ? "🚫 *Not granted*" : outcomes[kind];

/** Slack may refuse blocks of over 11,000 characters in all; a card's own words need some of that. */
const CARD_SPACE = 6000;
const COMPACT_SPACE = 900;
const MAX_ANSWERS = 20;

export function requestCard(state: RunState, given: Request, options: CardOptions = {}): KnownBlock[] {
  const request = options.isHoldingPlace ? { ...given, outcome: undefined } : given;
  const excerpt = new Excerpt(options.isCompact ? COMPACT_SPACE : CARD_SPACE, options.isInThread);
  const wording = viewOf(request).wording(request, excerpt, state, options);
  const { emoji, open, closed, hint } = wording;
  const warning = realCallWarning(state, request);
  const body = [...(warning ? [section(warning)] : []), ...(wording.body ?? [])];

  if (request.outcome) {
    if (wording.verdict === "none") return [context(closed)];
    const verdict = verdictLine(request, request.outcome);
    const answer = answerBlocks(request, request.outcome, excerpt, options);
    const shortened = excerpt.isCut
      ? [context("Shortened here. The transcript, in Details, has all of it.")]
      : [];
    if (wording.verdict === "first")
      return [section(lines(closed && `*${closed}*`, verdict)), ...answer, ...body, ...shortened];
    // Without its emoji, so that it does not look as if it still wanted something.
    if (body.length === 0) return [context(closed, verdict), ...answer, ...shortened];
    return [context(closed), ...body, section(verdict), ...answer, ...shortened];
  }

  const buttons = options.note ? [] : requestButtons(state.id, request, options);
  const showAll = requestButton("show_all", { run: state.id, request: request.id });
  const whole = excerpt.isCut && options.whole ? [section("*The same in full*"), ...options.whole] : [];
  const lacksSome = excerpt.isCut && !options.whole;
  if (lacksSome) buttons.push(showAll);
  const expires = !wording.hasDeadline && request.deadline;
  const notes = [
    lacksSome ? "⚠️ *Not everything fits here.* Show all has the rest." : undefined,
    options.note ?? hint,
    options.isInThread && state.onBehalfOf && !wording.namesAskers
      ? `Started by ${askers(state)}`
      : undefined,
    expires ? `Expires ${date(expires)}` : undefined,
  ];
  const middle = [...body, ...whole, ...(notes.some(Boolean) ? [context(...notes)] : [])];
  const task = wording.needsTask && !options.isInThread && state.tasks.get(request.task ?? "");
  const heading = section(dotted(`${emoji} *${open}*`, task && taskTitle(task, 80)));
  if (!options.isHoldingPlace) return [heading, ...middle, ...(buttons.length > 0 ? [actions(buttons)] : [])];
  // The button at its side makes the last line as tall as the row of buttons was.
  return given.outcome
    ? [section(`*${closed}*`), ...middle, section(verdictLine(given, given.outcome), showAll)]
    : [heading, ...middle, section("☑️ *It no longer waits for you.*", showAll)];
}

/** What came of it, by whom and when, with nothing of the run in it. */
export function verdictLine(request: Request, outcome: Outcome): string {
  const undone = viewOf(request).undone?.(request);
  const verdict = undone
    ? `${undone} It had been ${outcome.kind} by ${listOf(decidersOf(request, outcome), MAX_NAMES)}`
    : verdictOf(request, outcome);
  return `${verdict}  ·  ${date(request.closedAt ?? request.openedAt)}`;
}

/** In mrkdwn: the voters, and whoever gave the last answer. */
export function decidersOf(request: Request, outcome: Outcome): string[] {
  const people = [...(viewOf(request).voters?.(request, outcome) ?? []), ...(outcome.by ? [outcome.by] : [])];
  return [...new Set(people.map(mention))];
}

export function verdictOf(request: Request, outcome: Outcome): string {
  const verdict = viewOf(request).outcomes?.[outcome.kind] ?? usualLabel(request, outcome);
  return outcome.by ? `${verdict} by ${listOf(decidersOf(request, outcome), MAX_NAMES)}` : verdict;
}

/** The answer has space of its own. If that is too little, `card` is marked as cut. */
function answerBlocks(
  request: Request,
  outcome: Outcome,
  card: Excerpt,
  { links }: CardOptions,
): KnownBlock[] {
  const { text, values, schema = {} } = viewOf(request).shownAnswer(outcome, request);
  const space = new Excerpt(2000);
  const all = Object.entries(isObject(values) ? values : {});
  const first = Object.fromEntries(all.slice(0, MAX_ANSWERS));
  const blocks = [
    // A written reply is in the thread already.
    ...(outcome.source ? [] : space.quote(text)),
    ...fieldLines(schema, first, links?.names, (value) => space.take(value, 0.5)),
  ];
  card.isCut ||= space.isCut || all.length > MAX_ANSWERS;
  return blocks;
}

/** Plain text for a notification. */
export function requestHeadline(state: RunState, request: Request): string {
  const view = viewOf(request);
  const task = state.tasks.get(request.task ?? "")?.definition.title ?? state.workflow.name;
  if (!request.outcome) return view.headline(task, request, state);
  const verdict = view.undone?.(request) ?? view.closedHeadline ?? usualLabel(request, request.outcome);
  return `${task}: ${verdict.replaceAll("*", "")}`;
}
