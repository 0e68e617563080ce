import { once } from "node:events";
import { chmodSync, cpSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { mongo } from "mongoose";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { findMongod } from "../../src/embedded/binary.js";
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

function programs(scripts: Record<string, string>) {
  const folder = writeFolder();
  for (const [name, script] of Object.entries(scripts)) {
    writeFolder({ [name]: `#!/bin/sh\n${script}\n` }, folder);
    chmodSync(join(folder, name), 0o755);
  }
  return folder;
}

test.each([
  ["kill -ILL $$", /needs a processor with AVX/],
  ["exit 53", /it ended with 53/],
  ['echo "$GLIBC_TUNABLES"; exit 1', /glibc\.pthread\.rseq=1/],
])("a mongod that does %s is explained", async (mongod, explanation) => {
  const MONGOD = join(programs({ mongod }), "mongod");

  await expect(openEmbedded(writeFolder(), { MONGOD }, "serve")).rejects.toThrow(explanation);
});

test("a mongod on PATH is used only if it is of the data's release series", async ({ onTestFinished }) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const findBeside = (version: string) => {
    vi.stubEnv("PATH", programs({ mongod: `echo db version v${version}`, micromamba: "echo 2.0" }));
    return findMongod({ XDG_CACHE_HOME: writeFolder({ "threadrun/other": "" }) });
  };

  expect(await findBeside("8.0.4")).toBe("mongod");
  expect(await findBeside("8.2.1")).toMatch(/mongodb-8\.0.bin.mongod$/);
});

test("a wrong MONGOD is named", async () => {
  await expect(openEmbedded(writeFolder(), { MONGOD: join(dir, "absent") }, "serve")).rejects.toThrow(
    /absent cannot be run\. Set MONGOD/,
  );
});
