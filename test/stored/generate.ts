// `npm run fixture` stores today's format. Run it once, after raising STORAGE_FORMAT.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, test } from "vitest";
import type { WorkflowLibrary } from "../../engine/library/library.js";
import { STORAGE_FORMAT } from "../../engine/store/database.js";
import { loadProject } from "../../src/project/load.js";
import { writeFolder } from "../support/folder.js";
import { people, startTestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { save, STATE_FILE } from "./fixture.js";
import { config, script, waits, workflowsAt } from "./waits.js";

test(`store a run in every waiting state, in format ${STORAGE_FORMAT}`, { timeout: 300_000 }, async () => {
  const slackDir = writeFolder();
  const product = await startTestProduct({
    config,
    files: workflowsAt(1),
    model: script,
    playground: { stateFile: join(slackDir, STATE_FILE) },
  });
  onTestFinished(() => product.stop());
  const { settings, runs: records } = product.database;
  await settings.updateOne({}, { digestKey: "0".repeat(64) });
  await product.restart();

  const runs: Record<string, string> = {};
  for (const [name, { before, after, status }] of Object.entries(waits)) {
    await before?.(product);
    // A channel takes one post a second, which would slow the test that finishes these runs.
    const { id: channel } = product.slack.addChannel(name, { members: Object.values(people) });
    const run = (runs[name] = await product.start(name, {}, { channel }));
    await after?.(product, run);
    await product.reaches(run, status);
  }
  product.write(workflowsAt(2));
  const { workflows } = await loadProject(product.dir, product.env);
  await (product.engine.library as WorkflowLibrary).publishFiles(workflows);

  // The server goes on, so what is stored is what a crash would leave.
  await until(async () => (await records.countDocuments({ isDirty: true })) === 1, 120_000);
  await sleep(1000);
  await save(STORAGE_FORMAT, product.env.MONGODB_URI, slackDir, runs);
});
