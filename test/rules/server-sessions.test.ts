import { describe, expect, test } from "vitest";
import { sessionOrderOf } from "../../engine/rules/orders.js";
import { waitingFor } from "../../engine/rules/status.js";
import { requestCard } from "../../views/thread/request.js";
import { resultMessage } from "../../views/thread/result.js";
import { admin, agent, approver, call, finish, initiator, review, use, World } from "./world.js";

const start = (file: object) => {
  const world = new World(file, { hasSessions: true });
  if (world.opening) world.openSession();
  return world;
};

/** Tasks that run one after the other, then an approval, then the write `last`. */
function chain(calls: [tool: string, target: string][], more = {}) {
  const tasks: Record<string, object> = {};
  for (const [index, [tool, target]] of calls.entries())
    tasks[`t${index}`] = call(tool, { target }, index ? { needs: [`t${index - 1}`] } : {});
  tasks.review = review({}, { needs: [`t${calls.length - 1}`] });
  tasks.last = call("apply", { target: "last" }, { needs: ["review"] });
  const world = start({ tasks, ...more });
  while (world.flying.length) world.endCall();
  return world;
}

function repeated(world: World) {
  const request = world.log
    .flatMap(({ events }) => events)
    .findLast(({ type }) => type === "server_session_requested");
  return sessionOrderOf(world.state, request as any).reads.map(({ args }) => args.target);
}

const targets = (world: World) => world.sent.map(({ args }) => args.target);
const reads = (names: string[]) => names.map((name): [string, string] => ["lookup", name]);
const many = (length: number, name: (index: number) => string) =>
  Array.from({ length }, (_, index) => name(index));

describe("a lost session that saw only reads", () => {
  test("is rebuilt with them in order, repeats included, and nobody is asked", () => {
    const world = chain(reads(["a", "next", "next", "a"]));
    world.crash();
    world.answer(approver, "approve");
    expect([repeated(world), world.flying]).toEqual([["a", "next", "next", "a"], []]);
    world.openSession();
    expect([world.flying[0]!.task, world.open]).toEqual(["last", []]);
  });

  test("keeps the last of equal reads once there are over 100", () => {
    const world = chain(reads([...many(120, (index) => (index % 2 ? "b" : "a")), "a"]));
    world.loseSession();
    world.answer(approver, "approve");
    expect(repeated(world)).toEqual(["b", "a"]);
  });

  test.each([
    [100, "running"],
    [101, "needs_recovery"],
  ])("with %i different ones leaves the run %s", (length, status) => {
    const world = chain(reads(many(length, String)));
    world.loseSession();
    world.answer(approver, "approve");
    expect(world.status).toBe(status);
  });

  test("leaves out a read's failed tries if the next one succeeded, and no other failed read", () => {
    const world = start({
      tasks: {
        flaky: call("lookup", { target: "flaky" }, { retries: 1 }),
        missing: call("lookup", { target: "missing" }, { needs: ["flaky"], optional: true }),
        review: review({}, { needs: ["missing"] }),
        last: call("apply", { target: "last" }, { needs: ["review"] }),
      },
    });
    world.endCall({ kind: "error", text: "Busy." });
    world.pass();
    world.endCall();
    world.endCall({ kind: "error", text: "Not found." });
    world.crash();
    world.answer(approver, "approve");
    expect([targets(world), repeated(world)]).toEqual([
      ["flaky", "flaky", "missing"],
      ["flaky", "missing"],
    ]);
  });

  test("holds the write if a read now goes otherwise", () => {
    const world = chain(reads(["a"]));
    world.loseSession();
    world.answer(approver, "approve");
    world.openSession({ kind: "open", isRebuilt: false });
    expect([world.status, targets(world)]).toEqual(["needs_recovery", ["a"]]);
  });

  test("is rebuilt for an idempotent write that was in it when it was lost", () => {
    const tasks = {
      read: call("lookup", { target: "a" }),
      write: call("revoke", { target: "b" }, { needs: ["read"] }),
    };
    const world = start({ tasks });
    world.endCall();
    world.crash();
    expect(repeated(world)).toEqual(["a"]);
    world.openSession();
    expect([targets(world), world.open]).toEqual([["a", "b", "b"], []]);
  });
});

