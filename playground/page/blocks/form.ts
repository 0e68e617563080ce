import type { Entries } from "../../model.js";

/** A message or view, with what this person has entered in it. */
export interface Form {
  surface: string;
  entries: Entries;
  enter: (entries: Entries) => void;
  errors?: Record<string, string>;
  submit?: () => void;
}
