import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { writeFolder } from "../support/folder.js";
import { startTestProduct } from "../support/product.js";
import {
  actions,
  button,
  connect,
  input,
  modal,
  OPERATIONS,
  option,
  plain,
  section,
  workspace,
} from "./bolt.js";
import { become, launchBrowser, press, spilled, type, visit } from "./browser.js";
import { startDemo } from "./demo.js";

// All browser tests are in this file, so that the page is built, and a browser installed, only once.
let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
}, 600_000);
afterAll(() => browser.close());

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

  await become(page, "Approver");
  await press(thread, "Approve");
  await thread.getByRole("heading", { name: "Completed" }).waitFor();

  expect(notice()).toContain("Writes pause on Saturday");
  expect(await page.getByRole("button", { name: "refused" }).count()).toBe(0);
}, 120_000);

test("every kind of input reaches the app, and errors show at their field", async () => {
  const { slack } = await workspace();
  const { app } = await connect(slack);
  const options = [option("Api"), option("Web")];
  const form = modal(
    "Start",
    input("Note", { type: "plain_text_input", multiline: true }, { hint: plain("Why now?") }),
    input("Count", { type: "number_input", is_decimal_allowed: false, initial_value: "5" }),
    input("Email", { type: "email_text_input" }),
    input("Service", { type: "static_select", options }),
    input("Others", { type: "multi_static_select", options }),
    input("Owner", { type: "users_select" }),
    input("Flags", { type: "checkboxes", options: [option("Urgent")] }),
    input("Day", { type: "datepicker" }),
    input("Moment", { type: "datetimepicker" }),
  );
  app.command("/run", async ({ ack, client, body }) => {
    await ack();
    await client.views.open({ trigger_id: body.trigger_id, view: form });
  });
  const submitted = new Promise<any>((resolve) =>
    app.view("Start", ({ ack, view }) => ack().then(() => resolve(view.state.values))),
  );
  const page = await visit(browser, slack.url);

  await type(page, "Message #operations", "/run");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Note").fill("a < b");
  await dialog.getByLabel("Email").fill("nobody");
  await dialog.getByLabel("Service").selectOption("Web");
  await dialog.getByLabel("Others").selectOption("Api");
  await dialog.getByLabel("Owner").selectOption("Admin");
  await dialog.getByLabel("Urgent").check();
  await dialog.getByLabel("Day").fill("2030-01-31");
  await dialog.getByLabel("Moment").fill("2030-01-31T09:00");
  await press(dialog, "Send");
  expect(await dialog.getByRole("alert").textContent()).toBe("Enter an email address.");
  await dialog.getByLabel("Email").fill("admin@example.com");
  await press(dialog, "Send");

  const entries = Object.values(await submitted).map(({ value: { type: _type, ...entry } }: any) => entry);
  expect(entries).toMatchObject([
    { value: "a < b" },
    { value: "5" },
    { value: "admin@example.com" },
    { selected_option: option("Web") },
    { selected_options: [option("Api")] },
    { selected_user: "U0ADMIN" },
    { selected_options: [option("Urgent")] },
    { selected_date: "2030-01-31" },
    { selected_date_time: Date.parse("2030-01-31T08:00Z") / 1000 },
  ]);
  await dialog.waitFor({ state: "detached" });
});

test("a permalink opens a private thread for a member only, where text streams and files travel both ways", async () => {
  const { slack, web, post } = await workspace();
  const page = await visit(browser, slack.url);
  const { id: channel } = slack.addChannel("run-1", { isPrivate: true });
  const root = await post({ channel, text: "The card" });
  const { permalink } = await web.chat.getPermalink({ channel, message_ts: root.ts });
  await web.chat.postEphemeral({
    channel: OPERATIONS,
    user: "U0INITIATOR",
    text: `<${permalink}|Open the run>`,
  });
  const thread = page.getByRole("region", { name: "Thread" });

  await page.getByRole("link", { name: "Open the run" }).click();
  const { ts } = await web.chat.startStream({
    channel,
    thread_ts: root.ts,
    recipient_user_id: "U0INITIATOR",
    recipient_team_id: slack.teamId,
    markdown_text: "Half",
  });
  await thread.getByText("Half").waitFor();
  await web.chat.stopStream({ channel, ts: ts!, markdown_text: " and **whole**" });
  await thread.getByText("Half and whole").waitFor();
  await thread
    .getByLabel("Attach files")
    .setInputFiles({ name: "é.bin", mimeType: "text/plain", buffer: Buffer.from([0, 255]) });
  await thread.getByText("é.bin").waitFor();
  await type(page, "Reply…", "Here");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    thread.getByRole("link", { name: "é.bin" }).click(),
  ]);

  expect([download.suggestedFilename(), ...readFileSync(await download.path())]).toEqual(["é.bin", 0, 255]);
  await press(page, "Outsider");
  await page.getByText("Outsider is not in this conversation").waitFor();
  expect(await page.locator("body").textContent()).not.toMatch(/run-1|The card/);
});

