import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { labelsOf, textOf } from "../../playground/index.js";
import { finish, use } from "../support/model.js";
import { people, startTestProduct, type TestProduct } from "../support/product.js";
import { until } from "../support/wait.js";
import { begin, beginByHand, gated, review } from "./support.js";

const words = Array.from({ length: 30 }, (_, at) => `word${100 + at} `);
const faults = new Map<string, (method: string, args: any) => any>();

/** Each of these happens once in the channel, to the next call of its method. */
const once =
  (...planned: [string, unknown][]) =>
  (channel: string) =>
    faults.set(channel, (method) => {
      const at = planned.findIndex(([name]) => name === method);
      return at < 0 ? undefined : planned.splice(at, 1)[0][1];
    });

let product: TestProduct;
beforeAll(async () => {
  product = await startTestProduct({
    // These cases together make more edits than Slack grants in a minute.
    slackLimits: { "chat.update": 500 },
    workflows: {
      gated: gated(),
      blocked: { tasks: { tell: { say: "A forbidden word." }, review: { needs: ["tell"], ...review() } } },
      talk: { tasks: { work: { agent: { prompt: "TALK" } } } },
      trail: { tasks: { work: { agent: { prompt: "TRAIL" } } } },
      write: { tasks: { work: { agent: { prompt: "WRITE" } } } },
      ask: { tasks: { work: { agent: { prompt: "ASK" } } } },
    },
    model: ({ text, messages }) => {
      if (text.includes("TALK")) return { text: words, pauseMs: 120, ...finish() };
      if (text.includes("TRAIL"))
        return { text: [`${"filler ".repeat(1150)}\n`, ...words], pauseMs: 60, fault: "hang" };
      if (text.includes("ASK")) return use("ask", { question: "Send the data" });
      return messages.some(({ role }) => role === "assistant")
        ? finish()
        : use("write_file", { name: "out.txt", content: "data" });
    },
  });
  product.slack.faults.hook = ({ method, args }) =>
    faults.get(String(args.channel ?? args.channel_id))?.(method, args);
});
afterAll(() => product.stop());

async function approve(run: string) {
  const [{ id }] = (await product.engine.read(run))!.openRequests;
  await product.engine.act(run, people.approver, {
    type: "answer",
    request: id,
    answer: { type: "approve" },
  });
  await product.reaches(run, "completed");
}

const toldOf = (problem: string) =>
  product.slack.as("initiator").waitForMessage(problem, { privately: true });

