import { spawn } from "node:child_process";
import { once } from "node:events";
import { inject } from "vitest";

export type Env = Record<string, string | undefined>;

/** The `threadrun` command as a real process. It inherits no Slack token, database or model key. */
export function spawnCli(dir: string, args: string[], env: Env = {}) {
  const { PATH, HOME, MONGOD, XDG_CACHE_HOME } = process.env;
  const child = spawn(process.execPath, [inject("bin"), ...args], {
    cwd: dir,
    env: { PATH, HOME, MONGOD, XDG_CACHE_HOME, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  const ended = once(child, "close").then(([code]) => ({ code: code as number | null, ...output }));

  /** The first match in what the process prints. It fails, with the output, if the process ends first. */
  function prints(pattern: RegExp) {
    return new Promise<RegExpExecArray>((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(output.stdout + output.stderr);
        if (!match) return;
        for (const stream of [child.stdout, child.stderr]) stream.off("data", look);
        resolve(match);
      };
      for (const stream of [child.stdout, child.stderr]) stream.on("data", look);
      look();
      void ended.then(() =>
        reject(new Error(`Ended before printing ${pattern}:\n${output.stdout}${output.stderr}`)),
      );
    });
  }

  return { child, output, ended, prints };
}

export const runCli = (dir: string, args: string[], env?: Env) => spawnCli(dir, args, env).ended;
