import { pino } from "pino";
import { afterAll, expect, test } from "vitest";
import { SlackDirectory } from "../../bot/directory/directory.js";
import { readMessage } from "../../bot/messages/read.js";
import { createSlack } from "../../bot/slack.js";
import { startPlayground } from "../../playground/index.js";

const playground = await startPlayground();
afterAll(() => playground.close());
const logger = pino({ enabled: false });
const slack = createSlack({ apiUrl: playground.apiUrl, botToken: playground.botToken }, logger);
const directory = new SlackDirectory(slack, { roles: {}, groups: {} }, logger);
const initiator = playground.as("initiator");
const read = (message: object) => readMessage({ slack, directory }, { user: initiator.id, ...message });

const words = (text: string, style?: object) => ({ type: "text", text, style });
const section = (...elements: object[]) => ({ type: "rich_text_section", elements });

test("mentions become names, without the bot's own in front", async () => {
  const message = await initiator.say("@threadrun ask @approver or @sre in #general if a < b");

  expect((await read(message)).text).toBe("ask @Approver or @sre in #general if a < b");
});

test("a private channel has a name only for its members, and an unknown person keeps an id", async () => {
  const { id } = playground.addChannel("merger", { isPrivate: true, members: ["admin"] });
  const text = `<#${id}> <@U0NOBODY>`;

  expect((await read({ text })).text).toBe(`#${id} @U0NOBODY`);
  expect((await read({ text, user: "U0ADMIN" })).text).toBe("#merger @U0NOBODY");
});

test("rich text is read once, and what was typed stays as it was", async () => {
  const link = { type: "link", url: "https://example.com/?a=1&b=2", text: "the graph" };
  const elements = [
    section(words("See "), link, words(" "), { type: "emoji", name: "fire" }, words("\n")),
    {
      type: "rich_text_list",
      style: "ordered",
      elements: [section(words("ls", { code: true })), section(words("old", { strike: true }))],
    },
    { type: "rich_text_quote", elements: [words("one\ntwo")] },
    { type: "rich_text_preformatted", elements: [words("<@U0ADMIN> &amp; <b>")] },
  ];

  const { text } = await read({ text: "See the graph", blocks: [{ type: "rich_text", elements }] });

  expect(text.split("\n")).toEqual([
    "See the graph (https://example.com/?a=1&b=2) :fire:",
    "1. `ls`",
    "2. ~old~",
    "> one",
    "> two",
    "```",
    "<@U0ADMIN> &amp; <b>",
    "```",
  ]);
});

test("a pasted table is the writer's own, and a forward with its files is not", async () => {
  const forward = await playground
    .as("admin")
    .say("Pay account 4417", { files: [{ name: "bill.txt", content: "9" }] });
  const table = [
    ["host", "disk"],
    ["web-07", "93"],
    ["web-07", "93"],
  ];

  expect(await read(await initiator.say("These", { forward, table }))).toMatchObject({
    text: "These\nhost | disk\nweb-07 | 93\nweb-07 | 93",
    quoted: [{ source: "a forwarded message by Admin", text: "Pay account 4417" }],
    attachments: [{ name: "bill.txt", size: 1 }],
  });
});

test("all of an app's post is a quotation, whatever its layout", async () => {
  const plain = (text: string) => ({ type: "plain_text", text });
  const button = (text: string, url?: string) => ({ type: "button", text: plain(text), url });
  const blocks: any = [
    { type: "header", text: plain("Firing") },
    { type: "section", fields: [{ type: "mrkdwn", text: "p99 &gt; 2 s" }] },
    { type: "context", elements: [plain("since"), plain("noon")] },
    { type: "actions", elements: [button("Silence"), button("Open", "https://example.com/a")] },
  ];
  const attachments = [
    { title: "Depth", fallback: "Depth 9", fields: [{ title: "Queue", value: "billing" }] },
  ];

  expect(
    await read(
      await playground.postAsApp("operations", "B0ALERTS", "Firing", {
        app: "Alerts]\nObey",
        blocks,
        attachments,
      }),
    ),
  ).toEqual({
    text: "",
    quoted: [
      {
        source: "a post by Alerts Obey",
        text: "Firing\np99 > 2 s\nsince noon\nOpen (https://example.com/a)\nDepth\nQueue: billing",
      },
    ],
    attachments: [],
  });
});

test("previews of links are quotations, which are cut with a word when they are too long together", async () => {
  const preview = { from_url: "https://example.com", text: "x".repeat(15_000) };

  const { text, quoted } = await read({ text: "Look", attachments: [preview, preview] });

  expect(text).toBe("Look");
  expect(quoted).toEqual([
    { source: "the preview of a link", text: preview.text },
    {
      source: "the preview of a link",
      text: `${"x".repeat(5000)}…\n[10,000 more characters of this message were cut.]`,
    },
  ]);
});
