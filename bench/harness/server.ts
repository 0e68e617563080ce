// The whole product in a process of its own, as `serve` starts it, with a way to look inside.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { addressFrom, slackSettingsFrom } from "../../src/environment.js";
import { createLogger } from "../../src/logger.js";
import { type ProductOptions, startProduct } from "../../src/product.js";
import { loadProject } from "../../src/project/load.js";
import type { Env } from "../../src/project/variables.js";
import { drawTab, textTabs } from "./details.js";
import { inParallel, MB, timeOf } from "./measure.js";

export async function open({
  dir,
  env,
  slackLimits,
}: { dir: string; env: Env } & Pick<ProductOptions, "slackLimits">) {
  const project = await loadProject(dir, env);
  const product = await startProduct({
    use: "serve",
    project,
    slackLimits,
    databaseUri: env.MONGODB_URI!,
    slack: slackSettingsFrom(env),
    address: addressFrom(env),
    logger: createLogger({ level: "warn", secrets: project.config.secrets }),
  });
  const { engine, database } = product;

  return {
    url: () => product.url,

    openRequests: (runs: string[]) =>
      inParallel(runs.length, 50, async (index) => {
        const [request] = (await engine.read(runs[index]!))!.openRequests;
        return { run: runs[index]!, request: request!.id };
      }),

    /** Waits until the projections hold exactly this many completed runs. */
    async completes(count: number) {
      const counted = () => database.runs.countDocuments({ status: "completed" });
      for (const end = Date.now() + 180_000; Date.now() < end && (await counted()) < count;) await sleep(20);
      assert.equal(await counted(), count, "Not all runs completed.");
    },

    /** Waits until Slack shows every run as it is. */
    async isShown() {
      for (const end = Date.now() + 900_000; await database.runs.exists({ isDirty: true }); await sleep(200))
        assert(Date.now() < end, "Slack did not catch up.");
    },

    async handlesEvents() {
      const deliveries = database.connection.collection("deliveries");
      for (const end = Date.now() + 180_000; await deliveries.findOne({ open: { $gt: "" } }); await sleep(50))
        assert(Date.now() < end, "Not all events were handled.");
      await engine.projected();
    },

    runCount: () => database.runs.countDocuments().exec(),

    details: (run: string) =>
      timeOf(async () => {
        for (const tab of textTabs) await drawTab(engine, run, tab);
      }),

    megabytes() {
      gc!();
      return process.memoryUsage.rss() / MB;
    },

    cpuMs() {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1000;
    },

    peakMegabytes: () => process.resourceUsage().maxRSS / 1024,

    auditedCalls: () => product.database.audit.countDocuments({ tool: { $exists: true } }),

    close: () => product.stop(),
  };
}
