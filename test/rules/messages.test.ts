// What people and agents say to each other arrives, and never counts as a decision.
import { describe, expect, test } from "vitest";
import { labelsOf, textOf } from "../../playground/index.js";
import { entryMessages } from "../../views/thread/entries.js";
import { requestCard } from "../../views/thread/request.js";
import { runCard, sessionRoots } from "../../views/thread/run-card.js";
import { expectLogHoldsAll, expectNotStuck, expectValidHistories } from "./properties.js";
import { agent, approver, call, finish, initiator, review, say, sre, use, World } from "./world.js";

const alone = (options = {}, more = {}) => new World({ tasks: { work: agent(options) }, ...more });
const gated = () => alone({ tools: ["ops.apply", "ops.lookup"], approval: sre });
const apply = use("ops__apply", { target: "production" });
const usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, cost: 0 };
const noteOf = (result: object) => (result as { note?: string }).note;
const sessionOf = (world: World, id = "main") => world.state.sessions.get(id)!;
const heardBy = (world: World, id = "main") => world.heard(sessionOf(world, id));

const links: any = { thread: (session: string) => `https://slack.test/${session}`, task: () => undefined };
const threadOf = ({ state }: World, session = "main") =>
  [...state.entries.values()]
    .filter((entry) => entry.session === session)
    .flatMap((entry) => entryMessages(state, entry, links).flatMap(({ blocks }) => blocks));

function expectSound(world: World) {
  expectValidHistories(world.state);
  expectLogHoldsAll(world);
  expectNotStuck(world);
}

test("a consultation knows the reply that proposed the call, and what its other calls gave", () => {
  const world = gated();
  world.reply([say("The disk is full."), use("ops__lookup", { target: "disk" }), apply]);
  world.endCall({ kind: "result", output: { free: "0 bytes" } });
  world.write(approver, "Why?");
  expect(heardBy(world, "t1")).toMatch(/The disk is full.*0 bytes.*ops__apply.*production.*Why\?/);
  expectSound(world);
});

describe("what is typed under a card", () => {
  const decisions = {
    approved(world: World) {
      world.answer(approver, "approve");
      if (world.flying.length) world.endCall();
    },
    rejected: (world: World) => world.answer(approver, "reject"),
    expired: (world: World) => world.pass(world.open[0]!.deadline! - world.now),
  };
  const plan = use("request_approval", {
    title: "Apply",
    calls: [{ tool: "ops.apply", with: apply.type === "tool" && apply.input }],
  });
  const proposing = (part: typeof apply) => () => {
    const world = gated();
    world.reply(part);
    return world;
  };
  const subjects = {
    "a call": proposing(apply),
    "a plan": proposing(plan),
    "a task": () => new World({ tasks: { review: review(), work: agent({}, { after: ["review"] }) } }),
  };
  const cases = Object.entries(subjects).flatMap(([subject, begin]) =>
    Object.entries(decisions).map(([outcome, decide]) => ({ subject, begin, outcome, decide })),
  );

  test.for(cases)("about $subject reaches the agent once it is $outcome", ({ begin, outcome, decide }) => {
    const world = begin();
    expect(noteOf(world.write(approver, "Approve"))).toContain("Approve or Reject");
    world.reply(say("I cannot decide."));
    world.write(initiator, "Use staging instead", "t1");
    world.reply(say("I will pass that on."));
    expect([world.status, world.sent]).toEqual(["awaiting_approval", []]);
    world.crash();
    decide(world);
    expect(world.prompt().history.slice(-3)).toMatchObject([
      { text: expect.stringMatching(`approves nothing.*${outcome}`) },
      { text: "Approve", from: { id: approver.id } },
      { text: "Use staging instead", from: { id: initiator.id } },
    ]);
    world.reply(use("list_tasks"));
    expect(world.heard().match(/Use staging/g)).toHaveLength(1);
    expectSound(world);
  });

  test("goes back with the work when changes are requested", () => {
    const world = new World({
      tasks: { work: agent(), review: review({ changes: "work" }, { needs: ["work"] }) },
    });
    world.reply(finish());
    world.write(approver, "The date is wrong");
    world.answer(approver, { type: "changes", comment: "See above" });
    expect(heardBy(world)).toMatch(/See above.*changes requested.*The date is wrong/);
  });

  test("reaches each of the agents that follow, once", () => {
    const next = agent({}, { needs: ["review"] });
    const world = new World({ tasks: { review: review(), left: next, right: { ...next } } });
    world.write(approver, "Mind the index");
    world.answer(approver, "approve");
    for (const session of ["main", "b1"])
      expect(heardBy(world, session).match(/Mind the index/g)).toHaveLength(1);
  });

  test("gets a hint when no model is set", () => {
    const world = new World({ tasks: { review: review() } });
    world.overrides.hasModel = () => false;
    expect(noteOf(world.write(approver, "yes"))).toMatch(/Approve or Reject.*No model/);
    expect([world.status, world.stepping]).toEqual(["awaiting_approval", []]);
  });
});

