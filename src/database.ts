import { join } from "node:path";
import { mongo } from "mongoose";
import { KEY_VARIABLE, Keys } from "../engine/sign-in/keys.js";
import type { Logger } from "pino";
import { type Database, NewerFormatError, openDatabase } from "../engine/store/database.js";
import { type Embedded, keyAt, openEmbedded, stateFolder, type Use } from "./embedded/embedded.js";
import { FULL_DISK, isFullDisk } from "./full-disk.js";
import type { Env } from "./project/variables.js";

/** MONGODB_URI, or else the embedded database. */
export async function locateDatabase(dir: string, env: Env, use: Use, logger?: Logger): Promise<Embedded> {
  if (!env.MONGODB_URI) return openEmbedded(dir, env, use, logger);
  return { uri: env.MONGODB_URI.trim(), isPlayground: false, release: async () => {} };
}

/** THREADRUN_SECRET_KEY. Where the data is on this machine anyway, a key that is made for it is taken too. */
export async function keysFor(dir: string, env: Env, use: Use): Promise<Keys> {
  const given = env[KEY_VARIABLE] ?? "";
  if (env.MONGODB_URI && use !== "dev") return new Keys(given);
  return new Keys(`${given},${await keyAt(join(await stateFolder(dir), "secret-key"))}`);
}

export async function reachDatabase(uri: string): Promise<Database> {
  try {
    return await openDatabase(uri);
  } catch (cause) {
    if (cause instanceof NewerFormatError) throw cause;
    // The driver quotes an address that it cannot read, password and all.
    const reason = (cause as Error).message.replaceAll(uri, "MONGODB_URI").replace(/\.$/, "");
    throw new Error(`MongoDB cannot be used: ${reason}. ${fixFor(cause as Error)}`, { cause });
  }
}

function fixFor(error: Error): string {
  if (isFullDisk(error)) return FULL_DISK;
  if (error.name === "MongoParseError") {
    return "Write MONGODB_URI as mongodb://USER:PASSWORD@HOST:27017/DATABASE, with the password percent-encoded.";
  }
  if (error instanceof mongo.MongoServerError) {
    return "Check the user, password and authSource in MONGODB_URI, and that the user has the readWrite role.";
  }
  return "Start the database or correct MONGODB_URI; unset it to use the embedded one.";
}

export async function connect(
  dir: string,
  env: Env,
  use: Use,
): Promise<{ database: Database; close(): Promise<void> }> {
  const location = await locateDatabase(dir, env, use);
  if (location.isPlayground)
    console.error('Using the playground\'s data, because "threadrun dev" ran here last.');
  try {
    const database = await reachDatabase(location.uri);
    return { database, close: () => database.connection.close().finally(location.release) };
  } catch (error) {
    await location.release();
    throw error;
  }
}

/** Anyone can be anyone in the playground, so it must never decide or deliver a real workspace's runs. */
export async function keepPlaygroundOut(database: Database, use: Use): Promise<void> {
  const uses = database.connection.collection<{ _id: Use }>("uses");
  if (use === "dev" && (await uses.findOne({ _id: "serve" }))) {
    throw new Error(
      'MONGODB_URI names a database that "threadrun serve" has used, and the playground must not touch real runs. ' +
        'Leave it empty for this command ("MONGODB_URI= threadrun dev"), or name another database.',
    );
  }
  await uses.replaceOne({ _id: use }, {}, { upsert: true });
}
