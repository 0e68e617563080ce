// `until`, `onFailure`, `recheck` and `verify`.
import { describe, expect, test } from "vitest";
import type { Approval } from "../../engine/rules/state.js";
import { callOrderOf } from "../../engine/rules/orders.js";
import { waitingFor } from "../../engine/rules/status.js";
import { admin, agent, approver, call, initiator, review, second, sre, use, World } from "./world.js";

const result = (output: any) => ({ kind: "result", output }) as const;
const refused = { kind: "error", text: "503" } as const;
const tools = (world: World) => world.sent.map(({ tool }) => tool.slice("ops.".length));

describe("until", () => {
  const poll = (more = {}) => call("lookup", { target: "a" }, { until: "output.isUp", ...more });

  test("repeats the read at its pace, waiting in between, also across a crash", () => {
    const world = new World({ tasks: { poll: poll({ every: "10s" }) } });
    world.endCall(result({ isUp: false }));
    expect([world.status, waitingFor(world.state)]).toEqual([
      "scheduled",
      expect.stringContaining("isUp is false"),
    ]);
    world.crash(9999);
    expect(world.sent).toHaveLength(1);
    world.pass(1);
    world.endCall(result({ isUp: true }));
    expect([world.status, world.state.tasks.get("poll")!.output]).toEqual(["completed", { isUp: true }]);
  });

  test("gives up after an hour, and says what it last read", () => {
    const world = new World({ tasks: { poll: poll() } });
    while (world.flying.length) {
      world.endCall(result({ isUp: false }));
      world.pass();
    }
    expect([world.sent.length, world.state.tasks.get("poll")!.failure]).toEqual([
      120,
      { kind: "timeout", message: expect.stringContaining("isUp is false") },
    ]);
  });

  test("takes a missing key for a miss, unless the result is only text", () => {
    const world = new World({ tasks: { poll: poll() } });
    world.endCall(result({ phase: "starting" }));
    expect(waitingFor(world.state)).toContain("isUp is missing");
    world.pass();
    world.endCall(result({ text: '{"isUp": true}' }));
    expect(world.state.tasks.get("poll")!.failure!.message).toContain("fromJson(output.text)");
  });

  test("asks for its own approval once", () => {
    const world = new World({ tasks: { poll: { ...poll(), call: { ...poll().call, approval: sre } } } });
    world.answer(approver, "approve");
    world.endCall(result({ isUp: false }));
    world.pass();
    expect([world.sent.length, world.open]).toEqual([2, []]);
  });

  test("sends nothing that its server does not call a read", () => {
    const world = new World({ tasks: { poll: call("apply", { target: "a" }, { until: "output.isUp" }) } });
    expect([world.sent, world.state.tasks.get("poll")!.failure!.message]).toEqual([
      [],
      expect.stringContaining("only a read"),
    ]);
  });
});

describe("onFailure: ask", () => {
  const enrol = (more = {}) => call("apply", { target: "enrol" }, { onFailure: "ask", ...more });

  test("is on the card, and lets the initiator or an admin try this task alone again", () => {
    const world = new World({
      tasks: {
        review: review(),
        create: call("apply", { target: "create" }, { needs: ["review"] }),
        enrol: enrol({ needs: ["create"], timeout: "1m" }),
      },
    });
    expect((world.open[0] as Approval).permits.map(({ mayBeTriedAgain }) => mayBeTriedAgain)).toEqual([
      undefined,
      true,
    ]);
    world.answer(approver, "approve");
    world.endCall();
    world.endCall(refused);
    world.crash(3600_000);
    expect([world.status, world.answer(approver, "resume").ok]).toEqual(["stalled", false]);
    world.answer(admin, "resume");
    world.endCall();
    expect([world.sent.map(({ args }) => args.target), world.status]).toEqual([
      ["create", "enrol", "enrol"],
      "completed",
    ]);
  });

  test("asks once its retries are used up, and Fail task keeps the cause", () => {
    const world = new World({ tasks: { enrol: enrol({ retries: 1 }) } });
    world.endCall(refused);
    world.pass();
    world.endCall(refused);
    world.answer(initiator, "fail");
    expect([world.status, world.state.tasks.get("enrol")!.failure!.message]).toEqual([
      "failed",
      "ops.apply: 503",
    ]);
  });

  test("covers an error after a try that seemed lost, and turned out never to have left", () => {
    const world = new World({ tasks: { enrol: enrol() } });
    world.crash();
    world.send({ type: "call_ended", call: "c1", attempt: 1, outcome: { kind: "withheld" } });
    world.endCall(refused);
    expect([world.status, world.open.map(({ kind }) => kind)]).toEqual(["stalled", ["stall"]]);
  });

  test.each<[string, object, (world: World) => unknown]>([
    ["a write that missed its check", { check: "output.state == 'up'" }, (world) => world.endCall()],
    [
      "a rejection",
      { call: { ...enrol().call, approval: sre } },
      (world) => world.answer(approver, "reject"),
    ],
    ["an expiry", { call: { ...enrol().call, approval: sre } }, (world) => world.pass()],
    ["an unknown outcome", {}, (world) => [world.crash(), world.answer(initiator, "fail")]],
    [
      "an error after an unknown outcome",
      {},
      (world) => [world.crash(), world.answer(initiator, "resend"), world.endCall(refused)],
    ],
  ])("does not cover %s", (_name, more, happen) => {
    const world = new World({ tasks: { enrol: enrol(more) } });
    happen(world);
    expect([world.tasks.enrol, world.open]).toEqual(["failed", []]);
  });
});

