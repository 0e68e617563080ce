// Installs what the peers need, all of it under bench/peers/node_modules.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../src/package-root.js";

export const peerTitles = { dbos: "DBOS", langgraph: "LangGraph", mastra: "Mastra" };
export type PeerName = keyof typeof peerTitles;

export const PEERS = join(packageRoot, "bench/peers");
const TOOLS = join(PEERS, "node_modules/.tools");

const runs = (command: string): boolean => spawnSync(command, ["--version"]).status === 0;

/** From conda-forge if it was installed from there, else from PATH. */
export const program = (name: string): string =>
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
