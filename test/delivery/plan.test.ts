import { describe, expect, test } from "vitest";
import { type ChannelStatus, channelStatus } from "../../bot/delivery/channel/status.js";
import { bundleOf } from "../../bot/delivery/posts/bundle.js";
import { type Conditions, IN_ORDER, type NewPost, plan } from "../../bot/delivery/posts/plan.js";
import type { Post, Wanted } from "../../bot/delivery/posts/post.js";
import { header, section } from "../../views/text.js";
import { rootKey } from "../../views/thread/run-card.js";

const NOW = 1_000_000;

const reply = (key: string, more: Partial<Wanted> = {}): Wanted => ({
  key,
  place: { kind: "reply", session: "main" },
  priority: "result",
  text: key,
  blocks: [section(key)],
  hash: "new",
  since: 0,
  ...more,
});
const direct = (user: string, more: Partial<Wanted> = {}) =>
  reply(`direct/${user}`, { place: { kind: "direct", user }, priority: "notice", ...more });
const root = (more: Partial<Wanted> = {}) =>
  reply(rootKey("main"), { place: { kind: "root", session: "main" }, priority: "progress", ...more });

const post = (key: string, more: Partial<Post> = {}): Post => ({
  _id: `run/${key}`,
  run: "run",
  key,
  token: key,
  intendedAt: 0,
  channel: "C1",
  ts: "2.0",
  hash: "old",
  ...more,
});
const rootPost = post(rootKey("main"), { ts: "1.0", rootOf: "main" });

function posted(posts: Post[]) {
  const byKey = new Map(posts.map((one) => [one.key, one]));
  return {
    byKey,
    covered: new Set(posts.flatMap(({ covers }) => covers ?? [])),
    unconfirmed: new Set(posts.filter(({ ts, user }) => !ts && !user)),
    rootOf: (session: string) => byKey.get(rootKey(session)),
  };
}

const open: Conditions = { now: NOW, lastPostAt: 0, channel: { is: "open", id: "C1" }, streaming: "stream" };
const planned = (wanted: Wanted[], posts: Post[] = [], conditions: Partial<Conditions> = {}) =>
  plan(wanted, posted([rootPost, ...posts]), { ...open, ...conditions });
const types = (...args: Parameters<typeof planned>) => planned(...args).map(({ type }) => type);

describe("new posts", () => {
  test("the channel gets one at a time, while edits and direct messages go beside it", () => {
    const wanted = [reply("a"), reply("b"), reply("c"), direct("U1"), direct("U2")];

    expect(planned(wanted, [post("a")])).toMatchObject([
      { type: "chat.update", queue: "a" },
      { type: "chat.postMessage", queue: "direct/U1", channel: "U1", priority: "notice" },
      { type: "chat.postMessage", queue: "direct/U2", channel: "U2", priority: "notice" },
      {
        type: "chat.postMessage",
        queue: IN_ORDER,
        thread: "1.0",
        message: { key: "b" },
        behind: [{ key: "c" }],
      },
    ]);
  });

  test("what is ahead of a card is as urgent as the card, and a thread's start is more than progress", () => {
    const wanted = [reply("a", { priority: "progress" }), reply("card", { priority: "request" })];
    expect(planned(wanted)).toMatchObject([{ message: { key: "a" }, priority: "request" }]);
    expect(plan([root()], posted([]), open)).toMatchObject([{ priority: "result", thread: undefined }]);
  });

  test("a post whose answer was lost is looked for before anything else is posted to the channel", () => {
    const lost = post("lost", { ts: undefined });
    expect(planned([reply("a")], [lost])).toEqual([{ type: "search", queue: IN_ORDER, post: lost }]);
  });

  test("a direct message whose answer was lost is looked for even once it is obsolete, since it needs its edit", () => {
    const lost = post("direct/U1", { ts: undefined, user: "U1" });
    expect(types([direct("U1", { isObsolete: true }), direct("U2")], [lost])).toEqual([
      "search",
      "chat.postMessage",
    ]);
  });

  test("progress that is alone waits half a second, counted from the last post too", () => {
    const progress = reply("a", { priority: "progress", since: NOW - 200 });
    expect(planned([progress])).toEqual([{ type: "wait", queue: IN_ORDER, ms: 300 }]);
    expect(planned([progress], [], { lastPostAt: NOW - 100 })).toMatchObject([{ ms: 400 }]);
    expect(types([progress], [], { now: NOW + 300 })).toEqual(["chat.postMessage"]);
    expect(types([progress, reply("b")])).toEqual(["chat.postMessage"]);
  });

  test("a file is uploaded to its thread", () => {
    expect(planned([reply("a", { file: "out.txt" })])).toMatchObject([{ type: "upload", thread: "1.0" }]);
  });

  test("a thread's first message need not be ours", () => {
    const theirs = { ...posted([]), rootOf: () => ({ ts: "7.5" }) };
    expect(plan([reply("a")], theirs, open)).toMatchObject([{ type: "chat.postMessage", thread: "7.5" }]);
  });

  test("final messages share a post with the card after them, under one heading", () => {
    const ofTask = { place: { kind: "reply", session: "main", task: "t" }, heading: header("Task") } as const;
    const card = reply("card", { ...ofTask, priority: "request" });
    const [next] = planned([reply("a", { ...ofTask, isFinal: true }), card, reply("b", { isFinal: true })]);

    expect(bundleOf(next as NewPost, undefined)).toEqual({
      message: card,
      prefix: [header("Task"), section("a"), { type: "divider" }],
      covers: ["a"],
      tasks: ["t", "t"],
    });
  });
});

