import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { request } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { startPlayground, textOf } from "../../playground/index.js";
import { actions, button, errorOf, input, OPERATIONS, option, plain, section, workspace } from "./bolt.js";

const channel = OPERATIONS;

describe("messages", () => {
  test.each([
    ["51 blocks", Array(51).fill({ type: "divider" })],
    ["a section of 3001 characters", [section("x".repeat(3001))]],
    ["an empty text", [section("")]],
    ["a header of 151 characters", [{ type: "header", text: plain("x".repeat(151)) }]],
    ["an unknown key", [{ type: "divider", colour: "red" }]],
    ["a repeated block id", Array(2).fill({ type: "divider", block_id: "a" })],
    ["a repeated action id", [actions(button("Go"), button("Go"))]],
    ["a number input outside a modal", [input("Count", { type: "number_input", is_decimal_allowed: false })]],
    ["12,002 characters of markdown", Array(2).fill({ type: "markdown", text: "x".repeat(6001) })],
    [
      "an unlisted initial option",
      [actions({ type: "static_select", options: [option("A")], initial_option: option("B") })],
    ],
  ])("%s is refused and recorded", async (_name, blocks) => {
    const { slack, post } = await workspace();

    expect(await errorOf(post({ blocks }))).toBe("invalid_blocks");
    expect(slack.violations).toHaveLength(1);
    expect(slack.messages()).toEqual([]);
  });

  test("blocks at the limits pass", async () => {
    const { post } = await workspace();
    const blocks = [
      section("x".repeat(3000)),
      ...Array(2).fill({ type: "markdown", text: "x".repeat(4000) }),
      ...Array(47).fill({ type: "divider" }),
    ];

    expect((await post({ blocks })).blocks).toHaveLength(50);
  });

  test("an update without blocks removes them and keeps the metadata, which is read only on request", async () => {
    const { web, post } = await workspace();
    const metadata = { event_type: "card", event_payload: { key: "a" } };
    const { ts } = await post({ blocks: [section("Card")], metadata });

    await web.chat.update({ channel, ts, text: "Bare" });

    const [bare] = (await web.conversations.history({ channel })).messages!;
    const [whole] = (await web.conversations.history({ channel, include_all_metadata: true })).messages!;
    expect([bare!.blocks, bare!.metadata, whole!.metadata]).toEqual([
      undefined,
      { event_type: "card" },
      metadata,
    ]);
  });

  test("a message that is all rich text can be replaced only by rich text", async () => {
    const { web, post } = await workspace();
    const markdown = (text: string) => ({ type: "markdown", text });
    const { ts } = await post({ blocks: [markdown("Words")] });
    const update = (...blocks: any[]) => web.chat.update({ channel, ts, text: "New", blocks });

    expect(await errorOf(update(section("Card")))).toBe("block_mismatch");
    expect(await errorOf(update(markdown("# Heading")))).toBe("block_mismatch");
    await update(section("Card"), markdown("Words"));
    expect((await update(section("Card"))).ok).toBe(true);
  });

  test("a dot in the metadata's type drops it", async () => {
    const { slack, post } = await workspace();

    const message = await post({ metadata: { event_type: "run.card", event_payload: {} } });

    expect(message.metadata).toBeUndefined();
    expect(slack.violations).toHaveLength(1);
  });

  test("a thread is read page by page", async () => {
    const { web, post } = await workspace();
    const { ts } = await post({ text: "0" });
    for (const text of "1234") await post({ text, thread_ts: ts });

    const pages = [];
    for await (const page of web.paginate("conversations.replies", { channel, ts, limit: 2 })) {
      pages.push((page as any).messages.map(textOf));
    }

    expect(pages).toEqual([["0", "1"], ["2", "3"], ["4"]]);
  });

  test("pings and link previews are recorded", async () => {
    const { slack, post } = await workspace();

    await post({ blocks: [section("quiet @here &lt;!channel&gt;")] });
    await post({ blocks: [{ type: "section", text: { type: "mrkdwn", text: "loud @here" } }] });
    await post({ text: "https://example.com/a", unfurl_links: false, unfurl_media: false });
    await post({ text: "https://example.com/b" });

    expect([slack.pings, slack.unfurls]).toEqual([["loud @here"], ["https://example.com/b"]]);
  });

  test("a deleted root with replies leaves a tombstone that cannot be updated", async () => {
    const { slack, web, post } = await workspace();
    const root = await post();
    await post({ thread_ts: root.ts });

    await slack.deleteMessage(root);

    expect(slack.thread(root).map(({ subtype }) => subtype)).toEqual(["tombstone", undefined]);
    expect(await errorOf(web.chat.update({ channel, ts: root.ts, text: "Back" }))).toBe("message_not_found");
  });
});

