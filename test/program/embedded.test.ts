import { once } from "node:events";
import { cpSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { mongo } from "mongoose";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Embedded, openEmbedded } from "../../src/embedded/embedded.js";
import { writeFolder } from "../support/folder.js";
import { until } from "../support/wait.js";

const dir = writeFolder();
let held: Embedded;

async function notesAt<Value>(uri: string, use: (notes: mongo.Collection) => Promise<Value>) {
  const client = new mongo.MongoClient(uri);
  return use(client.db().collection("notes")).finally(() => client.close());
}
const countAt = (uri: string) => notesAt(uri, (notes) => notes.countDocuments());

beforeAll(async () => {
  held = await openEmbedded(dir, process.env, "serve");
  await notesAt(held.uri, (notes) => notes.insertOne({}, { writeConcern: { w: "majority" } }));
});
afterAll(() => held.release());

test("it needs a credential that only the folder's owner can read", async () => {
  const { host } = new URL(held.uri);

  await expect(countAt(`mongodb://${host}/threadrun?directConnection=true`)).rejects.toThrow(
    /authentication/,
  );
  expect(statSync(join(dir, ".threadrun")).mode & 0o777).toBe(0o700);
});

test("a second server is told that one is running, and a command shares it", async () => {
  await expect(openEmbedded(dir, process.env, "serve")).rejects.toThrow(/already running/);

  const shared = await openEmbedded(dir, process.env, "command");
  await shared.release();

  expect(await countAt(shared.uri)).toBe(1);
});

test("a killed mongod comes back with its data", async () => {
  const pidOf = () => Number(readFileSync(join(dir, ".threadrun/mongodb/data/mongod.lock"), "utf8"));
  const killed = pidOf();

  process.kill(killed, "SIGKILL");

  await until(() => pidOf() !== killed);
  expect(await until(() => countAt(held.uri))).toBe(1);
});

test("the data survives a move to another port", async () => {
  const { port } = new URL(held.uri);
  await held.release();
  const squatter = createServer((socket) => socket.destroy()).listen(Number(port), "127.0.0.1");
  await once(squatter, "listening");

  held = await openEmbedded(dir, process.env, "command").finally(() => squatter.close());

  expect(new URL(held.uri).port).not.toBe(port);
  expect(await countAt(held.uri)).toBe(1);
});

test("a copy of the folder is a backup, which opens beside the original", async () => {
  await held.release();
  const copy = writeFolder();
  cpSync(dir, copy, { recursive: true });
  held = await openEmbedded(dir, process.env, "serve");
  await notesAt(held.uri, (notes) => notes.insertOne({}));
  cpSync(join(dir, ".threadrun/mongodb/holder.json"), join(copy, ".threadrun/mongodb/holder.json"));

  const restored = await openEmbedded(copy, process.env, "command");

  expect(await countAt(restored.uri).finally(restored.release)).toBe(1);
});

test("a wrong MONGOD is named", async () => {
  await expect(openEmbedded(writeFolder(), { MONGOD: join(dir, "absent") }, "serve")).rejects.toThrow(
    /absent cannot be run\. Set MONGOD/,
  );
});
