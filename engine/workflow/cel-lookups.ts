// Functions whose answers lie outside a run's state. They read what the caller has fetched, and ask for the rest.
import type { Environment } from "@marcbachmann/cel-js";
import { valueAt } from "./json.js";
import { quoted } from "./suggest.js";

/** A `null` entry says that it was looked for, and does not exist. */
export interface Lookups {
  /** By Slack id, or by email in lower case. */
  people?: Record<string, { id: string; name: string; email?: string } | null>;
  /** By the file's name in the run. */
  fileTexts?: Record<string, string | null>;
}

/** Look `key` up, put the answer in the scope's `people`, and evaluate again. */
export class PersonNeeded extends Error {
  override readonly name = "PersonNeeded";

  constructor(readonly key: string) {
    super(`The person ${quoted(key)} has not been looked up.`);
  }
}

/** Read the file named `key`, put its text in the scope's `fileTexts`, and evaluate again. */
export class FileNeeded extends Error {
  override readonly name = "FileNeeded";

  constructor(readonly key: string) {
    super(`The file ${quoted(key)} has not been read.`);
  }
}

/** The library hands a function nothing but its arguments. Evaluation is synchronous, so one of these is enough. */
let current: Lookups & { needed?: Error } = {};

function lookUp(
  table: keyof Lookups,
  key: string,
  Needed: new (key: string) => Error,
  whenNone: string,
): unknown {
  const found = valueAt(current[table], [key]);
  if (found === undefined) throw (current.needed ??= new Needed(key));
  if (found === null) throw new Error(whenNone);
  return found;
}

export function registerLookups(cel: Environment): void {
  cel.registerFunction("person(string): dyn", (typed: string) => {
    const key = typed.includes("@") ? typed.trim().toLowerCase() : typed.trim();
    const found = lookUp(
      "people",
      key,
      PersonNeeded,
      `nobody in the workspace has the id or email ${quoted(key)}`,
    );
    const { id, name, email } = found as Record<string, string>;
    return email === undefined ? { id, name } : { id, name, email };
  });
  cel.registerFunction("fileText(string): string", (name: string) =>
    lookUp("fileTexts", name, FileNeeded, `the run has no text file named ${quoted(name)}`),
  );
}

/** Throws for the first answer that `evaluate` lacked, even where CEL's `||` or `&&` passed over the error. */
export function withLookups<T>({ people, fileTexts }: Lookups, evaluate: () => T): T {
  const lookups: typeof current = (current = { people, fileTexts });
  try {
    const result = evaluate();
    if (lookups.needed) throw lookups.needed;
    return result;
  } catch (error) {
    throw lookups.needed ?? error;
  } finally {
    current = {};
  }
}
