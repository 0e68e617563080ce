// Contact sheets of every kind of card, page and dialog, for a person to look through.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pick } from "es-toolkit/object";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { labelsOf } from "../../playground/index.js";
import { become, launchBrowser, press, type, visit } from "../playground/browser.js";
import { startDemo } from "../playground/demo.js";
import { rootOf } from "../slack/support.js";
import { copyExamples } from "../support/examples.js";
import { stdioServer } from "../support/mcp.js";
import { people, startTestProduct } from "../support/product.js";
import { Camera, parts } from "./camera.js";
import { model, scenes } from "./scenes.js";

const browser = await launchBrowser();
const dir = copyExamples();
const examples = parse(readFileSync(join(dir, "threadrun.yml"), "utf8"));
const product = await startTestProduct({
  dir,
  model,
  env: { ALERT_TOKEN: "a-token-for-the-alert-webhook", THREADRUN_SECRET_KEY: "5e".repeat(32) },
  workflows: Object.fromEntries(
    Object.entries(scenes).flatMap(([name, { workflow }]) => (workflow ? [[name, workflow]] : [])),
  ),
  config: {
    ...pick(examples, ["httpServers", "webhooks"]),
    mcpServers: { ...examples.mcpServers, fragile: stdioServer().config },
    workerPools: { coding: { users: [people.developer] } },
  },
});
afterAll(() => Promise.all([browser.close(), product.stop()]));

const { slack } = product;
const roots = new Map();
for (const [name, { inputs }] of Object.entries(scenes))
  roots.set(name, await rootOf(product, await product.start(name, inputs)));
for (const [name, { shows }] of Object.entries(scenes))
  await slack.as("initiator").waitForMessage(shows, { in: roots.get(name) });

/** A camera for one test, whose shots go on the sheets named `title`. */
async function cameraFor(title: string, person = "Initiator", url = slack.url) {
  const page = await visit(browser, url);
  const camera = new Camera(browser, page);
  await become(page, person);
  onTestFinished(() => camera.print(title));
  return { camera, page, thread: page.locator(parts.thread), dialog: page.locator(parts.dialog) };
}

test("first minutes", async () => {
  const { camera, page, thread } = await cameraFor("first", "Initiator", (await startDemo()).url);
  await camera.shoot("Welcome", "window", "Start a run");
  await press(page, "Home");
  await press(page, "Workflows");
  await camera.shoot("Scripts", "pane", "Two agents");
  await press(page.locator(".section", { hasText: "Two agents" }), "Play");
  await page.getByRole("dialog").getByRole("link").click();
  await camera.shoot("A played script", "window", "Are orders failing");
  await camera.shoot("Its thread", "thread", "Are orders failing");
  await press(thread, "Close thread");
  await become(page, "Outsider");
  await camera.shoot("Someone else's run", "window", "is not in this conversation");
  expect(await page.getByRole("button", { name: "refused" }).count()).toBe(0);
});

test("requests", async () => {
  const { camera } = await cameraFor("requests");
  for (const [name, { shows }] of Object.entries(scenes)) {
    await camera.openThread(roots.get(name));
    await camera.shoot(name, "thread", shows);
  }
  expect(slack.violations).toEqual([]);
});

test("home", async () => {
  const { camera, page } = await cameraFor("home", "Approver");
  await camera.open("/archives/D0APPROVER");
  await camera.shoot("Direct messages", "pane", "Approve");
  await camera.open("/home");
  await camera.shoot("An approver's Inbox", "pane", "Waiting for you");
  await become(page, "Admin");
  await camera.shoot("An admin's Inbox", "pane", "Raise budget");
  for (const tab of labelsOf({ blocks: slack.as("admin").home()!.blocks.slice(0, 1) }).slice(1)) {
    await press(page.locator(".home"), tab);
    await page.locator(".home .primary").getByText(tab).waitFor();
    await camera.shoot(tab, "pane", tab);
  }
});

test("dialogs", async () => {
  const { camera, page, thread, dialog } = await cameraFor("dialogs");
  const shoot = async (name: string, words: string) => {
    await camera.shoot(name, "dialog", words);
    await press(dialog, "Close dialog");
    await dialog.waitFor({ state: "detached" });
  };
  const fromThread = async (scene: string, label: string, words: string) => {
    await camera.openThread(roots.get(scene));
    await thread.getByRole("button", { name: label, exact: true }).last().click();
    await shoot(label, words);
  };
  await type(page, "Message #operations", "/run");
  await shoot("/run", "Workflow");
  await type(page, "Message #operations", "/run sql");
  await shoot("/run sql", "SQL file");
  await fromThread("form", "Answer", "Owner");
  await fromThread("timer", "Cancel run", "Its work stops");
  await fromThread("failure", "Try again", "This starts");
  await become(page, "Approver");
  for (const label of ["Reject", "Request changes", "Edit"]) await fromThread("change", label, label);
  await become(page, "Admin");
  await fromThread("change", "Reassign", "Reassign");
  await fromThread("budget", "Raise budget", "New limit");

  const developer = slack.as("developer");
  const fromWorkflows = async (label: string) => {
    await developer.openHome();
    await developer.click("Workflows", "home");
    await developer.waitForHome("New workflow");
    await developer.click(label, "home", { near: "*announce*" });
  };
  await become(page, "Developer");
  await fromWorkflows("Edit");
  await camera.shoot("Edit a workflow", "dialog", "What should change?");
  await press(dialog, "Edit YAML");
  await camera.shoot("Edit YAML", "dialog", "Save draft");
  const yaml = dialog.getByLabel("YAML");
  await yaml.fill((await yaml.inputValue()).replace("maximum: 240", "maximum: 120"));
  await press(dialog, "Save draft");
  await camera.shoot("A saved draft", "dialog", "is saved");
  for (const [label, words] of [
    ["Publish", "maximum"],
    ["History", "v1"],
    ["Test run", "Mocks"],
  ] as const) {
    await fromWorkflows(label);
    await shoot(label, words);
  }
});

test("results", async () => {
  const { camera, thread, dialog } = await cameraFor("results");
  const outcomes = [
    ["sql", "approver", "Approve", "Completed"],
    ["rolling-restart", "approver", "Approve", "Completed"],
    ["db-access", "approver", "Approve", "Approved"],
    ["change", "approver", "Approve", "1 of 2"],
    ["presence", "initiator", "Resume", "May I unlock"],
    ["timer", "initiator", "Cancel run", "Canceled"],
  ] as const;
  for (const [name, person, label] of outcomes)
    await slack.as(person).click(label, await slack.as(person).waitForButton(label, { in: roots.get(name) }));
  for (const [name, , label, shows] of outcomes) {
    await camera.openThread(roots.get(name));
    await camera.shoot(`${name}, after ${label}`, "thread", shows);
  }
  await camera.openThread(await slack.as("initiator").mention("how is the orders database?"));
  await camera.shoot("The assistant", "thread", "Replication lag");
  await camera.openThread(roots.get("announce"));
  await camera.shoot("The whole window", "window", "Review the notice");

  await camera.openThread(roots.get("sql"));
  await thread.getByRole("button", { name: "Details" }).first().click();
  const tabs = slack.as("initiator").waitForModal("Tasks");
  const row = (await tabs).blocks.find((block) => labelsOf({ blocks: [block] }).includes("Tasks"))!;
  for (const tab of labelsOf({ blocks: [row] })) {
    await press(dialog, tab);
    await dialog.locator(".primary").getByText(tab).waitFor();
    await camera.shoot(`Details: ${tab}`, "dialog", tab);
  }
});
