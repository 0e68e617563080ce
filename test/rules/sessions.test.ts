import { expect, test } from "vitest";
import { listedSessions, sessionStatusOf } from "../../engine/rules/status.js";
import { admin, agent, call, finish, initiator, outsider, review, say, use, World } from "./world.js";

const alone = (options = {}, task = {}, more = {}) =>
  new World({ tasks: { work: agent(options, task) }, ...more });
const statuses = ({ state }: World) =>
  listedSessions(state).map((session) => sessionStatusOf(state, session).status);
const usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, cost: 0 };

test("an agent that misses its output may correct itself twice", () => {
  const world = alone({ output: { risk: { type: "string" } } }, { check: "output.risk == 'low'" });
  world.reply(finish());
  expect(world.heard()).toContain("risk is required");
  world.reply(finish({ output: { risk: "high" } }));
  expect(world.heard()).toContain("does not meet its check");
  world.reply(finish({ output: { risk: "high" } }));
  expect(world.status).toBe("failed");
});

test("an agent that only writes text gets one nudge, then waits for a person", () => {
  const world = alone();
  world.reply(say("One"));
  world.reply(say("Two"));
  expect([world.status, statuses(world)]).toEqual(["needs_input", ["waiting_for_input"]]);
  world.write(initiator, "Carry on");
  expect(world.prompt().history.at(-1)).toMatchObject({ text: "Carry on", from: { id: initiator.id } });
});

test("a held message is no answer to a later question, and is heard before the task may end", () => {
  const world = alone();
  world.write(initiator, "Early");
  world.reply(use("ask", { question: "Go on?" }));
  expect(world.heard()).toMatch(/Not asked.*Early/);
  world.reply(use("ask", { question: "Go on?" }));
  expect(world.status).toBe("needs_input");
  world.write(initiator, "Yes");
  expect(world.heard()).toMatch(/Early.*Yes/);
  world.write(initiator, "One more thing");
  world.reply(finish());
  expect(world.heard()).toContain("One more thing");
});

test.for([
  { modelTurns: 50, times: 3 },
  { modelTurns: 3, times: 2 },
])(
  "with $modelTurns turns, messages that keep coming put off a task's end $times times",
  ({ modelTurns, times }) => {
    const world = new World({ limits: { modelTurns }, tasks: { work: agent() } });
    const after = Array.from({ length: times + 1 }, () => {
      world.write(initiator, "Any news?");
      world.reply(finish());
      return world.status;
    });
    expect(after).toEqual([...Array(times).fill("running"), "completed"]);
    expect([...world.state.entries.values()].filter(({ kind }) => kind === "held").at(-1)).toMatchObject({
      state: "unheard",
    });
  },
);

test("a reviewing agent reads a held message before its verdict counts", () => {
  const world = new World({ tasks: { review: { approval: { agent: { prompt: "Review." } } } } });
  world.write(initiator, "Mind the index");
  world.reply(use("give_verdict", { verdict: "approve" }));
  expect(world.status).toBe("running");
  expect(world.heard()).toContain("Mind the index");
});

test("someone who takes no part is told so once, and is never heard", () => {
  const world = alone();
  for (const actor of [outsider, admin])
    expect([world.write(actor, "Psst"), world.write(actor, "Psst")]).toEqual([
      { ok: true, note: expect.any(String) },
      { ok: true },
    ]);
  world.reply(say("Hm"));
  expect(world.heard()).not.toContain("Psst");
});

test("no further call leaves after Stop", () => {
  const world = alone({ tools: ["ops.apply", "ops.lookup"] });
  world.reply([use("ops__lookup", { target: "a" }), use("ops__apply", { target: "b" })]);
  world.act(initiator, { type: "stop" });
  world.endCall();
  expect([world.status, world.sent.length, world.stepping]).toEqual(["needs_input", 1, []]);
});

test("a sleep is ended early by a message", () => {
  const world = alone();
  world.reply(use("sleep", { for: "2h" }));
  expect([world.status, statuses(world)]).toEqual(["scheduled", ["scheduled"]]);
  world.write(initiator, "Wake up");
  expect(world.heard()).toContain("Wake up");
});

