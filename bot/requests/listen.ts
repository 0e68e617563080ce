import type { ModalView } from "@slack/types";
import { mayRead, noSuchRun } from "../../engine/rules/access.js";
import { type Answer, type Refusal, refuse } from "../../engine/rules/commands.js";
import { mayAnswer } from "../../engine/rules/requests/rights.js";
import type { Request, RunState } from "../../engine/rules/state.js";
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
import { viewOf } from "../../views/requests/index.js";
import { answerTypeOf } from "../../views/thread/request-buttons.js";
import type { Click } from "../click.js";
import type { Interaction, Told } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import type { Submission } from "../submission.js";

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
  listeners.onClick(anyRequestAction, (click) => {
    const action = requestActionOf(click.actionId);
    const target = decodeTarget(click.value);
    if (!action || !target) return click.tell(unknownButton.message);
    if (click.card) listeners.services.delivery.clicked(click.card);
    if (action === "show_all") {
      return click.openModal(
        () => showAll(click, target),
        click.view?.callback_id === SHOW_ALL ? "replace" : undefined,
      );
    }
    if (mayOpenDialog(action)) return click.openModal(() => openDialog(click, { ...target, action }));
    if (action === "choice") return click.commit(choose(click, target));
    const answer: Answer = action === "values" ? { type: action, values: {} } : { type: action };
    return click.commit(give(click, target, answer, recordedIn(click)));
  });

  listeners.onSubmit(ANSWER_FORM, (submission) =>
    submission.commit(submit(submission, parseJson(submission.metadata) as AnswerTicket)),
  );

  for (const type of ["cancel", "stop"] as const) {
    listeners.onClick(runActionId(type), async (click) => {
      const target = decodeTarget(click.value);
      if (!target) return click.tell(unknownButton.message);
      const action = type === "stop" ? { type, session: target.session } : { type };
      await click.commit(
        listeners.services.engine.act(target.run, click.user, action, click.id),
        recordedIn(click, type === "cancel" ? "The run is being canceled." : undefined),
      );
    });
  }
}

/** A card or the Home tab is redrawn, but a dialog would look as if nothing had happened. */
const recordedIn = (click: Click, words = "This is recorded."): string | undefined =>
  click.isInModal ? words : undefined;

async function give(
  interaction: Interaction,
  { run, request = "" }: Target,
  answer: Answer,
  done?: string,
): Promise<Told> {
  const result = await interaction.services.engine.act(
    run,
    interaction.user,
    { type: "answer", request, answer },
    interaction.id,
  );
  return result.ok ? { ok: true, note: result.note ?? done } : result;
}

/** The request, if this person may answer it so. The engine checks again when the answer is given. */
async function findAnswerable(
  interaction: Interaction,
  ticket: AnswerTicket,
): Promise<{ state: RunState; request: Request } | Refusal> {
  const { engine, directory } = interaction.services;
  const [state, known] = await Promise.all([engine.read(ticket.run), interaction.actor()]);
  const request = state?.requests.get(ticket.request ?? "");
  if (!state || !request) return noSuchRun;
  const type = answerTypeOf(ticket.action, request);
  const isRefused = mayAnswer(state, request, known, type)?.code === "forbidden";
  // They may have joined the group a moment ago.
  const actor = (isRefused && (await directory.actor(interaction.user, request.who))) || known;
  return mayAnswer(state, request, actor, type) ?? (mayRead(state, actor) ? { state, request } : noSuchRun);
}

async function openDialog(click: Click, ticket: AnswerTicket): Promise<ModalView | Told> {
  const found = await findAnswerable(click, ticket);
  if ("ok" in found) return found;
  const dialog = viewOf(found.request).dialog?.(found.request, ticket.action, ticket.index ?? 0);
  if (dialog) return answerModal(found.state, dialog, ticket);
  return ticket.action === "happened"
    ? give(click, ticket, { type: "happened" }, recordedIn(click))
    : unknownButton;
}

async function choose(click: Click, target: Target): Promise<Told> {
  const found = await findAnswerable(click, { ...target, action: "choice" });
  if ("ok" in found) return found;
  const text = viewOf(found.request).choice?.(found.request, target.index ?? 0);
  return text === undefined ? unknownButton : give(click, target, { type: "text", text }, recordedIn(click));
}

async function submit(submission: Submission, ticket: AnswerTicket): Promise<Told> {
  const found = await findAnswerable(submission, ticket);
  if ("ok" in found) return found;
  const dialog = viewOf(found.request).dialog?.(found.request, ticket.action, ticket.index ?? 0);
  if (!dialog) return unknownButton;
  const form = submission.read(dialog.schema, dialog.bounds);
  const answer = form.ok ? dialog.answerOf(form.values) : form;
  return "ok" in answer ? answer : give(submission, ticket, answer);
}

async function showAll(click: Click, target: Target): Promise<ModalView | Refusal> {
  const found = await click.readRun(target.run);
  if ("ok" in found) return found;
  const request = found.state.requests.get(target.request ?? "");
  return request ? showAllModal(found.state, request, target.index) : unknownButton;
}
