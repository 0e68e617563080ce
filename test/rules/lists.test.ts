import { describe, expect, test } from "vitest";
import type { Approval } from "../../engine/rules/state.js";
import { expectLogHoldsAll } from "./properties.js";
import { admin, agent, approver, call, finish, initiator, review, use, World } from "./world.js";

const each = (list: unknown, tasks: object, more = {}) => ({ each: { in: list, tasks, ...more } });
const restart = call("apply", { target: "${{ item }}" });
const hosts = { hosts: { type: "array" } };
const over = (tasks: object, list: unknown[] = ["a", "b", "c"], more = {}) =>
  new World({ inputs: hosts, tasks, ...more }, { inputs: { hosts: list } });
const targets = (world: World) => world.sent.map(({ args }) => args.target);
const card = (world: World) => world.open[0] as Approval;
const refused = { kind: "error", text: "refused" } as const;

function endAll(world: World) {
  while (world.flying.length) world.endCall();
}

test("items run in order, as many at once as `parallel`, each with its own tasks in scope", () => {
  const tasks = {
    restart,
    look: call(
      "lookup",
      { target: "${{ item }}/${{ index }}/${{ tasks.restart.output.state }}" },
      { needs: ["restart"] },
    ),
  };
  const world = over({ roll: each("${{ inputs.hosts }}", tasks, { parallel: 2 }) });
  expect(targets(world)).toEqual(["a", "b"]);
  world.endCall({ kind: "result", output: { state: "second" } }, world.flying[1]);
  expect(targets(world)).toEqual(["a", "b", "b/1/second"]);
  world.crash();
  world.answer(initiator, { type: "happened", output: { state: "first" } });
  endAll(world);
  expect(targets(world).slice(-3).sort()).toEqual(["a/0/first", "c", "c/2/healthy"]);
  expect(world.status).toBe("completed");
  expect((world.state.tasks.get("roll")!.output as any).items[1]).toEqual({
    item: "b",
    status: "completed",
    tasks: {
      restart: { status: "completed", output: { state: "second" } },
      look: { status: "completed", output: { state: "healthy" } },
    },
  });
  expectLogHoldsAll(world);
});

test("a commit does not visit the calls that wait their turn, and a cancellation withdraws them all", () => {
  const names = Array.from({ length: 200 }, (_, at) => `host-${at}`);
  const world = over(
    {
      review: review(),
      roll: { needs: ["review"], ...each("${{ inputs.hosts }}", { restart }, { parallel: 200 }) },
    },
    names,
  );
  let visits = 0;
  world.overrides = { freePlaces: () => 2 - world.flying.length, hasSessions: () => (visits++, false) };
  world.answer(approver, "approve");
  for (let ended = 0; ended < 100; ended++) world.endCall();
  expect(targets(world)).toEqual(names.slice(0, 102));
  expect(visits).toBeLessThan(1000);

  world.act(initiator, { type: "cancel" });
  endAll(world);
  expect([world.status, world.sent.length]).toEqual(["canceled", 102]);
  expectLogHoldsAll(world);
});

test("after a failure no item starts, those under way finish, and the task fails", () => {
  const tasks = { restart, look: call("lookup", { target: "look" }, { needs: ["restart"] }) };
  const world = over({
    roll: each("${{ inputs.hosts }}", tasks, { parallel: 2 }),
    after: { needs: ["roll"], say: "Done" },
  });
  world.endCall(refused);
  endAll(world);
  const { failure, output } = world.state.tasks.get("roll")!;
  expect([targets(world), world.status, world.tasks.after]).toEqual([
    ["a", "b", "look"],
    "failed",
    "skipped",
  ]);
  expect(failure!.message).toBe(
    "1 of 3 items failed, and 1 were not started.\nrestart (a): ops.apply: refused",
  );
  expect((output as any).items.map(({ status }: any) => status)).toEqual(["failed", "completed", "skipped"]);
});

test("without stopOnFailure every item runs, and an optional task's failure is none", () => {
  const going = over({ roll: each("${{ inputs.hosts }}", { restart }, { stopOnFailure: false }) });
  const optional = over({ roll: each("${{ inputs.hosts }}", { restart: { ...restart, optional: true } }) });
  for (const world of [going, optional]) {
    world.endCall(refused);
    endAll(world);
    expect(targets(world)).toEqual(["a", "b", "c"]);
  }
  expect([going.status, optional.status]).toEqual(["failed", "completed"]);
});

