// Stands between a server and MongoDB, where it sees every command and can make each round trip longer.
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { mongo } from "mongoose";
import type { Bench } from "./bench.js";

const OP_MSG = 2013;
/** A message's header, its flags, and the kind of its first section. */
const BODY_AT = 21;

/** Such as "find runs". Only a connection's first `hello` comes in an older format. */
function nameOf(message: Buffer): string {
  if (message.readInt32LE(12) !== OP_MSG) return "hello";
  const body = mongo.BSON.deserialize(message.subarray(BODY_AT, BODY_AT + message.readInt32LE(BODY_AT)));
  const [name, subject] = Object.entries(body)[0]!;
  return typeof subject === "string" ? `${name} ${subject}` : name;
}

export async function proxyMongo(bench: Bench, uri: string) {
  const target = new URL(uri);
  const proxy = { uri, delayMs: 0, commands: [] as { name: string; at: number }[] };
  const server = createServer({ noDelay: true }, (client) => {
    const database = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let unread = Buffer.alloc(0);
    client.on("data", (data) => {
      unread = Buffer.concat([unread, data]);
      while (unread.length >= 4 && unread.length >= unread.readInt32LE()) {
        const message = unread.subarray(0, unread.readInt32LE());
        unread = unread.subarray(message.length);
        proxy.commands.push({ name: nameOf(message), at: performance.now() });
        setTimeout(() => database.write(message), proxy.delayMs);
      }
    });
    database.pipe(client);
    client.on("close", () => database.destroy()).on("error", () => {});
    database.on("error", () => client.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  bench.afterwards(() => void server.close());
  const through = new URL(uri);
  through.port = String((server.address() as AddressInfo).port);
  through.searchParams.delete("replicaSet");
  through.searchParams.set("directConnection", "true");
  proxy.uri = through.href;
  return proxy;
}
