import type { Control, Entries } from "../../model.js";

/** A message or view, with what this person has entered in it. */
export interface Form {
  surface: string;
  entries: Entries;
  enter: (entries: Entries) => void;
  errors?: Record<string, string>;
  submit?: () => void;
}

/** The same for a control and its successor in a redrawn view. */
export const nameOf = ({ action_id, value = "" }: Control): string => `${action_id} ${value}`;