describe("a card that takes no words", () => {
  const question = {
    message: "Sure?",
    schema: { type: "object", properties: { sure: { type: "boolean" } } },
  };
  const calling = (binding: object, outcome: any) => () => {
    const world = alone({ tools: [{ tool: "ops.apply", approval: "none", ...binding }] });
    if (world.open.length) world.answer(initiator, "resume");
    world.reply(apply);
    world.endCall(outcome);
    return world;
  };
  const cards = {
    "a tool's question": {
      open: calling({ elicits: true }, { kind: "input_required", questions: { first: question } }),
      button: "Answer",
      free(world: World) {
        world.answer(initiator, "decline");
        world.endCall();
      },
    },
    "a recovery": {
      open: calling({}, { kind: "unknown", text: "No answer." }),
      button: "It happened",
      free: (world: World) => world.answer(initiator, "happened"),
    },
    "a stall": {
      open() {
        const world = alone();
        const outcome = { kind: "error", message: "Bad key", isLasting: true, usage } as const;
        world.send({ type: "step_ended", step: "s1", outcome });
        return world;
      },
      button: "Try again",
      free: (world: World) => world.answer(initiator, "resume"),
    },
    "a budget": {
      open() {
        const world = alone({}, { limits: { tokens: 50 } });
        world.reply(use("list_tasks"));
        return world;
      },
      button: "Raise budget",
      free: (world: World) =>
        world.answer({ ...approver, roles: ["admin"] }, { type: "raise", amount: 9000 }),
    },
    "a form task": {
      open: () =>
        new World({
          tasks: {
            ask: { form: { fields: { count: { type: "integer" } } } },
            work: agent({}, { needs: ["ask"] }),
          },
        }),
      button: "Answer",
      free: (world: World) => world.answer(initiator, { type: "values", values: { count: 1 } }),
    },
  };

  test.for(Object.entries(cards))("such as %s names its button, and keeps nothing", ([, card]) => {
    const world = card.open();
    expect(noteOf(world.write(initiator, "hunter2"))).toContain(card.button);
    expect(labelsOf({ blocks: requestCard(world.state, world.open[0]!) } as any)).toContain(card.button);
    expect(textOf(threadOf(world))).not.toContain("is held");
    card.free(world);
    expect(world.heard()).not.toContain("hunter2");
  });
});

describe("a question", () => {
  const asking = (more: object) => {
    const world = alone();
    world.reply(use("ask", { question: "Go on?", ...more }));
    return world;
  };
  const choices = { choices: ["Yes", "No"] };
  const fields = { fields: { count: { type: "integer", default: 3 } } };

  test.for([
    { more: choices, answer: { type: "text", text: "No" }, heard: "No" },
    { more: fields, answer: { type: "values", values: { count: 4 } }, heard: '{"count":4}' },
  ] as const)("stays open through other talk, until it gets $heard", ({ more, answer, heard }) => {
    const world = asking(more);
    expect(noteOf(world.write(initiator, "lunch?"))).toContain("stays open");
    expect([world.open.length, world.stepping]).toEqual([1, []]);
    world.answer(initiator, answer);
    expect(world.prompt().history.slice(-3)).toMatchObject([
      { text: expect.stringContaining("not its answer") },
      { text: "lunch?" },
      { text: heard },
    ]);
  });

  test.for(["yes", " NO. ", "“Yes”", "*yes!*"])("is answered by the typed choice %j", (text) => {
    const world = asking(choices);
    world.write(initiator, text);
    expect(world.prompt().history.at(-1)).toMatchObject({ text });
  });

  test.for([choices, fields])("with %j is answered in other words by a mention", (more) => {
    const world = asking(more);
    const text = "Neither: ask the DBA";
    world.act(initiator, { type: "message", session: "main", text, writtenAt: world.now, isAddressed: true });
    expect(world.prompt().history.at(-1)).toMatchObject({ text });
  });

  test("leaves out a field that was emptied", () => {
    const world = asking(fields);
    world.answer(initiator, { type: "values", values: {} });
    expect(world.prompt().history.at(-1)).toMatchObject({ text: "{}" });
  });

  test.for([use("ask", { question: "Which?" }), use("request_approval", { title: "Plan" })])(
    "by $name waits until a held message is read, however often that happens",
    (part) => {
      const world = alone();
      for (const round of [1, 2, 3, 4, 5]) {
        world.write(initiator, `Use cluster ${round}`);
        world.reply(part);
        expect(world.heard()).toContain(`Use cluster ${round}`);
        world.reply(part);
        world.answer(
          initiator,
          world.open[0]!.kind === "question" ? { type: "text", text: "That" } : "reject",
        );
      }
      expectSound(world);
    },
  );

  test("shows long suggestions whole, under numbers that their buttons have", () => {
    const start = "Roll the release back in every region, keep the database migration as it is, and then ";
    const world = asking({ suggestions: [`${start}tell support`, "Wait", `${start}tell nobody`] });
    const blocks = requestCard(world.state, world.open[0]!, { isInThread: true });
    expect(labelsOf({ blocks } as any).map((label) => label.slice(0, 7))).toEqual([
      "1. Roll",
      "Wait",
      "2. Roll",
    ]);
    expect(textOf(blocks)).toContain(`1. ${start}tell support\n2. ${start}tell nobody`);
  });
});