test("a new run's thread opens by itself, though its branch speaks first", async () => {
  const { slack, post } = await workspace();
  await post();
  const page = await visit(browser, slack.url);
  await page.getByText("Hello").waitFor();
  const run = await post({ blocks: [{ type: "header", text: plain("incident") }] });
  const branch = await post({ blocks: [section("Branch 1")] });

  await post({ thread_ts: branch.ts, text: "Searching the logs" });
  await post({ thread_ts: run.ts, text: "Are orders failing?" });

  await page.getByRole("region", { name: "Thread" }).getByText("Are orders failing?").waitFor();
});

test("text is drawn as Slack draws it, and escaped text stays text", async () => {
  const { slack, post } = await workspace();
  await post({
    blocks: [
      section(
        "*Bold <@U0ADMIN>* :white_check_mark: <!date^1896076800^{date_num}|then> &lt;b&gt; a_b_c `*x*`",
      ),
      { type: "section", text: plain("*plain* <@U0ADMIN>") },
      { type: "markdown", text: "[run](javascript:alert(1)) ![picture](https://example.com/a.png)" },
      {
        type: "rich_text",
        elements: [{ type: "rich_text_section", elements: [{ type: "text", text: "<b>*rich*" }] }],
      },
    ],
  });

  const blocks = (await visit(browser, slack.url)).locator(".blocks");

  expect((await blocks.innerText()).split(/\n+/)).toEqual([
    "Bold @Admin ✅ 2030-01-31 <b> a_b_c *x*",
    "*plain* <@U0ADMIN>",
    "run picture",
    "<b>*rich*",
  ]);
  expect(await blocks.locator("strong").allTextContents()).toEqual(["Bold @Admin"]);
  expect(await blocks.getByRole("link").allTextContents()).toEqual(["picture"]);
});

test("App Home, confirm dialogs, menus and shortcuts act as the chosen person", async () => {
  const { slack, post } = await workspace({ shortcuts: [{ name: "Start a run", callback_id: "start" }] });
  const { app } = await connect(slack);
  const heard: string[] = [];
  const confirm = {
    title: plain("Sure?"),
    text: plain("For good."),
    confirm: plain("Yes"),
    deny: plain("No"),
  };
  const blocks = [
    actions(button("Delete", { confirm }), {
      type: "static_select",
      placeholder: plain("More"),
      action_id: "More",
      options: [option("Archive")],
    }),
  ];
  app.event("app_home_opened", async ({ client, event }) => {
    await client.views.publish({ user_id: event.user, view: { type: "home", blocks } });
  });
  app.action(
    /./,
    ({ ack, body, action }) => (heard.push(`${body.user.id} ${(action as any).action_id}`), ack()),
  );
  app.shortcut("start", ({ ack, body }) => (heard.push(`${body.user.id} shortcut`), ack()));
  await post();
  const page = await visit(browser, slack.url);

  await press(page, "Start a run");
  await become(page, "Admin");
  await press(page, "Home");
  for (const label of ["Delete", "No", "Delete"]) await press(page, label);
  // A confirmation outlasts a change to the view beneath it.
  const view = { type: "home" as const, blocks: [section("Redrawn"), ...blocks] };
  await app.client.views.publish({ user_id: "U0ADMIN", view });
  await page.getByText("Redrawn").waitFor();
  await press(page, "Yes");
  await page.getByLabel("More", { exact: true }).selectOption("Archive");

  await expect.poll(() => heard).toEqual(["U0INITIATOR shortcut", "U0ADMIN Delete", "U0ADMIN More"]);
});

