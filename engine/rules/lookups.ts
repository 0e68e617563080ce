// What a run has learnt from outside for its expressions: people, the texts of its files, and its link.
import {
  keyOf,
  type LookUp,
  type Lookup,
  LookupsNeeded,
  nobody,
  personLookup,
} from "../workflow/cel-lookups.js";
import { type Checked, mapFormat } from "../workflow/fields/fields.js";
import { valueAt } from "../workflow/json.js";
import { quoted } from "../workflow/suggest.js";
import type { JsonObject } from "../workflow/types.js";
import type { RunState } from "./state.js";

export const lookUpIn =
  ({ lookups, files }: Pick<RunState, "lookups" | "files">): LookUp =>
  (lookup) => {
    const { kind, name } = lookup;
    if (kind === "person" && !name) return nobody(name);
    if (kind === "file" && !files.has(name)) return { problem: `the run has no file named ${quoted(name)}` };
    return lookups.get(keyOf(lookup));
  };

/** Turns the emails in `format: user` fields into ids. */
export function withIds(fields: JsonObject, checked: Checked, lookUp: LookUp): Checked {
  if (!checked.ok) return checked;
  const needed: Lookup[] = [];
  const errors = new Map<string, string>();
  const values = mapFormat(fields, checked.values, "user", (given, field) => {
    if (!given.includes("@")) return given;
    const lookup = personLookup(given);
    const found = lookUp(lookup);
    if (!found) needed.push(lookup);
    else if ("value" in found) return valueAt(found.value, ["id"]) as string;
    else errors.set(field, `cannot be used: ${found.problem}. Correct it, or give a Slack id.`);
    return given;
  });
  if (needed.length) throw new LookupsNeeded(needed);
  return errors.size ? { ok: false, errors: Object.fromEntries(errors) } : { ok: true, values };
}
