import type { ModalView } from "@slack/types";
import type { Request, RunState } from "../../engine/rules/state.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { type RequestAction, requestButton, type Target } from "../actions.js";
import { formBlocks } from "../forms/render.js";
import { dotted, pageButtons } from "../layout.js";
import { taskTitle } from "../tasks.js";
import { actions, context, section } from "../text.js";
import { realCallWarning, runTitle } from "../thread/marks.js";
import { showAllPages } from "../thread/show-all.js";
import type { AnswerDialog } from "./answers.js";
import { modal } from "./modal.js";

export const ANSWER_FORM = "request.form";
export const SHOW_ALL = "request.show_all";

export interface AnswerTicket extends Target {
  action: Exclude<RequestAction, "show_all">;
  /** Its dialog was opened from Review, which then shows what came of it. */
  isInReview?: boolean;
}

/** A dialog covers the card that it came from, so it names the run and the task. An approval has a title of its own. */
function placeOf(state: RunState, request: Request | undefined): string {
  const task = request?.kind !== "approval" && state.tasks.get(request?.task ?? "");
  return dotted(runTitle(state), task && taskTitle(task));
}

export function answerModal(state: RunState, dialog: AnswerDialog, ticket: AnswerTicket): ModalView {
  const request = state.requests.get(ticket.request ?? "");
  const warning = request && realCallWarning(state, request);
  return modal({
    title: dialog.title,
    callbackId: ANSWER_FORM,
    submit: dialog.submit ?? dialog.title,
    metadata: stringifyJson(ticket),
    blocks: [
      context(placeOf(state, request)),
      ...(warning ? [section(warning)] : []),
      ...dialog.intro,
      ...formBlocks(dialog.schema, dialog.initial),
    ],
  });
}

export function showAllModal(state: RunState, request: Request, page = 0): ModalView {
  const pages = showAllPages(request, state);
  const turns = pageButtons(page, pages.length, (label, index) =>
    requestButton("show_all", { run: state.id, request: request.id, index }, { label }),
  );
  return modal({
    title: "Show all",
    callbackId: SHOW_ALL,
    blocks: [
      context(placeOf(state, request), pages.length > 1 && `Page ${page + 1} of ${pages.length}`),
      ...(pages[page] ?? []),
      ...(turns.length > 0 ? [actions(turns)] : []),
    ],
  });
}
