import type { Engine } from "../../engine/engine.js";
import { activityOf } from "../../engine/queries/activity.js";
import { type FilterName, parseFilters } from "../../engine/queries/filters.js";
import { withParts } from "../../engine/queries/items.js";
import { readRun } from "../../engine/queries/runs.js";
import { detailOf, iso, summaryOf, taskDetailOf } from "../../engine/queries/shapes.js";
import { operator } from "../../engine/rules/access.js";
import { tokensOf, topTasksOf } from "../../engine/rules/lookup.js";
import type { RunState } from "../../engine/rules/state.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { quoted } from "../../engine/workflow/suggest.js";
import { count, dollars } from "../../views/text.js";
import { UsageError } from "./usage-error.js";
import { withEngine } from "./offline.js";
import { print, printJson, printTable } from "./output.js";

interface Options {
  dir: string;
  json?: boolean;
}

interface ListOptions extends Options, Partial<Record<Exclude<FilterName, "archived">, string>> {
  archived?: boolean;
  limit?: number;
  cursor?: string;
}

const unknownRun = (id: string): string =>
  `There is no run ${quoted(id)}. "threadrun runs list" shows the ids.`;

const versioned = (workflow: string, version: number | null): string =>
  `${workflow} ${version === null ? "(test)" : `v${version}`}`;

export async function runList(options: ListOptions): Promise<number> {
  const { dir, json, workflow, status, source, tag, test, archived, limit, cursor } = options;
  const parsed = parseFilters({ workflow, status, source, tag, test, archived: archived?.toString() });
  if (!parsed.ok) throw new UsageError(parsed.message);
  const page = await withEngine(dir, ({ engine }) =>
    engine.queries.listRuns(operator, { ...parsed.filters, limit, cursor }),
  );
  if (!page.ok) throw new UsageError(page.message);
  if (json) {
    await printJson({ runs: page.runs.map(summaryOf), next: page.next ?? null });
  } else if (page.runs.length === 0) {
    console.log(
      Object.keys(parsed.filters).length > 0 ? "No run matches these filters." : "There are no runs.",
    );
  } else {
    await printTable([
      ["ID", "WORKFLOW", "STATUS", "STARTED", "BY", "SOURCE"],
      ...page.runs.map((run) => [
        run._id,
        versioned(run.workflow, run.version),
        run.unreadable ? "set aside" : run.hold === "channel" ? `${run.status} (channel)` : run.status,
        iso(run.startedAt),
        run.initiator.name,
        run.source,
      ]),
    ]);
    if (page.next) console.error(`For older runs, add --cursor ${page.next}`);
  }
  return 0;
}

export function runShow(id: string, { dir, json }: Options): Promise<number> {
  return withRun(dir, id, async (state) => {
    const run = detailOf(state);
    if (json) return printJson(run);
    const { usage } = run;
    const guessed = tokensOf(usage.estimated);
    await printTable([
      ["Run", run.id],
      ["Workflow", versioned(run.workflow, run.version)],
      ["Status", run.waitingFor ? `${run.status}: ${run.waitingFor}` : run.status],
      ["Started", `${run.startedAt} by ${state.initiator.name} (${run.initiator}), source ${run.source}`],
      ...(run.finishedAt ? [["Finished", run.finishedAt]] : []),
      ["Environment", run.environment],
      ["Inputs", stringifyJson(run.inputs)],
      ...(run.outputs ? [["Outputs", stringifyJson(run.outputs)]] : []),
      [
        "Usage",
        `${count(tokensOf(usage), "token")}, ${dollars(usage.cost)}${guessed > 0 ? `; ${guessed} more estimated` : ""}`,
      ],
    ]);
    await print(["\n"]);
    return printTable([
      ["TASK", "KIND", "STATUS", "RESULT"],
      ...topTasksOf(state)
        .flatMap(withParts)
        .map(taskDetailOf)
        .map((task) => [
          task.id,
          task.kind,
          task.status,
          task.failure?.message ??
            task.summary ??
            (task.items ? `${task.items.completed} of ${count(task.items.total, "item")} done` : ""),
        ]),
    ]);
  });
}

export function runCancel(id: string, { dir }: Options): Promise<number> {
  return withRun(dir, id, async (state, engine) => {
    const result = await engine.act(state.id, operator, { type: "cancel" });
    if (!result.ok) throw new Error(result.message);
    const isOver = (await engine.read(state.id))?.finishedAt !== undefined;
    console.log(
      isOver
        ? `Run ${state.id} is canceled.`
        : `Run ${state.id} is being canceled. A server ends it once its calls have settled and its finally tasks have run.`,
    );
  });
}

export function runDelete(id: string, { dir, force }: Options & { force?: boolean }): Promise<number> {
  return withEngine(dir, async ({ engine }) => {
    const result = await engine.act(id.trim(), operator, {
      type: "delete",
      lacksOption: force ? undefined : "--force",
    });
    if (!result.ok) throw new Error(result.code === "not_found" ? unknownRun(id) : result.message);
    console.log(`Run ${id.trim()} is deleted.`);
    return 0;
  });
}

export function runExport(id: string, { dir, asTest }: Options & { asTest?: boolean }): Promise<number> {
  return withRun(dir, id, async (state, engine) => {
    if (asTest)
      return print([
        (await import("../../engine/testing/export.js")).testFileOf(state, await engine.commits(state.id)),
      ]);
    const [invocations, commits] = await Promise.all([
      engine.queries.invocations(state.id),
      engine.commits(state.id),
    ]);
    const log = commits.map(({ position, at, events }) => ({ position, at: iso(at), events }));
    return printJson({ ...detailOf(state), activity: activityOf(state), invocations, log });
  });
}

function withRun(
  dir: string,
  id: string,
  work: (state: RunState, engine: Engine) => Promise<void>,
): Promise<number> {
  return withEngine(dir, async ({ engine }) => {
    const state = await readRun(engine, operator, id.trim());
    if (!state)
      throw new Error(
        (await engine.queries.setAside(operator, id.trim()))?.refusal.message ?? unknownRun(id),
      );
    await work(state, engine);
    return 0;
  });
}
