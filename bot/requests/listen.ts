import type { ModalView } from "@slack/types";
import { maySeeRequests, mayTalk, noSuchRun } from "../../engine/rules/access.js";
import { type Answer, type Refusal, refuse } from "../../engine/rules/commands.js";
import { mayAnswer } from "../../engine/rules/requests/rights.js";
import type { Request } from "../../engine/rules/state.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import {
  anyRequestAction,
  decodeTarget,
  requestActionOf,
  runActionId,
  type Target,
} from "../../views/actions.js";
import {
  ANSWER_FORM,
  answerModal,
  type AnswerTicket,
  SHOW_ALL,
  showAllModal,
} from "../../views/modals/request.js";
import { REVIEW } from "../../views/modals/review.js";
import { viewOf } from "../../views/requests/index.js";
import type { Reader } from "../../views/requests/view.js";
import { literal, quote } from "../../views/text.js";
import { answerTypeOf } from "../../views/thread/request-buttons.js";
import { actorOf, type Click, type Interaction, type Submission, submitted } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { uploadsIn } from "../messages/attachments.js";
import { afterCommit, asPage, inDialog, type Outcome, withNote } from "../reply.js";
import { listenForReviews, reviewAfter } from "./review.js";

const unknownButton = refuse(
  "invalid",
  "This button is not one that Threadrun knows. Open the run's thread for its present state.",
);

/** Buttons that may lead to a dialog. Any other is the whole answer. */
const dialogActions = [
  "reject",
  "changes",
  "edit",
  "reassign",
  "happened",
  "raise",
  "answer",
  "suggestion",
] as const;
type DialogAction = (typeof dialogActions)[number];
const mayOpenDialog = (action: string): action is DialogAction =>
  dialogActions.some((known) => known === action);

export function listenForRequests(listeners: Listeners): void {
  const { engine, delivery } = listeners.services;
  listeners.onClick(anyRequestAction, (click) => {
    const action = requestActionOf(click.actionId);
    const target = decodeTarget(click.value);
    if (!action || !target) return unknownButton;
    if (click.card) delivery.clicked(click.card);
    if (action === "show_all")
      return (click.dialog?.callback_id === SHOW_ALL ? asPage : inDialog)(() => showAll(click, target));
    const isInReview = click.dialog?.callback_id === REVIEW || undefined;
    if (mayOpenDialog(action)) return inDialog(() => openDialog(click, { ...target, action, isInReview }));
    if (action === "choice") return afterCommit(() => choose(click, target));
    const answer: Answer = action === "values" ? { type: action, values: {} } : { type: action };
    if (isInReview)
      return afterCommit(async () => reviewAfter(click, target, await give(click, target, answer)));
    return afterCommit(() => give(click, target, answer, recordedIn(click)));
  });

  listeners.onSubmit(ANSWER_FORM, async (submission) => {
    const ticket = parseJson(submission.metadata) as AnswerTicket;
    const outcome = withTyped(submission, await submit(submission, ticket));
    return ticket.isInReview ? reviewAfter(submission, ticket, outcome) : outcome;
  });
  listenForReviews(listeners);

  for (const type of ["cancel", "stop"] as const) {
    listeners.onClick(runActionId(type), (click) => {
      const target = decodeTarget(click.value);
      if (!target) return unknownButton;
      const action = type === "stop" ? { type, session: target.session } : { type };
      const done = recordedIn(click, type === "cancel" ? "The run is being canceled." : undefined);
      return afterCommit(async () =>
        withNote(await engine.act(target.run, click.user, action, click.id), done),
      );
    });
  }
}

/** A card or the Home tab is redrawn, but a dialog would look as if nothing had happened. */
const recordedIn = (click: Click, words = "This is recorded."): string | undefined =>
  click.dialog ? words : undefined;

async function give(
  { services, user, id }: Interaction,
  { run, request = "" }: Target,
  answer: Answer,
  done?: string,
): Promise<Outcome> {
  return withNote(await services.engine.act(run, user, { type: "answer", request, answer }, id), done);
}

/** The request, if this person may answer it so. The engine checks again when the answer is given. */
async function findAnswerable(
  interaction: Interaction,
  ticket: AnswerTicket,
): Promise<(Reader & { request: Request }) | Refusal> {
  const { engine, directory } = interaction.services;
  const [state, known] = await Promise.all([engine.read(ticket.run), actorOf(interaction)]);
  const request = state?.requests.get(ticket.request ?? "");
  if (!state || !request) return noSuchRun;
  const type = answerTypeOf(ticket.action, request);
  const isRefused = mayAnswer(state, request, known, type)?.code === "forbidden";
  // They may have joined the group a moment ago.
  const actor = (isRefused && (await directory.actor(interaction.user, request.who))) || known;
  const maySee = maySeeRequests(state, actor) || mayTalk(state, actor);
  return mayAnswer(state, request, actor, type) ?? (maySee ? { state, request, actor } : noSuchRun);
}

async function openDialog(click: Click, ticket: AnswerTicket): Promise<ModalView | Outcome> {
  const found = await findAnswerable(click, ticket);
  if ("ok" in found) return found;
  const dialog = viewOf(found.request).dialog?.(found.request, ticket.action, ticket.index ?? 0, found);
  if (dialog) return answerModal(found.state, dialog, ticket);
  return ticket.action === "happened"
    ? give(click, ticket, { type: "happened" }, recordedIn(click))
    : unknownButton;
}

async function choose(click: Click, target: Target): Promise<Outcome> {
  const found = await findAnswerable(click, { ...target, action: "choice" });
  if ("ok" in found) return found;
  const text = viewOf(found.request).choice?.(found.request, target.index ?? 0);
  return text === undefined ? unknownButton : give(click, target, { type: "text", text }, recordedIn(click));
}

async function submit(submission: Submission, ticket: AnswerTicket): Promise<Outcome> {
  const found = await findAnswerable(submission, ticket);
  if ("ok" in found) return found;
  const dialog = viewOf(found.request).dialog?.(found.request, ticket.action, ticket.index ?? 0, found);
  if (!dialog) return unknownButton;
  const form = submitted(submission, dialog.schema, dialog.bounds);
  const answer = form.ok ? dialog.answerOf(form.values) : form;
  if ("ok" in answer) return answer;
  const attachments = await uploadsIn(submission);
  return give(submission, ticket, { ...answer, ...(attachments.length > 0 && { attachments }) });
}

/** The dialog of a request that has closed meanwhile goes away, so what was typed in it is given back. */
function withTyped({ dialog }: Submission, outcome: Outcome): Outcome {
  if (outcome.ok || outcome.code !== "closed") return outcome;
  const typed = Object.values(dialog.state.values).flatMap((block) =>
    Object.values(block).flatMap(({ value }) => value || []),
  );
  if (typed.length === 0) return outcome;
  const message = `${outcome.message} What you typed was not sent. Here it is, to copy:`;
  return { ...outcome, blocks: [literal(message), ...typed.map(quote)] };
}

async function showAll(click: Click, target: Target): Promise<ModalView | Refusal> {
  const [state, actor] = await Promise.all([click.services.engine.read(target.run), actorOf(click)]);
  if (!state || !maySeeRequests(state, actor)) return noSuchRun;
  const request = state.requests.get(target.request ?? "");
  return request ? showAllModal(state, request, target.index) : unknownButton;
}
