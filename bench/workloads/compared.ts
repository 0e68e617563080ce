// The workloads that Threadrun and its peers all run.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Bench, Remote } from "../harness/bench.js";
import type { open } from "../harness/driver.js";
import { type PeerName, PEERS, peerTitles } from "../harness/peers.js";
import { atMost, leadOver, type Row } from "../harness/report.js";

/** Threadrun's step is a call over stdio with `session: shared` or `run`, or to a server in its own process. */
type Name = PeerName | "shared" | "run" | "inProcess";
type Driver = Remote<typeof open>;

export async function spawnDriver(bench: Bench, name: Name): Promise<Driver> {
  const module =
    name in peerTitles
      ? pathToFileURL(join(PEERS, `${name}.js`))
      : new URL("../harness/threadrun.js", import.meta.url);
  const store = await (name === "dbos" ? bench.postgres() : bench.mongo());
  const options = {
    module: module.href,
    store,
    session: name === "shared" || name === "run" ? name : undefined,
  };
  return bench.spawn<typeof open>(new URL("../harness/driver.js", import.meta.url), options);
}

interface Contest<Figure extends string> {
  measure: (driver: Driver) => Promise<Record<Figure, number>>;
  warmUp?: (driver: Driver) => Promise<unknown>;
  /** With `session: run` every run starts a process, so that is measured once, and may be given less work. */
  measurePerRun?: (driver: Driver) => Promise<Record<Figure, number>>;
  /** These take too long to be given more than one round. */
  once?: Name[];
}

/** The systems take turns, so that a noisy minute costs them all alike. */
async function contest<Figure extends string>(
  bench: Bench,
  { measure, warmUp = measure, measurePerRun, once = [] }: Contest<Figure>,
) {
  const { peers, rounds } = bench.settings;
  const names: Name[] = ["shared", "inProcess", ...peers];
  const systems = new Map<Name, { driver: Driver; results: Record<Figure, number>[] }>();
  for (const name of names) {
    const driver = await spawnDriver(bench, name);
    await warmUp(driver);
    systems.set(name, { driver, results: [] });
  }
  for (let round = 1; round <= rounds; round++)
    for (const [name, { driver, results }] of systems) {
      if (round < rounds && once.includes(name)) continue;
      // V8 gives back its heap and compiled code when idle, as each system is during the others' turns.
      await warmUp(driver);
      results.push(await measure(driver));
    }
  if (measurePerRun) {
    const driver = await spawnDriver(bench, "run");
    await driver.chain(1, 1, 1000);
    systems.set("run", { driver, results: [await measurePerRun(driver)] });
  }

  const of = (name: Name, figure: Figure): number[] =>
    systems.get(name)!.results.map((result) => result[figure]);
  return (title: string, figure: Figure, side: Name = "shared"): Row => ({
    title,
    ours: of(side, figure),
    peers: Object.fromEntries(peers.map((peer) => [peer, of(peer, figure)])),
    isMoreBetter: figure === "stepsPerSecond",
  });
}

function mustLead(row: Row, leads: Partial<Record<PeerName, number>>): Row {
  const wanted = Object.entries(leads) as [PeerName, number][];
  const met = wanted.flatMap(([peer, lead]) =>
    row.peers?.[peer] ? leadOver(row, row.peers[peer]) >= lead : [],
  );
  const text = wanted.map(([peer, lead]) => `${lead}× ${peerTitles[peer]}`).join(", ");
  return { ...row, target: { text, isMet: met.length > 0 ? met.every(Boolean) : undefined } };
}

export async function chain(bench: Bench): Promise<Row[]> {
  const row = await contest(bench, {
    measure: (driver) => driver.chain(300, 50, 10),
    measurePerRun: (driver) => driver.chain(50, 50, 10),
  });
  return [
    mustLead(row("CHAIN, steps a second", "stepsPerSecond"), { dbos: 3 }),
    row("CHAIN, CPU ms a step", "cpuPerStep"),
    row("CHAIN, 50 runs with `session: run`, steps a second", "stepsPerSecond", "run"),
    row("CHAIN in process, steps a second", "stepsPerSecond", "inProcess"),
  ];
}

export async function gate(bench: Bench): Promise<Row[]> {
  const row = await contest(bench, { measure: (driver) => driver.gate(300, 50) });
  return [
    mustLead(row("GATE, 50 at a time, p50 ms", "p50"), { dbos: 3 }),
    mustLead(row("GATE, 50 at a time, p99 ms", "p99"), { dbos: 3 }),
    row("GATE, 50 at a time, CPU ms a step", "cpuPerStep"),
    row("GATE in process, 50 at a time, p50 ms", "p50", "inProcess"),
  ];
}

export async function gateOne(bench: Bench): Promise<Row[]> {
  const row = await contest(bench, {
    warmUp: (driver) => driver.gate(300, 50),
    measure: (driver) => driver.gate(100, 1),
  });
  return [
    mustLead(row("GATE, one at a time, p50 ms", "p50"), { dbos: 1, langgraph: 2, mastra: 2 }),
    row("GATE, one at a time, p99 ms", "p99"),
    row("GATE, one at a time, CPU ms a step", "cpuPerStep"),
    row("GATE in process, one at a time, p50 ms", "p50", "inProcess"),
  ];
}

export async function fan(bench: Bench): Promise<Row[]> {
  const row = await contest(bench, {
    warmUp: (driver) => driver.fan(60, 20),
    measure: (driver) => driver.fan(30, 20),
    measurePerRun: (driver) => driver.fan(10, 20),
  });
  return [
    mustLead(row("FAN, ms a run", "msPerRun"), { dbos: 2 }),
    row("FAN, CPU ms a step", "cpuPerStep"),
    row("FAN, 10 runs with `session: run`, ms a run", "msPerRun", "run"),
    row("FAN in process, ms a run", "msPerRun", "inProcess"),
  ];
}

async function shortAndLong(driver: Driver) {
  const [short, { ms, megabytes, cpuPerStep }] = [
    await driver.chain(1, 1, 100),
    await driver.chain(1, 1, 1000),
  ];
  return {
    ms,
    megabytes,
    cpuPerStep,
    timeGrowth: ms / short.ms,
    byteGrowth: megabytes / short.megabytes,
  };
}

export async function long(bench: Bench): Promise<Row[]> {
  const row = await contest(bench, {
    warmUp: (driver) => driver.chain(100, 50, 10),
    once: ["langgraph", "mastra"],
    measure: shortAndLong,
    measurePerRun: shortAndLong,
  });
  return [
    mustLead(row("LONG, 1,000 steps, ms", "ms"), { dbos: 1 }),
    row("LONG with `session: run`, ms", "ms", "run"),
    row("LONG in process, ms", "ms", "inProcess"),
    row("LONG, 1,000 steps, MB stored", "megabytes"),
    row("LONG, CPU ms a step", "cpuPerStep"),
    atMost(row("LONG, time of 1,000 steps ÷ 100", "timeGrowth"), 12),
    atMost(row("LONG, bytes of 1,000 steps ÷ 100", "byteGrowth"), 12),
  ];
}
