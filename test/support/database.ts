import { randomUUID } from "node:crypto";
import { mongo } from "mongoose";
import { inject, onTestFinished } from "vitest";
import { type Database, openDatabase } from "../../engine/store/database.js";

/** An empty database on the shared replica set. */
export async function createDatabase() {
  const response = await fetch(inject("mongodbDesk"));
  if (!response.ok) throw new Error(await response.text());
  const url = new URL(await response.text());
  url.pathname = `test-${randomUUID()}`;
  const uri = url.href;
  async function drop() {
    const client = new mongo.MongoClient(uri);
    await client.db().dropDatabase();
    await client.close();
  }
  return { uri, drop };
}

const spares: string[] = [];

/** An empty database that may have been used before: making its indexes costs as much as starting a product. */
export const borrowDatabase = async () => spares.pop() ?? (await createDatabase()).uri;

/** Nothing else may still be connected to it. */
export async function giveBackDatabase(uri: string, { connection }: Database) {
  await connection.close();
  const client = new mongo.MongoClient(uri);
  await Promise.all((await client.db().collections()).map((collection) => collection.deleteMany()));
  await client.close();
  spares.push(uri);
}

/** An open database that lasts as long as the calling test. */
export async function testDatabase() {
  const uri = await borrowDatabase();
  const database = await openDatabase(uri);
  onTestFinished(() => giveBackDatabase(uri, database));
  return database;
}
