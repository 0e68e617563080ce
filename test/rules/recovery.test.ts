// A write of unknown outcome is put to a person, also when its task or its run ends first.
import { describe, expect, test } from "vitest";
import { answersTo, awaits } from "../../engine/rules/requests/rights.js";
import { admin, agent, approver, call, finish, initiator, review, use, World } from "./world.js";

const silence = { kind: "unknown", text: "No answer came." } as const;
const apply = use("ops__apply", { target: "a" });
const tools = [{ tool: "ops.apply", approval: "none" }];
const tidy = { tidy: call("revoke", { target: "a" }) };
const statusOfWrite = (world: World) => world.state.calls.get("c1")!.status;

describe("a task that ends before its write", () => {
  const next = call("lookup", { target: "a" }, { after: ["work"] });

  /** A delegate runs out of context while the write of the agent that delegated is on its way. */
  function outOfContextMidWrite() {
    const world = new World({
      agents: { lead: { prompt: "Lead.", delegates: ["aide"] }, aide: { prompt: "Help." } },
      tasks: { work: agent({ use: "lead", tools }, { optional: true }), next },
      finally: tidy,
    });
    world.reply([apply, use("delegate", { agent: "aide", message: "Look." })]);
    const usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, cost: 0 };
    const outcome = { kind: "context_limit", message: "It does not fit.", usage } as const;
    world.send({ type: "step_ended", step: world.stepping[0]!.step!.id, outcome });
    return world;
  }

  test("holds the next task until the write's answer has come", () => {
    const world = outOfContextMidWrite();
    expect(world.tasks).toMatchObject({ work: "failed", next: "pending" });
    world.endCall();
    expect([world.tasks.next, world.open]).toEqual(["in_progress", []]);
  });

  test.each([
    ["happened", "succeeded"],
    ["not_happened", "failed"],
  ] as const)("needs recovery if none comes, and goes on once a person says: %s", (answer, status) => {
    const world = outOfContextMidWrite();
    world.endCall(silence);
    expect([world.status, world.tasks.next]).toEqual(["needs_recovery", "pending"]);
    expect(world.answer(initiator, "resend").ok).toBe(false);
    world.answer(initiator, answer);
    expect([statusOfWrite(world), world.tasks.next]).toEqual([status, "in_progress"]);
  });

  test("Fail task on one write leaves the question about another", () => {
    const world = new World({ tasks: { work: agent({ tools }), next } });
    world.reply([apply, apply]);
    world.crash();
    world.answer(initiator, "fail");
    expect([world.status, world.open]).toMatchObject(["needs_recovery", [{ call: "c2" }]]);
    world.answer(admin, "happened");
    world.endCall();
    expect([world.status, world.open]).toEqual(["failed", []]);
  });

  test("work that a review sends back is not done again before its write is settled", () => {
    const world = new World({
      tasks: {
        plan: agent({ tools: ["ops.apply"] }),
        first: review({ changes: "plan" }, { needs: ["plan"] }),
        notes: { needs: ["plan"], say: "Planned." },
        second: review({ changes: "plan" }, { needs: ["notes"] }),
      },
    });
    const changes = { type: "changes", comment: "Again." } as const;
    const requestIn = (task: string) => world.open.find((request) => request.task === task)!;
    world.reply(finish());
    world.answer(approver, changes, requestIn("first"));
    world.reply(apply);
    world.answer(initiator, "approve", requestIn("plan"));
    world.endCall(silence);
    world.answer(approver, changes, requestIn("second"));
    expect([world.status, world.tasks.plan]).toEqual(["needs_recovery", "pending"]);
    world.answer(initiator, "happened");
    expect(world.tasks.plan).toBe("in_progress");
  });
});

describe("a run that ends before its write is settled", () => {
  const file = { limits: { deadline: "1h" }, tasks: { work: call("apply", { target: "a" }) }, finally: tidy };

  function canceled() {
    const world = new World(file);
    world.crash();
    world.act(initiator, { type: "cancel" });
    expect(world.open).toEqual([]);
    world.endCall();
    return world;
  }

  test("runs finally without anyone, and then asks the initiator and the admins", () => {
    const world = canceled();
    const request = world.open[0]!;
    expect([world.status, answersTo(request)]).toEqual(["canceled", ["happened", "not_happened"]]);
    const asked = [initiator, admin, approver].filter((actor) => awaits(world.state, request, actor));
    expect(asked).toEqual([initiator, admin]);
    world.answer(admin, "not_happened");
    expect([world.status, statusOfWrite(world), world.open]).toEqual(["canceled", "failed", []]);
  });

  test("asks about a write that was still on its way at the deadline", () => {
    const world = new World(file);
    world.pass();
    world.endCall(silence);
    world.endCall();
    expect([world.status, world.open]).toMatchObject(["timed_out", [{ kind: "recovery", call: "c1" }]]);
  });

  test.each([
    [{ type: "call_ended", outcome: { kind: "result", output: {} } }, "succeeded"],
    [{ type: "call_ended", outcome: { kind: "withheld" } }, "withdrawn"],
  ] as const)("stops asking when late word comes: $outcome.kind", (notice, status) => {
    const world = canceled();
    world.send({ ...notice, call: "c1", attempt: 1 });
    expect([statusOfWrite(world), world.open]).toEqual([status, []]);
  });

  test("stops asking when the run is deleted", () => {
    const world = canceled();
    world.act(admin, { type: "delete" });
    expect(world.open).toEqual([]);
  });
});

test("a test run's mock can leave a write without an answer, and the next mock answers Send again", () => {
  const mocks = { "ops.apply": [{ unknown: "Cut off." }, { result: {} }] };
  const world = new World({ tasks: { work: call("apply", { target: "a" }) } }, { test: { mocks } });
  expect(world.status).toBe("needs_recovery");
  world.answer(initiator, "resend");
  expect(world.status).toBe("completed");
});

describe("a finally task that misses its check", () => {
  const missing = (tool: string) =>
    new World({
      tasks: { hello: { say: "Hi" } },
      finally: { tidy: call(tool, { target: "a" }, { check: "output.state == 'gone'" }) },
    });

  test("does not repeat its write", () => {
    const world = missing("revoke");
    world.endCall();
    expect([world.status, world.sent.length]).toEqual(["failed", 1]);
  });

  test("reads again", () => {
    const world = missing("lookup");
    world.endCall();
    world.pass();
    expect(world.sent).toHaveLength(2);
  });
});
