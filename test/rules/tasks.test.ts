import { expect, test } from "vitest";
import { admin, approver, call, initiator, outsider, review, World } from "./world.js";

const write = (task = {}) => call("apply", { target: "db" }, task);
const read = (task = {}) => call("lookup", { target: "db" }, task);
const tidy = { tidy: call("revoke", { target: "${{ run.outcome }}" }) };

test("one commit records a result and starts what follows", () => {
  const world = new World({
    tasks: { a: read(), b: call("apply", { target: "${{ tasks.a.output.state }}" }, { needs: ["a"] }) },
  });
  world.endCall();
  expect([world.log.length, world.sent.at(-1)!.args]).toEqual([2, { target: "healthy" }]);
});

test("a failure skips its dependents, and other branches finish first", () => {
  const world = new World({
    tasks: { a: write(), b: write({ needs: ["a"] }), c: write({ needs: ["b"] }), aside: read() },
  });
  world.endCall({ kind: "error", text: "no" });
  expect([world.status, world.tasks]).toEqual([
    "running",
    { a: "failed", b: "skipped", c: "skipped", aside: "in_progress" },
  ]);
  world.endCall();
  expect(world.status).toBe("failed");
});

test("a task skipped by its if, or an optional one that fails, holds nothing back", () => {
  const world = new World({
    tasks: { a: write({ if: "false" }), b: read({ optional: true }), c: { say: "Hi", needs: ["a", "b"] } },
  });
  world.endCall({ kind: "error", text: "no" });
  expect([world.status, world.tasks.c]).toEqual(["completed", "completed"]);
});

test("an optional task is no way around a rejection", () => {
  const world = new World({
    tasks: { a: review(), b: read({ needs: ["a"], optional: true }), c: write({ needs: ["b"] }) },
  });
  world.answer(approver, "reject");
  expect([world.status, world.sent]).toEqual(["rejected", []]);
});

test("after and if make a route for rejection, which can read the comment", () => {
  const route = call(
    "apply",
    { target: "${{ tasks.a.output.comment }}" },
    { after: ["a"], if: "tasks.a.status == 'failed'" },
  );
  const world = new World({ tasks: { a: review(), route } });
  expect(world.open[0]).toMatchObject({ permits: [] });
  world.answer(approver, { type: "reject", comment: "Not today" });
  expect(world.sent[0]!.args).toEqual({ target: "Not today" });
});

test("an expression that cannot be evaluated fails its task", () => {
  const world = new World({
    tasks: { a: read(), b: write({ needs: ["a"], if: "tasks.a.output.missing > 1" }) },
  });
  world.endCall();
  expect([world.status, world.state.tasks.get("b")!.failure?.kind]).toEqual(["failed", "expression"]);
});

test("a missed check says what the result held, or lacked", () => {
  const failureOn = (output: any) => {
    const world = new World({ tasks: { a: read({ check: "output.errors.rate < 0.01" }) } });
    world.endCall({ kind: "result", output });
    return world.state.tasks.get("a")!.failure;
  };
  const missed = "The result does not meet its check: expected that errors.rate is below 0.01";

  expect(failureOn({ errors: { rate: 0.2 } })).toEqual({
    kind: "check",
    message: `${missed}, but errors.rate is 0.2.`,
  });
  expect(failureOn({})).toEqual({ kind: "expression", message: `${missed}, but errors.rate is missing.` });
});

test("retries repeat an error, and a read that missed its check, but not such a write", () => {
  for (const [task, sends] of [
    [read, 3],
    [write, 2],
  ] as const) {
    const world = new World({ tasks: { a: task({ retries: 2, check: "output.state == 'other'" }) } });
    world.endCall({ kind: "error", text: "no" });
    while (world.status === "running") {
      world.pass();
      world.endCall();
    }
    expect([world.status, world.sent.length]).toEqual(["failed", sends]);
  }
});

test("a call that never left is tried again without retries, then fails with the cause", () => {
  const world = new World({ tasks: { a: write() } });
  for (let tries = 0; tries < 3; tries++) {
    if (tries) world.pass();
    world.endCall({ kind: "unsent", text: "The server is down." });
  }
  expect(world.state.tasks.get("a")!.failure?.message).toContain("The server is down.");
});

test("a write of unknown outcome waits for a person, whatever its retries", () => {
  const world = new World({
    tasks: {
      a: write({ retries: 3 }),
      b: call("lookup", { target: "${{ tasks.a.output.id }}" }, { needs: ["a"] }),
    },
  });
  world.crash();
  expect([world.status, world.sent.length]).toEqual(["needs_recovery", 1]);
  expect(world.answer(approver, "happened")).toMatchObject({ code: "forbidden" });
  expect(world.answer(admin, "happened")).toMatchObject({ fields: { output: expect.any(String) } });
  world.answer(admin, { type: "happened", output: { id: "7" } });
  expect(world.sent.at(-1)!.args).toEqual({ target: "7" });
});

test("a late answer settles what was unknown, and a withheld call simply goes", () => {
  for (const [command, status, sends] of [
    [{ type: "call_ended", outcome: { kind: "result", output: {} } }, "completed", 1],
    [{ type: "call_ended", outcome: { kind: "withheld" } }, "running", 2],
  ] as const) {
    const world = new World({ tasks: { a: write() } });
    world.crash();
    world.send({ ...command, call: "c1", attempt: 1 });
    expect([world.status, world.sent.length, world.open]).toEqual([status, sends, []]);
  }
});

test("reads and idempotent calls are sent again after a crash", () => {
  const world = new World({ tasks: { a: read(), b: call("revoke", { target: "db" }) } });
  world.crash();
  expect([world.status, world.sent.length]).toEqual(["running", 4]);
});