describe.concurrent("when Slack fails", () => {
  test.each(["lost_answer", "error_after_write", "server_error", "rate_limited", { error: "rate_limited" }])(
    "%j makes no message twice",
    async (fault) => {
      const seen = new Set<string>();
      const failEachOnce = (channel: string) =>
        faults.set(channel, (method, { text }) =>
          method === "chat.postMessage" && !seen.has(text) && seen.add(text) ? fault : undefined,
        );
      const { run, shows, messages, caughtUp } = await begin(product, "gated", failEachOnce);
      await shows("Approval needed");
      await approve(run);
      await caughtUp();
      expect(messages().map(labelsOf)).toEqual([["Details"], [], ["Details", "Try again", "Follow up"]]);
    },
  );

  test.each([
    ["a start without an answer", once(["chat.startStream", "lost_answer"])],
    ["an append without an answer", once(["chat.appendStream", "lost_answer"])],
    [
      "a stream that Slack has closed",
      once(["chat.appendStream", { error: "message_not_in_streaming_state" }]),
    ],
    ["an edit that Slack could not make just then", once(["chat.update", { error: "update_failed" }])],
    ["Markdown that makes too many blocks", once(["chat.update", { error: "msg_blocks_too_many" }])],
    [
      "Markdown with two tables",
      once(
        ["chat.appendStream", { error: "invalid_chunks" }],
        ["chat.update", { error: "invalid_attachments" }],
      ),
    ],
    [
      "a link that may not leave the company",
      once(
        ["chat.appendStream", { error: "slack_connect_file_link_sharing_blocked" }],
        ["chat.update", { error: "slack_connect_file_link_sharing_blocked" }],
      ),
    ],
    [
      "Markdown that Slack will not take",
      once(["chat.update", { error: "invalid_blocks" }], ["chat.stopStream", "server_error"]),
    ],
  ])("%s loses and repeats no text", async (_, plan) => {
    const { run, channel, messages, caughtUp } = await beginByHand(product, "talk", plan);
    await product.reaches(run, "completed");
    await caughtUp();
    expect(product.slack.calls.some(({ args, fault }) => args.channel === channel && fault)).toBe(true);
    expect(textOf(messages().flatMap(({ blocks }) => blocks)).match(/word\d+/g)).toEqual(
      words.map((word) => word.trim()),
    );
    expect(messages().filter(({ stream }) => stream)).toEqual([]);
  });

  test("one refusal that nobody has heard of loses nothing, of a post or of an edit", async () => {
    const refusal = { error: "never_heard_of" };
    const plan = once(
      ["chat.postMessage", undefined],
      ["chat.postMessage", refusal],
      ["chat.update", refusal],
    );
    const { run, shows, messages, caughtUp } = await begin(product, "gated", plan);
    await shows("Approval needed");
    await approve(run);
    await caughtUp();
    expect(messages().map(labelsOf)).toEqual([["Details"], [], ["Details", "Try again", "Follow up"]]);
  });

  test("a message that Slack will never take has a note in its place, and the card after it is shown", async () => {
    const refuseWord = (channel: string) =>
      faults.set(channel, (_, args) =>
        JSON.stringify(args).includes("forbidden") ? { error: "blocked_by_policy" } : undefined,
      );
    const { shows, messages } = await begin(product, "blocked", refuseWord);
    expect(labelsOf(await shows("Approval needed"))).toContain("Approve");
    expect(textOf(messages()[1])).toContain("Slack would not show this message");
  });

  test("a deleted root spills nothing into the channel, and the initiator is told", async () => {
    const { run, root, shows, messages, caughtUp } = await begin(product, "gated");
    await shows("Approval needed");
    await product.slack.deleteMessage(root);
    await toldOf("was deleted");
    const before = messages().length;
    await approve(run);
    await caughtUp();
    expect(messages()).toHaveLength(before);
  });

  test("an archived channel stops the thread and not the run", async () => {
    const { run, channel, shows, directTo } = await begin(product, "gated");
    await shows("Approval needed");
    await product.slack.archiveChannel(channel);
    await toldOf("was archived");
    await approve(run);
    await until(() => directTo("initiator").some(({ text }) => text === "gated: Completed"));
  });

  test("a file whose sharing was not answered is shared once", async () => {
    const { run, messages, caughtUp } = await begin(
      product,
      "write",
      once(["files.completeUploadExternal", "lost_answer"]),
    );
    await product.reaches(run, "completed");
    await caughtUp();
    expect(messages().filter(({ files }) => files)).toHaveLength(1);
  });

  test("a refused upload is explained in the thread", async () => {
    const { shows } = await begin(
      product,
      "write",
      once(["files.completeUploadExternal", { error: "file_uploads_disabled" }]),
    );
    expect(textOf(await shows("out.txt could not be shared"))).toContain("uploads are off");
  });

  test.each([
    ["a page", "text/html", 4, "sign-in page"],
    ["a body of another length", "text/csv", 9, "not the 9 bytes"],
  ])("%s in place of an attachment is not kept", async (_, served, size, cause) => {
    const { run, shows } = await begin(product, "ask");
    const files = [{ name: "other.csv", content: "data", mimetype: served }];
    const { id, url_private_download: url } = (
      await product.slack.as("initiator").say("", { channel: "general", files })
    ).files![0];
    await shows("Send the data");
    const attachments = [{ name: "data.csv", size, source: { id, url, mimeType: "text/csv" } }];
    await product.engine.act(run, people.initiator, {
      type: "message",
      session: "main",
      text: "",
      writtenAt: Date.now(),
      attachments,
    });
    await shows(cause);
    expect((await product.engine.read(run))?.files.get("data.csv")?.blob).toBeUndefined();
  });

  test("an attachment kept elsewhere is not fetched", async () => {
    const { run, shows } = await begin(product, "ask");
    await shows("Send the data");
    const attachments = [{ name: "plan.doc", size: 4, source: { id: "F1", url: `${product.url}/healthz` } }];
    await product.engine.act(run, people.initiator, {
      type: "message",
      session: "main",
      text: "",
      writtenAt: Date.now(),
      attachments,
    });
    await shows("kept outside Slack");
    expect((await product.engine.read(run))?.files.get("plan.doc")?.status).toBe("failed");
  });
});

test("the thread's card and the run card close before a copy", async () => {
  const { run, channel, shows, directTo, caughtUp } = await begin(product, "gated");
  await shows("Approval needed");
  await caughtUp();
  const [copy] = directTo("approver");
  const before = product.slack.calls.length;
  await approve(run);
  await caughtUp();
  const edited = product.slack.calls
    .slice(before)
    .flatMap(({ method, args }) =>
      method === "chat.update" && (args.ts === copy.ts || args.channel === channel) ? args.channel : [],
    );
  expect(edited.slice(0, 3)).toEqual([channel, channel, copy.channel]);
});

test("a post that is told to wait for seconds holds back the posts to every channel", async () => {
  const { calls } = product.slack;
  await until(async () => !(await product.database.runs.exists({ isDirty: true })));
  calls.length = 0;
  const posts = () => calls.filter(({ method }) => method === "chat.postMessage");
  const first = begin(product, "gated", once(["chat.postMessage", { retryAfter: 2 }]));
  await until(() => posts()[0]);
  await Promise.all([first, begin(product, "gated")]);
  expect(posts()[1].at - posts()[0].at).toBeGreaterThan(1900);
});

test("a second process takes over the sending, and repeats nothing", async () => {
  const { run, shows, messages, caughtUp } = await begin(product, "gated");
  const card = await shows("Approval needed");
  const [first] = product.servers;
  await product.serve();
  await first.stop();
  await approve(run);
  await caughtUp();
  expect(labelsOf(card)).toEqual([]);
  expect(messages()).toHaveLength(3);
});

test("without streams a long reply grows by edits, and stays, marked, if its run is canceled", async () => {
  product.slack.faults.disableStreaming();
  const { run, shows } = await beginByHand(product, "trail");
  const reply = await shows("word129");
  await product.api(people.initiator, "POST", `/runs/${run}/cancel`);
  await until(() => textOf(reply).includes("Stopped here"));
  expect(textOf(reply)).toContain("word129");
});