test("an empty list completes, and what is no list or too long fails before any call", () => {
  expect(
    over({ roll: each("${{ inputs.hosts }}", { restart }) }, []).state.tasks.get("roll")!.output,
  ).toEqual({ items: [] });
  const failureOf = (world: World) => [world.sent, world.state.tasks.get("roll")!.failure!.message];
  expect(failureOf(over({ roll: each("${{ inputs.hosts[0] }}", { restart }) }))).toEqual([
    [],
    expect.stringContaining("not a list"),
  ]);
  const long = over(
    { roll: each("${{ inputs.hosts }}", { restart }) },
    Array.from({ length: 10_001 }, String),
  );
  expect(failureOf(long)).toEqual([[], expect.stringContaining("limit of 10,000")]);
});

describe("an approval before a list", () => {
  const gated = (tasks: object, more = {}) => ({
    review: review(),
    roll: { needs: ["review"], ...each("${{ inputs.hosts }}", tasks, more) },
  });

  test("shows every item's exact call, and each is made once on its authority", () => {
    const world = over(gated({ restart: { ...restart, if: 'item != "b"' } }));
    expect(card(world).permits.map(({ task, args, title }) => [task, args.target, title])).toEqual([
      ["roll[0].restart", "a", "restart (a)"],
      ["roll[2].restart", "c", "restart (c)"],
    ]);
    world.answer(approver, "approve");
    endAll(world);
    expect(targets(world)).toEqual(["a", "c"]);
    expect(
      [...world.state.certificates.values()].map(({ authority, usesLeft }) => [authority.kind, usesLeft]),
    ).toEqual([
      ["approval", 0],
      ["approval", 0],
    ]);
  });

  test("sees into a list within a list", () => {
    const inner = each("${{ host.disks }}", {
      wipe: call("apply", { target: "${{ host.name }}:${{ item }}" }),
    });
    const world = over(gated({ disks: inner }, { as: "host" }), [
      { name: "a", disks: [1, 2] },
      { name: "b", disks: [3] },
    ]);
    const shown = card(world).permits.map(({ args }) => args.target);
    world.answer(approver, "approve");
    endAll(world);
    expect([shown, targets(world)]).toEqual([["a:1", "a:2", "b:3"], shown]);
    expect(world.sent.map(({ task }) => task)).toEqual([
      "roll[0].disks[0].wipe",
      "roll[0].disks[1].wipe",
      "roll[1].disks[0].wipe",
    ]);
  });

  test("shows the expression of a list that is not known yet, with the values that are", () => {
    const world = over({
      review: review(),
      list: call("lookup", { target: "all" }, { needs: ["review"] }),
      roll: {
        needs: ["list"],
        ...each("${{ tasks.list.output.hosts }}", {
          restart: call("apply", { target: "${{ inputs.hosts[0] }}-${{ item }}", amount: 1 }),
        }),
      },
    });
    expect(card(world).permits[1]).toMatchObject({
      each: "${{ tasks.list.output.hosts }}",
      args: { amount: 1 },
      unknown: { target: "a-${{ item }}" },
    });
    world.answer(approver, "approve");
    world.endCall({ kind: "result", output: { hosts: ["x", "y"] } });
    endAll(world);
    expect([targets(world), world.status]).toEqual([["all", "a-x", "a-y"], "completed"]);
    expect(world.state.certificates.get("k3")!.authority.kind).toBe("approval");
  });

  test("stops at an item's own approval, which is asked for each item", () => {
    const world = over(
      gated({
        drain: call("apply", { target: "drain" }),
        again: review({}, { needs: ["drain"] }),
        restart: { ...restart, needs: ["again"] },
      }),
      ["a"],
    );
    expect(card(world).permits.map(({ args }) => args.target)).toEqual(["drain"]);
    world.answer(approver, "approve");
    world.endCall();
    expect(card(world)).toMatchObject({ title: "again (a)", permits: [{ args: { target: "a" } }] });
    world.answer(approver, "reject");
    expect([world.status, targets(world)]).toEqual(["rejected", ["drain"]]);
  });

  test("binds an agent in each item to that item's pin", () => {
    const tools = [{ tool: "ops.apply", approval: "review", pin: { target: "${{ item }}" } }];
    const world = over(gated({ fix: agent({ tools }) }), ["a", "b"]);
    world.answer(approver, "approve");
    for (let item = 0; item < 2; item++) {
      world.reply([use("ops__apply", { target: "elsewhere" }), use("ops__apply", { target: "twice" })]);
      world.endCall();
      world.reply(finish());
    }
    expect([targets(world), world.status]).toEqual([["a", "b"], "completed"]);
  });

  test("is asked again before an item's write is sent again", () => {
    const world = over(gated({ restart }));
    world.answer(approver, "approve");
    world.crash();
    world.answer(admin, "resend");
    expect([card(world).permits.map(({ args }) => args.target), targets(world)]).toEqual([["a"], ["a"]]);
  });
});

