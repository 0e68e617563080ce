import { randomBytes } from "node:crypto";
import mongoose, {
  type Connection,
  type IndexDefinition,
  type IndexOptions,
  type Model,
  type mongo,
} from "mongoose";
import { listingIndexes } from "./listing.js";
import "./driver-fix.js";
import type * as Records from "./records.js";

/** Raise it, with a migration, whenever stored data changes its meaning. */
export const STORAGE_FORMAT = 2;

export type Index = [IndexDefinition, IndexOptions?];

export class NewerFormatError extends Error {
  override readonly name = "NewerFormatError";

  constructor(format: number) {
    super(
      `This database is in storage format ${format}, and this Threadrun reads up to ${STORAGE_FORMAT}. ` +
        "Upgrade Threadrun, or restore a backup made with this version.",
    );
  }
}

export const ifPresent = (field: string): IndexOptions => ({
  partialFilterExpression: { [field]: { $exists: true } },
});

/** Models carry names and indexes; TypeScript checks the documents, so Mongoose need not do it again. */
export function modelOf<Record>(connection: Connection, name: string, indexes: Index[] = []): Model<Record> {
  const options = { strict: false, versionKey: false, minimize: false, collection: name } as const;
  const schema = new mongoose.Schema({ _id: String }, options);
  for (const [fields, indexOptions] of indexes) schema.index(fields, indexOptions);
  return connection.model(name, schema) as unknown as Model<Record>;
}

/** The driver's own collection, which Mongoose types as if every id were an ObjectId. */
export const collectionOf = <Record extends mongo.Document>(model: Model<Record>): mongo.Collection<Record> =>
  model.collection as unknown as mongo.Collection<Record>;

interface Models {
  commits: Model<Records.CommitRecord>;
  runs: Model<Records.RunRecord>;
  requests: Model<Records.RequestRecord>;
  audit: Model<Records.AuditRecord>;
  spend: Model<Records.SpendRecord>;
  drafts: Model<Records.DraftRecord>;
  processes: Model<Records.ProcessRecord>;
  settings: Model<Records.SettingsRecord>;
}

function modelsOf(connection: Connection): Models {
  return {
    commits: modelOf(connection, "commits", [
      [{ unprojected: 1 }, ifPresent("unprojected")],
      [{ lock: 1 }, { ...ifPresent("lock"), unique: true }],
      [
        { placeFor: 1, place: 1 },
        { ...ifPresent("placeFor"), unique: true },
      ],
      [{ queuedFor: 1, place: 1 }, ifPresent("queuedFor")],
    ]),
    runs: modelOf(connection, "runs", [
      [{ wakeAt: 1 }, ifPresent("wakeAt")],
      [{ hold: 1, heldSince: 1 }, ifPresent("hold")],
      [{ processes: 1 }, ifPresent("processes")],
      [{ isDirty: 1 }, ifPresent("isDirty")],
      [{ unreadable: 1 }, ifPresent("unreadable")],
      ...listingIndexes,
    ]),
    requests: modelOf(connection, "requests", [
      [{ awaited: 1, openedAt: 1 }],
      [{ kind: 1, openedAt: 1 }],
      [{ closedAt: 1 }, { ...ifPresent("closedAt"), expireAfterSeconds: 24 * 3600 }],
      [{ "signal.name": 1, "signal.key": 1, openedAt: 1 }, ifPresent("signal.name")],
      [{ "worker.pool": 1, "worker.state": 1, openedAt: 1 }, ifPresent("worker.pool")],
    ]),
    audit: modelOf(connection, "audit", [[{ at: 1 }]]),
    spend: modelOf(connection, "spend", [[{ at: 1 }]]),
    drafts: modelOf(connection, "drafts", [[{ updatedAt: 1 }, { expireAfterSeconds: 3600 }]]),
    processes: modelOf(connection, "processes"),
    settings: modelOf(connection, "settings"),
  };
}

export type Database = Models & { connection: Connection; digestKey: string };

/** Matches the ids that begin with `run/`, by the index that every collection has. */
export const ofRun = (run: string): { $gt: string; $lt: string } => ({ $gt: `${run}/`, $lt: `${run}0` });

/** Options for proving a document absent: just after an election, a majority read can miss one. */
export const anyTrace = { projection: { _id: 1 }, readConcern: "local" } as const;

/**
 * Format 2 has events that a reader of format 1 does not know, and no `tasks` projection. Both steps can be
 * repeated and the mark comes last, so neither a crash nor a second process that starts meanwhile does harm.
 */
async function upgradeToFormat2(connection: Connection): Promise<void> {
  await connection.dropCollection("tasks");
  await connection.collection("settings").updateOne({ format: 1 }, { $set: { format: 2 } });
}

export async function openDatabase(uri: string): Promise<Database> {
  const connection = await mongoose
    .createConnection(uri, {
      writeConcern: { w: "majority", journal: true },
      readConcern: { level: "majority" },
      readPreference: "primary",
      serverSelectionTimeoutMS: 10_000,
      ignoreUndefined: true,
      // The address that Atlas offers names no database, and the driver's own default is "test".
      ...(!/^[^/]+\/\/[^/]+\/[^?]/.test(uri) && { dbName: "threadrun" }),
    })
    .asPromise();
  try {
    const settings = await connection
      .collection<Records.SettingsRecord>("settings")
      .findOneAndUpdate(
        { _id: "settings" },
        { $setOnInsert: { format: STORAGE_FORMAT, digestKey: randomBytes(32).toString("hex") } },
        { upsert: true, returnDocument: "after" },
      );
    const { format, digestKey } = settings as Records.SettingsRecord;
    if (format > STORAGE_FORMAT) throw new NewerFormatError(format);
    if (format === 1) await upgradeToFormat2(connection);
    const models = modelsOf(connection);
    await Promise.all(Object.values(models).map((model) => model.init()));
    return { ...models, connection, digestKey };
  } catch (error) {
    await connection.close();
    throw error;
  }
}
