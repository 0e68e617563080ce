import { hostname } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { visible } from "../../views/text.js";
import type { Standing, Worker } from "../api/worker-schemas.js";
import { Client, connectionFor } from "../client.js";
import { stopRequested } from "../lifetime.js";
import type { Env } from "../project/variables.js";
import { Attempt, type Setup } from "../worker/attempt.js";
import type { Format } from "../worker/formats.js";
import { Repository } from "../worker/worktree.js";

export interface WorkerOptions {
  dir: string;
  pool: string;
  name?: string;
  capability?: string[];
  format: Format;
  worktree?: boolean;
  once?: boolean;
}

const LONGEST_POLL = 1000;
const SIGN_OFF_WITHIN = 3000;

const say = (line: string): void => console.log(visible(line));

export async function runWorker(argv: [string, ...string[]], options: WorkerOptions): Promise<number> {
  const { pool, format, capability: capabilities = [] } = options;
  const dir = resolve(options.dir);
  const { url, token } = await connectionFor(dir);
  const client = new Client(url, token, say);
  const command = { argv, cwd: dir, env: withoutCredentials(process.env, token) };
  const repository = options.worktree ? await Repository.at(dir, command.env) : undefined;
  // Worktrees and agents' sessions are on this machine's disk, so a request for changes must come back here.
  const place = repository || format === "acp" ? `${hostname()}:${dir}`.slice(-500) : undefined;
  const stop = new AbortController();
  void stopRequested().then(() => stop.abort());

  let worker: Worker | undefined;
  try {
    const name = options.name ?? `${hostname().slice(0, 60)}-${process.pid}`;
    worker = await client.send<Worker>("POST /workers", { pool, name, capabilities, place }, stop.signal);
    say(`Waiting for tasks of the pool "${worker.pool}" as ${worker.name}.`);
    return await work({ client, worker, command, format, repository, stopping: stop.signal }, options.once);
  } catch (error) {
    if (stop.signal.aborted && (error as Error).name === "AbortError") return 0;
    throw error;
  } finally {
    // A worker that cannot sign off is listed as offline, which is all the harm done.
    if (worker)
      await client
        .send(`DELETE /workers/${worker.id}`, {}, AbortSignal.timeout(SIGN_OFF_WITHIN))
        .catch(() => {});
  }
}

async function work(setup: Setup, isOnce = false): Promise<number> {
  const { client, worker, stopping } = setup;
  for (;;) {
    const { claim } = await client.send<Standing>(`POST /workers/${worker.id}/claims`, {}, stopping);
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

/** A prompt steers the command, so it gets neither the token, under any name, nor the server's own keys. */
function withoutCredentials(env: Env, token: string): Env {
  const isOurs = /^((THREADRUN|SLACK)_\w*(TOKEN|SECRET|KEY)\w*|MONGODB_URI)$/;
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => !isOurs.test(name) && !value?.includes(token)),
  );
}
