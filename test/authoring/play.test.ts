import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startPlayground, textOf } from "../../playground/index.js";
import { slackSettingsFrom } from "../../src/environment.js";
import { createLogger } from "../../src/logger.js";
import { startProduct } from "../../src/product.js";
import { loadProject } from "../../src/project/load.js";
import { createDatabase } from "../support/database.js";
import { copyExamples } from "../support/examples.js";

test.for([
  { button: "Approve", ending: "Checkout has recovered" },
  { button: "Reject", ending: "Checkout is still slow" },
])(
  "with no model key, anyone can play an example's test as a run, which follows $button",
  { timeout: 60_000 },
  async ({ button, ending }, { onTestFinished }) => {
    const dir = copyExamples();
    const slack = await startPlayground({ rateLimits: false, timing: { ackMs: 15_000, triggerMs: 15_000 } });
    const { uri, drop } = await createDatabase();
    const product = await startProduct({
      use: "dev",
      project: await loadProject(dir, {}, { allowNoModel: true }),
      databaseUri: uri,
      slack: slackSettingsFrom(slack.env("http")),
      address: { host: "127.0.0.1", port: 0 },
      logger: createLogger({ level: "silent", secrets: [] }),
    });
    onTestFinished(async () => {
      await product.stop();
      await Promise.all([slack.close(), drop()]);
    });
    slack.deliverTo(`${product.url}/slack/events`);
    const initiator = slack.as("initiator");

    await initiator.openHome();
    await initiator.click("Workflows", "home");
    await initiator.click("Play", await initiator.waitForHome("Two agents"), { near: "Two agents" });
    await initiator.waitForModal("Started");
    initiator.closeModal();
    const card = await initiator.waitForMessage("Scripted");
    const branch = await initiator.waitForMessage("I cannot say when this began");
    await initiator.click("About one in ten times out.");
    await initiator.submit({});
    await slack.as("approver").click(button);
    if (button === "Reject") await slack.as("approver").submit({});

    expect(textOf(await initiator.waitForMessage("Tool calls:", { in: card }))).toContain(ending);
    expect(branch.thread_ts).not.toBe(card.ts);
    expect(slack.calls.map(({ method }) => method)).toContain("chat.startStream");
    await slack.waitFor("the timeline", () =>
      slack.thread(card).find(({ files }) => files?.[0]?.name === "timeline.md"),
    );
    expect(existsSync(join(dir, "state"))).toBe(false);
    expect(slack.violations).toEqual([]);
  },
);
