// `npm run chaos`. docs/contributing/testing.md says what it does and checks.
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { InvalidArgumentError, program } from "commander";
import { Board } from "./board.js";
import { check } from "./checker.js";
import { launch } from "./children.js";
import { flap, startRun, work } from "./clients.js";
import type { Evidence } from "./evidence.js";
import { gather } from "./gather.js";
import { People } from "./people.js";
import { plan, strikes } from "./strikes.js";
import { startWorld, type World } from "./world.js";

const SLACK_FAULT_RATE = 0.05;
const WORKERS = 6;
/** On a slow machine the rounds wait for the runs, or most of the work would be done after the last strike. */
const MOST_IN_HAND = 120;

function whole(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Use a whole number above 0.");
  return Number(text);
}

const options = program
  .name("npm run chaos --")
  .option("--seed <number>", "fixes the runs, answers and strikes, though not their timing", whole)
  .option("--runs <number>", "runs to start: 1000, or 100 with --real-limits", whole)
  .option("--kills <number>", "rounds, each with a kill -9 of a server: one for every ten runs", whole)
  .option("--real-limits", "Slack's own rate limits, in the simulator and in the servers")
  .option("--socket", "Socket Mode in place of HTTP")
  .option("--hogs <number>", "processes that do nothing but use the CPU meanwhile", whole)
  .option("--build <folder>", "an installed and built Threadrun to test, in place of these sources")
  .parse()
  .opts<{
    seed?: number;
    runs?: number;
    kills?: number;
    realLimits?: true;
    socket?: true;
    hogs?: number;
    build?: string;
  }>();

const runs = options.runs ?? (options.realLimits ? 100 : 1000);
const kills = options.kills ?? Math.ceil(runs / 10);
const seed = options.seed ?? randomInt(1, 1e6);
const startedAt = Date.now();
const say = (text: string) =>
  console.log(`${String(Math.round((Date.now() - startedAt) / 1000)).padStart(4)} s  ${text}`);

function tally(names: string[]) {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => `${name}: ${count}`).join(", ");
}

async function play(world: World): Promise<Evidence> {
  const { slack, fleet, seen, meanwhile } = world;
  const from = Date.now();
  const board = new Board(slack);
  void meanwhile(new People(world, board).watch());
  for (let worker = 0; worker < WORKERS; worker++) void meanwhile(work(world, `worker-${worker}`));
  slack.faults.chaos({ seed, rate: SLACK_FAULT_RATE });

  const random = world.random("strikes");
  const rounds = plan(kills, random);
  const inHand = () =>
    seen.orders.filter(({ run, kind }) => kind !== "unanswered" && !board.finished.has(run));
  const striking: Promise<unknown>[] = [];
  let [begun, done] = [0, 0];
  for (const [index, round] of rounds.entries()) {
    while (begun < ((index + 1) * runs) / rounds.length)
      void meanwhile(startRun(world, begun++)).then(() => done++);
    // They all go to one channel, which takes one post a second.
    if (index % 4 === 0) striking.push(meanwhile(flap(world, `alert-${index}`)));
    for (const strike of round) {
      await sleep(1000 + random.below(1500));
      striking.push(meanwhile(strikes[strike](world, world.random(`${strike} ${index}`))));
    }
    await sleep(200);
    await fleet.whenReady(2);
    for (let waited = 0; waited < 10 && inHand().length > MOST_IN_HAND; waited++) await sleep(1000);
    if (index % 10 === 9)
      say(`round ${index + 1}: ${seen.orders.length} started, ${inHand().length} in hand`);
  }
  await Promise.all(striking);
  await fleet.whenReady(3);
  say(`Strikes: ${tally(rounds.flat())}`);
  say(
    `Slack: ${slack.calls.length} calls, ${slack.calls.filter(({ fault }) => fault).length} of them failed, ${slack.calls.filter(({ error, fault }) => error === "ratelimited" && !fault).length} over a limit`,
  );
  slack.faults.clear();

  const evidence = await gather(world, board, from, () => done === begun);
  if (done < begun) evidence.mishaps.push(`${begun - done} starts or cancellations never got through`);
  return evidence;
}

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const scratch = mkdtempSync(join(tmpdir(), "threadrun-chaos-"));
const mode = options.socket ? "socket" : "http";
say(`Seed ${seed}, ${mode} mode, in ${scratch}`);
const world = await startWorld({
  seed,
  scratch,
  mode,
  hasRealLimits: options.realLimits ?? false,
  build: options.build && resolve(options.build),
});
for (let hog = 0; hog < (options.hogs ?? 0); hog++)
  launch(process.execPath, ["--eval", `while (process.ppid === ${process.pid});`], devNull);
const evidence = await play(world).finally(() => world.stop());

const acknowledged = evidence.clicks.filter(({ isAcknowledged }) => isAcknowledged);
say(`${evidence.runs.length} runs: ${tally(evidence.runs.map(({ status }) => status))}`);
say(`${evidence.clicks.length} clicks, acknowledged: ${tally(acknowledged.map(({ label }) => label))}`);
say(`${new Set(evidence.visits.map(({ session }) => session)).size} sessions on the server with state`);
say(`${evidence.writes.length} writes, ${evidence.posts.length} messages`);
const findings = check(evidence);
for (const { rule, breaches } of findings) {
  console.log(breaches.length ? `✗ ${rule}: ${breaches.length} breaches` : `✓ ${rule}`);
  for (const breach of breaches.slice(0, 5)) console.log(`    ${breach}`);
}
const isClean = findings.every(({ breaches }) => !breaches.length);
if (isClean) rmSync(scratch, { recursive: true });
else {
  writeFileSync(join(scratch, "evidence.json"), JSON.stringify({ ...evidence, calls: world.slack.calls }));
  console.log(`The evidence, the servers' logs and the database are kept in ${scratch}`);
}
process.exit(isClean ? 0 : 1);
