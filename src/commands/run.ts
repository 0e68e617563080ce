// `threadrun run`: starts a run on a server, and may wait for its end, as a CI job does.
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { backoff } from "../../engine/async/backoff.js";
import type { RunDetail } from "../../engine/queries/shapes.js";
import { describeErrors, mapFormat } from "../../engine/workflow/fields/fields.js";
import { valuesFromText } from "../../engine/workflow/fields/typed-values.js";
import { stringifyJson } from "../../engine/workflow/json-text.js";
import { quoted, suggestion } from "../../engine/workflow/suggest.js";
import type { Fields } from "../../engine/workflow/types.js";
import { oneLine, visible } from "../../views/text.js";
import type { StartBody } from "../api/start.js";
import { Client, connectionFor, Refused } from "../client.js";
import { readText } from "../project/files.js";
import { printJson, printTable } from "./output.js";
import { UsageError } from "./usage-error.js";

export interface RunOptions {
  dir: string;
  for?: string;
  channel?: string;
  environment?: string;
  key?: string;
  wait?: boolean;
  json?: boolean;
}

/** A wrong address must fail soon. A server that has answered once gets long enough for a restart. */
const FIRST_ANSWER = { within: 60_000, missed: "for a minute. Nothing was started. Check THREADRUN_URL." };
const LATER_ANSWER = { within: 600_000, missed: "for 10 minutes. A run that it has started goes on." };
const [FIRST_POLL, LONGEST_POLL] = [50, 2000];

const say = (line: string): void => console.error(visible(oneLine(line)));

export async function runRun(name: string, pairs: string[], options: RunOptions): Promise<number> {
  const typed = typedIn(pairs);
  if (options.key !== undefined && !/^[!-~]([ -~]{0,253}[!-~])?$/.test(options.key))
    throw new UsageError("--key must be 1 to 255 plain letters, digits or marks, such as build-4711.");
  const { url, token } = await connectionFor(options.dir);
  const client = new Client(url, token, say);
  const send = <Answer>(
    route: `${"GET" | "POST"} ${string}`,
    body?: object,
    { within, missed } = LATER_ANSWER,
  ): Promise<Answer> =>
    client.send<Answer>(route, body, AbortSignal.timeout(within), options.key).catch((error: unknown) => {
      if (error instanceof Refused) throw error;
      throw new Error(`${url} gave no answer ${missed}`);
    });

  const { workflows } = await send<{ workflows: { name: string; inputs: Fields }[] }>(
    "GET /workflows",
    undefined,
    FIRST_ANSWER,
  );
  const workflow = workflows.find((one) => one.name.toLowerCase() === name.toLowerCase());
  if (!workflow) {
    const fix = suggestion(
      name,
      workflows.map((one) => one.name),
      "There are none that it may start.",
    );
    throw new Error(`This token's user may start no workflow ${quoted(name)}. ${fix}`);
  }
  const { channel, environment } = options;
  const body: StartBody = {
    workflow: workflow.name,
    ...(await inputsOf(workflow.inputs, typed)),
    for: options.for,
    channel,
    environment,
  };
  const started = await send<RunDetail>("POST /runs", body);
  say(`Started ${started.workflow} as run ${started.id}.`);
  const run = options.wait ? await follow(started, () => send(`GET /runs/${started.id}`)) : started;

  if (options.json) await printJson(run);
  else if (!options.wait) await printTable([[run.id]]);
  else await printTable(Object.entries(run.outputs ?? {}).map(([key, value]) => [key, stringifyJson(value)]));
  return !options.wait || run.status === "completed" ? 0 : 1;
}

function typedIn(pairs: string[]): Record<string, string> {
  const typed = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name)
      throw new UsageError(
        `${quoted(pair)} is not a name=value pair. Put quotes around one with spaces: "note=two words".`,
      );
    if (typed.has(name)) throw new UsageError(`${quoted(name)} is given twice. Give it once.`);
    typed.set(name, value);
  }
  return Object.fromEntries(typed);
}

/** The value of a file input is a path, whose text goes with the start. */
async function inputsOf(
  fields: Fields,
  typed: Record<string, string>,
): Promise<Pick<StartBody, "inputs" | "files">> {
  const { values, errors } = valuesFromText(fields, typed);
  if (Object.keys(errors).length > 0) throw new UsageError(describeErrors(errors));
  const paths = new Map<string, string>();
  const inputs = mapFormat(fields, values, "file", (path) => {
    if ((paths.get(basename(path)) ?? path) !== path)
      throw new UsageError(`Two files are named ${quoted(basename(path))}. Rename one.`);
    paths.set(basename(path), path);
    return basename(path);
  });
  const files = await Promise.all(
    [...paths].map(async ([name, path]) => [name, await readText(path)] as const),
  );
  return { inputs, files: Object.fromEntries(files) };
}

function progressOf({ tasks, status, waitingFor }: RunDetail): Map<string, string> {
  const begun = tasks.filter((task) => task.status !== "pending");
  return new Map([
    ...begun.map(({ id, title, status: state, failure }): [string, string] => [
      `task ${id}`,
      `${title}: ${state.replace("_", " ")}. ${failure?.message ?? ""}`,
    ]),
    ["run", waitingFor ?? `The run has ended: ${status.replace("_", " ")}.`],
  ]);
}

/** Says each change once. It looks often while the run moves, and seldom while it waits. */
async function follow(first: RunDetail, read: () => Promise<RunDetail>): Promise<RunDetail> {
  let [run, said, quietPolls] = [first, new Map<string, string>(), 0];
  for (;;) {
    const progress = progressOf(run);
    const news = [...progress].filter(([subject, line]) => said.get(subject) !== line);
    for (const [, line] of news) say(line);
    if (run.finishedAt) return run;
    [said, quietPolls] = [progress, news.length ? 0 : quietPolls + 1];
    await sleep(backoff(quietPolls, FIRST_POLL, LONGEST_POLL));
    run = await read();
  }
}