describe("nothing is sent", () => {
  test.each<[string, Wanted, Post[]]>([
    ["that Slack shows already", reply("a"), [post("a", { hash: "new" })]],
    ["that went out within another's post", reply("a"), [post("b", { covers: ["a"] })]],
    ["that is obsolete before it is posted", reply("a", { isObsolete: true }), []],
    ["whose post is sealed", reply("a"), [post("a", { isSealed: true })]],
    ["whose post was deleted", reply("a"), [post("a", { isGone: true })]],
    ["whose thread was deleted", reply("a"), [{ ...rootPost, isGone: true }]],
    ["whose file could not be shared", reply("a", { file: "out.txt" }), [post("a")]],
  ])("for a message %s", (_, message, posts) => {
    expect(planned([message], posts)).toEqual([{ type: "drop", queue: "a" }]);
  });

  test.each<[object, ChannelStatus]>([
    [{ channel: undefined }, { is: "none" }],
    [{ closed: "shared" }, { is: "exposed", how: "shared" }],
    [{ closed: "not_in_channel" }, { is: "closed", refusal: "not_in_channel" }],
    [{ isArchived: true }, { is: "archived" }],
  ])("to a channel with %j, though direct messages still go", (stored, status) => {
    const channel = channelStatus({ _id: "run", channel: "C1", ...stored });
    const wanted = [reply("edited"), reply("new"), direct("U1")];
    expect(channel).toEqual(status);
    expect(types(wanted, [post("edited")], { channel })).toEqual(["drop", "drop", "chat.postMessage"]);
  });
});

describe("edits", () => {
  test("progress waits for its change to settle and for three seconds since the last write; closing does not", () => {
    const edit = (more: Partial<Wanted>, writtenAt: number) =>
      planned([reply("a", { since: NOW, ...more })], [post("a", { writtenAt })]);
    expect(edit({ priority: "progress" }, 0)).toMatchObject([{ type: "wait", ms: 1500 }]);
    expect(edit({ priority: "progress" }, NOW - 1000)).toMatchObject([{ type: "wait", ms: 2000 }]);
    expect(edit({ priority: "progress", isFinal: true }, NOW)).toMatchObject([
      { type: "chat.update", priority: "closing" },
    ]);
  });

  test("a run's closing card lets the last replies go first", () => {
    expect(planned([root({ priority: "closing", since: NOW })])).toMatchObject([{ type: "wait", ms: 300 }]);
  });
});

describe("a reply that is being written", () => {
  const partial = (stream: string) => reply("a", { priority: "streaming", stream, recipient: "U1" });
  const streaming = (more: Partial<Post> = {}) => [
    post("a", { isStreaming: true, streamed: { text: "one", since: NOW - 1000 }, ...more }),
  ];

  test("is shown at once to someone who waits for it, and otherwise gets a second to become whole", () => {
    const fresh = { ...partial("one"), since: NOW };
    const unaddressed = { ...fresh, recipient: undefined };
    expect(types([fresh])).toEqual(["chat.startStream"]);
    expect(types([unaddressed], [], { isByHand: true })).toEqual(["chat.postMessage"]);
    expect(planned([unaddressed])).toMatchObject([{ type: "wait", ms: 1000 }]);
  });

  test("starts as a stream, as a post where streams are refused, and not at all under load", () => {
    const starts = (["stream", "edit", "wait"] as const).flatMap((how) =>
      types([partial("one")], [], { streaming: how }),
    );
    expect(starts).toEqual(["chat.startStream", "chat.postMessage", "drop"]);
  });

  test("starts as a post if it has no recipient", () => {
    expect(types([{ ...partial("one"), recipient: undefined }])).toEqual(["chat.postMessage"]);
  });

  test("waits longer for each of its edits, up to ten seconds", () => {
    const waits = [0, 1, 4, 50].flatMap((edits) =>
      planned([partial("one")], [post("a", { writtenAt: NOW, edits })]),
    );
    expect(waits).toMatchObject([{ ms: 3000 }, { ms: 4000 }, { ms: 7000 }, { ms: 10_000 }]);
  });

  test("sends only what is new, and not too often", () => {
    expect(planned([partial("one two")], streaming())).toMatchObject([
      { type: "chat.appendStream", addition: " two" },
    ]);
    expect(planned([partial("one two")], streaming({ writtenAt: NOW - 200 }))).toMatchObject([{ ms: 500 }]);
  });

  test.each<[string, Wanted, Partial<Post>]>([
    ["the reply is finished, though its text is the same", reply("a", { hash: "old" }), {}],
    ["its earlier text has changed", partial("two"), {}],
    ["it is not known what Slack has", partial("one two"), { streamed: undefined }],
    ["it is four minutes old", partial("one two"), { streamed: { text: "one", since: NOW - 240_000 } }],
  ])("has its stream closed when %s", (_, message, more) => {
    expect(types([message], streaming(more))).toEqual(["chat.stopStream"]);
  });
});
