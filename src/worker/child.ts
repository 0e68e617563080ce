// One run of the worker's command, with whatever it starts.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Env } from "../project/variables.js";

export interface Command {
  argv: [string, ...string[]];
  cwd: string;
  env: Env;
}

export interface Child {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves once nothing of it is left: to undefined after exit code 0, else to how it ended. */
  ended: Promise<string | undefined>;
  stop(): void;
}

/** Between SIGTERM and SIGKILL. */
const GRACE = 5000;
/** A process that has left the group may keep the command's output open for ever. */
const LAST_OUTPUT_WITHIN = 1000;

export async function startChild({ argv: [file, ...args], cwd, env }: Command): Promise<Child> {
  // Detached, it leads a process group, which is how its children are reached.
  const child = spawn(file, args, { cwd, env, detached: true });
  await once(child, "spawn").catch((cause: NodeJS.ErrnoException) => {
    throw new Error(
      `"${file}" could not be started in ${cwd} (${cause.code}). Check its name, PATH and permissions.`,
      { cause },
    );
  });
  const group = child.pid as number;
  // Its input closes when the worker ends, even by kill -9, so no command carries on without a claim.
  const guard = spawn("/bin/sh", ["-c", 'read _; kill -s KILL -- "-$0"', String(group)], {
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const guarded = once(guard, "exit");
  const killAll = (): void => void guard.stdin.end();
  // A command need not read its prompt.
  child.stdin.on("error", () => {});

  const exited = once(child, "exit") as Promise<[number | null, string | null]>;
  const closed = once(child, "close");
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    if (timer) return;
    timer = setTimeout(killAll, GRACE);
    try {
      process.kill(-group, "SIGTERM");
    } catch {
      // Nothing is left in the group.
    }
  };

  async function end(): Promise<string | undefined> {
    const [code, signal] = await exited;
    stop();
    await Promise.race([closed, sleep(LAST_OUTPUT_WITHIN)]);
    clearTimeout(timer);
    killAll();
    await guarded;
    for (const stream of [child.stdout, child.stderr]) stream.destroy();
    if (code === 0) return undefined;
    return signal ? `The command was ended by ${signal}.` : `The command exited with code ${code}.`;
  }

  return {
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr.setEncoding("utf8"),
    ended: end(),
    stop,
  };
}