test("a lasting model error stalls the run, and Try again continues it", () => {
  const world = alone();
  while (world.status === "running") {
    if (!world.stepping.length) world.pass();
    world.send({
      type: "step_ended",
      step: world.stepping[0]!.step!.id,
      outcome: { kind: "error", message: "Overloaded", usage },
    });
  }
  expect([world.status, statuses(world), world.state.steps.size]).toEqual(["stalled", ["error"], 4]);
  world.answer(initiator, "resume");
  world.reply(finish());
  expect(world.status).toBe("completed");
});

test("an interactive agent's allowances are renewed by each reply, until Finish run", () => {
  const world = alone({ interactive: true }, {}, { limits: { modelTurns: 1 } });
  for (const text of ["One", "Two"]) {
    world.reply(say("Done."));
    world.pass(2 * 3600_000);
    world.write(initiator, text);
  }
  world.reply(say("Done."));
  world.answer(initiator, "finish");
  world.reply(finish());
  expect([world.status, world.state.usage.settled.inputTokens]).toEqual(["completed", 400]);
});

test("the answer to an interactive agent's form renews its allowances like any reply", () => {
  const world = alone({ interactive: true }, {}, { limits: { modelTurns: 1 } });
  world.reply(use("ask", { question: "How many?", fields: { count: { type: "integer" } } }));
  world.answer(initiator, { type: "values", values: { count: 3 } });
  expect(world.prompt().history.at(-1)).toMatchObject({ text: '{"count":3}', from: { id: initiator.id } });
});

test("Finish run is offered under an interactive agent's question too", () => {
  const world = alone({ interactive: true });
  world.reply(use("ask", { question: "Anything else?" }));
  expect(world.answer(initiator, "finish").ok).toBe(true);
  world.reply(finish());
  expect(world.status).toBe("completed");
});

test("an agent that calls finish_task where it is not offered is nudged once, and uses no more turns", () => {
  const reviewing = new World({ tasks: { review: { approval: { agent: { prompt: "Review." } } } } });
  const talking = alone({ interactive: true });
  for (const world of [reviewing, reviewing, talking, talking]) world.reply(finish());
  expect([reviewing.status, talking.status]).toEqual(["stalled", "needs_input"]);
});

test("a consultation uses the model of the session that it copies", () => {
  const world = new World({
    tasks: { plan: agent({ model: "small" }), review: review({}, { needs: ["plan"] }) },
  });
  world.reply(finish());
  world.write(initiator, "Why?");
  expect(world.prompt().model).toBe("small");
});

test("working time counts towards the timeout, and an outage does not", () => {
  const world = alone({}, {}, { limits: { timeout: "10m" } });
  world.crash(3600_000);
  expect(world.status).toBe("running");
  world.pass();
  expect(world.status).toBe("timed_out");
});

test("a task that uses up toolCalls fails, saying so", () => {
  const world = alone({ tools: ["ops.lookup"] }, {}, { limits: { toolCalls: 1 } });
  world.reply([use("ops__lookup", { target: "a" }), use("ops__lookup", { target: "b" })]);
  world.endCall();
  expect([world.sent.length, world.state.tasks.get("work")!.failure?.message]).toEqual([
    1,
    expect.stringContaining("limits.toolCalls"),
  ]);
});

test("branches fork up to the limit, each keeps its line of work, and the join is Main's", () => {
  const more = Object.fromEntries(["c", "d", "e"].map((id) => [id, agent()]));
  const world = new World({
    tasks: {
      a: agent(),
      b: agent(),
      ...more,
      b2: agent({}, { needs: ["b"] }),
      join: agent({}, { needs: ["a", "b2", "c", "d", "e"] }),
    },
  });
  expect(world.stepping.map(({ assignment }) => assignment!.task)).toEqual(["a", "b", "c", "d"]);
  while (world.tasks.join === "pending")
    world.reply(finish({ summary: `Found by ${world.stepping[0]!.assignment!.task}.` }));
  expect([world.stepping[0]!.id, world.state.sessions.size]).toEqual(["main", 4]);
  for (const task of ["a", "b2", "c", "d", "e"]) expect(world.heard()).toContain(`Found by ${task}.`);
});

