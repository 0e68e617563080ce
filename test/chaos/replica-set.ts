import { mkdirSync } from "node:fs";
import { join } from "node:path";
import getPort from "get-port";
import { mongo } from "mongoose";
import { findMongod } from "../../src/embedded/binary.js";
import { eventually, launch } from "./children.js";

export async function startReplicaSet(scratch: string) {
  const binary = await findMongod(process.env);
  const members = await Promise.all(
    [0, 1, 2].map((id) => startMember(binary, join(scratch, `mongod-${id}`))),
  );
  const replSetInitiate = {
    _id: "chaos",
    members: members.map(({ host }, _id) => ({ _id, host })),
    settings: { electionTimeoutMillis: 4000, heartbeatIntervalMillis: 500 },
  };
  await eventually("the replica set", () => members[0]!.command({ replSetInitiate }));

  const primary = () =>
    eventually("a primary", () =>
      Promise.any(
        members.map(async (member) =>
          (await member.command({ hello: 1 })).isWritablePrimary ? member : Promise.reject(new Error()),
        ),
      ),
    );
  await primary();

  return {
    uri: `mongodb://${members.map(({ host }) => host).join()}/chaos?replicaSet=chaos`,
    stepDown: () =>
      eventually("a step-down", async () =>
        (await primary()).command({ replSetStepDown: 5, secondaryCatchUpPeriodSecs: 3 }),
      ),
    crashPrimary: async () => (await primary()).crash(),
    stop: () => Promise.all(members.map((member) => member.stop())),
  };
}

async function startMember(binary: string, dir: string) {
  mkdirSync(dir);
  const port = await getPort({ host: "127.0.0.1" });
  const flags = [
    `--dbpath=${dir}`,
    `--port=${port}`,
    "--replSet=chaos",
    "--bind_ip=127.0.0.1",
    "--nounixsocket",
    "--wiredTigerCacheSizeGB=0.25",
    "--oplogSize=512",
    "--quiet",
    "--setParameter=diagnosticDataCollectionEnabled=false",
  ];
  const start = () => launch(binary, flags, `${dir}.log`);
  let mongod = start();
  const host = `127.0.0.1:${port}`;
  const client = new mongo.MongoClient(`mongodb://${host}`, { directConnection: true });
  const command = (body: object) => client.db("admin").command(body);
  async function kill() {
    mongod.child.kill("SIGKILL");
    await mongod.exited;
  }
  return {
    host,
    command,
    /** Resolves once it is back as a member. */
    async crash() {
      await kill();
      mongod = start();
      await eventually("mongod to return", async () => (await command({ hello: 1 })).primary);
    },
    stop: () => client.close().then(kill),
  };
}
