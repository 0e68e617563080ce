// The product that the gallery is taken in. A scene's run starts only when a test asks for it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { memoize } from "es-toolkit/function";
import { pick } from "es-toolkit/object";
import { afterAll, afterEach, expect } from "vitest";
import { parse } from "yaml";
import { startProvider } from "../../playground/provider.js";
import { watch } from "../delivery/support.js";
import { become, launchBrowser, press, visit } from "../playground/browser.js";
import { rootOf } from "../slack/support.js";
import { copyExamples } from "../support/examples.js";
import { stdioServer } from "../support/mcp.js";
import { people, startTestProduct } from "../support/product.js";
import { Camera, parts, printSheets, type Shot } from "./camera.js";
import { model, props, scenes } from "./scenes.js";

const browser = await launchBrowser();
const dir = copyExamples();
const examples = parse(readFileSync(join(dir, "threadrun.yml"), "utf8"));
export const provider = await startProvider();
export const product = await startTestProduct({
  dir,
  model,
  env: { ALERT_TOKEN: "a-token-for-the-alert-webhook", THREADRUN_SECRET_KEY: "5e".repeat(32) },
  workflows: {
    ...Object.fromEntries(
      Object.entries(scenes).flatMap(([name, { workflow }]) => (workflow ? [[name, workflow]] : [])),
    ),
    ...props,
  },
  config: {
    ...pick(examples, ["httpServers", "webhooks"]),
    mcpServers: {
      ...examples.mcpServers,
      fragile: stdioServer().config,
      replica: { ...stdioServer().config, maxConcurrent: 1 },
      tickets: { url: `${provider.url}/mcp`, auth: "person" },
      desk: { url: `${provider.url}/mcp`, auth: "shared" },
    },
    workerPools: { coding: { users: [people.developer] }, agents: { users: [people.developer] } },
  },
});
export const { slack } = product;

const sheets: Record<string, Shot[]> = {};
afterEach(() => {
  for (const id of Object.values(people)) while (slack.as(id).modal()) slack.as(id).closeModal();
  expect(slack.violations).toEqual([]);
});
afterAll(async () => {
  for (const [title, shots] of Object.entries(sheets)) await printSheets(browser, title, shots);
  await Promise.all([browser.close(), product.stop(), provider.close()]);
}, 300_000);

/** Starts a run, and gives its card. */
export const begin = async (...start: Parameters<typeof product.start>) =>
  rootOf(product, await product.start(...start));

/** The card of the scene's run, once that stands still. */
export const stage = memoize(async (name: string) => {
  const run = await product.start(name, scenes[name]!.inputs);
  const root = await rootOf(product, run);
  await slack.as("initiator").waitForMessage(scenes[name]!.shows, { in: root });
  await (await watch(product, run)).caughtUp();
  return root;
});

/** A camera for one test, whose shots go on the sheets named `title`. */
export async function cameraFor(title: string, person = "Initiator", url = slack.url) {
  const page = await visit(browser, url);
  page.setDefaultTimeout(20_000);
  const camera = new Camera(page, (sheets[title] ??= []));
  await become(page, person);
  const [thread, dialog, home] = [parts.thread, parts.dialog, ".home"].map((part) => page.locator(part));
  async function shootDialog(name: string, words: string) {
    await camera.shoot(name, "dialog", words);
    await press(dialog, "Close dialog");
    await dialog.waitFor({ state: "detached" });
  }
  return { camera, page, thread, dialog, home, shootDialog };
}
