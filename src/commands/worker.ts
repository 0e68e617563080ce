import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { visible } from "../../views/text.js";
import type { Standing, Worker } from "../api/worker-schemas.js";
import { stopRequested } from "../lifetime.js";
import { readText } from "../project/files.js";
import { type Env, withDotEnv } from "../project/variables.js";
import { Attempt, type Setup } from "../worker/attempt.js";
import { Client } from "../worker/client.js";
import type { Format } from "../worker/formats.js";

export interface WorkerOptions {
  dir: string;
  pool: string;
  name?: string;
  capability?: string[];
  format: Format;
  once?: boolean;
}

const LONGEST_POLL = 1000;
const SIGN_OFF_WITHIN = 3000;

const say = (line: string): void => console.log(visible(line));

export async function runWorker(argv: [string, ...string[]], options: WorkerOptions): Promise<number> {
  const { dir, pool, format, capability: capabilities = [] } = options;
  const { url, token } = await connectionFor(dir);
  const client = new Client(url, token, say);
  const stop = new AbortController();
  void stopRequested().then(() => stop.abort());

  let worker: Worker | undefined;
  try {
    const name = options.name ?? `${hostname().slice(0, 60)}-${process.pid}`;
    worker = await client.send<Worker>("POST /", { pool, name, capabilities }, stop.signal);
    say(`Waiting for tasks of the pool "${worker.pool}" as ${worker.name}.`);
    const command = { argv, cwd: dir, env: withoutCredentials(process.env, token) };
    return await work({ client, worker, command, format, stopping: stop.signal }, options.once);
  } catch (error) {
    if (stop.signal.aborted && (error as Error).name === "AbortError") return 0;
    throw error;
  } finally {
    // A worker that cannot sign off is listed as offline, which is all the harm done.
    if (worker)
      await client.send(`DELETE /${worker.id}`, {}, AbortSignal.timeout(SIGN_OFF_WITHIN)).catch(() => {});
  }
}

async function work(setup: Setup, isOnce = false): Promise<number> {
  const { client, worker, stopping } = setup;
  for (;;) {
    const { claim } = await client.send<Standing>(`POST /${worker.id}/claims`, {}, stopping);
    if (!claim) {
      await sleep(Math.min(worker.heartbeatMs, LONGEST_POLL), undefined, { signal: stopping });
      continue;
    }
    const task = `${claim.workflow} ${claim.run}, task ${claim.task}`;
    say(`${task}: Claimed.`);
    const { isCompleted, text } = await new Attempt(setup, claim).run();
    say(`${task}: ${text}`);
    if (isOnce) return isCompleted ? 0 : 1;
  }
}

async function connectionFor(dir: string): Promise<{ url: string; token: string }> {
  const file = join(dir, ".env");
  const env = withDotEnv(existsSync(file) ? await readText(file) : "", process.env);
  const token = env.THREADRUN_TOKEN?.trim();
  if (!token || !/^[ -~]+$/.test(token)) {
    throw new Error(
      "THREADRUN_TOKEN does not hold a token. Set it, in the environment or in .env, to one from api.tokens whose user is in the pool.",
    );
  }
  const url = (env.THREADRUN_URL?.trim() ?? `http://127.0.0.1:${env.PORT ?? 3000}`).replace(
    /(\/api)?\/*$/,
    "",
  );
  if (!/^https?:\/\/[^@]+$/i.test(url) || !URL.canParse(url))
    throw new Error("THREADRUN_URL is not a server's address. Write it like https://threadrun.example.com.");
  return { url, token };
}

/** A prompt steers the command, so it gets neither the token, under any name, nor the server's own keys. */
function withoutCredentials(env: Env, token: string): Env {
  const isOurs = /^(THREADRUN_TOKEN|SLACK_(BOT_TOKEN|APP_TOKEN|SIGNING_SECRET)|MONGODB_URI)$/;
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => !isOurs.test(name) && !value?.includes(token)),
  );
}
