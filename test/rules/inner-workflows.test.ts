import { expect, test } from "vitest";
import type { Approval } from "../../engine/rules/state.js";
import { agent, approver, call, initiator, review, World } from "./world.js";

const target = { target: { type: "string" } };
const apply = (name: string, task = {}) => call("apply", { target: `${name} \${{ inputs.target }}` }, task);
const part = (task = {}, value = "db") => ({
  workflow: { name: "inner", inputs: { target: value } },
  ...task,
});
const targets = (world: World) => world.sent.map(({ args }) => args.target);
const shown = (world: World) => (world.open[0] as Approval).permits.map(({ args }) => args.target);

const inner = {
  inputs: target,
  tasks: {
    prepare: apply("prepare"),
    review: review({}, { needs: ["prepare"] }),
    change: apply("change", { needs: ["review"] }),
  },
  finally: { tidy: call("apply", { target: "tidy after ${{ run.outcome }}" }) },
  outputs: { state: "${{ tasks.change.output.state }}" },
};

const nested = (file: object, own: object = inner) => new World(file, { others: { inner: own } });

test("an outer approval covers its calls up to its own first approval, and its outputs are the task's", () => {
  const world = nested({
    tasks: { review: review(), part: part({ needs: ["review"] }) },
    outputs: { result: "${{ tasks.part.output.state }}" },
  });
  expect(shown(world)).toEqual(["prepare db"]);
  world.answer(approver, "approve");
  world.endCall();
  world.crash();
  expect(shown(world)).toEqual(["change db"]);
  world.answer(approver, "approve");
  world.endCall();
  world.endCall();
  expect(targets(world)).toEqual(["prepare db", "change db", "tidy after completed"]);
  expect([world.status, world.state.outputs]).toEqual(["completed", { result: "healthy" }]);
});

test("its rejection rejects the run, after its own finally", () => {
  const world = nested({
    tasks: { part: part(), after: call("apply", { target: "after" }, { needs: ["part"] }) },
  });
  world.endCall();
  world.answer(approver, "reject");
  world.endCall();
  expect([targets(world), world.status]).toEqual([["prepare db", "tidy after rejected"], "rejected"]);
});

test("a cancellation runs its finally, and then the outer one", () => {
  const world = nested({ tasks: { part: part() }, finally: { last: call("apply", { target: "last" }) } });
  world.endCall();
  world.act(initiator, { type: "cancel" });
  world.crash();
  world.endCall();
  world.endCall();
  expect([targets(world), world.status]).toEqual([
    ["prepare db", "tidy after canceled", "tidy after canceled", "last"],
    "canceled",
  ]);
});

test("its finally that fails fails the run, even from an optional task", () => {
  const own = {
    inputs: target,
    tasks: { tell: { say: "Hello" } },
    finally: { tidy: apply("tidy", { retries: 0 }) },
  };
  const world = nested({ tasks: { part: part({ optional: true }) } }, own);
  world.endCall({ kind: "error", text: "refused" });
  expect(world.status).toBe("failed");
});

test("in a list, an approval shows its call for each item", () => {
  const own = { inputs: target, tasks: { change: apply("change") } };
  const roll = { needs: ["review"], each: { in: ["a", "b"], tasks: { part: part({}, "${{ item }}") } } };
  const world = nested({ tasks: { review: review(), roll } }, own);
  expect(shown(world)).toEqual(["change a", "change b"]);
  world.answer(approver, "approve");
  world.endCall();
  expect(world.sent.map(({ task }) => task)).toEqual(["roll[0].part.change", "roll[1].part.change"]);
});

test("an input that is not known yet is not taken for a missing one", () => {
  const own = {
    inputs: { target: { type: "string", default: "everything" } },
    tasks: { change: apply("change") },
  };
  const tasks = {
    review: review(),
    find: call("lookup", { target: "x" }, { needs: ["review"] }),
    part: part({ needs: ["find"] }, "${{ tasks.find.output.state }}"),
  };
  const world = nested({ tasks }, own);
  expect(shown(world)).toEqual(["x", undefined]);
  world.answer(approver, "approve");
  world.endCall();
  expect(targets(world)).toEqual(["x", "change healthy"]);
});

test("the initiator must be allowed to start it", () => {
  expect(() =>
    nested({ tasks: { part: part() } }, { ...inner, initiators: { groups: ["finance"] } }),
  ).toThrow('You may not start "inner", which "job" runs.');
});

test("outputs that cannot be worked out fail the run, after a finally that saw it complete", () => {
  const world = new World({
    tasks: { change: call("apply", { target: "db" }) },
    finally: { undo: call("apply", { target: "undo" }, { if: 'run.outcome != "completed"' }) },
    outputs: { id: "${{ tasks.change.output.id }}" },
  });
  world.endCall();
  expect([targets(world), world.status, world.state.interruption!.reason]).toEqual([
    ["db"],
    "failed",
    expect.stringContaining("its outputs"),
  ]);
});

test("its agent is told its inputs, and not only the run's", () => {
  const inputs = { service: { type: "string" } };
  const world = new World(
    { inputs, tasks: { part: { workflow: { name: "inner", inputs: { service: "search" } } } } },
    { inputs: { service: "billing" }, others: { inner: { inputs, tasks: { work: agent() } } } },
  );
  expect(world.prompt().exact).toContain('"inner", whose inputs are {"service":"search"}');
});
