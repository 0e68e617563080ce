import type { JsonObject } from "../../workflow/types.js";

/** One entry of a task's `show`, with its expressions worked out. */
export type Shown = { title?: string } & (
  | { kind: "table"; rows: JsonObject[] }
  | { kind: "code"; text: string; language?: string }
  | { kind: "diff"; text: string }
  | { kind: "link"; url: string }
  | { kind: "file"; name: string }
  /** In place of an entry that could not be worked out. */
  | { kind: "problem"; text: string }
);