describe("recheck", () => {
  function approved(quorum = 1) {
    const roll = {
      needs: ["review"],
      each: {
        in: "${{ tasks.list.output.hosts }}",
        tasks: { restart: call("apply", { target: "${{ item }}" }) },
      },
    };
    const world = new World({
      tasks: {
        list: call("lookup", { target: "all" }),
        review: review({ quorum, recheck: ["list"] }, { needs: ["list"] }),
        roll,
      },
    });
    world.endCall(result({ hosts: ["a"] }));
    for (const voter of [approver, second].slice(0, quorum)) world.answer(voter, "approve");
    return world;
  }

  test("reads again after the last vote, and only then sends", () => {
    const world = approved(2);
    world.crash();
    expect(tools(world)).toEqual(["lookup", "lookup", "lookup"]);
    world.endCall(result({ hosts: ["a"] }));
    expect(world.flying[0]!.args).toEqual({ target: "a" });
  });

  test("a change lapses the votes, and a new card has it and the calls that follow from it", () => {
    const world = approved(2);
    world.endCall(result({ hosts: ["b", "c"] }));
    expect(world.open).toMatchObject([
      {
        votes: [],
        changes: [{ task: "list" }],
        permits: [{ args: { target: "b" } }, { args: { target: "c" } }],
      },
    ]);
    for (const voter of [approver, second]) world.answer(voter, "approve");
    world.endCall(result({ hosts: ["b", "c"] }));
    world.endCall();
    world.endCall();
    expect([world.sent.map(({ args }) => args.target), world.status]).toEqual([
      ["all", "all", "all", "b", "c"],
      "completed",
    ]);
  });

  test("a failed read stalls the run, and Try again reads again without new votes", () => {
    const world = approved();
    world.endCall(refused);
    expect([world.status, waitingFor(world.state)]).toEqual(["stalled", expect.stringContaining("503")]);
    world.answer(initiator, "resume");
    world.endCall(result({ hosts: ["a"] }));
    expect(tools(world)).toEqual(["lookup", "lookup", "lookup", "apply"]);
  });

  test("a third lapse stalls the run and names what keeps changing", () => {
    const world = approved();
    for (const host of ["b", "c", "d"]) {
      world.endCall(result({ hosts: [host] }));
      if (host !== "d") world.answer(approver, "approve");
    }
    expect([world.status, waitingFor(world.state)]).toEqual([
      "stalled",
      expect.stringContaining('"list" keeps changing'),
    ]);
    world.answer(initiator, "resume");
    expect(world.open).toMatchObject([{ permits: [{ args: { target: "d" } }] }]);
  });
});

describe("a read that two approvals rest on", () => {
  const hosts = "${{ tasks.list.output.hosts }}";
  const both = { needs: ["security", "review"] };
  const ifAny = { ...both, if: "size(tasks.list.output.hosts) > 0" };
  const write = call("apply", { target: "a" });
  const cardOf = (world: World, task: string) => world.open.find((request) => request.task === task)!;

  /** The list is empty on both cards, and has a host by the time that `review` passes. */
  function changed(security: object, more: object) {
    const tasks = {
      list: call("lookup", { target: "all" }),
      security: review(security, { needs: ["list"] }),
      review: review({ recheck: ["list"] }, { needs: ["list"] }),
      ...more,
    };
    const others = { part: { inputs: { who: { type: "string" } }, tasks: { write } } };
    const world = new World(
      { inputs: { who: { type: "string" } }, tasks },
      { inputs: { who: second.id }, others },
    );
    world.endCall(result({ hosts: [] }));
    for (let card = 0; card < 2; card++) {
      world.answer(approver, "approve", cardOf(world, "review"));
      world.endCall(result({ hosts: ["a"] }));
    }
    world.answer(second, "approve", cardOf(world, "security"));
    return world;
  }

  test("is rechecked against what each one's own card showed", () => {
    const world = changed({ recheck: ["list"], summary: hosts }, {});
    world.endCall(result({ hosts: ["a"] }));
    expect(world.open).toMatchObject([
      { task: "security", summary: '["a"]', changes: [{ before: "c1", after: "c4" }] },
    ]);
  });

  test.each<[string, object]>([
    ["an item", { ...both, each: { in: hosts, tasks: { write } } }],
    ["a call that its if had left out", { ...ifAny, ...write }],
    ["an inner call", { ...ifAny, workflow: { name: "part", inputs: { who: approver.id } } }],
    ["an agent's call", agent({ tools: [{ tool: "ops.apply", approval: "security" }] }, ifAny)],
  ])("lets %s pass no approval whose card lacked it", (_name, later) => {
    const world = changed({ approvers: { users: ["${{ inputs.who }}"] } }, { later });
    if (world.stepping.length) world.reply(use("ops__apply", { target: "a" }));
    expect([world.flying, world.open]).toMatchObject([
      [],
      [{ who: { users: [second.id] }, permits: [{ args: { target: "a" } }] }],
    ]);
  });
});

