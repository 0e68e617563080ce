// What the product runs among: a replica set, Slack, three tool servers and a model.
import { join } from "node:path";
import { startPlayground } from "../../playground/index.js";
import { installedApp } from "../../src/manifest.js";
import { build } from "../support/build.js";
import { httpServer } from "../support/mcp.js";
import { startModel } from "../support/model.js";
import { clusterServer } from "./clusters.js";
import type { Click, Evidence, Write } from "./evidence.js";
import { Fleet } from "./fleet.js";
import { startLedger } from "./ledger.js";
import { ADMIN, channelNames, newcomers, OUTSIDER, ROBOT, script, writeProject } from "./project.js";
import { randomFrom } from "./random.js";
import { startReplicaSet } from "./replica-set.js";

export interface Setup {
  seed: number;
  scratch: string;
  mode: "http" | "socket";
  hasRealLimits: boolean;
  /** A folder with a built `dist`, in place of a fresh build. */
  build?: string;
}

export type World = Awaited<ReturnType<typeof startWorld>>;

export async function startWorld({ seed, scratch, mode, hasRealLimits, ...setup }: Setup) {
  const app = installedApp({ runCommand: "/run", runsCommand: "/runs" });
  const [built, replicaSet, slack, tools, model] = await Promise.all([
    setup.build ?? build(scratch),
    startReplicaSet(scratch),
    startPlayground({ ...app, rateLimits: hasRealLimits, timing: { retryMs: [0, 5000, 20_000] } }),
    httpServer(),
    startModel(script),
  ]);
  const people = [...newcomers.initiators, ...newcomers.approvers].map((name) => slack.addPerson(name).id);
  const members = [...people, ADMIN, OUTSIDER, ROBOT];
  const channels = channelNames.map((name) => slack.addChannel(name, { members }).id);
  const project = join(scratch, "project");
  const clusters = clusterServer(scratch);
  const clicks: Click[] = [];
  const ledger = await startLedger(clicks);
  // So low that many a call and model step is waiting its turn when a server is struck.
  const maxConcurrent = 4;
  const mcpServers = {
    ops: { ...tools.config, maxConcurrent },
    clusters: { ...clusters.config, maxConcurrent },
  };
  writeProject(
    project,
    { ...model.config, maxConcurrent },
    { mcpServers, httpServers: { ledger: ledger.config } },
    channels[0]!,
  );
  const env = { MONGODB_URI: replicaSet.uri, ...slack.env(mode) };
  const fleet = new Fleet(slack, { build: built, project, scratch, env, hasRealLimits });
  await fleet.start();

  const seen: Pick<Evidence, "orders" | "alerts" | "clicks" | "words" | "uses" | "cancels" | "mishaps"> = {
    orders: [],
    alerts: [],
    clicks,
    words: [],
    uses: [],
    cancels: [],
    mishaps: [],
  };
  const closing = new AbortController();
  let words = 0;

  return {
    slack,
    fleet,
    replicaSet,
    channels,
    hasRealLimits,
    seen,
    isOver: () => closing.signal.aborted,
    random: (topic: string) => randomFrom(seed, topic),
    newWord: () => `word-${words++}`,
    /** Runs `work` beside everything else. If it fails, so does the chaos run. */
    meanwhile: (work: Promise<unknown>) =>
      work.catch((error: unknown) => void seen.mishaps.push(String(error))),
    visits: clusters.visits,
    writes: (): Write[] => [
      ...ledger.writes,
      ...tools.received().flatMap(({ tool, args, at }) => {
        const [run, step, word] = args.target.split("/");
        return tool === "apply" ? { run, step, word, at } : [];
      }),
      ...clusters
        .visits()
        .flatMap(({ tool, run, at }) => (tool === "clear" ? { run, step: "write", at } : [])),
    ],
    async stop() {
      closing.abort();
      await fleet.stop();
      await Promise.all([replicaSet.stop(), slack.close(), tools.stop(), ledger.stop(), model.stop()]);
    },
  };
}
