import { randomUUID } from "node:crypto";
import type { KnownBlock, PlainTextOption, StaticSelect } from "@slack/types";
import type { FilterName, RunFilters } from "../../engine/queries/filters.js";
import type { RunPage } from "../../engine/queries/runs.js";
import type { WorkQueue } from "../../engine/queries/work-queue.js";
import type { Workflow } from "../../engine/workflow/types.js";
import { number } from "../layout.js";
import { runBadges } from "../status.js";
import { actions, button, context, header, plain, section } from "../text.js";
import { homeActions, pager, type HomePosition } from "./place.js";
import { type ListFacts, runRows, sourceLabels } from "./run-row.js";

export const RUNS_PER_PAGE = 15;

/** The value of a menu's first entry, which filters nothing. No name or tag is a lone star. */
export const anyValue = "*";

const MOST_OPTIONS = 100;
const LONGEST_VALUE = 75;

export function workQueueBlocks({ runs, count, hasMore }: WorkQueue, facts: ListFacts): KnownBlock[] {
  if (runs.length === 0) {
    return [
      header("The work queue is empty"),
      section(
        "Runs that are under way, or finished in the last 8 hours, appear here. Older ones are under *Runs*.",
      ),
    ];
  }
  return [
    header(`Work queue (${number(count)}${hasMore ? "+" : ""})`),
    context("Unfinished, or finished in the last 8 hours"),
    ...runRows(runs, facts),
    ...(count > runs.length ? [context(`Showing ${runs.length}. The rest are under *Runs*.`)] : []),
  ];
}

export function runsBlocks(
  found: RunPage,
  place: HomePosition,
  workflows: Workflow[],
  facts: ListFacts,
): KnownBlock[] {
  const { filters, trail } = place;
  const isFiltered = Object.keys(filters).length > 0;
  const nothing = isFiltered
    ? "No run that you can read matches these filters."
    : "You have no runs yet. Those that you start, or are asked to take part in, appear here. To start one, open *Workflows*.";
  const names = [...workflows.map(({ name }) => name), ...found.runs.map(({ workflow }) => workflow)];
  const tags = [...workflows, ...found.runs].flatMap((tagged) => tagged.tags);
  return [
    header(trail.length === 0 ? "Runs" : `Runs, page ${trail.length + 1}`),
    {
      // Slack shows a person's last choice in a block with a known id, whatever `initial_option` says.
      block_id: `filters:${randomUUID()}`,
      ...actions([
        ...filterMenus(filters, names, tags),
        ...(isFiltered ? [button("Clear filters", homeActions.clear)] : []),
      ]),
    },
    ...(found.runs.length > 0 ? runRows(found.runs, facts) : [section(nothing)]),
    ...pager(trail.length, found.next),
  ];
}

type Choice = [value: string, label: string];

function filterMenus(filters: RunFilters, names: string[], tags: string[]): StaticSelect[] {
  const statuses = Object.entries(runBadges).map(([status, { label }]): Choice => [status, label]);
  const menu = (name: FilterName, title: string, any: string, choices: Choice[]): StaticSelect => {
    const options = [option([anyValue, any]), ...choices.map(option)];
    const chosen = options.find(({ value }) => value === String(filters[name] ?? anyValue));
    return {
      type: "static_select",
      action_id: `${homeActions.filter}.${name}`,
      placeholder: plain(title),
      options,
      initial_option: chosen,
    };
  };
  return [
    menu("workflow", "Workflow", "Any workflow", wordChoices(names, filters.workflow)),
    menu("status", "Status", "Any status", [["active", "Not finished"], ...statuses]),
    menu("source", "Source", "Any source", Object.entries(sourceLabels)),
    menu("tag", "Tag", "Any tag", wordChoices(tags, filters.tag)),
    menu("test", "Test", "Real and test runs", [
      ["false", "Real runs"],
      ["true", "Test runs"],
    ]),
    menu("archived", "Archived", "Not archived", [["true", "Archived"]]),
  ];
}

function wordChoices(words: string[], chosen: string | undefined): Choice[] {
  const fitting = [...new Set(chosen ? [chosen, ...words] : words)].filter(
    (word) => word.length <= LONGEST_VALUE && word !== anyValue,
  );
  return fitting
    .slice(0, MOST_OPTIONS - 1)
    .sort((one, other) => one.localeCompare(other))
    .map((word) => [word, word]);
}

const option = ([value, label]: Choice): PlainTextOption => ({ value, text: plain(label, LONGEST_VALUE) });