test("a tool is not sent the default of an optional field that was emptied", () => {
  const world = new World({
    tasks: { open: { call: { ...call("lookup", { target: "a" }).call, elicits: true } } },
  });
  world.answer(initiator, "resume");
  const properties = { branch: { type: "string", default: "main" }, depth: { type: "integer", default: 1 } };
  const first = { message: "Which?", schema: { type: "object", properties, required: ["depth"] } };
  world.endCall({ kind: "input_required", questions: { first } });
  const [asked] = world.open;
  world.answer(initiator, { type: "values", values: {} });
  expect(asked!.outcome!.values).toEqual({ depth: 1 });
});

describe("Stop", () => {
  const unfinished = { s1: "I will drop the table" };

  test("keeps the reply so far for people and model, also across a restart", () => {
    const world = alone();
    world.act(initiator, { type: "stop", unfinished });
    world.crash();
    expect(textOf(threadOf(world))).toMatch(/I will drop the table.*Stopped here/s);
    world.write(initiator, "Don't do that");
    expect(world.prompt().history.slice(-3)).toMatchObject([
      { role: "assistant", parts: [{ text: "I will drop the table" }] },
      { text: expect.stringContaining("initiator pressed Stop") },
      { text: "Don't do that" },
    ]);
    expectSound(world);
  });

  test("is like Cancel run in that", () => {
    const world = alone();
    world.act(initiator, { type: "cancel", unfinished });
    expect([world.status, textOf(threadOf(world))]).toEqual([
      "canceled",
      expect.stringContaining("drop the table"),
    ]);
  });

  test.for([say("Understood."), use("ops__lookup", { target: "a" }), finish()])(
    "lets the agent read a held message, and do nothing about it with %j",
    (part) => {
      const world = gated();
      world.write(initiator, "Leave the table alone");
      world.act(initiator, { type: "stop" });
      expect(world.heard()).toMatch(/Leave the table alone.*pressed Stop/);
      world.reply(part);
      expect([world.status, world.sent, world.stepping]).toEqual(["needs_input", [], []]);
      expectSound(world);
    },
  );

  test("leaves no Stop button on branches, and links those that still wait", () => {
    const world = new World({ tasks: { one: agent(), two: agent(), three: agent() } });
    const cards = () => [runCard(world.state, links), ...sessionRoots(world.state, links)];
    const canStop = () => cards().map((card) => labelsOf(card as any).includes("Stop"));
    expect(canStop()).toEqual([true, true, true]);
    world.act(initiator, { type: "stop" });
    expect(canStop()).toEqual([false, false, false]);
    expect(textOf(cards()[1]!.blocks)).toContain("Stopped");
    world.write(initiator, "Go on", "b1");
    world.write(initiator, "Go on");
    expect(canStop()).toEqual([true, true, false]);
    expect(JSON.stringify(threadOf(world).at(-1))).toMatch(
      /own thread:[^<]*<https:\/\/slack.test\/b2\|Branch 2>"/,
    );
  });

  test("of a delegate, and what is said after it, reach the agent that leads", () => {
    const agents = { lead: { prompt: "Lead.", delegates: ["helper"] }, helper: { prompt: "Help." } };
    const world = alone({ use: "lead" }, { agents });
    world.reply(use("delegate", { agent: "helper", message: "Clean up" }));
    world.act(initiator, { type: "stop" });
    world.write(initiator, "Keep the backups");
    expect(world.heard()).toContain("Keep the backups");
    world.reply(finish());
    expect(heardBy(world)).toMatch(/pressed Stop.*Keep the backups/);
    expectSound(world);
  });
});
