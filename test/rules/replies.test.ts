import { describe, expect, test } from "vitest";
import type { Part } from "../../engine/rules/state.js";
import { wakeAt } from "../../engine/rules/wake.js";
import { entryMessages } from "../../views/thread/entries.js";
import { agent, call, finish, initiator, review, say, use, World } from "./world.js";

const MINUTE = 60_000;
const usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, cost: 0 };
const alone = (options = {}, more = {}) => new World({ tasks: { work: agent(options) }, ...more });
const notices = ({ state }: World) =>
  [...state.entries.values()].flatMap((entry) => (entry.kind === "notice" ? entry.text : []));
const thread = ({ state }: World) =>
  JSON.stringify(
    [...state.entries.values()].map((entry) =>
      entryMessages(state, entry, { thread: () => undefined } as any),
    ),
  );

function fail(world: World, more: object = { isBusy: true }) {
  const outcome = { kind: "error" as const, message: "The model is busy.", usage, ...more };
  world.send({ type: "step_ended", step: world.stepping[0]!.step!.id, outcome });
}

function replyWith(world: World, parts: Part[], more: object) {
  const outcome = {
    kind: "reply" as const,
    parts,
    finishReason: "stop",
    builtinResults: {},
    usage: { ...usage, inputTokens: 100 },
    ...more,
  };
  world.send({ type: "step_ended", step: world.stepping[0]!.step!.id, outcome });
}

describe("a busy provider", () => {
  test("is tried for 15 minutes, with one line in the thread, and at no cost in time or turns", () => {
    const world = alone({}, { limits: { timeout: "30s", modelTurns: 1 } });
    const began = world.now;
    while (world.status === "running") {
      if (!world.stepping.length) world.pass();
      world.now += 5000;
      fail(world);
      if (world.state.steps.size === 5) world.crash();
    }

    expect(world.open).toMatchObject([
      { kind: "stall", reason: expect.stringContaining("lasted 15 minutes") },
    ]);
    expect(Math.floor((world.now - began) / MINUTE)).toBeOneOf([15, 16]);
    expect(notices(world)).toEqual([
      expect.stringMatching(/^The model is busy\. The run keeps trying for 15 minutes/),
    ]);
    world.answer(initiator, "resume");
    fail(world);
    world.pass();
    world.reply(finish());
    expect(world.status).toBe("completed");
  });

  test("is tried again within a second, unannounced, and no sooner than it says", () => {
    const world = alone();
    fail(world);
    expect(wakeAt(world.state)! - world.now).toBeLessThanOrEqual(1000);
    expect(notices(world)).toEqual([]);

    world.pass();
    fail(world, { isBusy: true, retryAfter: 10 * MINUTE });
    expect(Math.floor((wakeAt(world.state)! - world.now) / MINUTE)).toBe(10);
    expect(notices(world)).toHaveLength(1);
  });

  test("is not given up for the time that a run waited its turn", () => {
    const world = alone();
    fail(world);
    world.overrides = { freePlaces: () => 0 };
    world.pass();
    world.now += 20 * MINUTE;
    world.overrides = {};
    world.send({ type: "tick" });
    fail(world);
    expect([world.status, world.open]).toEqual(["running", []]);
  });

  test("does not get runs that failed together back together", () => {
    const pauses = ["a", "b", "c", "d"].map((id) => {
      const world = alone();
      Object.assign(world.state, { id });
      fail(world);
      return wakeAt(world.state);
    });

    expect(new Set(pauses).size).toBe(4);
  });

  test("has 15 new minutes after a reply, and uses up no tries of other errors", () => {
    const world = alone();
    fail(world);
    world.pass(14 * MINUTE);
    world.reply(use("list_tasks"));
    for (const isBusy of [true, true, true, true, false]) {
      fail(world, { isBusy });
      world.pass(2 * MINUTE);
    }

    expect(world.stepping).toHaveLength(1);
  });
});