test("a retry of a write that had no answer is marked as the same write", () => {
  const world = new World({ tasks: { revoke: call("revoke", { target: "a" }, { retries: 2 }) } });
  const repeats = () => callOrderOf(world.state, world.flying[0]!).repeats;
  world.endCall(refused);
  world.pass();
  const afterRefusal = repeats();
  world.crash();
  world.endCall(refused);
  world.pass();
  expect([afterRefusal, world.flying[0]!.id, repeats()]).toEqual([undefined, "c3", "c2"]);
});

describe("verify", () => {
  const verify = { tool: "ops.lookup", with: { target: "db" }, happened: "output.isPatched" };
  const write = (task = {}) => ({ call: { tool: "ops.apply", with: { target: "db" }, verify }, ...task });

  test("settles a write on the read's evidence, and asks nobody", () => {
    const world = new World({ tasks: { write: write() } });
    world.crash();
    world.endCall(result({ isPatched: true }));
    expect([world.status, tools(world), world.state.requests.size]).toEqual([
      "completed",
      ["apply", "lookup"],
      0,
    ]);
    expect(world.state.calls.get("c1")).toMatchObject({
      status: "succeeded",
      isVerified: true,
      evidence: "c2",
    });
  });

  test.each([
    ["the read says no", {}, result({ isPatched: false })],
    ["the read fails", {}, refused],
    ["the read lacks the key", {}, result({})],
    [
      "a later task uses the output",
      { tell: { needs: ["write"], say: "${{ tasks.write.output.id }}" } },
      result({ isPatched: true }),
    ],
  ])("asks a person if %s", (_name, more, outcome) => {
    const world = new World({ tasks: { write: write(), ...more } });
    world.crash();
    world.endCall(outcome);
    expect([world.status, tools(world)]).toEqual(["needs_recovery", ["apply", "lookup"]]);
  });

  test("asks a person if an approver changed the call, since the read looks at what was first meant", () => {
    const world = new World({
      tasks: { review: review({ editable: ["target"] }), write: write({ needs: ["review"] }) },
    });
    world.answer(approver, { type: "edit", edits: [{ permit: 0, args: { target: "cache" } }] });
    world.crash();
    world.endCall(result({ isPatched: true }));
    expect(world.status).toBe("needs_recovery");
  });

  test.each([
    ['${{ tasks.roll.output.items.map(one, one.tasks["the-write"].output.id) }}', "needs_recovery"],
    ["${{ size(tasks.roll.output.items) }}", "completed"],
  ])("in a list, with the result %s, leaves the run %s", (ids, status) => {
    const roll = { each: { in: [1], tasks: { "the-write": write() } } };
    const world = new World({ tasks: { roll }, outputs: { ids } });
    world.crash();
    world.endCall(result({ isPatched: true }));
    expect(world.status).toBe(status);
  });

  test.each([
    ["lookup", "completed"],
    ["apply", "needs_recovery"],
  ])("in a lost session that had seen %s before the write, the run is %s", (tool, status) => {
    const world = new World(
      { tasks: { first: call(tool, { target: "first" }), write: write({ needs: ["first"] }) } },
      { hasSessions: true },
    );
    world.openSession();
    world.endCall();
    world.crash();
    world.openSession();
    world.endCall(result({ isPatched: true }));
    expect(world.status).toBe(status);
  });

  test.each([
    ["both happened", write(), true, []],
    ["the other did not", write(), false, ["other"]],
    ["the other has no verify", call("apply", { target: "db" }), true, ["other", "write"]],
  ])("of two writes that one crash cut, where %s", (_name, other, isPatched, asked) => {
    const world = new World(
      { tasks: { write: write(), other: { ...other, needs: [] } } },
      { hasSessions: true },
    );
    world.openSession();
    expect(world.flying).toHaveLength(2);
    world.crash();
    world.openSession();
    for (const read of world.flying)
      world.endCall(result({ isPatched: read.task === "write" || isPatched }), read);
    expect(world.open.map(({ task }) => task).sort()).toEqual(asked);
    expect(tools(world).filter((tool) => tool === "apply")).toHaveLength(2);
  });
});
