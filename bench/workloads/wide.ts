// Features at a large size and at ten times that, to show what grows faster than its work.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { pino } from "pino";
import { Knowledge } from "../../engine/agent/knowledge.js";
import { createRedactor } from "../../engine/secrets.js";
import type { Bench } from "../harness/bench.js";
import { inParallel, median, range, timeOf } from "../harness/measure.js";
import type { Row } from "../harness/report.js";
import { chain, fan, gated, review, type Tasks, workflowFile } from "../harness/shapes.js";
import { atBothSizes, type Times } from "../harness/sizes.js";
import { setStage, writeFiles, writeProject } from "../harness/stage.js";

const BIN = fileURLToPath(new URL("../../src/bin.js", import.meta.url));

function node({ settings }: Bench, args: string[], cwd?: string, env = {}): Promise<number> {
  return timeOf(() => promisify(execFile)(settings.node, args, { cwd, env, maxBuffer: Infinity }));
}

async function check(bench: Bench, count: number): Promise<Times> {
  const files = range(count).map((index) =>
    workflowFile(`job${index}`, { ...chain(8), review: review("step7") }),
  );
  return { "`check`": await node(bench, [BIN, "check"], writeProject(bench, files)) };
}

async function graph(bench: Bench, tasks: Tasks): Promise<Times> {
  const { serve } = await setStage(bench, [workflowFile("large", tasks)]);
  const first = await serve();
  let run = "";
  const whole = await timeOf(async () => {
    run = await first.start("large");
    await first.inside.completes(1);
  });
  await first.inside.close();
  const { inside, timeGet } = await serve();
  const times = {
    "the run, over stdio": whole,
    "every tab of Details, after a restart": await inside.details(run),
    "the run and its calls from the API":
      (await timeGet(`/runs/${run}`)) + (await timeGet(`/runs/${run}/invocations`)),
  };
  await bench.tidy();
  return times;
}

export async function open({ dir }: { dir: string }) {
  const knowledge = new Knowledge(dir, createRedactor([]), pino({ level: "warn" }));
  const paging = { pageBytes: 20_000 } as Parameters<Knowledge["search"]>[2];
  return {
    search: (query: string) =>
      timeOf(async () => assert.match((await knowledge.search(["manuals"], query, paging)).text, /^Source:/)),
    close: async () => {},
  };
}

async function search(bench: Bench, documents: number): Promise<Times> {
  const words = range(20_000).map((index) => createHash("md5").update(`${index}`).digest("hex").slice(0, 7));
  // As in real text, a few words are common and most are rare.
  const wordAt = (rarity: number): string => words[Math.floor(words.length ** rarity) - 1]!;
  const text = (): string =>
    range(8)
      .map(() =>
        range(80)
          .map(() => wordAt(Math.random()))
          .join(" "),
      )
      .join("\n\n");
  const files = range(documents).map((index) => [`knowledge/manuals/${index}.md`, text()]);
  const base = await bench.spawn<typeof open>(import.meta.url, {
    dir: writeFiles(bench.folder(), Object.fromEntries(files)),
  });
  // The same queries at both sizes, since one common word costs more than all the rare ones.
  const ask = (query: number) =>
    base.search(
      range(5)
        .map((place) => wordAt(((query * 5 + place) * Math.SQRT2) % 1))
        .join(" "),
    );
  return { "the first search": await ask(0), "a later search": median(await inParallel(51, 1, ask)) };
}

async function group(bench: Bench, size: number): Promise<Times> {
  const { slack, serve } = await setStage(bench, [gated]);
  const members = range(size).map((index) => slack.addPerson(`member-${index}`));
  await slack.setGroup(
    "sre",
    members.map(({ id }) => id),
    { silently: true },
  );
  const { inside, start } = await serve();
  const began = performance.now();
  await start(gated.name);
  const card = await members[0]!.waitForButton("Approve", { in: "operations", timeoutMs: 120_000 });
  const times = {
    "from the start to the card": performance.now() - began,
    "a click": await timeOf(() => members[0]!.click("Approve", card)),
  };
  await inside.completes(1);
  await bench.tidy();
  return times;
}

async function startUp(bench: Bench): Promise<Row[]> {
  const { dir, env } = await setStage(bench, [gated]);
  const timesOf = (...args: string[]) => inParallel(3, 1, () => node(bench, args, dir, env));
  const base = { title: "bare Node", values: await timesOf("--eval", "") };
  const rows: Row[] = [];
  for (const command of ["--help", "check", "runs list"])
    rows.push({
      title: `\`threadrun ${command}\`, ms`,
      ours: await timesOf(BIN, ...command.split(" ")),
      base,
    });
  return rows;
}

export async function wide(bench: Bench): Promise<Row[]> {
  return [
    ...(await atBothSizes("workflows", 200, (size) => check(bench, size))),
    ...(await atBothSizes("tasks in a chain", 1000, (size) => graph(bench, chain(size)))),
    ...(await atBothSizes("tasks in a fan", 1000, (size) => graph(bench, fan(size - 2)))),
    ...(await atBothSizes("documents of 5 kB", 500, (size) => search(bench, size))),
    ...(await atBothSizes("approvers in a group", 500, (size) => group(bench, size))),
    ...(await startUp(bench)),
  ];
}