describe("a reply at the output limit", () => {
  const cut = (world: World, parts: Part[]) => replyWith(world, parts, { finishReason: "length" });

  test("says so to reader and model, and the call that it ended in is not made", () => {
    const world = alone({ tools: ["ops.lookup"] });

    cut(world, [say("So far"), use("ops__lookup", '{"target":"db"}')]);

    expect(world.sent).toEqual([]);
    expect(notices(world)).toEqual([expect.stringMatching(/cut off.*maxOutputTokens under models\.default/)]);
    expect(world.prompt().history.at(-1)).toMatchObject({
      role: "user",
      text: expect.stringContaining("cut off"),
    });
  });

  test("says so to the agent that delegated the work", () => {
    const agents = { front: { prompt: "Lead.", delegates: ["helper"] }, helper: { prompt: "Help." } };
    const world = alone({ use: "front" }, { agents });
    world.reply(use("delegate", { agent: "helper", message: "Look." }));

    cut(world, [say("The hosts are a, b")]);

    expect(world.heard()).toContain("a, b\\n\\n[Cut off at the output limit.]");
  });
});

describe("two empty replies", () => {
  const thought: Part = { type: "reasoning", text: "Hm." };

  test.each([{}, { interactive: true }])("stall an agent with %j, and say why", (options) => {
    const world = alone(options);
    world.reply([]);
    world.reply([thought, say(" ")]);

    expect(world.open).toMatchObject([
      { kind: "stall", reason: expect.stringContaining("two empty replies") },
    ]);
    world.answer(initiator, "resume");
    replyWith(world, [thought], { finishReason: "length" });
    expect(world.open).toMatchObject([{ kind: "stall", reason: expect.stringContaining("maxOutputTokens") }]);
  });

  test("end a consultation's try, and say why", () => {
    const world = new World({
      tasks: { check: review(), apply: call("apply", { target: "db" }, { needs: ["check"] }) },
    });
    world.write(initiator, "Why?");
    world.reply([thought]);
    world.reply([thought]);

    expect([world.stepping, notices(world).at(-1)]).toEqual([
      [],
      expect.stringContaining("two empty replies"),
    ]);
  });
});

describe("what people must read", () => {
  test("in a note before a call is in the thread, and reasoning is not", () => {
    const world = alone();

    world.reply([
      { type: "reasoning", text: "Private." },
      { type: "reasoning", text: "I will list them.", isNote: true },
      use("list_tasks"),
    ]);

    expect(thread(world)).toContain("I will list them.");
    expect(thread(world)).not.toContain("Private.");
  });

  test("about a call is asked for where a person decides, is on the card, and never reaches the tool", () => {
    const world = alone({ tools: ["ops.lookup", "ops.apply"] });
    const [read, write] = world.prompt().offers.map(({ inputSchema }) => inputSchema.required);
    expect([read, write]).toEqual([["target"], ["target", "threadrun_reason"]]);

    world.reply(use("ops__apply", { target: "db", threadrun_reason: "The disk is full." }));
    expect(thread(world)).toContain("The disk is full.");
    world.answer(initiator, "approve");

    expect(world.sent).toMatchObject([{ tool: "ops.apply" }]);
    expect(world.sent[0]!.args).toEqual({ target: "db" });
  });

  test("about a question is on its card", () => {
    const world = alone();

    world.reply(use("ask", { question: "Is this right?", draft: "We are down until noon." }));

    expect(thread(world)).toMatch(/Is this right\?.*We are down until noon\./);
  });
});

test.each([
  [
    { limits: { cost: 1 } },
    [expect.stringMatching(/^No price is known for the model "default", so this run's cost limit/)],
  ],
  [{}, []],
])("a model without a price, under %j, is named once if a budget needs one", (limits, expected) => {
  const world = alone({}, limits);

  for (const part of [use("list_tasks"), finish()]) replyWith(world, [part], { isUnpriced: true });

  expect(notices(world)).toEqual(expected);
});
