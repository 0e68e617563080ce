import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RateLimiter, slackLimits } from "../../bot/delivery/slack/rate-limiter.js";
import { systemClock } from "../../engine/async/clock.js";

const { signal } = new AbortController();
let limiter: RateLimiter;
let sent: string[];

beforeEach(() => {
  vi.useFakeTimers();
  limiter = new RateLimiter(slackLimits, systemClock);
  sent = [];
});
afterEach(() => vi.useRealTimers());

const person = { initiator: "person", isByHand: true };

/** Asks for new channels with that precedence, and notes each under its initiator or `name`. */
function create(precedence, times = 1, name = precedence.initiator) {
  const need = {
    method: "conversations.create",
    priority: () => "request",
    precedence: () => precedence,
  } as const;
  for (let turn = 0; turn < times; turn++) void limiter.onTurn(need, signal, async () => sent.push(name));
}

function ask(method, priority, times = 1, channel?: string, precedence: object = person) {
  for (let turn = 0; turn < times; turn++) {
    void limiter.onTurn(
      { method, channel, priority: () => priority, precedence: () => precedence as any },
      AbortSignal.any([signal]),
      async () => sent.push(channel ? `${priority} in ${channel}` : priority),
    );
  }
}

test("progress leaves edits over for a card that closes later", async () => {
  ask("chat.update", "progress", 60);
  await vi.advanceTimersByTimeAsync(1000);
  ask("chat.update", "closing");
  await vi.advanceTimersByTimeAsync(10);
  expect(sent).toEqual([...Array(35).fill("progress"), "closing"]);

  await vi.advanceTimersByTimeAsync(60_000);
  expect(sent).toHaveLength(61);
});

test("a full channel holds up no other, and serves a card first when it opens", async () => {
  ask("chat.postMessage", "progress", 12, "A");
  await vi.advanceTimersByTimeAsync(10);
  ask("chat.postMessage", "request", 1, "A");
  ask("chat.postMessage", "progress", 1, "B");
  await vi.advanceTimersByTimeAsync(5100);
  expect(sent.slice(5, 7)).toEqual(["progress in B", "request in A"]);
  expect(sent).toHaveLength(11);
});

test("a storm leaves room for another program and for people, who do not wait", async () => {
  create({ initiator: "storm" }, 100);
  await vi.advanceTimersByTimeAsync(1000);
  expect(sent).toHaveLength(16);
  create({ initiator: "other" }, 5);
  await vi.advanceTimersByTimeAsync(10);
  create(person, 2);
  await vi.advanceTimersByTimeAsync(10);
  expect(sent.slice(16)).toEqual(["other", "other", "person", "person"]);
});

test("people go first, then near deadlines, and then initiators take turns", async () => {
  const inMinutes = (minutes: number) => Date.now() + minutes * 60_000;
  create({ initiator: "a" }, 3);
  create({ initiator: "b", deadline: inMinutes(7 * 24 * 60) }, 1, "b in a week");
  create({ initiator: "b", deadline: inMinutes(24 * 60) }, 1, "b in a day");
  create({ initiator: "c", deadline: inMinutes(5) }, 2, "c soon");
  create(person);
  await vi.advanceTimersByTimeAsync(10);
  expect(sent).toEqual(["person", "c soon", "c soon", "b in a day", "a", "b in a week", "a", "a"]);
});

test("in a channel that a program fills, a person's next post does not wait again", async () => {
  ask("chat.postMessage", "request", 50, "A", { initiator: "storm" });
  await vi.advanceTimersByTimeAsync(10);
  ask("chat.postMessage", "result", 1, "A");
  await vi.advanceTimersByTimeAsync(5100);
  ask("chat.postMessage", "result", 1, "A");
  await vi.advanceTimersByTimeAsync(10);
  expect(sent.slice(5)).toEqual(["result in A", "request in A", "request in A", "result in A"]);
});

test("a turn that is no longer needed ends its wait, though the method has no room", async () => {
  ask("chat.startStream", "request", 20);
  let isNeeded = true;
  const need = { method: "chat.startStream", priority: () => (isNeeded ? "progress" : undefined) } as const;
  void limiter.onTurn(need, signal, async () => sent.push("released"));
  await vi.advanceTimersByTimeAsync(1000);
  expect(sent).not.toContain("released");

  isNeeded = false;
  await vi.advanceTimersByTimeAsync(300);
  expect(sent).toContain("released");
});

test("notices to a large group go ten at a time, and a card does not wait for them", async () => {
  const unanswered: (() => void)[] = [];
  for (let member = 0; member < 50; member++) {
    void limiter.onTurn(
      { method: "chat.postMessage", channel: `U${member}`, priority: () => "notice" },
      AbortSignal.any([signal]),
      () => new Promise<void>((answer) => unanswered.push(answer)),
    );
  }
  await vi.advanceTimersByTimeAsync(1);
  ask("chat.postMessage", "request", 1, "C1");
  await vi.advanceTimersByTimeAsync(5);
  expect([unanswered.length, sent]).toEqual([10, ["request in C1"]]);

  unanswered[0]!();
  await vi.advanceTimersByTimeAsync(5);
  expect(unanswered).toHaveLength(11);
});

test("a wait that is aborted sends nothing", async () => {
  ask("chat.startStream", "request", 20);
  const aborter = new AbortController();
  const need = { method: "chat.startStream", priority: () => "progress" } as const;
  const outcome = limiter.onTurn(need, aborter.signal, async () => "sent").catch((reason: unknown) => reason);
  await vi.advanceTimersByTimeAsync(1000);

  aborter.abort("stopped");
  await vi.advanceTimersByTimeAsync(300);
  expect(await outcome).toBe("stopped");
});