test("two clicks on the Inbox's top Approve approve one request, and the next card stays where it is", async () => {
  const product = await startTestProduct({
    workflows: { gated: { tasks: { review: { approval: { approvers: { groups: ["sre"] } } } } } },
  });
  onTestFinished(() => product.stop());
  const runs = [await product.start("gated"), await product.start("gated")];
  const page = await visit(browser, product.slack.url);
  await press(page, "Approver");
  await page.getByText("Home", { exact: true }).click();
  const approve = page.locator(".home").getByRole("button", { name: "Approve", exact: true });
  const [top, next] = [(await approve.first().boundingBox())!, (await approve.nth(1).boundingBox())!];

  await page.mouse.click(top.x + 10, top.y + 10);
  await page.locator(".home").getByText("Approved").waitFor();
  await page.mouse.click(top.x + 10, top.y + 10);

  expect(Math.abs((await approve.boundingBox())!.y - next.y)).toBeLessThan(next.height / 2);
  await page.keyboard.press("Enter");
  expect(await page.locator(".home :focus").count()).toBe(1);
  await product.reaches(runs[0]!, "completed");
  await product.reaches(runs[1]!, "awaiting_approval");
}, 120_000);

test("another app's post is forwarded, and pasted cells become a table", async () => {
  const { slack } = await workspace();
  const page = await visit(browser, slack.url);
  const composer = page.getByLabel("Message #operations");

  await composer.fill("Queue depth is high");
  await press(page, "Post as another app");
  await page.getByRole("article").filter({ hasText: "Monitoring" }).hover();
  await press(page, "Forward message");
  await page.getByLabel("Add a message").fill("Is this ours?");
  await press(page, "Forward");
  await page.getByText("Forwarded").waitFor();
  await composer.evaluate((field) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "host\tdisk\r\nweb-07\t93\r\n");
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  });
  await type(page, "Message #operations", "These hosts");
  await page.getByRole("cell", { name: "web-07" }).waitFor();

  const alert = [{ text: "Queue depth is high" }];
  expect(slack.messages("operations")).toMatchObject([
    { bot_profile: { name: "Monitoring" }, attachments: alert },
    {
      text: "Is this ours?",
      attachments: [{ is_share: true, author_name: "Monitoring", attachments: alert }],
    },
    { text: "These hosts", attachments: [{ blocks: [{ type: "table" }] }] },
  ]);
});

test("with no model, a mention plays the assistant's script in a thread where several people talk", async () => {
  const page = await visit(browser, (await startDemo()).url);
  const thread = page.getByRole("region", { name: "Thread" });
  const as = (name: string) => become(page, name);
  const reply = (text: string) => type(page, "Reply…", text);

  await type(page, "Message #operations", "@Threadrun when is the API down?");
  await thread.getByText("Friday at 18:00 UTC").waitFor();
  await as("Admin");
  await reply("Friday clashes with our release");
  await as("Outsider");
  await reply("Saturday would suit us");
  await as("Approver");
  await reply("@Threadrun please move it to Saturday");
  await press(thread, "Approve");
  await thread.getByText("You asked the agent for this").waitFor();
  await as("Second approver");
  await press(thread, "Approve");
  await thread.getByText("Mention me once more").waitFor();
  await reply("@Threadrun the website needs one too");
  await press(thread, "Open the form");
  expect(await page.getByRole("dialog").getByLabel("Message").inputValue()).toBe(
    "Sign-in is slow on Saturday.",
  );
}, 120_000);

test("a command works with more tabs open than a browser has connections for", async () => {
  const { slack } = await workspace();
  const { app } = await connect(slack);
  app.command("/run", ({ ack }) => ack("Heard"));
  const page = await visit(browser, slack.url);
  for (let tab = 2; tab <= 7; tab++) {
    const other = await page.context().newPage();
    await other.goto(slack.url);
    await other.getByLabel("Message #operations").waitFor();
  }

  await type(page, "Message #operations", "/run");

  await page.getByText("Heard").waitFor();
});

test("a restart keeps unread badges, and Home is drawn as soon as the app is back", async () => {
  const stateFile = join(writeFolder(), "state.json");
  const before = await workspace({ stateFile });
  await before.post({ channel: "U0INITIATOR" });
  const page = await visit(browser, before.slack.url);
  await press(page, "Home");

  await before.slack.close();
  await page.getByText("Reconnecting").waitFor();
  const { slack } = await workspace({ stateFile, port: Number(new URL(before.slack.url).port) });
  await page.getByText("Threadrun is starting").waitFor();
  const { app } = await connect(slack);
  app.event("app_home_opened", async ({ client, event }) => {
    await client.views.publish({ user_id: event.user, view: { type: "home", blocks: [section("Back")] } });
  });

  await page.getByText("Back").waitFor();
  expect(await page.getByTitle("Direct messages").getByTitle("1 unread").count()).toBe(1);
});

