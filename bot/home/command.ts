// /runs
import { z } from "zod";
import { choiceFor, filterNames, parseFilters, statusChoices } from "../../engine/queries/filters.js";
import { readRun } from "../../engine/queries/runs.js";
import { workflowsFor } from "../../engine/queries/startable.js";
import { parseJson } from "../../engine/workflow/json-text.js";
import { nearest, quoted } from "../../engine/workflow/suggest.js";
import { moreRunsAction, runListBlocks, runsHelpBlocks, RUNS_PER_MESSAGE } from "../../views/home/command.js";
import { runRows } from "../../views/home/run-row.js";
import { runBadges } from "../../views/status.js";
import { actorOf, type Interaction, type SlashCommand } from "../interaction.js";
import type { Listeners } from "../listeners.js";
import { note, type Outcome } from "../reply.js";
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

async function answer(command: SlashCommand): Promise<Outcome> {
  const { runsCommand } = command.services.engine.config.slack;
  const text = decodeText(command.text).replaceAll("`", "").trim();
  if (/^(-*help|-h|\?)$/i.test(text)) return note("How to list runs", runsHelpBlocks(runsCommand));
  const one = /^\S+$/.test(text) && (await showOne(command, text));
  if (one) return one;
  const typed = new Map<string, string>();
  for (const [, name, inQuotes, word] of withStatusesJoined(text).matchAll(term)) {
    const value = inQuotes ?? word ?? "";
    const [filter, meant] = name ? [name.toLowerCase(), value] : filterMeantBy(value);
    if (typed.has(filter)) {
      return note(
        `${quoted(typed.get(filter) ?? "")} and ${quoted(value)} were both read as the ${filter}. Give each filter once, as name=value; ${runsCommand} help lists them.`,
      );
    }
    typed.set(filter, meant);
  }
  return list(command, Object.fromEntries(typed));
}

/** A status of several words, as cards show it or as its name reads, becomes one word. */
function withStatusesJoined(text: string): string {
  return Object.entries(runBadges).reduce((joined, [status, { label }]) => {
    const phrases = [label, status]
      .filter((name) => /[ _]/.test(name))
      .map((name) => name.replace(/[ _]/g, "\\s+"));
    return phrases.length > 0
      ? joined.replace(new RegExp(`(?<![\\w-])(?:${phrases.join("|")})(?![\\w-])`, "gi"), status)
      : joined;
  }, text);
}

function filterMeantBy(word: string): [filter: (typeof filterNames)[number], value: string] {
  const choice = choiceFor(word);
  if (statusChoices.some((status) => status === choice)) return ["status", choice];
  return choice === "test" || choice === "archived" ? [choice, "true"] : ["workflow", word];
}

async function showOne(command: SlashCommand, id: string): Promise<Outcome | undefined> {
  const { services } = command;
  const [viewer] = await Promise.all([actorOf(command), services.engine.projected()]);
  const state = await readRun(services.engine, viewer, id);
  const runs = state ? await services.engine.queries.summaries([state.id]) : [];
  if (runs.length === 0) return undefined;
  return note("The run", runRows(runs, await listFacts(services, viewer, runs)));
}

async function list(
  interaction: Interaction,
  typed: Record<string, string>,
  cursor?: string,
): Promise<Outcome> {
  const { services } = interaction;
  const { engine } = services;
  const command = engine.config.slack.runsCommand;
  const parsed = parseFilters(typed);
  if (!parsed.ok) return note(`${parsed.message} ${command} help lists the filters.`);
  const { filters } = parsed;
  const [viewer] = await Promise.all([actorOf(interaction), engine.projected()]);
  const found = await engine.queries.listRuns(viewer, { ...filters, cursor, limit: RUNS_PER_MESSAGE });
  if (!found.ok) return note(found.message);
  if (found.runs.length === 0 && filters.workflow && !(await engine.library.current(filters.workflow))) {
    const names = (await workflowsFor(engine.library, viewer)).map(({ name }) => name);
    const meant = nearest(filters.workflow, [...names, ...statusChoices]);
    const hint = meant ? `Did you mean "${meant}"?` : `${command} help lists the filters.`;
    return note(`No workflow, status or run of yours is called ${quoted(filters.workflow)}. ${hint}`);
  }
  return note(
    "Your runs",
    runListBlocks(found, filters, await listFacts(services, viewer, found.runs), command),
  );
}
