// What expressions read from outside a run's state. They read what the caller has fetched, and ask for the rest.
import type { Environment } from "@marcbachmann/cel-js";
import { quoted } from "./suggest.js";
import type { Json } from "./types.js";

/** A person by Slack id or by email in lower case, the text of one of the run's files, or the run's link. */
export interface Lookup {
  kind: "person" | "file" | "url";
  name: string;
}

/** `problem` says why there is no value, and reads on from "cannot be evaluated:". */
export type Found = { value: Json } | { problem: string };

/** Undefined while it has yet to be looked up. */
export type LookUp = (lookup: Lookup) => Found | undefined;

/** Look these up, and evaluate again. */
export class LookupsNeeded extends Error {
  override readonly name = "LookupsNeeded";

  constructor(readonly lookups: Lookup[]) {
    super(`Not looked up yet: ${lookups.map(keyOf).join(", ")}`);
  }
}

export const keyOf = ({ kind, name }: { kind: string; name: string }): string => `${kind}/${name}`;

export const personLookup = (typed: string): Lookup => ({
  kind: "person",
  name: typed.includes("@") ? typed.trim().toLowerCase() : typed.trim(),
});

export const nobody = (name: string): Found => ({
  problem: name.includes("@")
    ? `no full member of the workspace has the email ${quoted(name)}`
    : `nobody in the workspace has the id ${quoted(name)}`,
});

/** The library hands a function nothing but its arguments. Evaluation is synchronous, so one of these is enough. */
let current: { lookUp?: LookUp; needed: Lookup[] } = { needed: [] };

/** With `standIn` the evaluation goes on, so that a loop over a list asks for all its lookups at once. */
function valueOf(lookup: Lookup, standIn: Json): Json {
  const found = current.lookUp?.(lookup);
  if (found && "problem" in found) throw new Error(found.problem);
  if (!found) current.needed.push(lookup);
  return found ? found.value : standIn;
}

export const urlLookup: Lookup = { kind: "url", name: "" };

export function registerLookups(cel: Environment): void {
  cel.registerFunction("person(string): dyn", (typed: string) =>
    valueOf(personLookup(typed), { id: "", name: "", email: "" }),
  );
  cel.registerFunction("fileText(string): string", (name: string) => valueOf({ kind: "file", name }, ""));
}

/** Throws for the answers that `evaluate` lacked, whatever it made of their stand-ins. */
export function withLookups<T>(lookUp: LookUp | undefined, evaluate: () => T): T {
  const { needed } = (current = { lookUp, needed: [] as Lookup[] });
  try {
    const result = evaluate();
    if (!needed.length) return result;
  } catch (error) {
    if (!needed.length) throw error;
  } finally {
    current = { needed: [] };
  }
  throw new LookupsNeeded(needed);
}