describe("a lost session that saw a write", () => {
  function lost(more = {}) {
    const world = chain([["apply", "select"]], more);
    world.crash();
    world.answer(approver, "approve");
    return world;
  }

  test("holds the next one until the initiator or an admin sends it anyway", () => {
    const world = lost();
    expect([world.status, targets(world)]).toEqual(["needs_recovery", ["select"]]);
    expect(waitingFor(world.state)).toContain('session with "ops" was lost');
    expect(world.answer(approver, "send_anyway")).toMatchObject({ code: "forbidden" });
    expect(world.answer(admin, "happened")).toMatchObject({ code: "invalid" });
    world.answer(admin, "send_anyway");
    expect(repeated(world)).toEqual([]);
    world.openSession();
    world.endCall();
    expect([world.status, targets(world)]).toEqual(["completed", ["select", "last"]]);
  });

  test("Fail task sends nothing, and finally goes into a fresh session and says so", () => {
    const world = lost({ finally: { tidy: call("apply", { target: "tidy" }) } });
    world.answer(initiator, "fail");
    world.openSession();
    world.endCall();
    expect([world.status, targets(world), world.open]).toEqual(["failed", ["select", "tidy"], []]);
    expect(world.state.tasks.get("last")).toMatchObject({
      attempted: false,
      failure: { kind: "lost_session" },
    });
    expect(JSON.stringify(resultMessage(world.state).blocks)).toContain("done, but in a fresh session");
  });

  test("asks once for writes that wait side by side, and lets a read go meanwhile", () => {
    const after = { needs: ["review"] };
    const world = start({
      tasks: {
        select: call("apply", { target: "select" }),
        review: review({}, { needs: ["select"] }),
        one: call("apply", { target: "one" }, after),
        two: call("apply", { target: "two" }, after),
        read: call("lookup", { target: "read" }, after),
      },
    });
    world.endCall();
    world.loseSession();
    world.answer(approver, "approve");
    world.openSession();
    expect([world.open.length, targets(world)]).toEqual([1, ["select", "read"]]);
    world.answer(initiator, "send_anyway");
    expect([world.open, targets(world)]).toEqual([[], ["select", "read", "one", "two"]]);
  });

  test("is asked about once, on the card of the write that was in it", () => {
    const tasks = {
      one: call("apply", { target: "one" }),
      two: call("apply", { target: "two" }, { needs: ["one"] }),
    };
    const world = start({ tasks });
    world.crash();
    expect(world.open).toMatchObject([{ kind: "recovery", lostSession: "ops" }]);
    world.answer(initiator, "happened");
    world.openSession();
    expect([world.open, targets(world)]).toEqual([[], ["one", "two"]]);
  });

  test("still asks whether an idempotent write happened, if it is then not sent again", () => {
    const tasks = {
      one: call("apply", { target: "one" }),
      two: call("revoke", { target: "two" }, { needs: ["one"] }),
    };
    const world = start({ tasks });
    world.endCall();
    world.crash();
    expect(world.open).toMatchObject([{ isHeld: true }]);
    world.answer(initiator, "fail");
    expect(world.open).toMatchObject([{ kind: "recovery", isAfterTask: true }]);
  });
});

describe("an approval's card", () => {
  const warns = (world: World, request = world.open[0]!) =>
    JSON.stringify(requestCard(world.state, request)).includes("session with `ops` was lost");
  const select = call("apply", { target: "select" });
  const clear = call("apply", { target: "clear" }, { needs: ["review"] });

  test("warns of a loss that someone else has accepted, and keeps the warning once decided", () => {
    const world = start({ tasks: { select, review: review({}, { needs: ["select"] }), clear } });
    world.crash();
    world.answer(initiator, "happened");
    const [approval] = world.open;
    expect([approval!.kind, warns(world)]).toEqual(["approval", true]);
    world.pass(1000);
    world.answer(approver, "approve");
    expect(warns(world, approval)).toBe(true);
  });

  test("is redrawn with the warning if the session is lost while it is open", () => {
    const world = chain([["apply", "select"]]);
    expect(warns(world)).toBe(false);
    world.loseSession();
    const { changed } = world.state.entries.get(world.open[0]!.id)!;
    expect([warns(world), changed]).toEqual([true, world.state.position]);
  });

  test("warns when it asks to send a call again into a fresh session", () => {
    const world = chain([["apply", "select"]]);
    const [first] = world.open;
    world.answer(approver, "approve");
    world.crash(1000);
    world.answer(initiator, "resend");
    expect([warns(world, first), warns(world)]).toEqual([false, true]);
  });

  test("says nothing of a session that reads can rebuild", () => {
    const world = chain(reads(["a"]));
    world.loseSession();
    expect(warns(world)).toBe(false);
  });
});

