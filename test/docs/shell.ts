import { execFileSync } from "node:child_process";
import { format } from "node:util";
import { vi } from "vitest";
import { runCli } from "../../src/cli.js";
import type { Env } from "../../src/project/variables.js";

/** A real shell does the quotes, comments and variables, and fails on a variable that is not in `env`. */
export function partsOf(command: string, env: Env) {
  const [line, redirect] = command.split(" > ");
  const printed = execFileSync("/bin/sh", ["-fuc", `printf '%s\\0' ${line}`], { env, encoding: "utf8" });
  const words = printed.split("\0").slice(line!.startsWith("export ") ? 1 : 0, -1);
  const variables: string[] = [];
  while (/^[A-Z_]+=/.test(words[0] ?? "")) variables.push(words.shift()!.split("=")[0]!);
  return { variables, program: words[0], args: words.slice(1), redirect };
}

/** The real command line, within this process: starting one for each sample would take a minute. */
export async function threadrun(args: string[]) {
  // Each command leaves listeners on stdout, and Node's warning of that would end up in the output.
  process.stdout.setMaxListeners(0);
  let output = "";
  const keep = (text: unknown) => Boolean((output += String(text)) || true);
  const spies = [
    ...[process.stdout, process.stderr].map((stream) => vi.spyOn(stream, "write").mockImplementation(keep)),
    ...(["log", "error"] as const).map((level) =>
      vi.spyOn(console, level).mockImplementation((...parts) => void keep(`${format(...parts)}\n`)),
    ),
  ];
  try {
    return { code: await runCli(["node", "threadrun", ...args]), output };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}
