// A database and the Slack workspace that goes with it, in one file for each storage format.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { mongo } from "mongoose";
import { writeFolder } from "../support/folder.js";

interface Fixture {
  savedAt: number;
  /** By the name of their wait. */
  runs: Record<string, string>;
  /** Extended JSON of each collection's indexes and documents. */
  database: string;
  /** The playground's state, by path, in base64. */
  slack: Record<string, string>;
}

interface Collection {
  name: string;
  indexes: mongo.IndexDescription[];
  documents: mongo.Document[];
}

const DAY = 24 * 3600_000;
const DOWNTIME = 10 * 60_000;

export const STATE_FILE = "slack.json";
const pathOf = (format: number) => new URL(`format-${format}.json.gz`, import.meta.url);

async function withDatabase<Value>(uri: string, work: (db: mongo.Db) => Promise<Value>) {
  const client = new mongo.MongoClient(uri);
  return work(client.db()).finally(() => client.close());
}

export async function save(format: number, uri: string, slackDir: string, runs: Fixture["runs"]) {
  if (existsSync(pathOf(format)))
    throw new Error(
      `Format ${format} has its fixture. It stands for users' data, so it is never made again.`,
    );
  const collections = await withDatabase(uri, async (db) =>
    Promise.all(
      (await db.collections()).map(async (collection) => ({
        name: collection.collectionName,
        indexes: await collection.indexes(),
        documents: await collection.find().toArray(),
      })),
    ),
  );
  const paths = [
    STATE_FILE,
    ...readdirSync(join(slackDir, `${STATE_FILE}.files`)).map((id) => `${STATE_FILE}.files/${id}`),
  ];
  const fixture: Fixture = {
    savedAt: Date.now(),
    runs,
    database: mongo.BSON.EJSON.stringify(collections, { relaxed: false }),
    slack: Object.fromEntries(paths.map((path) => [path, readFileSync(join(slackDir, path), "base64")])),
  };
  writeFileSync(pathOf(format), gzipSync(JSON.stringify(fixture), { level: 9 }));
}

/** Its times are moved so that it was saved ten minutes ago; otherwise every request would have expired. */
export async function restore(format: number, uri: string) {
  const { savedAt, runs, database, slack }: Fixture = JSON.parse(
    gunzipSync(readFileSync(pathOf(format))).toString(),
  );
  const shift = Date.now() - DOWNTIME - savedAt;
  const moved = database.replace(/(?<=[:"])\d{13}\b/g, (time) =>
    Math.abs(Number(time) - savedAt) < 30 * DAY ? String(Number(time) + shift) : time,
  );
  const collections: Collection[] = mongo.BSON.EJSON.parse(moved);
  await withDatabase(uri, (db) =>
    Promise.all(
      collections.map(async ({ name, indexes, documents }) => {
        await db.command({ createIndexes: name, indexes });
        if (documents.length) await db.collection(name).insertMany(documents);
      }),
    ),
  );
  const files = Object.entries(slack).map(([path, content]) => [path, Buffer.from(content, "base64")]);
  return { runs, stateFile: join(writeFolder(Object.fromEntries(files)), STATE_FILE) };
}