describe("an agent whose session was lost", () => {
  const work = agent({ tools: [{ tool: "ops.apply", approval: "none" }] });
  const applying = (target: string) => use("ops__apply", { target });

  function toldOfLoss(world: World) {
    world.loseSession();
    world.reply([applying("one"), applying("two")]);
    expect(world.heard().match(/may set up again/g)).toHaveLength(2);
    world.reply(applying("again"));
    world.openSession();
    world.endCall();
    world.reply(finish());
  }

  test("is told in place of all the writes of that reply, and may propose them again", () => {
    const world = start({ tasks: { work, last: call("apply", { target: "last" }, { needs: ["work"] }) } });
    world.reply(applying("select"));
    world.openSession();
    world.endCall();
    toldOfLoss(world);
    expect([world.open, targets(world)]).toEqual([[], ["select", "again", "last"]]);
  });

  test("does not vouch for what a task had set up", () => {
    const world = start({
      tasks: {
        select: call("apply", { target: "select" }),
        work: { ...work, needs: ["select"] },
        last: call("apply", { target: "last" }, { needs: ["work"] }),
      },
    });
    world.endCall();
    toldOfLoss(world);
    expect([world.status, targets(world)]).toEqual(["needs_recovery", ["select", "again"]]);
  });

  test("is told before anyone is asked to confirm its write", () => {
    const world = start({
      tasks: {
        select: call("apply", { target: "select" }),
        work: agent({ tools: ["ops.apply"] }, { needs: ["select"] }),
      },
    });
    world.endCall();
    world.loseSession();
    world.reply(applying("one"));
    expect([world.open, world.heard()]).toEqual([[], expect.stringContaining("may set up again")]);
  });
});

test("a call waits for the process that has its session", () => {
  const world = chain([["apply", "select"]]);
  world.overrides = { process: "another", isLost: () => false };
  world.answer(approver, "approve");
  expect([world.state.hold?.reason, world.flying]).toEqual(["server", []]);
  world.overrides = {};
  world.pass(0);
  expect(world.flying).toMatchObject([{ process: "process-1", serverSession: "ops/1" }]);
});

test("a call that may ask questions is alone in the session", () => {
  const asking = { call: { tool: "ops.apply", with: { target: "asks" }, elicits: true } };
  const world = start({
    tasks: {
      asking,
      first: call("lookup", { target: "first" }),
      review: review(),
      next: call("lookup", { target: "next" }, { needs: ["review"] }),
    },
  });
  world.answer(
    initiator,
    "resume",
    world.open.find(({ kind }) => kind === "presence"),
  );
  expect(targets(world)).toEqual(["first"]);
  world.endCall();
  world.answer(approver, "approve");
  expect(targets(world)).toEqual(["first", "asks"]);
  world.endCall();
  expect(targets(world)).toEqual(["first", "asks", "next"]);
});

test("a session that cannot be opened is tried three times, and then fails the call", () => {
  const world = new World({ tasks: { write: call("apply", { target: "a" }) } }, { hasSessions: true });
  for (let tries = 1; tries <= 3; tries++) {
    world.openSession({ kind: "failed", text: "It did not start." });
    if (tries < 3) world.pass();
  }
  expect([world.status, world.state.tasks.get("write")!.failure!.message]).toEqual([
    "failed",
    "ops.apply: It did not start.",
  ]);
});

test("calls that were made before runs had sessions hold nothing up", () => {
  const world = new World({
    tasks: {
      select: call("apply", { target: "select" }),
      review: review({}, { needs: ["select"] }),
      last: call("apply", { target: "last" }, { needs: ["review"] }),
    },
  });
  world.endCall();
  world.overrides = { hasSessions: () => true };
  world.crash();
  world.answer(approver, "approve");
  world.openSession();
  expect(targets(world)).toEqual(["select", "last"]);
});
