import type { Button } from "@slack/types";
import type { Answer } from "../../engine/rules/commands.js";
import { answersTo } from "../../engine/rules/requests/rights.js";
import type { Request } from "../../engine/rules/state.js";
import { type Look, type RequestAction, requestButton } from "../actions.js";
import { confirmation } from "../text.js";

/** An actions block holds 25, and Finish run, Answer and Show all may come too. */
export const MAX_OPTIONS = 22;

const primary: Look = { style: "primary" };
const danger: Look = { style: "danger" };

/** `isOutsideThread`: the person cannot just write their reply where the card is. */
export function requestButtons(run: string, request: Request, isOutsideThread: boolean): Button[] {
  const make = (action: RequestAction, look?: Look, index?: number): Button =>
    requestButton(action, { run, request: request.id, index }, look);
  const options = (action: RequestAction, labels: string[] = []): Button[] =>
    labels.slice(0, MAX_OPTIONS).map((label, index) => make(action, { label }, index));

  const buttonsFor = (answer: Answer["type"]): Button[] => {
    switch (answer) {
      case "approve":
      case "raise":
        return [make(answer, primary)];
      case "happened":
        return [
          make(
            answer,
            request.kind === "recovery" && request.isAfterTask ? { label: "Yes, it happened" } : primary,
          ),
        ];
      case "reject":
      case "fail":
        return [make(answer, danger)];
      case "resend":
        return [
          make(answer, {
            confirm: confirmation(
              "Send it again?",
              "If the first call did go through, this does it a second time.",
              "Send again",
            ),
          }),
        ];
      case "send_anyway":
        return [
          make(answer, {
            confirm: confirmation(
              "Send it anyway?",
              "In a fresh session it may act on something other than what was approved.",
              "Send anyway",
            ),
          }),
        ];
      case "resume":
        return [make(answer, { ...primary, label: resumeLabel(request) })];
      case "values":
        return [
          make(request.kind === "elicitation" && "url" in request.question ? "values" : "answer", primary),
        ];
      case "text":
        if (request.kind !== "question") return [make("answer", primary)];
        if (request.choices?.length) {
          const isCut = request.choices.length > MAX_OPTIONS;
          return [...options("choice", request.choices), ...(isCut ? [make("answer")] : [])];
        }
        return [...options("suggestion", request.suggestions), ...(isOutsideThread ? [make("answer")] : [])];
      case "signal":
        return [];
      default:
        return [make(answer)];
    }
  };
  return answersTo(request).flatMap(buttonsFor);
}

function resumeLabel(request: Request): string {
  if (request.kind === "timer") return request.wakeLabel ?? "Resume now";
  return request.kind === "worker" || (request.kind === "stall" && request.cause !== "passes")
    ? "Try again"
    : "Resume";
}
