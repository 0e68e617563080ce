// The answers to /runs.
import type { KnownBlock } from "@slack/types";
import type { RunFilters } from "../../engine/queries/filters.js";
import type { RunPage } from "../../engine/queries/runs.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { lines } from "../layout.js";
import { runBadges } from "../status.js";
import { actions, button, code, codes, context, section } from "../text.js";
import { type ListFacts, runRows, sourceLabels } from "./run-row.js";

export const moreRunsAction = "runs.more";
export const RUNS_PER_MESSAGE = 10;

export function runListBlocks(
  found: RunPage,
  filters: RunFilters,
  facts: ListFacts,
  command: string,
): KnownBlock[] {
  const typed = Object.entries(filters)
    .map(([name, value]) => code(`${name}=${value}`, 100))
    .join(" ");
  const help = context(`${code(`${command} help`)} lists the filters.`);
  if (found.runs.length === 0) {
    const nothing = typed
      ? `No run that you can read matches ${typed}.`
      : "You have no runs yet. Those that you start, or are asked to take part in, are listed here.";
    return [section(nothing), help];
  }
  const more = button("Older runs", moreRunsAction, stringifyJson({ ...filters, cursor: found.next }));
  return [
    section(`*Runs*, newest first ${typed}`),
    ...runRows(found.runs, facts),
    found.next ? actions([more]) : help,
  ];
}

export function runsHelpBlocks(command: string): KnownBlock[] {
  const words = (labels: object): string => codes(Object.keys(labels), Infinity, 200, " ");
  return [
    section(
      lines(
        `${code(command)} lists the runs that you can read, newest first. Add filters in any order:`,
        "• `workflow=NAME` and `tag=NAME`",
        `• \`status=\` with \`active\` (not finished) or ${words(runBadges)}`,
        `• \`source=\` with ${words(sourceLabels)}`,
        "• `test=yes` or `test=no`, and `archived=yes`",
        `A workflow, a status or a run's id also works alone: ${code(`${command} deploy failed`)}`,
      ),
    ),
  ];
}
