// Installs and starts what the peers need, all of it under bench/peers/node_modules.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import type { Teardown } from "../../src/lifetime.js";
import { packageRoot } from "../../src/package-root.js";
import type { Store } from "./bench.js";

export const peerTitles = { dbos: "DBOS", langgraph: "LangGraph", mastra: "Mastra" };
export type PeerName = keyof typeof peerTitles;

export const PEERS = join(packageRoot, "bench/peers");
const TOOLS = join(PEERS, "node_modules/.tools");
const NOBODY = 65_534;

const runs = (command: string): boolean => spawnSync(command, ["--version"]).status === 0;

/** From conda-forge if it was installed from there, else from PATH. */
const program = (name: string): string =>
  existsSync(join(TOOLS, "bin", name)) ? join(TOOLS, "bin", name) : name;

/** Gives the Node that they, and so we too, run on. */
export function installPeers(peers: PeerName[]): string {
  const install = (command: string, ...args: string[]) =>
    execFileSync(command, args, { cwd: PEERS, stdio: ["ignore", 2, 2] });
  if (!existsSync(join(PEERS, "node_modules/.package-lock.json")))
    install("npm", "ci", "--no-audit", "--no-fund", "--loglevel=error");
  if (!existsSync(TOOLS) && runs("micromamba"))
    install("micromamba", "create", "-yq", "-p", TOOLS, "-c", "conda-forge", "postgresql=18", "nodejs=24");
  if (peers.includes("dbos") && !runs(program("initdb")))
    throw new Error(
      "DBOS needs PostgreSQL. Put initdb and postgres, or micromamba, on PATH; or use --alone.",
    );
  const node = program("node");
  if (peers.includes("mastra") && Number(versionOf(node).split(".")[0]) < 22)
    throw new Error(
      "Mastra needs Node 22 or later. Put that, or micromamba, on PATH; or choose another --peer.",
    );
  return node;
}

export const versionOf = (command: string): string =>
  /\d+(\.\d+)+/.exec(execFileSync(command, ["--version"], { encoding: "utf8" }))![0];

export const postgresVersion = (): string => versionOf(program("postgres"));

export async function startPostgres(teardown: Teardown): Promise<Store> {
  const data = mkdtempSync(join(tmpdir(), "threadrun-bench-postgres-"));
  teardown.add(() => rmSync(data, { recursive: true }));
  // PostgreSQL refuses to run as root.
  const isRoot = process.getuid?.() === 0;
  if (isRoot) chownSync(data, NOBODY, NOBODY);
  const options = { cwd: data, ...(isRoot && { uid: NOBODY, gid: NOBODY }) };
  execFileSync(
    program("initdb"),
    ["-D", data, "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-locale"],
    options,
  );

  const port = await getPort({ host: "127.0.0.1" });
  const settings = ["fsync=on", "synchronous_commit=on", "shared_buffers=512MB", "unix_socket_directories="];
  const flags = ["-D", data, "-h", "127.0.0.1", "-p", `${port}`, ...settings.flatMap((one) => ["-c", one])];
  const server = spawn(program("postgres"), flags, { ...options, stdio: "ignore" });
  const exited = once(server, "exit");
  teardown.add(() => (server.kill("SIGINT"), exited));
  while (spawnSync(program("pg_isready"), ["-h", "127.0.0.1", "-p", `${port}`, "-U", "bench"]).status !== 0) {
    if (server.exitCode !== null)
      throw new Error(`PostgreSQL stopped while starting, with ${server.exitCode}.`);
    await sleep(100);
  }
  return { uri: `postgresql://bench:bench@127.0.0.1:${port}`, pid: server.pid! };
}
