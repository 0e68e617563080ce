// Takes the pictures in docs/images from the examples, as `npm start` shows them without a model key.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import UPNG from "upng-js";
import { afterAll, expect, test } from "vitest";
import { packageRoot } from "../../src/package-root.js";
import { become, launchBrowser, press, type, visit } from "../playground/browser.js";
import { startDemo } from "../playground/demo.js";

const browser = await launchBrowser();
afterAll(() => browser.close());

/** Writes screenshots as one PNG of 256 colours. Several, each with its milliseconds, make an animation. */
function save(name: string, frames: [png: Buffer, ms: number][]) {
  const images = frames.map(([png]) => UPNG.decode(png));
  const pixels = images.map((image) => UPNG.toRGBA8(image)[0]);
  const delays = frames.map(([, ms]) => ms);
  const bytes = Buffer.from(UPNG.encode(pixels, images[0].width, images[0].height, 256, delays));
  expect(bytes.length).toBeLessThan(1_000_000);
  writeFileSync(join(packageRoot, "docs/images", name), bytes);
}

test("a question in a thread, a gated call, Approve and the result", async () => {
  const page = await visit(browser, (await startDemo()).url, { width: 900, height: 720, scale: 1.5 });
  const thread = page.getByRole("region", { name: "Thread" });
  const frames: [Buffer, number][] = [];
  const shoot = async (ms: number, pointedAt?: Locator) => {
    await pointedAt?.evaluate((control) => control.setAttribute("data-pointed", ""));
    const style = "[data-pointed] { box-shadow: 0 0 0 2px #fff, 0 0 0 5px #f59e0b }";
    frames.push([await page.screenshot({ style }), ms]);
    await pointedAt?.evaluate((control) => control.removeAttribute("data-pointed"));
  };
  const approve = thread.getByRole("button", { name: "Approve", exact: true });
  const answered = async (words: string) => {
    await thread.getByText(words).waitFor();
    await page.locator(".streaming").waitFor({ state: "detached" });
  };

  await type(page, "Message #operations", "@Threadrun when is the API down?");
  await answered("moved to Saturday");
  await shoot(3000);
  await page.getByLabel("Reply…").fill("@Threadrun please move it to Saturday");
  await shoot(1500);
  await page.getByLabel("Reply…").press("Enter");
  await approve.waitFor();
  await page.getByRole("button", { name: "Approver", exact: true }).getByTitle("unread").waitFor();
  await shoot(3500);
  await become(page, "Approver");
  await shoot(2000, approve);
  await approve.click();
  await page.mouse.move(0, 0);
  await answered("Mention me once more");
  await shoot(4000);

  save("demo.png", frames);
});

test("a run that waits for its approval", async () => {
  const page = await visit(browser, (await startDemo()).url, { scale: 1.5 });
  const dialog = page.getByRole("dialog");

  await type(page, "Message #operations", "/run announce");
  await dialog.getByLabel("Service").selectOption("database");
  await dialog.getByLabel("Message").fill("Writes pause on Saturday at 06:00 UTC while we fail over.");
  await press(dialog, "Start");
  await page.getByRole("button", { name: "Approver", exact: true }).getByTitle("unread").waitFor();
  await become(page, "Approver");
  await page.getByRole("button", { name: "Approve", exact: true }).waitFor();

  save("playground.png", [[await page.screenshot(), 0]]);
});
