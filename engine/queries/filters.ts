import { type Refusal, refuse } from "../rules/commands.js";
import { endings, liveStatuses, type RunStatus, type Source, sources } from "../rules/state.js";
import { quoted, suggestion } from "../workflow/suggest.js";

export interface RunFilters {
  workflow?: string;
  /** `active` stands for every status but the endings. */
  status?: RunStatus | "active";
  source?: Source;
  tag?: string;
  test?: boolean;
  /** Archived runs in place of the others. */
  archived?: boolean;
}

export const filterNames = ["workflow", "status", "source", "tag", "test", "archived"] as const;
export type FilterName = (typeof filterNames)[number];

export const statusChoices = ["active", ...liveStatuses, ...endings] as const;

const switches = ["true", "false"];
const choices: Partial<Record<FilterName, readonly string[]>> = {
  status: statusChoices,
  source: sources,
  test: switches,
  archived: switches,
};
const spellings = new Map([
  ["cancelled", "canceled"],
  ["followup", "follow_up"],
  ["yes", "true"],
  ["no", "false"],
]);

/** The choice that a typed word stands for: `Timed-out` is `timed_out`. */
export function choiceFor(typed: string): string {
  const word = typed
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, "_");
  return spellings.get(word) ?? word;
}

/** Filters as typed in Slack, a query string or the command line. An empty value filters nothing. */
export function parseFilters(
  typed: Record<string, string | undefined>,
): { ok: true; filters: RunFilters } | Refusal {
  const filters: Record<string, string | boolean> = {};
  for (const [key, value] of Object.entries(typed)) {
    const name = filterNames.find((known) => known === key.toLowerCase());
    if (!name)
      return refuse("invalid", `There is no filter ${quoted(key)}. ${suggestion(key, filterNames, "")}`);
    if (!value?.trim()) continue;
    const known = choices[name];
    const choice = known ? choiceFor(value) : value.trim();
    if (known && !known.includes(choice)) {
      return refuse("invalid", `${quoted(value)} is no value for ${name}. ${suggestion(choice, known, "")}`);
    }
    filters[name] = known === switches ? choice === "true" : choice;
  }
  return { ok: true, filters };
}
