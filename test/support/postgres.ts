// A real PostgreSQL on loopback, with a folder of its own.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import type { Teardown } from "../../src/lifetime.js";

const NOBODY = 65_534;

/** `program` says where one of PostgreSQL's programs is; by default, on PATH. The address names no database. */
export async function startPostgres(teardown: Teardown, program = (name: string) => name) {
  const data = mkdtempSync(join(tmpdir(), "threadrun-postgres-"));
  teardown.add(() => rmSync(data, { recursive: true }));
  // PostgreSQL refuses to run as root.
  const isRoot = process.getuid?.() === 0;
  if (isRoot) chownSync(data, NOBODY, NOBODY);
  const options = { cwd: data, ...(isRoot && { uid: NOBODY, gid: NOBODY }) };
  execFileSync(
    program("initdb"),
    ["-D", data, "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale"],
    options,
  );

  const port = await getPort({ host: "127.0.0.1" });
  const settings = ["fsync=on", "synchronous_commit=on", "shared_buffers=512MB", "unix_socket_directories="];
  const flags = ["-D", data, "-h", "127.0.0.1", "-p", `${port}`, ...settings.flatMap((one) => ["-c", one])];
  const server = spawn(program("postgres"), flags, { ...options, stdio: "ignore" });
  const exited = once(server, "exit");
  teardown.add(() => (server.kill("SIGINT"), exited));
  while (
    spawnSync(program("pg_isready"), ["-h", "127.0.0.1", "-p", `${port}`, "-U", "tester"]).status !== 0
  ) {
    if (server.exitCode !== null)
      throw new Error(`PostgreSQL stopped while starting, with ${server.exitCode}.`);
    await sleep(100);
  }
  return { uri: `postgresql://tester:unchecked@127.0.0.1:${port}`, pid: server.pid! };
}
