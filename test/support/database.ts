import { randomUUID } from "node:crypto";
import { mongo } from "mongoose";
import { inject, onTestFinished } from "vitest";
import { openDatabase } from "../../engine/store/database.js";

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

/** An open database that lasts as long as the calling test. */
export async function testDatabase() {
  const { uri, drop } = await createDatabase();
  const database = await openDatabase(uri);
  onTestFinished(async () => {
    await database.connection.close();
    await drop();
  });
  return database;
}
