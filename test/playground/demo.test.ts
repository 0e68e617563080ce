import { cpSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createDatabase } from "../support/database.js";
import { writeFolder } from "../support/folder.js";
import { spawnCli } from "../support/process.js";
import { launchBrowser, press, type, visit } from "./browser.js";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
}, 600_000);
afterAll(() => browser.close());

async function startDemo() {
  const dir = writeFolder();
  const isShipped = (path: string) => !/^(\.|notice-)/.test(basename(path));
  cpSync(join(import.meta.dirname, "../../examples"), dir, { recursive: true, filter: isShipped });
  const { uri, drop } = await createDatabase();
  const dev = spawnCli(dir, ["dev"], { MONGODB_URI: uri, PORT: "0" });
  onTestFinished(async () => {
    dev.child.kill();
    await dev.ended;
    await drop();
  });
  const [url] = await dev.prints(/(?<=Open )http:\S+/);
  return { dir, url };
}

test("the README's demo: type /run, approve as someone else, and a real tool writes the file", async () => {
  const { dir, url } = await startDemo();
  const page = await visit(browser, url);
  const dialog = page.getByRole("dialog");
  const thread = page.getByRole("region", { name: "Thread" });
  const notice = () => readFileSync(join(dir, "files/notice-database.md"), "utf8");

  await type(page, "Message #operations", "/run");
  await dialog.getByLabel("Workflow").selectOption("announce");
  await press(dialog, "Next");
  await dialog.getByLabel("Service").selectOption("database");
  await dialog.getByLabel("Message").fill("Writes pause on Saturday at 06:00 UTC while we fail over.");
  await press(dialog, "Start");
  await thread.getByRole("button", { name: "Approve", exact: true }).waitFor();
  expect(notice).toThrow("ENOENT");

  await press(page, "Approver");
  await page.getByText("approver@example.com").waitFor();
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  await press(thread, "Approve");
  await thread.getByRole("heading", { name: "Completed" }).waitFor();

  expect(notice()).toContain("Writes pause on Saturday");
  expect(await page.getByRole("button", { name: "refused" }).count()).toBe(0);
}, 120_000);