describe("streams", () => {
  const words = (text: string) => [{ type: "markdown_text" as const, text }];
  async function streaming(options = {}) {
    const { slack, web, post } = await workspace(options);
    const start = {
      channel,
      thread_ts: (await post()).ts,
      recipient_user_id: "U0INITIATOR",
      recipient_team_id: slack.teamId,
    };
    const { ts } = await web.chat.startStream({ ...start, chunks: words("One") });
    return { slack, web, stream: { channel, ts: ts! } };
  }

  test("chunks add up, and the message can be updated only after the stop", async () => {
    const { slack, web, stream } = await streaming();

    await web.chat.appendStream({ ...stream, chunks: words(" two") });
    expect(await errorOf(web.chat.update({ ...stream, text: "No" }))).toBe("streaming_state_conflict");
    expect(await errorOf(web.chat.appendStream({ ...stream, markdown_text: "x" }))).toBe(
      "streaming_mode_mismatch",
    );
    expect(await errorOf(web.chat.appendStream({ ...stream, chunks: words("é".repeat(6000)) }))).toBe(
      "msg_too_long",
    );
    await web.chat.stopStream({ ...stream, blocks: [section("End")] });

    expect(textOf(slack.messages().at(-1))).toBe("One two\nEnd");
  });

  test("only the recipient sees it grow; the others see its first words until it ends", async () => {
    const { slack, web, stream } = await streaming();
    const seen = () => ["initiator", "approver"].map((name) => textOf(slack.as(name).messages().at(-1)));

    await web.chat.appendStream({ ...stream, chunks: words(" two") });
    expect(seen()).toEqual(["One two", "One"]);
    await web.chat.stopStream(stream);
    expect(seen()).toEqual(["One two", "One two"]);
  });

  test("a stream closes by itself", async () => {
    const { web, stream } = await streaming({ timing: { streamMs: 0 } });

    expect(await errorOf(web.chat.stopStream(stream))).toBe("message_not_in_streaming_state");
  });
});

describe("access", () => {
  test("a private channel is read by its members only, until they are removed", async () => {
    const { slack, web, post } = await workspace();
    const { id } = (await web.conversations.create({ name: "run-1", is_private: true })).channel!;
    const [initiator, outsider] = [slack.as("initiator"), slack.as("outsider")];
    await post({ channel: id, text: "Secret" });

    await web.conversations.invite({ channel: id!, users: initiator.id });
    expect([initiator.sees(), outsider.sees()]).toEqual(["Secret", ""]);
    expect(await errorOf(web.chat.postEphemeral({ channel: id!, user: outsider.id, text: "Hi" }))).toBe(
      "user_not_in_channel",
    );
    await web.conversations.kick({ channel: id!, user: initiator.id });
    expect(initiator.sees()).toBe("");

    await web.conversations.archive({ channel: id! });
    expect(await errorOf(post({ channel: id }))).toBe("is_archived");
    expect(await errorOf(web.conversations.create({ name: "run-1" }))).toBe("name_taken");
  });

  test("one bad invitation spoils the call unless it is forced", async () => {
    const { slack, web } = await workspace();
    const { id, members } = slack.addChannel("team");
    const invitation = { channel: id, users: "U0ADMIN,U0NOBODY" };

    expect(await errorOf(web.conversations.invite(invitation))).toBe("user_not_found");
    expect(members).not.toContain("U0ADMIN");
    await web.conversations.invite({ ...invitation, force: true });
    expect(members).toContain("U0ADMIN");
  });

  test("the bot cannot post where it is not a member", async () => {
    const { slack, post } = await workspace();
    const hidden = slack.addChannel("hidden", { isPrivate: true, withBot: false });

    expect(await errorOf(post({ channel: "C0RANDOM" }))).toBe("not_in_channel");
    expect(await errorOf(post({ channel: hidden.id }))).toBe("channel_not_found");
  });

  test("scopes decide which methods work and whether emails show", async () => {
    const { web } = await workspace({ scopes: ["users:read"] });

    await expect(web.usergroups.list()).rejects.toMatchObject({
      data: { error: "missing_scope", needed: "usergroups:read" },
    });
    expect((await web.users.info({ user: "U0ADMIN" })).user!.profile).not.toHaveProperty("email");
  });

  test.each([{ host: "attacker.example" }, { origin: "https://attacker.example" }])(
    "a request with %o is refused",
    async (headers) => {
      const { slack } = await workspace();

      const [foreign, own] = await Promise.all(
        [headers, {}].map((headers) => request(`${slack.apiUrl}auth.test`, { headers })),
      );

      expect([foreign!.statusCode, own!.statusCode]).toEqual([403, 200]);
      const live = `${slack.url.replace("http", "ws")}/people/initiator/live`;
      await expect(once(new WebSocket(live, { headers }), "message")).rejects.toThrow("socket hang up");
    },
  );
});

