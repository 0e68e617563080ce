// /runs
import { z } from "zod";
import { choiceFor, filterNames, parseFilters, statusChoices } from "../../engine/queries/filters.js";
import { listRuns, readRun } from "../../engine/queries/runs.js";
import { workflowsFor } from "../../engine/queries/startable.js";
import type { RunRecord } from "../../engine/store/records.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { nearest, quoted } from "../../engine/workflow/suggest.js";
import { moreRunsAction, runListBlocks, runsHelpBlocks, RUNS_PER_MESSAGE } from "../../views/home/command.js";
import { runRows } from "../../views/home/run-row.js";
import type { SlashCommand } from "../command.js";
import type { Interaction } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { decodeText } from "../text.js";
import { listFacts } from "./draw.js";

const savedQuery = z.record(z.string(), z.coerce.string());

// A word, or a name and a value joined by = or :, where the value may stand in straight or curly quotes.
const term = /(?:--)?(?:(\w+)\s*[=:]\s*)?(?:["“”„'‘’]([^"“”'‘’]*)["“”'‘’]|([^\s,]+))/g;

export function listenForRunsCommand(listeners: Listeners): void {
  listeners.onCommand(listeners.services.engine.config.slack.runsCommand, answer);
  listeners.onClick(moreRunsAction, (click) => {
    const { cursor, ...typed } = savedQuery.parse(parseJson(click.value));
    return list(click, typed, cursor);
  });
}

async function answer(command: SlashCommand): Promise<void> {
  const text = decodeText(command.text).replaceAll("`", "").trim();
  if (/^(-*help|-h|\?)$/i.test(text)) return command.tell("How to list runs", runsHelpBlocks(command.name));
  if (/^\S+$/.test(text) && (await showOne(command, text))) return;
  const typed = new Map<string, string>();
  for (const [, name, inQuotes, word] of text.matchAll(term)) {
    const value = inQuotes ?? word ?? "";
    const [filter, meant] = name ? [name.toLowerCase(), value] : filterMeantBy(value);
    if (typed.has(filter)) {
      return command.tell(
        `${quoted(typed.get(filter) ?? "")} and ${quoted(value)} were both read as the ${filter}. Give each filter once, as name=value; ${command.name} help lists them.`,
      );
    }
    typed.set(filter, meant);
  }
  await list(command, Object.fromEntries(typed));
}

function filterMeantBy(word: string): [filter: (typeof filterNames)[number], value: string] {
  const choice = choiceFor(word);
  if (statusChoices.some((status) => status === choice)) return ["status", choice];
  return choice === "test" || choice === "archived" ? [choice, "true"] : ["workflow", word];
}

async function showOne(command: SlashCommand, id: string): Promise<boolean> {
  const { services } = command;
  const [viewer] = await Promise.all([command.actor(), services.engine.projected()]);
  const state = await readRun(services.engine, viewer, id);
  const runs = state ? await services.engine.database.runs.find({ _id: state.id }).lean<RunRecord[]>() : [];
  if (runs.length > 0) await command.tell("The run", runRows(runs, await listFacts(services, viewer, runs)));
  return runs.length > 0;
}

async function list(interaction: Interaction, typed: Record<string, string>, cursor?: string): Promise<void> {
  const { services } = interaction;
  const { engine } = services;
  const command = engine.config.slack.runsCommand;
  const parsed = parseFilters(typed);
  if (!parsed.ok) return interaction.tell(`${parsed.message} ${command} help lists the filters.`);
  const { filters } = parsed;
  const [viewer] = await Promise.all([interaction.actor(), engine.projected()]);
  const found = await listRuns(engine.database, viewer, { ...filters, cursor, limit: RUNS_PER_MESSAGE });
  if (!found.ok) return interaction.tell(found.message);
  if (found.runs.length === 0 && filters.workflow && !(await engine.library.current(filters.workflow))) {
    const names = (await workflowsFor(engine.library, viewer)).map(({ name }) => name);
    const meant = nearest(filters.workflow, [...names, ...statusChoices]);
    const hint = meant ? `Did you mean "${meant}"?` : `${command} help lists the filters.`;
    return interaction.tell(
      `No workflow, status or run of yours is called ${quoted(filters.workflow)}. ${hint}`,
    );
  }
  await interaction.tell(
    "Your runs",
    runListBlocks(found, filters, await listFacts(services, viewer, found.runs), command),
  );
}
