// What every workload is given: empty databases, scratch folders and processes of its own.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { mongo } from "mongoose";
import { openEmbedded } from "../../src/embedded/embedded.js";
import { Teardown } from "../../src/lifetime.js";
import { startPostgres } from "../../test/support/postgres.js";
import { type PeerName, program } from "./peers.js";

export interface Store {
  uri: string;
  /** The database server's process. */
  pid: number;
}

export interface Settings {
  peers: PeerName[];
  rounds: number;
  /** The Node that runs everything measured. */
  node: string;
  scratch: string;
  /** A folder for CPU profiles of the measured processes. */
  profile?: string;
}

type Opener = (options: any) => Promise<{ close(): Promise<unknown> }>;

export type Remote<Open extends Opener, Opened = Awaited<ReturnType<Open>>> = {
  [Method in keyof Opened]: Opened[Method] extends (...args: infer Args) => infer Value
    ? (...args: Args) => Promise<Awaited<Value>>
    : never;
};

export class Bench {
  readonly #servers = new Teardown();
  readonly #leftovers = new Teardown();
  #mongo?: Promise<{ uri: string; pid: number; client: mongo.MongoClient }>;
  #postgres?: Promise<Store>;

  constructor(readonly settings: Settings) {}

  folder(): string {
    return mkdtempSync(join(this.settings.scratch, "project-"));
  }

  async mongo(): Promise<Store> {
    const { uri, pid, client } = await (this.#mongo ??= this.#startMongo());
    const name = `bench-${randomUUID()}`;
    this.#leftovers.add(() => client.db(name).dropDatabase());
    return { uri: new URL(`/${name}${new URL(uri).search}`, uri).href, pid };
  }

  /** DBOS creates the database that the address names. */
  async postgres(): Promise<Store> {
    const { uri, pid } = await (this.#postgres ??= startPostgres(this.#servers, program));
    return { uri: `${uri}/bench_${Date.now()}`, pid };
  }

  /** Calls a module's `open` in a new process, which lasts until `close` or the end of the workload. */
  async spawn<Open extends Opener>(
    module: URL | string,
    options: Parameters<Open>[0],
  ): Promise<Remote<Open>> {
    const { node, profile } = this.settings;
    const child = fork(
      new URL("child.js", import.meta.url),
      [String(module), JSON.stringify(options ?? {})],
      {
        execPath: node,
        execArgv: ["--expose-gc", ...(profile ? ["--cpu-prof", `--cpu-prof-dir=${profile}`] : [])],
        // No key, token or tracing setting of the caller's reaches it.
        env: { PATH: process.env.PATH, HOME: process.env.HOME, NODE_ENV: "production" },
        serialization: "advanced",
        stdio: ["ignore", 2, 2, "ipc"],
      },
    );
    const exited = once(child, "exit");
    const died = exited.then(() => Promise.reject(new Error(`${String(module)} failed; see above.`)));
    const answer = async (): Promise<unknown> => (await Promise.race([once(child, "message"), died]))[0][0];
    const call = (...message: unknown[]): Promise<unknown> => (child.send(message), answer());
    async function close(): Promise<void> {
      if (!child.connected) return;
      await call("close");
      child.disconnect();
      await exited;
    }
    const methods = (await answer()) as string[];
    this.#leftovers.add(close);
    const remote = Object.fromEntries(methods.map((method) => [method, call.bind(null, method)]));
    return { ...remote, close } as unknown as Remote<Open>;
  }

  afterwards(step: () => unknown): void {
    this.#leftovers.add(step);
  }

  /** Ends the processes and drops the databases of the last workload. */
  async tidy(): Promise<void> {
    await this.#leftovers.run();
  }

  async close(): Promise<void> {
    await this.#servers.run();
  }

  async #startMongo() {
    const { uri, release } = await openEmbedded(this.folder(), process.env, "command");
    this.#servers.add(release);
    const client = new mongo.MongoClient(uri);
    this.#servers.add(() => client.close());
    return { uri, client, pid: Number((await client.db().admin().serverStatus()).pid) };
  }
}
