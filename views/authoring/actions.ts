import type { Button } from "@slack/types";
import { parseJson, stringifyJson } from "../../engine/workflow/json-text.js";
import { button } from "../text.js";

const labels = {
  new: "New workflow",
  edit: "Edit",
  yaml: "Edit YAML",
  test: "Test run",
  publish: "Publish",
  ask: "Ask for review",
  history: "History",
  version: "View",
  restore: "Restore",
  discard: "Discard draft",
  deactivate: "Deactivate",
  export: "Export YAML",
  play: "Play",
  drafts: "More drafts",
  scripts: "More scripts",
} as const;

export type AuthoringAction = keyof typeof labels;

/** `name` is a workflow's, or for Play a test file's. `seal` stands for what the person was shown. */
export interface Target {
  name: string;
  version?: number;
  seal?: string;
}

/** The id of a button, and of the dialog that it opens. */
export const authoringId = (action: AuthoringAction): string => `authoring.${action}`;

export function authoringButton(
  action: AuthoringAction,
  target?: Target,
  look: Partial<Button> = {},
): Button {
  return button(labels[action], authoringId(action), stringifyJson(target), look);
}

export const targetOf = (value: string): Target => parseJson(value) as Target;

/** New workflow's buttons and dialogs have none. */
export const optionalTargetOf = (value: string): Target | undefined => (value ? targetOf(value) : undefined);
