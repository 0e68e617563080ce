// What a card shows of a bound is what binds.
import { expect, test } from "vitest";
import type { Approval } from "../../engine/rules/state.js";
import { permitTerms } from "../../views/thread/permit.js";
import { agent, approver, call, review, sre, use, World } from "./world.js";

const allow = "args.target in tasks.list.output.hosts";
const card = (world: World) => permitTerms((world.open[0] as Approval).permits[0]!);
const result = (output: any) => ({ kind: "result", output }) as const;
const written = (world: World) =>
  world.sent.flatMap(({ tool, args }) => (tool === "ops.apply" ? args.target : []));

/** The gate is approved on the first list; another review then has the list read again, before the agent starts. */
function relisted(binding: object, first: object, second: object) {
  const world = new World({
    tasks: {
      list: call("lookup", { target: "fleet" }),
      pause: { wait: { for: "1m" } },
      gate: review({}, { needs: ["pause"] }),
      work: agent({ tools: [{ tool: "ops.apply", ...binding }] }, { needs: ["gate", "audit"] }),
      audit: review({ changes: "list" }, { needs: ["list"] }),
    },
  });
  world.endCall(result(first));
  world.pass();
  const gate = world.open[1] as Approval;
  const shown = permitTerms(gate.permits[0]!);
  world.answer(approver, "approve", gate);
  world.answer(approver, { type: "changes", comment: "Look again." });
  world.crash();
  world.endCall(result(second));
  world.answer(approver, "approve");
  return { world, shown };
}

test.each(["gate", "none"])(
  "with approval: %s, a list that is read again does not widen the bound",
  (approval) => {
    const { world, shown } = relisted(
      { approval, allow },
      { hosts: ["web-1"] },
      { hosts: ["web-1", "db-1"] },
    );
    expect(shown).toContain(`#   (${allow})\n# Where:\n#   tasks.list.output.hosts:\n#     - web-1`);

    world.reply(use("ops__apply", { target: "db-1" }));
    expect(world.heard()).toContain(String.raw`As it was approved, tasks.list.output.hosts is [\"web-1\"]`);
    world.reply(use("ops__apply", { target: "web-1" }));

    expect(written(world)).toEqual(["web-1"]);
  },
);

test("a key that was missing at the approval stays missing", () => {
  const binding = { approval: "gate", allow: `has(tasks.list.output.hosts) && ${allow}` };
  const { world, shown } = relisted(binding, {}, { hosts: ["db-1"] });
  world.reply(use("ops__apply", { target: "db-1" }));

  expect(shown).toContain("tasks.list.output.hosts is not set");
  expect([written(world), world.state.calls.get("c3")!.status]).toEqual([[], "denied"]);
});

test("a call is not sent if two approvals showed different pins for it", () => {
  const binding = { approval: "none", pin: { target: "${{ tasks.list.output.host }}" } };
  const { world } = relisted(binding, { host: "web-1" }, { host: "db-1" });
  world.reply(use("ops__apply"));

  expect(written(world)).toEqual([]);
  expect(world.heard()).toContain("its approvals were given for different arguments");
});

test("an input that a bound reads is shown, and so it is where a call is edited", () => {
  const bounded = { tool: "ops.apply", allow: "args.amount <= inputs.most" };
  const file = (approval: unknown, more = {}, task = {}) => ({
    inputs: { most: { type: "integer" } },
    tasks: { ...more, work: agent({ tools: [{ ...bounded, approval }] }, task) },
  });
  const inputs = { most: 5 };
  const gated = new World(file("gate", { gate: review() }, { needs: ["gate"] }), { inputs });
  const editable = new World(file({ ...sre, editable: ["amount"] }), { inputs });
  editable.reply(use("ops__apply", { target: "a", amount: 1 }));

  expect(card(gated)).toContain("inputs.most: 5");
  expect((editable.open[0] as Approval).permits[0]!.editValues).toEqual([
    { path: ["inputs", "most"], value: 5 },
  ]);
});