test("a branch that meets a line with no agent is a join, and Main hears of all that the branch did", () => {
  const world = new World({
    tasks: {
      a: agent(),
      b: agent(),
      report: { say: "Reported", needs: ["b"] },
      aside: { say: "Aside" },
      join: agent({}, { needs: ["report", "aside"] }),
    },
  });
  for (const task of ["a", "b"]) world.reply(finish({ summary: `Found by ${task}.` }));
  expect(world.stepping.map(({ id }) => id)).toEqual(["main"]);
  expect(world.heard()).toContain("Found by b.");
});

test("a task that also needs what its branch came from is no join", () => {
  const world = new World({
    tasks: {
      plan: agent(),
      a: agent({}, { needs: ["plan"] }),
      b: agent({}, { needs: ["plan"] }),
      next: agent({}, { needs: ["plan", "b"] }),
    },
  });
  for (let task = 0; task < 3; task++) world.reply(finish());
  expect(world.stepping.map(({ id }) => id)).toEqual(["b1"]);
});

test("an agent works on without a dead server's tools, and is told why", () => {
  const world = alone({ tools: ["ops.dead", "ops.lookup"] });
  expect(
    world
      .prompt()
      .offers.map(({ name }) => name)
      .filter((name) => name.startsWith("ops")),
  ).toEqual(["ops__lookup"]);
  expect(world.heard()).toContain("The server does not answer.");
});

test("a pinned argument is hidden from the model and cannot be overridden", () => {
  const world = alone({ tools: [{ tool: "ops.lookup", pin: { target: "pinned" } }] });
  expect(JSON.stringify(world.prompt().offers[0])).not.toContain("target");
  world.reply(use("ops__lookup", { target: "other" }));
  expect(world.sent[0]!.args).toEqual({ target: "pinned" });
});

test("an approved plan is among what no summary replaces", () => {
  const world = alone({ tools: ["ops.apply"] });
  const calls = [{ tool: "ops__apply", with: { target: "db-7" } }];
  world.reply(use("request_approval", { title: "Restart", details: "One at a time.", calls }));
  expect(world.answer(initiator, "approve").ok).toBe(true);
  expect(world.prompt().exact).toContain('One at a time.\nops__apply {"target":"db-7"}');
});

test("delegation returns a result and stops at depth three", () => {
  const agents = { a: { prompt: "A", delegates: ["b"] }, b: { prompt: "B", delegates: ["a"] } };
  const world = alone({ use: "a" }, {}, { agents });
  for (const name of ["b", "a", "b", "a"]) world.reply(use("delegate", { agent: name, message: "Help" }));
  expect(world.state.handoffs.map(({ type }) => type)).toEqual([
    "delegation",
    "delegation",
    "delegation",
    "route_error",
  ]);
  for (let depth = 3; depth > 0; depth--) world.reply(finish({ summary: `From depth ${depth}` }));
  expect([world.stepping[0]!.id, world.heard()]).toEqual(["main", expect.stringContaining("From depth 1")]);
});

test("a tool's questions survive a restart, and go back with their answers", () => {
  const world = new World({
    tasks: { open: { call: { ...call("lookup", { target: "vault" }).call, elicits: true } } },
  });
  expect([statuses(world), world.sent]).toEqual([["waiting_for_initiator"], []]);
  world.write(initiator, "Here");
  const question = {
    message: "Sure?",
    schema: { type: "object", properties: { sure: { type: "boolean" } } },
  };
  world.endCall({ kind: "input_required", questions: { first: question }, state: "token" });
  world.crash();
  world.answer(initiator, { type: "values", values: { sure: true } });
  expect(world.flying[0]).toMatchObject({ attempt: 2, questionState: "token" });
});

test("an agent is told the time, and who agreed to its call", () => {
  const world = new World({ tasks: { work: agent({ tools: ["ops.restart"] }) } });
  world.reply(use("ops__restart", { target: "a" }));
  world.answer(initiator, "approve");
  world.endCall();
  expect(world.heard()).toMatch(/It is now 2027-01-04T09:00:00.*Approved by initiator/);
});
