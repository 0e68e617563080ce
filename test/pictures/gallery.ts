// Contact sheets of every kind of card, page and dialog, for a person to look through. Each test can run alone.
import { join } from "node:path";
import { range } from "es-toolkit/math";
import { expect, onTestFinished, test } from "vitest";
import { labelsOf } from "../../playground/index.js";
import { become, press, type } from "../playground/browser.js";
import { startDemo } from "../playground/demo.js";
import { cardOf, rootOf } from "../slack/support.js";
import { writeFolder } from "../support/folder.js";
import { spawnCli } from "../support/process.js";
import { people, tokenOf } from "../support/product.js";
import { makeRepository } from "../support/repository.js";
import { scenes } from "./scenes.js";
import { begin, cameraFor, product, provider, slack, stage } from "./studio.js";

const privately = { privately: true };

/** The developer presses a button on Home's Workflows tab, beside `workflow` if one is named. */
async function fromWorkflows(label: string, workflow?: string) {
  const developer = slack.as("developer");
  await developer.openHome();
  await developer.click("Workflows", "home");
  await developer.waitForHome("New workflow");
  await developer.click(label, "home", { near: workflow && `*${workflow}*` });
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

test.each(Object.keys(scenes))("card %s", async (name) => {
  const { camera } = await cameraFor("cards");
  await camera.openThread(await stage(name));
  await camera.shoot(name, "thread", scenes[name]!.shows);
});

test("home", async () => {
  await Promise.all(Object.keys(scenes).map((name) => stage(name)));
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
  const { camera, page, thread, dialog, shootDialog } = await cameraFor("dialogs");
  const fromThread = async (scene: string, label: string, words: string) => {
    await camera.openThread(await stage(scene));
    await thread.getByRole("button", { name: label, exact: true }).last().click();
    await shootDialog(label, words);
  };
  await type(page, "Message #operations", "/run");
  await shootDialog("/run", "Workflow");
  await type(page, "Message #operations", "/run sql");
  await shootDialog("/run sql", "SQL file");
  await fromThread("form", "Answer", "Owner");
  await fromThread("timer", "Cancel run", "Its work stops");
  await fromThread("failure", "Try again", "This starts");
  await become(page, "Approver");
  for (const label of ["Reject", "Request changes", "Edit"]) await fromThread("change", label, label);
  await become(page, "Admin");
  await fromThread("change", "Reassign", "Reassign");
  await fromThread("budget", "Raise budget", "New limit");

  await become(page, "Developer");
  await fromWorkflows("Edit", "announce");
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
    await fromWorkflows(label, "announce");
    await shootDialog(label, words);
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
    await slack
      .as(person)
      .click(label, await slack.as(person).waitForButton(label, { in: await stage(name) }));
  for (const [name, , label, shows] of outcomes) {
    await camera.openThread(await stage(name));
    await camera.shoot(`${name}, after ${label}`, "thread", shows);
  }
  await camera.openThread(await slack.as("initiator").mention("how is the orders database?"));
  await camera.shoot("The assistant", "thread", "Replication lag");
  await camera.openThread(await stage("announce"));
  await camera.shoot("The whole window", "window", "Review the notice");

  await camera.openThread(await stage("sql"));
  await thread.getByRole("button", { name: "Details" }).first().click();
  const tabs = slack.as("initiator").waitForModal("Tasks");
  const row = (await tabs).blocks.find((block) => labelsOf({ blocks: [block] }).includes("Tasks"))!;
  for (const tab of labelsOf({ blocks: [row] })) {
    await press(dialog, tab);
    await dialog.locator(".primary").getByText(tab).waitFor();
    await camera.shoot(`Details: ${tab}`, "dialog", tab);
  }
});

test("trouble", async () => {
  const { camera, page, thread, dialog, shootDialog } = await cameraFor("more");
  await camera.open("/archives/C0OPERATIONS");
  await type(page, "Message #operations", '/run announce service=api message=""');
  await camera.shoot("An empty message", "window", "Only visible to you");
  await camera.openThread(await stage("late-failure"));
  await thread.getByRole("button", { name: "Details" }).first().click();
  await shootDialog("Details of a failure", "out of order");

  const root = await begin("recovery");
  await slack.as("initiator").waitForButton("It happened", { in: root });
  await slack.as("initiator").click("Cancel run", root);
  await camera.openThread(root);
  await camera.shoot("Canceled while in doubt", "thread", "Yes, it happened");
  await thread.getByRole("button", { name: "Details" }).first().click();
  await camera.shoot("Its Details", "dialog", "Nobody knows");
  await press(dialog, "Delete");
  await camera.shoot("Deleting it", "dialog", "Delete anyway");
});

test("reminders", async () => {
  const { camera } = await cameraFor("more", "Second approver");
  await stage("expiry");
  await camera.open("/archives/D0SECONDAPPROVER");
  await camera.shoot("Reminders, after the expiry", "pane", "Expired");
});

test("sign-in", async () => {
  const { camera, page, dialog, home, shootDialog } = await cameraFor("more");
  const initiator = slack.as("initiator");
  const root = await begin("whoami");
  const offer = await initiator.waitForButton("Finish connecting", privately);
  await camera.openThread(root);
  await camera.shoot("Sign-in: the thread", "thread", "Sign-in needed");
  await camera.open("/home");
  await camera.shoot("Home, not connected", "pane", "Not connected");
  await press(home.locator(".section", { hasText: "Not connected" }).first(), "Sign in");
  await shootDialog("Sign in, from Home", "Paste only");
  await camera.open("/archives/D0INITIATOR");
  await camera.shoot("Sign-in: the direct message", "pane", "Finish connecting");
  await press(page, "Finish connecting");
  await dialog.getByRole("textbox").fill("my password");
  await press(dialog, "Finish");
  await camera.shoot("Finish connecting, refused", "dialog", "neither the code");
  const link = /"url":"(http[^"]+authorize[^"]+)"/.exec(JSON.stringify(offer))![1]!;
  await dialog.getByRole("textbox").fill(provider.signIn(link, "initiator"));
  await press(dialog, "Finish");
  await camera.shoot("Connected", "pane", "is connected");
  await camera.openThread(root);
  await camera.shoot("Sign-in: afterwards", "thread", "Completed");
  await camera.open("/home");
  await camera.shoot("Home, connected", "pane", "Disconnect");
});

test("coding agent", async () => {
  const { camera, page, thread, dialog } = await cameraFor("more");
  const folder = writeFolder();
  const app = join(folder, "app");
  makeRepository({ "cart.js": "total = price\n" }, app);
  const agent = [process.execPath, join(import.meta.dirname, "../support/coding-agent.mjs")];
  const worker = spawnCli(
    app,
    ["worker", "--pool", "agents", "--format", "acp", "--worktree", "--", ...agent],
    {
      THREADRUN_URL: product.url,
      THREADRUN_TOKEN: tokenOf(people.developer),
      AGENT_LOG: join(folder, "log"),
    },
  );
  onTestFinished(() => (worker.child.kill("SIGKILL"), worker.ended.then(() => {})));
  const moves = ["plan pending", "say The total leaves out tax.", "run echo 'total += tax' >> cart.js"];
  const report = [...moves, "write notes.txt", "plan completed"].map((move) => `do ${move}`).join("\n");

  await camera.openThread(await begin("mend", { report }));
  await camera.shoot("A plan and a command", "thread", "Waiting for approval");
  await press(thread, "Approve");
  await camera.shoot("An edit", "thread", "+++ notes.txt");
  await press(thread, "Reject");
  await press(dialog, "Reject");
  await become(page, "Approver");
  await camera.shoot("The diff", "thread", /^Request changes$/);
  await press(thread, "Request changes");
  await dialog.getByRole("textbox").fill("do run echo 'round(total)' >> cart.js");
  await camera.shoot("Request changes", "dialog", "Comment");
  await press(dialog, "Request changes");
  await camera.shoot("After Request changes", "thread", "Confirmation needed");
});

test("many approvers", async () => {
  const { camera, page, dialog, shootDialog } = await cameraFor("more", "Reviewer");
  const others = range(6).map((index) => slack.addPerson(`on-call-${index + 1}`).id);
  await slack.setGroup("everyone-on-call", [people.reviewer, ...others]);
  const root = await begin("wide-failover");
  await camera.open("/archives/D0REVIEWER");
  await camera.shoot("A Review notice", "pane", /^Review$/);
  await press(page, "Review");
  await camera.shoot("Review", "dialog", "Approve");
  await press(dialog, "Approve");
  await shootDialog("Review, after Approve", "Approved");
  await become(page, "Initiator");
  await camera.openThread(root);
  await camera.shoot("Many approvers: the thread", "thread", "Completed");
});

test("reassigning", async () => {
  const { camera, page } = await cameraFor("more", "Approver");
  const approver = slack.as("approver");
  const run = await product.start("private-failover");
  await approver.click("Reassign", await cardOf(product, run, "Reassign"));
  await camera.shoot("Reassign, in a private run", "dialog", "lose access");
  await approver.submit({ "New approver": people.outsider });
  await camera.open("/archives/D0APPROVER");
  await camera.shoot("The old approver's copy", "pane", /eassigned/);
  await become(page, "Outsider");
  await camera.open("/archives/D0OUTSIDER");
  await camera.shoot("The new approver's copy", "pane", /^Approve$/);
  await become(page, "Initiator");
  await camera.openThread(await cardOf(product, run, "Reassign"));
  await camera.shoot("Reassigned: the thread", "thread", "from @Outsider");

  const outsider = slack.as("outsider");
  await outsider.click("Reassign", await outsider.waitForButton("Reassign", privately));
  await outsider.waitForModal();
  await outsider.submit({ "New approver": people.approver });
  await become(page, "Approver");
  await camera.open("/archives/D0APPROVER");
  await camera.shoot("Reassigned back", "pane", /^Approve$/);
});

test("a start from a mention", async () => {
  const { camera } = await cameraFor("more");
  const thread = await slack.as("developer").say("I can take over orders-db from Monday.");
  await slack.as("initiator").mention("hand-over to=@Developer", { thread });
  await camera.openThread(await rootOf(product, await product.newestRun("hand-over")));
  await camera.shoot("Started from a mention", "thread", "from Monday");
});

test("a private run's lock", async () => {
  const { camera, page, shootDialog } = await cameraFor("more", "Admin");
  await begin("vault");
  await camera.open("/archives/C0OPERATIONS");
  await type(page, "Message #operations", "/run vault");
  await camera.shoot("An admin is refused", "window", "holds the lock");
  await page.getByRole("button", { name: "Details" }).last().click();
  await shootDialog("The holder's Details", "Watch");
});

test("filters", async () => {
  const { camera, home } = await cameraFor("more");
  await stage("timer");
  const old = await slack.as("initiator").openHome();
  await camera.open("/home");
  // Opening Home goes to the Inbox, and would undo a click that came first.
  await expect.poll(() => slack.as("initiator").home()).not.toBe(old);
  await press(home, "Runs");
  await home.getByLabel("Status").selectOption("Queued");
  await camera.shoot("Filtered", "pane", "Clear filters");
  await press(home, "Clear filters");
  await home.getByText("Clear filters").waitFor({ state: "detached" });
  await camera.shoot("Filters cleared", "pane", /^Details$/);
  expect(await home.getByLabel("Status").locator(":checked").textContent()).toBe("Any status");
});

test("drafts that cannot be published", async () => {
  const { camera, dialog } = await cameraFor("more", "Developer");
  const draft = "name: pay\ntasks:\n  pay: { call: { tool: ops.payy, with: { target: acme } } }\n";
  await fromWorkflows("New workflow");
  await press(dialog, "Edit YAML");
  await dialog.getByLabel("YAML").fill(`\`\`\`yaml\n${draft}\`\`\``);
  await press(dialog, "Save draft");
  await camera.shoot("In a fence, with a tool that does not exist", "dialog", 'has no tool "payy"');

  product.write({ "workflows/agenda.yml": "name: agenda\ntasks:\n  hello: { say: Hello }\n" });
  await product.restart();
  product.write({ "workflows/agenda.yml": "name: agenda\ntasks:\n  hello: { say: Good morning }\n" });
  await product.restart();
  await fromWorkflows("History", "agenda");
  await press(dialog.locator(".section", { hasText: "v1" }), "View");
  await press(dialog, "Restore");
  await camera.shoot("Restoring a file's version", "dialog", "never from Slack");
});

test("waits", async () => {
  const { camera, page } = await cameraFor("more");
  await begin("queueing");
  await camera.openThread(await begin("queueing"));
  await camera.shoot("Waiting for a lock", "thread", "Queued");
  await camera.open("/archives/C0OPERATIONS");
  await type(page, "Message #operations", "/run refusing");
  await camera.shoot("Refused for a lock", "window", "holds the lock");

  const [first, second] = [await product.start("crowded"), await product.start("crowded")];
  await camera.openThread(await cardOf(product, second, "Details"));
  await camera.shoot("Waiting for a server", "thread", "its turn");
  for (const run of [second, first]) await product.api(people.initiator, "POST", `/runs/${run}/cancel`);
  await camera.shoot("Canceled while it waited", "thread", "Canceled: crowded");
  await cardOf(product, first, "Try again");

  slack.faults.always("conversations.create", { retryAfter: 5 });
  onTestFinished(() => slack.faults.clear());
  await camera.open("/archives/C0OPERATIONS");
  await type(page, "Message #operations", "/run private-failover");
  await camera.shoot("Waiting for a channel", "window", /private channel/);
  slack.faults.clear();
  await camera.open("/archives/D0INITIATOR");
  await camera.shoot("It has its channel", "pane", "private channel now");
});

test("design sessions", async () => {
  const { camera, shootDialog } = await cameraFor("more", "Developer");
  const developer = slack.as("developer");
  for (const Name of ["Greeter", "rotate-keys"]) {
    await fromWorkflows("New workflow");
    await developer.submit({ Name, "What should it do?": "Do it once someone agrees." });
    await developer.waitForMessage(`design session: ${Name}`);
  }
  await shootDialog("A design session has begun", "design session");
  await fromWorkflows("New workflow");
  await developer.submit({ Name: "greeter", "What should it do?": "Greet twice." });
  await shootDialog("The same name in small letters", "is open");
  await camera.openThread(await developer.waitForMessage("Who should approve it?"));
  await camera.shoot("A design session", "thread", "Who should approve it?");
  await camera.open("/home");
  await camera.shoot("Design sessions in the Inbox", "pane", "design session: rotate-keys");
});

test("operations", async () => {
  const { camera, page, home, shootDialog } = await cameraFor("more", "Admin");
  const damaged = await product.start("failover");
  await cardOf(product, damaged, "Approve");
  await product.servers[0]!.stop();
  await product.database.commits.updateOne({ _id: { $regex: `^${damaged}/` } }, { events: "[" });
  await product.serve();
  await product.api(people.admin, "GET", `/runs/${damaged}`);
  const worker = { pool: "agents", name: "build-7", capabilities: ["linux"] };
  const { body } = await product.api(people.developer, "POST", "/workers", worker);
  await product.api(people.admin, "POST", `/workers/${body.id}/drain`, { on: true });

  await camera.open("/home");
  await home.getByText("Connections").waitFor();
  await press(home, "Operations");
  await camera.shoot("A run that is set aside", "pane", "set aside");
  await camera.shoot("Schedules, and a drained worker", "pane", "Drained");
  await press(page.locator(".section", { hasText: "nightly" }), "History");
  await shootDialog("A schedule's history", "Next");
});
