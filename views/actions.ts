// The buttons of a run. A value holds only ids: whoever clicks is authorised by the engine.
import type { Button } from "@slack/types";
import { z } from "zod";
import type { RunState } from "../engine/rules/state.js";
import { parseJson, stringifyJson } from "../engine/workflow/json-text.js";
import { button, confirmation, truncate } from "./text.js";

/** Named after the answer that they give, except the last four. */
const requestLabels = {
  approve: "Approve",
  reject: "Reject",
  changes: "Request changes",
  edit: "Edit",
  reassign: "Reassign",
  /** Accept without a form: an elicitation that only shows an address. */
  values: "Accept",
  decline: "Decline",
  dismiss: "Cancel",
  resume: "Resume",
  finish: "Finish run",
  happened: "It happened",
  not_happened: "No, it did not",
  resend: "Send again",
  send_anyway: "Send anyway",
  fail: "Fail task",
  raise: "Raise budget",
  /** Opens the form of a request, or a text box for a worker's question. */
  answer: "Answer",
  show_all: "Show all",
  /** `index` is its place in the question's `choices` or `suggestions`. */
  choice: "Choose",
  suggestion: "Reply",
} as const;

const runLabels = {
  details: "Details",
  cancel: "Cancel run",
  stop: "Stop",
  watch: "Watch",
  retry: "Try again",
  follow_up: "Follow up",
  archive: "Archive",
  unarchive: "Unarchive",
  delete: "Delete",
} as const;

export type RequestAction = keyof typeof requestLabels;
type RunAction = keyof typeof runLabels;

const targetSchema = z.object({
  run: z.string(),
  request: z.string().optional(),
  session: z.string().optional(),
  index: z.int().nonnegative().optional(),
});
export type Target = z.infer<typeof targetSchema>;

export type Look = Pick<Button, "style" | "confirm"> & { label?: string };

const requestActionId = (action: RequestAction): string => `request.${action}`;
export const runActionId = (action: RunAction): string => `run.${action}`;

/** Matches every request button; see `requestActionOf`. */
export const anyRequestAction = /^request\./;

export function requestActionOf(actionId: string): RequestAction | undefined {
  const action = actionId.split(".")[1] ?? "";
  return Object.hasOwn(requestLabels, action) ? (action as RequestAction) : undefined;
}

export function requestButton(action: RequestAction, target: Target, { label, ...look }: Look = {}): Button {
  // Slack wants the ids within a block to differ.
  const id = requestActionId(action) + (target.index === undefined ? "" : `.${target.index}`);
  return button(label ?? requestLabels[action], id, stringifyJson(target), look);
}

export function runButton(action: RunAction, target: Target, { label, ...look }: Look = {}): Button {
  return button(label ?? runLabels[action], runActionId(action), stringifyJson(target), look);
}

/** An admin cannot open a private run's thread without watching it. */
export function adminButtons({ id: run, audience, chat }: RunState): Button[] {
  return [
    runButton("details", { run }),
    ...(audience === "participants" && !chat ? [runButton("watch", { run })] : []),
  ];
}

/** What a clicked button is about; undefined if the value is not one of ours. */
export function decodeTarget(value: string | undefined): Target | undefined {
  try {
    return targetSchema.parse(parseJson(value ?? ""));
  } catch {
    return undefined;
  }
}

export function cancelButton({ id: run, groups }: RunState): Button {
  const cleanUps = [...groups[1].tasks.values()].map(({ definition }) => definition.title);
  const confirm = confirmation(
    "Cancel this run?",
    cleanUps.length > 0
      ? `Its work stops. Then its clean-up runs, where that applies: ${truncate(cleanUps.join(", "), 150)}. Nothing else is undone.`
      : "Its work stops. What it has already done is not undone.",
    "Cancel run",
  );
  return runButton("cancel", { run }, { confirm: { ...confirm, style: "danger" } });
}
