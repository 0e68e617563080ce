// Review: a request as it stands now, for an approver who has a notice of it in place of a copy.
import type { Button, KnownBlock, ModalView } from "@slack/types";
import { mayRead } from "../../engine/rules/access.js";
import { type Actor, isAdmin } from "../../engine/rules/people.js";
import { mayAnswer, mustJoin } from "../../engine/rules/requests/rights.js";
import { hasVoted } from "../../engine/rules/requests/votes.js";
import type { Approval, RunState } from "../../engine/rules/state.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { runButton, type Target } from "../actions.js";
import { divider } from "../layout.js";
import { VOTED } from "../requests/approval/notices.js";
import { actions, button, context, inline, link } from "../text.js";
import { marksOf, runTitle } from "../thread/marks.js";
import { requestCard } from "../thread/request.js";
import { showAllPages } from "../thread/show-all.js";
import { modal } from "./modal.js";

export const REVIEW = "review.open";
export const JOIN = "review.join";

/** A dialog holds 100 blocks, and a card may take half of them. */
const ROOM_FOR_TERMS = 44;

export const reviewButton = (target: Target): Button =>
  button("Review", REVIEW, stringifyJson(target), { style: "primary" });

/** `thread` is its address, if the reader can open it. */
export function reviewModal(state: RunState, approval: Approval, reader: Actor, thread?: string): ModalView {
  const [terms = [], ...more] = showAllPages(approval, state);
  const whole = more.length === 0 && terms.length <= ROOM_FOR_TERMS ? terms : undefined;
  const blocks = [
    context(runTitle(state), ...marksOf(state, approval), thread && link(thread, "Open the thread")),
    ...requestCard(state, approval, { whole, note: noteFor(state, approval, reader) }),
    ...(mayRead(state, reader) ? aboutRun(state, approval, reader) : []),
  ];
  // What is beneath it, such as the request before it was rejected, is out of date.
  return { ...modal({ title: "Review", callbackId: REVIEW, blocks }), clear_on_close: true };
}

function noteFor(state: RunState, approval: Approval, reader: Actor): string | undefined {
  if (isAdmin(reader)) return undefined;
  if (hasVoted(approval, reader)) return VOTED;
  const refusal = mayAnswer(state, approval, reader, "approve");
  return refusal && inline(refusal.message, 300);
}

function aboutRun(state: RunState, { id: request }: Approval, reader: Actor): KnownBlock[] {
  const details = runButton("details", { run: state.id });
  if (!mustJoin(state, reader)) return [divider, actions([details])];
  return [
    divider,
    context("This run has a private channel. Join it to read its thread, or to ask a question there."),
    actions([details, button("Join channel", JOIN, stringifyJson({ run: state.id, request }))]),
  ];
}