test("on a phone a thread fills the window, long labels fit, and a refusal shows beside what was pressed", async () => {
  const { slack, post } = await workspace();
  const { app } = await connect(slack);
  app.action(/./, async ({ ack, respond }) => {
    await ack();
    await respond({ text: "Not yours to do", replace_original: false });
  });
  const label = "Restart every host in the pool, two at a time, and wait until each is well";
  const menu = { type: "static_select", action_id: "menu", options: [option(label)] };
  const root = await post({ blocks: [actions(button(label), menu)] });
  await post({ thread_ts: root.ts, blocks: [{ ...section("A reply"), accessory: button(label) }] });
  const page = await visit(browser, slack.url, { width: 390 });
  const thread = page.getByRole("region", { name: "Thread" });

  await press(page, "1 reply");
  await thread.getByRole("button", { name: label }).first().click();
  await thread.getByText("Not yours to do").waitFor();

  expect((await thread.boundingBox())!.width).toBe(390);
  expect(await spilled(page)).toEqual([]);
  await press(page, "Conversations");
  await press(page, "general");
  await type(page, "Message #general", "From a phone");
  await page.getByRole("article").getByText("From a phone").waitFor();
  await become(page, "Developer");
  expect(await spilled(page)).toEqual([]);
});

test("each person has a draft in each channel and thread, which outlasts a reload", async () => {
  const { slack, post } = await workspace();
  await post({ thread_ts: (await post()).ts });
  const page = await visit(browser, slack.url);
  const drafts = () => page.locator("textarea").evaluateAll((all: any[]) => all.map(({ value }) => value));

  await press(page, "1 reply");
  await page.getByLabel("Message #operations").fill("In the channel");
  await page.getByLabel("Reply…").fill("In the thread");
  await become(page, "Admin");
  expect(await drafts()).toEqual(["", ""]);
  await become(page, "Initiator");
  await press(page, "general");
  expect(await drafts()).toEqual([""]);
  await page.reload();
  await press(page, "operations");
  await press(page, "1 reply");

  expect(await drafts()).toEqual(["In the channel", "In the thread"]);
});

test("focus outlasts a redrawn view and a dialog, a turned page starts at its top, and code gets room", async () => {
  const { slack } = await workspace();
  const { app } = await connect(slack);
  const home = (name: string, turn: string) => ({
    user_id: "U0INITIATOR",
    view: {
      type: "home" as const,
      blocks: [
        actions(button("Runs", name === "Runs" ? { style: "primary" } : {}), button("Edit")),
        ...Array.from({ length: 60 }, (_, row) => section(`${name} ${row}`)),
        actions(button(turn)),
      ],
    },
  });
  const initial_value = Array(20).fill("task:\n  say: Hello").join("\n");
  const form = modal("Edit", input("YAML", { type: "plain_text_input", multiline: true, initial_value }));
  app.event("app_home_opened", async () => {
    await app.client.views.publish(home("Inbox", "Next"));
  });
  app.action(/./, async ({ ack, action, body }: any) => {
    await ack();
    if (action.action_id === "Edit") await app.client.views.open({ trigger_id: body.trigger_id, view: form });
    else
      await app.client.views.publish(
        action.action_id === "Runs" ? home("Runs", "Next") : home("Older", "Previous"),
      );
  });
  const page = await visit(browser, slack.url);
  const focused = () => page.evaluate(() => document.activeElement?.textContent);
  await press(page, "Home");

  await press(page, "Runs");
  await page.getByText("Runs 59").waitFor();
  expect(await focused()).toBe("Runs");
  await press(page, "Edit");
  const box = await page
    .getByLabel("YAML")
    .evaluate((box) => [box.clientHeight, getComputedStyle(box).fontFamily]);
  expect(box[0]).toBeGreaterThan(400);
  expect(box[1]).toContain("monospace");
  await page.keyboard.press("Escape");
  await expect.poll(focused).toBe("Edit");
  await press(page, "Next");
  await page.getByText("Older 59").waitFor();
  expect(await page.locator(".home").evaluate((home) => home.scrollTop)).toBe(0);
});
