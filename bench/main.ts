import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { findMongod } from "../src/embedded/binary.js";
import { Bench } from "./harness/bench.js";
import { timeOf } from "./harness/measure.js";
import { installPeers, type PeerName, peerTitles, postgresVersion, versionOf } from "./harness/peers.js";
import { markdownOf, type Row, summaryOf } from "./harness/report.js";
import { attachment } from "./workloads/attachment.js";
import { busyModel, flood, hungServer, serialServer } from "./workloads/bad-day.js";
import { burst } from "./workloads/burst.js";
import { chain, fan, gate, gateOne, long } from "./workloads/compared.js";
import { idle, roundTrips } from "./workloads/database.js";
import { documents } from "./workloads/documents.js";
import { events } from "./workloads/events.js";
import { features } from "./workloads/features.js";
import { firstCall } from "./workloads/first-call.js";
import { firstText } from "./workloads/first-text.js";
import { list } from "./workloads/list.js";
import { modelStep } from "./workloads/model-step.js";
import { rateLimits, writes } from "./workloads/slack.js";
import { largeGroup, storm } from "./workloads/storm.js";
import { views } from "./workloads/views.js";
import { due, waiting } from "./workloads/waiting.js";
import { oneByOne } from "./workloads/one-by-one.js";
import { wide } from "./workloads/wide.js";

const compared = { chain, gate, "gate-one": gateOne, fan, long };
const workloads: Record<string, (bench: Bench) => Promise<Row[]>> = {
  ...compared,
  "first-call": firstCall,
  waiting,
  idle,
  "round-trips": roundTrips,
  due,
  burst,
  events,
  "rate-limits": rateLimits,
  writes,
  storm,
  "large-group": largeGroup,
  "first-text": firstText,
  "busy-model": busyModel,
  "hung-server": hungServer,
  "serial-server": serialServer,
  flood,
  views,
  "model-step": modelStep,
  attachment,
  documents,
  wide,
  features,
  list,
  "one-by-one": oneByOne,
};

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1.");
  return Number(text);
}

const command = new Command("npm run bench --")
  .description("Measures Threadrun, and prints the figures as Markdown.")
  .addArgument(new Argument("[workloads...]", "all unless named").choices(Object.keys(workloads)))
  .addOption(new Option("--peer <names...>", "all unless named").choices(Object.keys(peerTitles)))
  .addOption(new Option("--alone", "measure no peer, and install nothing").conflicts("peer"))
  .option("--rounds <count>", "rounds of each workload", wholeNumber, 3)
  .option("--json", "end with one line of JSON for each workload")
  .option("--profile <folder>", "write a CPU profile of each measured process")
  .parse();
const options = command.opts<{
  peer?: PeerName[];
  alone?: true;
  rounds: number;
  json?: true;
  profile?: string;
}>();
const names = command.args.length > 0 ? command.args : Object.keys(workloads);
const isAlone = options.alone || !names.some((name) => name in compared);
const peers = isAlone ? [] : [...new Set(options.peer ?? (Object.keys(peerTitles) as PeerName[]))];

function installed(): string {
  try {
    return isAlone ? process.execPath : installPeers(peers);
  } catch (error) {
    return command.error((error as Error).message);
  }
}

const node = installed();
const setting = [
  `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`,
  `${Math.round(totalmem() / 2 ** 30)} GB`,
  `load ${loadavg()[0]?.toFixed(1)} at the start`,
  `Node ${versionOf(node)}`,
  `MongoDB ${versionOf(await findMongod(process.env))}`,
  ...(peers.includes("dbos") ? [`PostgreSQL ${postgresVersion()}`] : []),
];
const scratch = mkdtempSync(join(tmpdir(), "threadrun-bench-"));
const profile = options.profile && resolve(options.profile);
const bench = new Bench({ peers, rounds: options.rounds, node, scratch, profile });
const end = () => bench.close().then(() => rmSync(scratch, { recursive: true, force: true }));
for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => end().finally(() => process.exit(130)));

const results = new Map<string, Row[]>();
for (const name of names) {
  try {
    const ms = await timeOf(async () =>
      results.set(name, await workloads[name]!(bench).finally(() => bench.tidy())),
    );
    console.error(`${name} took ${Math.round(ms / 1000)} s`);
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
}
await end();

console.log(`\n${setting.join(", ")}. Medians of ${options.rounds}, with [least–most].\n`);
console.log(markdownOf([...results.values()].flat(), peers));
if (options.json) for (const [name, [row]] of results) console.log(JSON.stringify(summaryOf(name, row!)));
