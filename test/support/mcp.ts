import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const program = process.env.TEST_MCP_SERVER ?? fileURLToPath(new URL("mcp-server.mjs", import.meta.url));

/** A server for a config's `mcpServers`, and its own record of the calls that it received. */
export function stdioServer({ legacy = false, env = {} as Record<string, string> } = {}) {
  const file = join(mkdtempSync(join(tmpdir(), "threadrun-mcp-")), "calls.jsonl");
  writeFileSync(file, "");
  const received = (): { tool: string; args: any; pid: number; at: number }[] =>
    readFileSync(file, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return {
    config: {
      command: process.execPath,
      args: [program, "--record", file, ...(legacy ? ["--legacy"] : [])],
      env,
    },
    received,
    /** The arguments of each call of that tool; "answer" gives what elicitations were answered. */
    calls: (tool: string) => received().flatMap((call) => (call.tool === tool ? [call.args] : [])),
  };
}

/** The same server over Streamable HTTP. `start` after `stop` brings it back at the same address. */
export async function httpServer(options: Parameters<typeof stdioServer>[0] = {}) {
  const { config, ...record } = stdioServer(options);
  let port = "0";
  let stop = async () => {};
  async function start() {
    const child = spawn(config.command, [...config.args, "--port", port], {
      env: config.env,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const exited = once(child, "exit");
    stop = async () => {
      child.kill("SIGKILL");
      await exited;
    };
    port = String(await once(child.stdout, "data")).trim();
  }
  await start();
  return {
    ...record,
    config: { url: `http://127.0.0.1:${port}/mcp`, headers: {} },
    start,
    stop: () => stop(),
  };
}
