import { type ChildProcess, spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const living = new Set<ChildProcess>();
process.on("exit", () => living.forEach((child) => child.kill("SIGKILL")));

/** A child that appends its output to `log`, and does not outlive this process. */
export function launch(command: string, args: string[], log: string, options: SpawnOptions = {}) {
  const output = openSync(log, "a");
  const child = spawn(command, args, { ...options, stdio: ["ignore", output, output] });
  closeSync(output);
  living.add(child);
  const exited = once(child, "exit").finally(() => living.delete(child));
  return { child, exited };
}

export type Child = ReturnType<typeof launch>;

/** Tries `probe` until it gives something truthy without throwing. */
export async function eventually<Value>(
  what: string,
  probe: () => Value | Promise<Value>,
  timeout = 600_000,
) {
  let cause: unknown;
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(200)) {
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`Waited ${timeout / 1000} s for ${what}.`, { cause });
}
