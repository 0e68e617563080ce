import { describe, expect, test } from "vitest";
import { holdsLock, wantedLocks } from "../../engine/rules/locks/holding.js";
import { waitingFor } from "../../engine/rules/status.js";
import { call, initiator, World } from "./world.js";

const apply = (target: string) => call("apply", { target });
const targets = (world: World) => world.sent.map(({ args }) => args.target);
const offer = (world: World, lock: string) => world.send({ type: "lock_offered", lock });

describe("a queued run", () => {
  const queued = (limits = {}) =>
    new World(
      {
        lock: { key: "prod", whenHeld: "queue" },
        limits,
        tasks: { change: apply("change") },
        finally: { tidy: apply("tidy") },
      },
      { origin: { ahead: { count: 2, first: [{ run: "r1", workflow: "deploy", initiator }, "private"] } } },
    );

  test("says who is ahead, and starts no task until it has the lock, however long that takes", () => {
    const world = queued({ timeout: "1m" });
    world.now += 3600_000;
    world.crash();
    expect([world.status, waitingFor(world.state), world.tasks.change]).toEqual([
      "queued",
      'Queued for the lock "prod". 2 runs are ahead: deploy by initiator (run r1), then a private run.',
      "pending",
    ]);
    expect(holdsLock(world.state, "prod")).toBe(false);
    offer(world, "prod");
    world.endCall();
    expect(holdsLock(world.state, "prod")).toBe(true);
    world.endCall();
    expect([targets(world), world.status]).toEqual([["change", "tidy"], "completed"]);
  });

  test("runs no finally if it is canceled, and takes no lock afterwards", () => {
    const world = queued();
    world.act(initiator, { type: "cancel" });
    offer(world, "prod");
    expect([world.status, world.sent, world.tasks.tidy]).toEqual(["canceled", [], "skipped"]);
  });

  test("does not take a lock that comes after its deadline", () => {
    const world = queued({ deadline: "1m" });
    world.now += 60_000;
    offer(world, "prod");
    expect([world.status, world.sent]).toEqual(["timed_out", []]);
  });
});

describe("an inner workflow's lock", () => {
  const inputs = { key: { type: "string" } };
  const inner = {
    inputs,
    lock: "${{ inputs.key }}",
    tasks: { change: apply("change") },
    finally: { tidy: apply("tidy") },
  };
  const part = (key: string, name = "inner") => ({ workflow: { name, inputs: { key } } });
  const nested = (file: object, options = {}) => new World(file, { others: { inner }, ...options });
  const thenMore = { tasks: { part: part("db"), more: { ...apply("more"), needs: ["part"] } } };

  test("is held from before its tasks until its finally has ended", () => {
    const world = nested(thenMore);
    world.crash();
    expect([wantedLocks(world.state), world.sent]).toEqual([["db"], []]);
    offer(world, "db");
    world.endCall();
    expect([targets(world), holdsLock(world.state, "db")]).toEqual([["change", "tidy"], true]);
    world.endCall();
    expect([targets(world).at(-1), holdsLock(world.state, "db")]).toEqual(["more", false]);
  });

  test("that another run holds fails the task, with no inner finally", () => {
    const world = nested(thenMore);
    world.send({ type: "lock_refused", lock: "db", holder: "private" });
    expect([world.status, world.sent, world.state.tasks.get("part")?.failure]).toEqual([
      "failed",
      [],
      { kind: "locked", message: expect.stringContaining('holds the lock "db": a private run') },
    ]);
  });

  test("is not asked for if it is the run's own, and stays held afterwards", () => {
    const world = nested({ lock: "db", ...thenMore });
    world.endCall();
    world.endCall();
    expect([targets(world), holdsLock(world.state, "db")]).toEqual([["change", "tidy", "more"], true]);
  });

  test.each([undefined, "db"])("lets parallel items work one at a time, with the run's lock %s", (lock) => {
    const each = { in: ["a", "b"], parallel: 2, tasks: { part: part("db") } };
    const world = nested({ lock, tasks: { all: { each } } });
    offer(world, "db");
    for (let calls = 0; calls < 4; calls++) {
      expect(world.flying).toHaveLength(1);
      world.endCall();
    }
    expect([targets(world), world.status]).toEqual([["change", "tidy", "change", "tidy"], "completed"]);
  });

  test("fails one of two parts that wait for each other's", () => {
    const both = {
      inputs,
      lock: "${{ inputs.key }}",
      tasks: {
        first: apply("first"),
        other: { ...part('${{ inputs.key == "a" ? "b" : "a" }}'), needs: ["first"] },
      },
    };
    const world = nested(
      { tasks: { a: part("a", "both"), b: part("b", "both") } },
      { others: { inner, both } },
    );
    offer(world, "a");
    offer(world, "b");
    while (world.flying.length) world.endCall();
    expect([world.status, world.tasks.a, world.tasks.b]).toEqual(["failed", "failed", "completed"]);
    expect(world.state.tasks.get("a")?.failure?.message).toContain("in the same order");
  });

  test("is kept while nobody knows whether a write under it happened", () => {
    const world = nested(thenMore);
    offer(world, "db");
    world.crash();
    world.act(initiator, { type: "cancel" });
    while (world.flying.length) world.endCall();
    expect([world.status, holdsLock(world.state, "db")]).toEqual(["canceled", true]);
    world.answer(initiator, "not_happened");
    expect(holdsLock(world.state, "db")).toBe(false);
  });

  test("is not taken by a test run", () => {
    const world = nested(thenMore, { test: { mocks: { "ops.apply": [{ result: "ok" }] } } });
    expect([world.status, holdsLock(world.state, "db")]).toEqual(["completed", false]);
  });
});
