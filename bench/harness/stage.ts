// A project, a database and a simulated Slack, on which servers can be started.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import type { RateLimits } from "../../bot/delivery/slack/rate-limiter.js";
import { startPlayground } from "../../playground/index.js";
import { installedApp } from "../../src/manifest.js";
import type { Bench } from "./bench.js";
import { limits, stdioServer } from "./engine.js";
import { timeOf } from "./measure.js";
import type { open } from "./server.js";

export const CHANNEL = "C0OPERATIONS";
const TOKEN = "the-token-of-the-benchmark";

export function writeFiles(dir: string, files: Record<string, string>): string {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
  return dir;
}

export function writeProject(bench: Bench, workflows: { name: string }[], config = {}): string {
  const api = { tokens: [{ user: "U0INITIATOR", token: TOKEN }] };
  const yaml = (value: object): string => stringify(value, { aliasDuplicateObjects: false });
  return writeFiles(bench.folder(), {
    "threadrun.yml": yaml({ mcpServers: { bench: stdioServer }, limits, api, ...config }),
    ...Object.fromEntries(workflows.map((file) => [`workflows/${file.name}.yml`, yaml(file)])),
  });
}

export async function setStage(
  bench: Bench,
  workflows: { name: string }[],
  { config = {}, rateLimits = true } = {},
) {
  const slack = await startPlayground({
    ...installedApp({ runCommand: "/run", runsCommand: "/runs" }),
    rateLimits,
    // A slow acknowledgement is a figure to report, and must not end the workload.
    timing: { ackMs: 60_000 },
  });
  bench.afterwards(slack.close);
  const dir = writeProject(bench, workflows, config);
  const { uri } = await bench.mongo();
  const env = { MONGODB_URI: uri, PORT: "0", ...slack.env("http") };

  async function serve(slackLimits?: Partial<RateLimits>) {
    const began = performance.now();
    const inside = await bench.spawn<typeof open>(new URL("server.js", import.meta.url), {
      dir,
      env,
      slackLimits,
    });
    const startUpMs = performance.now() - began;
    const url = await inside.url();
    slack.deliverTo(`${url}/slack/events`);

    async function api(path: string, body?: object) {
      const response = await fetch(`${url}/api${path}`, {
        headers: { authorization: `Bearer ${TOKEN}`, ...(body && { "content-type": "application/json" }) },
        ...(body && { method: "POST", body: JSON.stringify(body) }),
      });
      const text = await response.text();
      assert(response.ok, text);
      return text;
    }
    const start = async (workflow: string, channel = CHANNEL): Promise<string> =>
      JSON.parse(await api("/runs", { workflow, channel })).id;
    return { inside, url, startUpMs, start, api, timeGet: (path: string) => timeOf(() => api(path)) };
  }

  return { slack, dir, env, uri, serve };
}

export type Stage = Awaited<ReturnType<typeof setStage>>;
export type Server = Awaited<ReturnType<Stage["serve"]>>;
