import { afterAll, beforeEach, expect, test } from "vitest";
import type { Message } from "../../engine/rules/state.js";
import { type ModelRequest, startModel } from "../support/model.js";
import { initiator, stepper } from "./setup.js";

const CONTEXT = 4000;
const model = await startModel();
const step = stepper({ ...model.config, contextTokens: CONTEXT });
afterAll(() => model.stop());

const isSummarising = (request: ModelRequest) => request.toolNames.length === 0;
const answer = (request: ModelRequest, index: number) => ({
  text: isSummarising(request) ? `Summary ${index}.` : "Fine.",
});
beforeEach(() => {
  model.requests.length = 0;
  model.script = answer;
});

const turn = (number: number, size = 1000): Message[] => [
  { role: "assistant", parts: [{ type: "tool", id: `use${number}`, name: "ops__lookup", input: {} }] },
  {
    role: "tool",
    replies: [{ id: `use${number}`, name: "ops__lookup", text: `Finding${number}. ${"x".repeat(size)}` }],
  },
];
const turns = (count: number) => Array.from({ length: count }, (_, number) => turn(number)).flat();
const wish: Message = { role: "user", text: "Never touch the replica.", from: initiator };

test("a history far past the context is summarised in pieces, and what must stay is exact", async () => {
  const history = [wish, ...turns(40)];

  const { kind, upTo, summary, usage } = await step({ history });
  const pieces = [...model.requests];
  await step({ history, compaction: { upTo, summary } });

  expect(kind).toBe("compacted");
  expect(history[upTo]!.role).toBe("assistant");
  expect(pieces.length).toBeGreaterThan(2);
  expect(usage.outputTokens).toBe(10 * pieces.length);
  for (const [index, piece] of pieces.slice(1).entries()) expect(piece.text).toContain(`Summary ${index}.`);
  for (const { text } of model.requests) expect(text.length / 4).toBeLessThan(CONTEXT);
  expect(new Set(model.requests.flatMap(({ text }) => text.match(/Finding\d+\./g) ?? [])).size).toBe(40);
  for (const exact of [
    summary,
    "You work on one task.",
    "Task: check the database.",
    wish.text,
    "Finding39.",
  ]) {
    expect(model.requests.at(-1)!.text).toContain(exact);
  }
});

test("a long conversation keeps going, and is summarised only now and then", async () => {
  const history = [wish];
  let compaction;
  let summaries = 0;
  for (let number = 0; number < 40; number++) {
    history.push(...(turn(number, 200 + ((number * 397) % 1500)) as any));
    let outcome = await step({ history, compaction });
    if (outcome.kind === "compacted") {
      summaries++;
      compaction = outcome;
      outcome = await step({ history, compaction });
    }
    expect(outcome.kind).toBe("reply");
  }

  expect(summaries).toBeGreaterThan(2);
  expect(summaries).toBeLessThan(10);
});

test("a latest input that cannot fit is a context-limit failure, with no request made", async () => {
  const outcome = await step({ history: [wish, ...turns(3), { ...wish, text: "word ".repeat(4000) }] });

  expect(outcome).toMatchObject({ kind: "context_limit", message: expect.stringContaining("contextTokens") });
  expect(model.requests).toEqual([]);
});

test("results that overflow the context together are cut short, the long ones only", async () => {
  const uses = [9000, 100, 9000].map((size, at) => ({
    id: `use${at}`,
    name: "ops__lookup",
    text: "x".repeat(size),
  }));
  const parts = uses.map(({ id, name }) => ({ type: "tool" as const, id, name, input: {} }));

  const outcome = await step({
    history: [wish, { role: "assistant", parts }, { role: "tool", replies: uses }],
  });

  expect(outcome.kind).toBe("reply");
  expect(model.requests[0]!.messages.slice(-3).map(({ content }) => content.includes("Cut short"))).toEqual([
    true,
    false,
    true,
  ]);
});

test("a context that is smaller than configured is found out from the provider", async () => {
  const tooLong = { error: { status: 400, message: "This model's maximum context length is 1500 tokens." } };
  model.script = (request, index) => (request.text.length > 6000 ? tooLong : answer(request, index));
  const roomy = stepper(model.config);
  const history = [wish, ...turns(14)];

  const compaction = await roomy({ history });

  expect(compaction.kind).toBe("compacted");
  expect(await roomy({ history, compaction })).toMatchObject({ kind: "reply" });
  expect(await roomy({ history: [wish, ...turn(0, 9000)] })).toMatchObject({ kind: "context_limit" });
});

test("text that is denser than estimated is summarised sooner", async () => {
  model.script = (request) => ({
    text: "Fine.",
    usage: { prompt_tokens: request.text.length >> 1, completion_tokens: 1 },
  });
  const history = [{ ...wish }, ...turns(8)];

  expect([(await step({ history })).kind, (await step({ history })).kind]).toEqual(["reply", "compacted"]);
});

test("a failed summary replaces nothing", async () => {
  model.script = () => ({ error: { status: 503 } });

  expect(await step({ history: [wish, ...turns(20)] })).toMatchObject({ kind: "error" });
});