test("a file goes up and comes down byte for byte, and without the token comes a sign-in page", async () => {
  const { slack, web } = await workspace();
  const bytes = Buffer.from([0, 255, 13, 10, 128]);

  await web.filesUploadV2({ channel_id: channel, filename: "odd name.bin", file: bytes });

  const url = (await slack.as("initiator").waitForMessage("odd name.bin")).files![0]!.url_private_download;
  const download = await fetch(url, { headers: { authorization: `Bearer ${slack.botToken}` } });
  expect(Buffer.from(await download.arrayBuffer())).toEqual(bytes);
  const refused = await fetch(url);
  expect([refused.status, await refused.text()]).toEqual([200, expect.stringContaining("Sign in")]);
});

test("a method's tier is counted apart from other methods", async () => {
  const { web } = await workspace({ rateLimits: true });
  await Promise.all(Array.from({ length: 20 }, () => web.usergroups.list()));

  await expect(web.usergroups.list()).rejects.toMatchObject({ retryAfter: expect.any(Number) });
  expect(await errorOf(web.users.list({}))).toBe("no error");
});

describe("faults", () => {
  test.each([
    ["rate_limited", "slack_webapi_rate_limited_error", 0],
    ["server_error", "slack_webapi_http_error", 0],
    ["lost_answer", "slack_webapi_request_error", 1],
    ["error_after_write", "internal_error", 1],
  ] as const)("%s fails one call with %s and leaves %i messages", async (fault, error, count) => {
    const { slack, post } = await workspace();
    slack.faults.next("chat.postMessage", fault);

    expect(await errorOf(post())).toBe(error);
    expect(slack.messages()).toHaveLength(count);
    expect(await errorOf(post())).toBe("no error");
  });

  test("chaos repeats itself for the same seed only", async () => {
    const { slack, web } = await workspace();
    const outcomes = async (seed: number) => {
      slack.faults.chaos({ seed, rate: 0.5 });
      for (let call = 0; call < 12; call++) await errorOf(web.auth.test());
      return slack.calls.splice(0).map(({ fault }) => fault);
    };

    const first = await outcomes(1);

    expect(await outcomes(1)).toEqual(first);
    expect(await outcomes(2)).not.toEqual(first);
  });
});

test("a state file carries the workspace over a restart, and a damaged one says what to do", async () => {
  const folder = mkdtempSync(join(tmpdir(), "playground-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const stateFile = join(folder, "state.json");
  const before = await startPlayground({ stateFile });
  const { files } = await before.as("initiator").say("Kept", { files: [{ name: "a.txt", content: "abc" }] });
  await before.close();

  const after = await startPlayground({ stateFile });
  await after.close();

  expect(after.as("approver").sees()).toBe("Kept\na.txt");
  expect(after.fileBytes(files![0]!.id).toString()).toBe("abc");
  writeFileSync(stateFile, "{");
  await expect(startPlayground({ stateFile })).rejects.toThrow("Delete it");
});
