// One mongod process, as a replica set of one that asks for a password.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { mongo } from "mongoose";
import { fullDiskAt } from "../full-disk.js";

export interface Launch {
  binary: string;
  /** Holds `data/` and `key`, and gets `mongod.log`. */
  home: string;
  key: string;
  port: number;
}

export interface Mongod {
  exited: Promise<unknown>;
  stop(): Promise<void>;
}

/** Another mongod has the folder or the port. */
export class InUseError extends Error {}

const USER = "threadrun";
const REPLICA_SET = "threadrun";
const START_TIMEOUT = 90_000;

/** Detached, so that Ctrl-C does not reach it while we are still writing. */
const background = { detached: true, windowsHide: true };

export const uriOf = (port: number, key: string, database: string): string =>
  `mongodb://${USER}:${key}@127.0.0.1:${port}/${database}?authSource=admin&directConnection=true`;

/** The key file's content is also the password of MongoDB's own user, which exists before any other. */
export const systemClient = (port: number, key: string, timeout: number): mongo.MongoClient =>
  new mongo.MongoClient(`mongodb://__system:${key}@127.0.0.1:${port}/?authSource=local`, {
    directConnection: true,
    serverSelectionTimeoutMS: timeout,
    minHeartbeatFrequencyMS: 50,
  });

export async function launchMongod(launch: Launch): Promise<Mongod> {
  // Under a name of its own until it has the folder, so that a loser does not wipe the holder's log.
  const logPath = join(launch.home, `mongod.${process.pid}.log`);
  const child = await spawnMongod(launch, logPath);
  const exited = once(child, "exit");
  const stop = async (): Promise<void> => {
    child.kill();
    await exited;
  };
  stopWhenOrphaned(child);
  const client = systemClient(launch.port, launch.key, START_TIMEOUT);
  try {
    const failure = exited.then(async () => Promise.reject(await failureOf(child, logPath, launch.home)));
    await Promise.race([prepare(client, launch), failure]);
    await rename(logPath, join(launch.home, "mongod.log"));
    return { exited, stop };
  } catch (error) {
    await stop();
    // A mongod that gives up drops our connection first; its log has the real cause.
    if (child.exitCode) throw await failureOf(child, logPath, launch.home);
    throw (await fullDiskAt(launch.home)) ?? error;
  } finally {
    await client.close();
    await rm(logPath, { force: true });
  }
}

async function spawnMongod({ binary, home, port }: Launch, logPath: string): Promise<ChildProcess> {
  const flags = [
    `--dbpath=${join(home, "data")}`,
    `--keyFile=${join(home, "key")}`,
    `--port=${port}`,
    `--replSet=${REPLICA_SET}`,
    "--bind_ip=127.0.0.1",
    "--wiredTigerCacheSizeGB=0.5",
    "--oplogSize=256",
    "--quiet",
    "--setParameter=enableLocalhostAuthBypass=false",
    "--setParameter=diagnosticDataCollectionEnabled=false",
    "--setParameter=shutdownTimeoutMillisForSignaledShutdown=0",
    ...(process.platform === "win32" ? [] : ["--nounixsocket"]),
  ];
  const log = openSync(logPath, "w");
  try {
    const child = spawn(binary, flags, {
      ...background,
      // Without it, MongoDB 8's allocator crashes on Linux 6.19 and some later kernels (SERVER-121912).
      env: { ...process.env, GLIBC_TUNABLES: "glibc.pthread.rseq=1" },
      stdio: ["ignore", log, log],
    });
    await once(child, "spawn");
    return child;
  } catch (cause) {
    await rm(logPath);
    const fix = "Set MONGOD to the path of mongod, or unset it to have one fetched.";
    throw new Error(`${binary} cannot be run. ${fix}`, { cause });
  } finally {
    // Synchronous, or a mongod that dies at once would be gone before anyone listens for its exit.
    closeSync(log);
  }
}

/** However this process ends, the pipe closes, and the keeper at its other end stops mongod. */
function stopWhenOrphaned(mongod: ChildProcess): void {
  const script = `process.stdin.on("close", () => process.kill(${mongod.pid})).resume()`;
  const keeper = spawn(process.execPath, ["-e", script], {
    ...background,
    stdio: ["pipe", "ignore", "ignore"],
  });
  mongod.once("exit", () => keeper.kill());
}

async function prepare(client: mongo.MongoClient, { port, key }: Launch): Promise<void> {
  const admin = client.db("admin");
  const members = [{ _id: 0, host: `127.0.0.1:${port}` }];
  const stored = await client
    .db("local")
    .collection<{ version: number; members: typeof members }>("system.replset")
    .findOne();
  if (!stored) await admin.command({ replSetInitiate: { _id: REPLICA_SET, members } });
  else if (stored.members[0]?.host !== members[0]?.host) {
    const replSetReconfig = { _id: REPLICA_SET, version: stored.version + 1, members };
    await until(async () => (await admin.command({ replSetReconfig, force: true })).ok === 1);
  }
  await until(async () => (await admin.command({ hello: 1 })).isWritablePrimary === true);
  if (await admin.collection("system.users").findOne({ user: USER })) return;
  await admin.command({ createUser: USER, pwd: key, roles: ["root"] });
}

/** While mongod is starting it refuses some commands; that is a "not yet". */
async function until(probe: () => Promise<boolean>): Promise<void> {
  const notYet = (error: unknown): false => {
    if (error instanceof mongo.MongoServerError) return false;
    throw error;
  };
  for (const deadline = Date.now() + START_TIMEOUT; !(await probe().catch(notYet)); await sleep(50)) {
    if (Date.now() > deadline) throw new Error("The embedded MongoDB did not become ready. Try again.");
  }
}

async function failureOf(child: ChildProcess, logPath: string, home: string): Promise<Error> {
  if (child.signalCode === "SIGILL") {
    return new Error(
      "MongoDB needs a processor with AVX or ARMv8.2, which this machine or its emulator lacks. " +
        "Set MONGODB_URI to a database that runs elsewhere.",
    );
  }
  const log = await readFile(logPath, "utf8");
  if (/DBPathInUse|Address already in use/.test(log)) return new InUseError();
  const fullDisk = await fullDiskAt(home);
  if (fullDisk) return fullDisk;
  const lines = log.trim().split("\n");
  const cause =
    lines.find((line) => /"s":"[EF]"/.test(line)) ??
    (lines.at(-1) || `it ended with ${child.signalCode ?? child.exitCode}.`);
  return new Error(
    `The embedded MongoDB stopped while starting: ${cause}\n` +
      `Fix that, move ${home} away to start with no data, or set MONGODB_URI to a database of yours.`,
  );
}
