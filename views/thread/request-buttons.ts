import type { Button } from "@slack/types";
import type { Answer } from "../../engine/rules/commands.js";
import { answersTo } from "../../engine/rules/requests/rights.js";
import type { Request } from "../../engine/rules/state.js";
import { type RequestAction, requestButton } from "../actions.js";
import { viewOf } from "../requests/index.js";
import type { CardOptions, Offer } from "../requests/view.js";
import { confirmation } from "../text.js";

const twice = "If the first call did go through, this does it a second time.";
const elsewhere = "In a fresh session it may act on something other than what was approved.";

/** The buttons of an answer, if not one plain button, and unless the kind of request has its own. */
const usual: Partial<Record<Answer["type"], Offer[]>> = {
  approve: [{ style: "primary" }],
  raise: [{ style: "primary" }],
  resume: [{ style: "primary" }],
  values: [{ style: "primary", action: "answer" }],
  text: [{ style: "primary", action: "answer" }],
  reject: [{ style: "danger" }],
  fail: [{ style: "danger" }],
  resend: [{ confirm: confirmation("Send it again?", twice, "Send again") }],
  send_anyway: [{ confirm: confirmation("Send it anyway?", elsewhere, "Send anyway") }],
  signal: [],
};

export function requestButtons(run: string, request: Request, options: CardOptions): Button[] {
  const offers = { ...usual, ...viewOf(request).buttons?.(request, options) };
  return answersTo(request).flatMap((answer) =>
    (offers[answer] ?? [{}]).map(({ action = answer as RequestAction, index, ...look }) =>
      requestButton(action, { run, request: request.id, index }, look),
    ),
  );
}

/** The type of answer that a button leads to. */
export function answerTypeOf(action: Exclude<RequestAction, "show_all">, request: Request): Answer["type"] {
  if (action === "choice" || action === "suggestion") return "text";
  if (action !== "answer") return action;
  return answersTo(request).includes("values") ? "values" : "text";
}