test("a cancellation hears out the item under way, starts no other, and then runs finally", () => {
  const world = over({ roll: each("${{ inputs.hosts }}", { restart }) }, undefined, {
    finally: { tidy: call("apply", { target: "tidy" }, { if: "tasks.roll.attempted" }) },
  });
  world.act(initiator, { type: "cancel" });
  expect(targets(world)).toEqual(["a"]);
  endAll(world);
  expect([targets(world), world.status, world.tasks["roll[0].restart"]]).toEqual([
    ["a", "tidy"],
    "canceled",
    "completed",
  ]);
});

test("its timeout cuts the items short", () => {
  const tasks = { pause: { wait: { for: "1h" } }, restart: { ...restart, needs: ["pause"] } };
  const world = over({ roll: { timeout: "90m", ...each("${{ inputs.hosts }}", tasks) } });
  world.pass();
  world.endCall();
  world.pass();
  expect([targets(world), world.status, world.state.tasks.get("roll")!.failure!.kind]).toEqual([
    ["a"],
    "failed",
    "timeout",
  ]);
});

test("a list that a review has done again gets tasks of its own", () => {
  const world = over(
    {
      roll: each("${{ inputs.hosts }}", { look: call("lookup", { target: "${{ item }}" }) }),
      review: review({ changes: "roll" }, { needs: ["roll"] }),
    },
    ["a"],
  );
  world.endCall();
  world.answer(approver, { type: "changes", comment: "Again." });
  world.endCall();
  world.answer(approver, "approve");
  expect([world.sent.map(({ task }) => task), world.status]).toEqual([
    ["roll[0].look", "roll#2[0].look"],
    "completed",
  ]);
});

test("an item whose failure a review has had mended does not stop the list", () => {
  const tasks = {
    look: call("lookup", { target: "${{ item }}" }),
    review: review({ changes: "look" }, { after: ["look"] }),
  };
  const world = over({ roll: each("${{ inputs.hosts }}", tasks) }, ["a", "b"]);
  world.endCall(refused);
  world.answer(approver, { type: "changes", comment: "Again." });
  world.endCall();
  world.answer(approver, "approve");
  expect([targets(world), world.status]).toEqual([["a", "a", "b"], "running"]);
});

test("no further item starts while one waits for Try again", () => {
  const tasks = { restart: { ...restart, onFailure: "ask" } };
  const world = over({ roll: each("${{ inputs.hosts }}", tasks, { parallel: 2 }) }, ["a", "b", "c", "d"]);
  world.endCall(refused);
  endAll(world);
  world.crash();
  expect([targets(world), world.status]).toEqual([["a", "b"], "stalled"]);
  world.answer(initiator, "resume");
  world.endCall();
  expect(targets(world)).toEqual(["a", "b", "a", "c", "d"]);
});

test("no further item starts while an inner workflow cleans up after its failure", () => {
  const part = { tasks: { work: call("apply", { target: "work" }) } };
  const others = { part: { ...part, finally: { tidy: call("apply", { target: "tidy" }) } } };
  const roll = each([1, 2, 3], { part: { workflow: { name: "part" } } }, { parallel: 2 });
  const world = new World({ tasks: { roll } }, { others });
  world.endCall(refused);
  world.endCall();
  world.endCall(undefined, world.flying[1]);
  endAll(world);
  expect([targets(world), world.status]).toEqual([["work", "work", "tidy", "tidy"], "failed"]);
});
