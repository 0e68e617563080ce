import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { Background } from "../../engine/async/background.js";
import { systemClock } from "../../engine/async/clock.js";
import { KeyedQueue } from "../../engine/async/keyed-queue.js";

function gate() {
  let open!: () => void;
  return { opened: new Promise<void>((resolve) => (open = resolve)), open };
}

test("a busy key does its latest work once more, and holds up no other key", async () => {
  const done: string[] = [];
  const { opened, open } = gate();
  const background = new Background(systemClock, expect.unreachable, () => done.push("idle"));
  background.start("a", () => opened.then(() => void done.push("first")));
  await tick();
  for (const name of ["second", "third"]) background.start("a", async () => void done.push(name));
  background.start("b", async () => void done.push("other"));
  await tick();
  open();
  await tick();

  expect(done).toEqual(["other", "first", "third", "idle"]);
});

test("work that fails is reported, and tried again after ever longer waits", async () => {
  const waits: number[] = [];
  const reported: unknown[] = [];
  const clock = { ...systemClock, sleep: async (ms: number) => void waits.push(ms) };
  const background = new Background(clock, (error) => reported.push(error));
  background.start("a", () => (reported.length < 7 ? Promise.reject(new Error("Down")) : Promise.resolve()));
  await tick();

  expect(waits).toEqual([250, 500, 1000, 2000, 4000, 5000, 5000]);
  expect(background.isIdle).toBe(true);
});

test("stopping ends sleeps, waits for the work in hand, and starts no more", async () => {
  const done: string[] = [];
  const { opened, open } = gate();
  const background = new Background(systemClock, () => done.push("reported"));
  background.start("asleep", () => background.sleep(3_600_000));
  background.start("in hand", () => opened.then(() => void done.push("in hand")));
  await tick();
  background.start("in hand", async () => void done.push("again"));
  const stopped = background.stop().then(() => done.push("stopped"));
  await tick();
  open();
  await stopped;

  expect(done).toEqual(["in hand", "stopped"]);
});

test("a keyed queue keeps the order within a key, also after a failure", async () => {
  const done: string[] = [];
  const { opened, open } = gate();
  const queue = new KeyedQueue();
  const failing = queue.add("a", () => opened.then(() => Promise.reject(new Error("Down"))));
  const second = queue.add("a", async () => void done.push("second"));
  await queue.add("b", async () => void done.push("other"));
  open();

  await expect(failing).rejects.toThrow("Down");
  await second;
  expect(done).toEqual(["other", "second"]);
});
