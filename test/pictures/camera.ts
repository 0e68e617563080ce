import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { escape } from "es-toolkit/string";
import type { Browser, Page } from "playwright-core";
import { expect } from "vitest";
import type { Message } from "../../playground/index.js";
import { packageRoot } from "../../src/package-root.js";
import { paginate } from "../../views/layout.js";
import { spilled } from "../playground/browser.js";

const FOLDER = process.env.SHEETS ?? join(packageRoot, ".sheets");
const WIDTHS = [390, 1024, 1440];
const SHEET_WIDTH = 1620;
const TALLEST = 1100;

export const parts = { thread: ".thread", dialog: "dialog[open] >> nth=-1", pane: "main", window: "#root" };

export interface Shot {
  name: string;
  width: number;
  tallness: number;
  png: Buffer;
}

/** Photographs a page at the width of a phone, a tablet and a desk. */
export class Camera {
  constructor(
    private readonly page: Page,
    private readonly shots: Shot[],
  ) {}

  async open(path: string) {
    await this.page.evaluate((path) => {
      history.pushState(null, "", path);
      dispatchEvent(new PopStateEvent("popstate"));
    }, path);
  }

  openThread({ channel, ts, thread_ts = ts }: Message) {
    return this.open(`/archives/${channel}?thread_ts=${thread_ts}`);
  }

  /** Once `part` shows `words`, which Home is scrolled to. It fails the test, at its end, if anything spills. */
  async shoot(name: string, part: keyof typeof parts, words: string | RegExp) {
    const { page } = this;
    const subject = page.locator(parts[part]);
    const sought = subject.getByText(words).first();
    await sought.waitFor();
    for (const width of WIDTHS) {
      const height = part === "window" ? 700 : part === "dialog" ? TALLEST : 300;
      await page.setViewportSize({ width, height });
      if (part === "thread" || part === "pane") {
        const hidden = await subject
          .locator(".scroller, .home")
          .evaluate((box) => box.scrollHeight - box.clientHeight);
        await page.setViewportSize({ width, height: Math.min(height + hidden, TALLEST) });
      }
      if (part === "pane" && page.url().endsWith("/home"))
        await sought.evaluate((text) => text.scrollIntoView({ block: "nearest" }));
      expect.soft(await spilled(page), `${name} at ${width} px`).toEqual([]);
      const clip = (await subject.boundingBox())!;
      this.shots.push({
        name,
        width,
        tallness: clip.height / clip.width,
        png: await page.screenshot({ clip }),
      });
    }
  }
}

export async function printSheets(browser: Browser, title: string, all: Shot[]) {
  mkdirSync(FOLDER, { recursive: true });
  const sheet = await browser.newPage({ viewport: { width: SHEET_WIDTH, height: 100 } });
  for (const width of WIDTHS) {
    const taken = all.filter((shot) => shot.width === width);
    const columns = width < 700 ? 4 : 3;
    const room = { items: 12, weight: (columns ** 2 * TALLEST) / SHEET_WIDTH };
    for (const [index, shots] of paginate(taken, room, ({ tallness }) => tallness).entries()) {
      const figures = shots.map(
        ({ name, png }) =>
          `<figure><b>${escape(name)}</b><img src="data:image/png;base64,${png.toString("base64")}"></figure>`,
      );
      await sheet.setContent(`<!doctype html><style>
        body { columns: ${columns}; background: #ccd; font: 16px sans-serif }
        figure { margin: 0 0 12px; break-inside: avoid }
        img { display: block; max-width: 100% }
      </style>${figures.join("")}`);
      await sheet.screenshot({ path: join(FOLDER, `${title}-${width}-${index + 1}.png`), fullPage: true });
    }
  }
  await sheet.close();
}
