// The database under .threadrun/, used when MONGODB_URI is not set.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, link, mkdir, readFile, realpath, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import type { Logger } from "pino";
import { parseJson, stringifyJson } from "../../engine/workflow/json-text.js";
import { fullDiskAt, isFullDisk } from "../full-disk.js";
import type { Env } from "../project/variables.js";
import { findMongod } from "./binary.js";
import { InUseError, type Launch, launchMongod, type Mongod, systemClient, uriOf } from "./mongod.js";

/** A server holds the database for itself and for any command; a command holds it only for a moment. */
export type Use = "serve" | "dev" | "command";

export interface Embedded {
  uri: string;
  isPlayground: boolean;
  release: () => Promise<void>;
}

interface Holder {
  home: string;
  pid: number;
  port: number;
  use: Use;
  isPlayground: boolean;
}

const PATIENCE = 60_000;

/** The folder for what a project stores locally, which only its owner can read. */
export async function stateFolder(dir: string): Promise<string> {
  const folder = join(dir, ".threadrun");
  await mkdir(folder, { recursive: true });
  await chmod(folder, 0o700);
  await writeFile(join(folder, ".gitignore"), "*\n");
  return folder;
}

export function openEmbedded(dir: string, env: Env, use: Use, logger?: Logger): Promise<Embedded> {
  return openOrJoin(dir, env, use, logger).catch(async (error: unknown) => {
    throw (isFullDisk(error as Error) && (await fullDiskAt(dir))) || error;
  });
}

async function openOrJoin(dir: string, env: Env, use: Use, logger?: Logger): Promise<Embedded> {
  const home = join(await realpath(await stateFolder(dir)), "mongodb");
  await mkdir(join(home, "data"), { recursive: true });
  const key = await keyAt(join(home, "key"));
  const holderPath = join(home, "holder.json");

  // The lock that decides who holds the folder is mongod's own; the holder file only says where to find it.
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(250)) {
    const last = existsSync(holderPath)
      ? (parseJson(await readFile(holderPath, "utf8")) as Holder)
      : undefined;
    // A copy of the folder names the original's holder, and has the key to its data.
    const holder = last?.home === home ? last : undefined;
    // The playground's runs are kept apart from real ones; a command follows the last server.
    const isPlayground = use === "command" ? last?.isPlayground === true : use === "dev";
    const at = (port: number, release: Embedded["release"]): Embedded => ({
      uri: uriOf(port, key, isPlayground ? "playground" : "threadrun"),
      isPlayground,
      release,
    });
    if (holder && (await isServing(holder, key))) {
      if (use === "command") return at(holder.port, async () => {});
      throw new Error(
        `Threadrun is already running in ${dir} (process ${holder.pid}). ` +
          "Stop it first, or set MONGODB_URI to let several processes share a database.",
      );
    }
    const port = await getPort({ host: "127.0.0.1", port: holder?.port });
    const launch = { binary: await findMongod(env), home, key, port };
    try {
      const release = keepRunning(await launchMongod(launch), launch, logger);
      const self: Holder = { home, pid: process.pid, port, use, isPlayground };
      await writeFile(`${holderPath}.new`, stringifyJson(self));
      await rename(`${holderPath}.new`, holderPath);
      return at(port, release);
    } catch (error) {
      if (!(error instanceof InUseError)) throw error;
      await stopSurvivor(holder, port, key);
    }
  }
  throw new Error(`Another mongod is using ${join(home, "data")}. Stop it, then try again.`);
}

const isServing = async ({ use, pid, port }: Holder, key: string): Promise<boolean> =>
  use !== "command" && isAlive(pid) && tell(port, key, { ping: 1 });

/** A mongod that still has the dead holder's port has outlived both its owner and its keeper. */
async function stopSurvivor(holder: Holder | undefined, freePort: number, key: string): Promise<void> {
  if (!holder || holder.port === freePort || isAlive(holder.pid)) return;
  await tell(holder.port, key, { shutdown: 1, force: true, timeoutSecs: 0 });
}

export async function keyAt(path: string): Promise<string> {
  if (!existsSync(path)) {
    // Linked into place, so that of two first starts one wins and neither reads half a key.
    const draft = `${path}.${process.pid}`;
    await writeFile(draft, randomBytes(32).toString("hex"), { mode: 0o600 });
    await link(draft, path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    });
    await rm(draft);
  }
  // A copy or a restore may have widened it, and mongod would refuse that.
  await chmod(path, 0o600);
  return readFile(path, "utf8");
}

/** Starts mongod again, on the same port, whenever it dies. Returns the way to stop it for good. */
function keepRunning(first: Mongod, launch: Launch, logger?: Logger): () => Promise<void> {
  let mongod = first;
  let isReleased = false;
  let restarting: Promise<void> | undefined;
  const watch = (): void => void mongod.exited.then(() => (restarting = restart()));
  const restart = async (tries = 0): Promise<void> => {
    if (isReleased) return;
    if (tries === 0) {
      const fullDisk = await fullDiskAt(launch.home).catch(() => undefined);
      logger?.error(
        `The embedded MongoDB stopped, and is being started again. ${fullDisk?.message ?? ""}`.trim(),
      );
    }
    try {
      mongod = await launchMongod(launch);
      watch();
    } catch (error) {
      if (tries % 30 === 0) logger?.error(`${(error as Error).message} Threadrun keeps trying.`);
      await sleep(1000);
      await restart(tries + 1);
    }
  };
  watch();
  return async () => {
    isReleased = true;
    await restarting;
    await mongod.stop();
  };
}

async function tell(port: number, key: string, command: object): Promise<boolean> {
  const client = systemClient(port, key, 2000);
  try {
    await client.db("admin").command(command);
    return true;
  } catch {
    return false;
  } finally {
    await client.close();
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
