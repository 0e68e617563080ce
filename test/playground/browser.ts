import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { build } from "vite";
import { expect, onTestFinished } from "vitest";

const PROGRAMS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"];
const USUAL_PLACES = [
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
  "C:\\Program Files (x86)\\Microsoft\\Edge\\Application\\msedge.exe",
];

function installedBrowser() {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => PROGRAMS.map((name) => join(folder, name)));
  return (
    process.env.CHROMIUM ||
    [...onPath, ...USUAL_PLACES, chromium.executablePath()].find((path) => existsSync(path))
  );
}

/** Root on Debian, which is the usual container, gets the system's package with the libraries it needs. */
function installBrowser() {
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, {
      env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
      maxBuffer: Infinity,
    });
  const isDebian = existsSync("/etc/debian_version") && !existsSync("/etc/lsb-release");
  console.log("No Chrome, Chromium or Edge was found, so Chromium is being installed.");
  try {
    if (isDebian && process.getuid?.() === 0) {
      run("apt-get", "update");
      run("apt-get", "install", "-y", "--no-install-recommends", "chromium");
    } else {
      const playwright = dirname(createRequire(import.meta.url).resolve("playwright-core/package.json"));
      run(process.execPath, join(playwright, "cli.js"), "install", "--no-shell", "chromium");
    }
  } catch (cause) {
    throw new Error("Chromium could not be installed. Install it, or set CHROMIUM to a browser's path.", {
      cause,
    });
  }
  return installedBrowser();
}

export const findBrowser = () => installedBrowser() ?? installBrowser()!;

/** Builds the page from today's source, and starts a browser to look at it. */
export async function launchBrowser() {
  const root = join(import.meta.dirname, "../../playground/page");
  await build({
    root,
    logLevel: "warn",
    define: { "process.env.NODE_ENV": '"production"' },
    oxc: { jsx: { development: false } },
  });
  return chromium.launch({
    executablePath: findBrowser(),
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/** The test fails if the page throws, or asks for anything that the playground does not serve. */
export async function visit(browser: Browser, url: string, { width = 1360, height = 800, scale = 1 } = {}) {
  const context = await browser.newContext({
    viewport: { width, height },
    deviceScaleFactor: scale,
    locale: "en-US",
    timezoneId: "Europe/Berlin",
  });
  const page = await context.newPage();
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export const press = (page: Pick<Page, "getByRole">, name: string) =>
  page.getByRole("button", { name, exact: true }).click();

export async function type(page: Page, composer: string, text: string) {
  await page.getByLabel(composer).fill(text);
  await page.getByLabel(composer).press("Enter");
}

export async function become(page: Page, name: string) {
  const switcher = page.getByRole("navigation", { name: "Act as" });
  await switcher.waitFor();
  if (await switcher.getByRole("button", { name, exact: true }).isVisible()) await press(switcher, name);
  else await switcher.getByLabel("Someone else").selectOption(name);
  await page.getByRole("button", { name, exact: true, pressed: true }).waitFor();
}

/** The text of whatever is cut off by, or sticks out of, the window or its own box. */
export const spilled = (page: Page) =>
  page
    .locator(".button, .field, .chip, .file, .top-bar, .scroller, .home, .dialog-body")
    .evaluateAll((boxes) =>
      boxes
        .filter((box) => box.checkVisibility())
        .filter(
          (box) =>
            box.getBoundingClientRect().right > innerWidth ||
            (!box.matches(".field") && box.scrollWidth > box.clientWidth + 1),
        )
        .map((box) => box.textContent.slice(0, 80)),
    );
