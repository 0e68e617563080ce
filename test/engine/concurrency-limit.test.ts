// How the bound on a server follows its answers, on a clock that the test turns.
import { range } from "es-toolkit";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { ToolOutcome } from "../../engine/ports.js";
import { ConcurrencyLimit } from "../../engine/runtime/concurrency-limit.js";
import { LateAnswers } from "../../engine/tools/late.js";

const TIMEOUT = 300_000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Sends 200 writes. `endOf` says when the server answers each, or never. */
async function crowd(endOf: (index: number) => number | undefined) {
  const [limit, late, began] = [new ConcurrencyLimit("server", undefined), new LateAnswers(), Date.now()];
  const seen = { timedOut: 0, ended: 0, ms: 0 };
  async function send(index: number) {
    const place = limit.enter(TIMEOUT);
    const answer = new Promise<ToolOutcome>((resolve) => {
      const end = endOf(index);
      if (end) setTimeout(() => resolve({ kind: "result" } as ToolOutcome), end - Date.now());
    });
    limit.release();
    const outcome = await late.within(TIMEOUT, answer, () => ({ kind: "unknown", text: "" }));
    place.leave(outcome);
    if (outcome.late) seen.timedOut++;
    seen.ended++;
    seen.ms = Date.now() - began;
  }
  for (const index of range(200)) limit.waiting.set(`run${index}`, () => void send(index));
  limit.admit();
  await vi.advanceTimersByTimeAsync(200 * TIMEOUT);
  expect(seen.ended).toBe(200);
  return seen;
}

function inTurn(ms: number) {
  let free = 0;
  return () => (free = Math.max(free, Date.now()) + ms);
}

test.each([
  [3, 0],
  [14, 0],
  [21, 8],
  [31, 12],
  [110, 19],
])(
  "of writes that take %i s each, one at a time, only %i of the first time out",
  async (seconds, timedOut) => {
    expect(await crowd(inTurn(seconds * 1000))).toMatchObject({ timedOut, ms: 200 * seconds * 1000 });
  },
);

test("a slow server that takes many at once keeps its 20, even after two answers that looked serial", async () => {
  expect((await crowd(() => Date.now() + 200_000)).ms).toBe(10 * 200_000);
  const varied = await crowd((index) => Date.now() + ([40, 80][index] ?? 100 + (index % 7) * 20) * 1000);
  expect(varied.ms).toBeLessThan(12 * 160_000);
});

test("writes that a serial server never answers do not keep the others waiting for ever", async () => {
  const next = inTurn(31_000);
  expect((await crowd((index) => (index < 12 || index > 30 ? next() : undefined))).timedOut).toBeLessThan(50);
});

test("a model that hangs leaves sessions for the runs that do not need it", () => {
  expect(new ConcurrencyLimit("model", undefined).free).toBe(40);
});