test("cancel hears out a write in flight before finally runs", () => {
  const world = new World({ tasks: { a: write(), b: review() }, finally: tidy });
  expect(world.act(outsider, { type: "cancel" }).ok).toBe(false);
  world.act(initiator, { type: "cancel" });
  expect([world.open, world.sent.length]).toEqual([[], 1]);
  world.endCall();
  world.endCall();
  expect([world.status, world.tasks.a, world.sent[1]!.args]).toEqual([
    "canceled",
    "completed",
    { target: "canceled" },
  ]);
});

test("finally needs no person when a write's outcome is unknown, and no pause or queue holds it", () => {
  const world = new World({
    tasks: { a: write() },
    finally: { tidy: { ...tidy.tidy, if: "tasks.a.attempted" } },
  });
  world.crash();
  world.overrides = { isPaused: true, hasRoom: false };
  world.act(admin, { type: "cancel" });
  world.endCall();
  expect([world.status, world.state.calls.get("c1")!.status]).toEqual(["canceled", "unknown"]);
});

test("a finally task that keeps failing fails the run after ten retries", () => {
  const world = new World({ tasks: { a: { say: "Hi" } }, finally: tidy });
  while (world.status === "running") {
    if (world.flying.length) world.endCall({ kind: "error", text: "no" });
    else world.pass();
  }
  expect([world.status, world.sent.length]).toEqual(["failed", 11]);
});

test("a pause holds writes and lets reads go", () => {
  const world = new World({ tasks: { a: review(), b: write({ needs: ["a"] }), c: read({ needs: ["a"] }) } });
  world.overrides = { isPaused: true };
  world.answer(approver, "approve");
  world.endCall();
  expect([world.status, world.sent.map(({ task }) => task)]).toEqual(["queued", ["c"]]);
  world.overrides = {};
  world.pass(0);
  expect(world.sent.length).toBe(2);
});

test("a message does not end a wait, and Resume now does only with wakeEarly", () => {
  for (const wakeEarly of [false, true]) {
    const world = new World({ tasks: { a: { wait: { for: "3 days", wakeEarly } } } });
    expect(world.write(initiator, "Go")).toMatchObject({
      note: expect.stringContaining("Waiting for the time"),
    });
    world.answer(initiator, "resume");
    expect(world.status).toBe(wakeEarly ? "completed" : "scheduled");
  }
});

test("a deadline ends the run, and a click that comes before its late wake-up changes nothing", () => {
  const world = new World({ limits: { deadline: "1h" }, tasks: { a: review(), b: write({ needs: ["a"] }) } });
  world.now += 3600_000;
  expect(world.answer(approver, "approve").ok).toBe(false);
  expect([world.status, world.sent]).toEqual(["timed_out", []]);
});

test("a private run does nothing until it has its channel, and nothing at all without one", () => {
  const world = new World({ audience: "participants", tasks: { a: write() }, finally: tidy });
  expect(world.status).toBe("queued");
  world.send({ type: "unplaceable", reason: "Slack refused." });
  expect([world.status, world.state.isUnstarted, world.sent]).toEqual(["failed", true, []]);
});

test("a private run that is canceled before it has its channel still runs finally", () => {
  const world = new World({ audience: "participants", tasks: { a: write() }, finally: { tidy: write() } });
  world.act(initiator, { type: "cancel" });
  world.endCall();
  expect([world.status, world.sent.map(({ task }) => task)]).toEqual(["canceled", ["tidy"]]);
});

test("a title is worked out from the inputs when the run starts, and never again", () => {
  const tasks = { a: { title: "Deploy ${{ inputs.service }}", say: "Done." } };
  const inputs = { service: "${{ run.id }}" };
  const world = new World({ inputs: { service: { type: "string" } }, tasks }, { inputs });
  expect(world.refolded().tasks.get("a")!.definition.title).toBe("Deploy ${{ run.id }}");
});

test.each([
  ["one\n\ntwo ", "one two"],
  [" ", "a"],
  [`x${"🚀".repeat(300)}`, `x${"🚀".repeat(199)}`],
])("a title from the inputs is one line of whole characters: %#", (name, title) => {
  const tasks = { a: { title: "${{ inputs.name }}", say: "Done." } };
  const world = new World(
    { inputs: { name: { type: "string", optional: true } }, tasks },
    { inputs: { name } },
  );
  expect(world.state.tasks.get("a")!.definition.title).toBe(title);
});

test("a wait takes its time zone from an expression, which check reads", () => {
  const tasks = { a: { wait: { until: "2027-01-05 09:00", timezone: "${{ inputs.zone }}" } } };
  const waitIn = (zone: string) =>
    new World({ inputs: { zone: { type: "string" } }, tasks }, { inputs: { zone } });
  expect(waitIn("Asia/Tokyo").open[0]!.deadline).toBe(Date.UTC(2027, 0, 5));
  expect(waitIn("Tokyo").state.tasks.get("a")!.failure!.message).toContain("not a time zone");
  expect(() => new World({ tasks })).toThrow(/zone/);
});

test("retries give a worker's task out again after an error, and never after a missed check", () => {
  const fix = { worker: { pool: "coding", prompt: "Fix it." }, check: "output.isGreen", retries: 5 };
  const mocks = { "task:fix": [{ error: "Crashed." }, { result: { isGreen: false } }] };
  const world = new World({ tasks: { fix } }, { test: { mocks } });
  world.pass();
  expect(world.state.tasks.get("fix")).toMatchObject({ status: "failed", retries: 1 });
});

test("an unreachable server fails a call task with the cause", () => {
  const world = new World({ tasks: { a: call("dead", { target: "db" }) } });
  expect(world.state.tasks.get("a")!.failure).toEqual({
    kind: "unavailable",
    message: "The server does not answer.",
  });
});
