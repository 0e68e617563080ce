import { expect, test } from "vitest";
import {
  admin,
  agent,
  approver,
  call,
  initiator,
  outsider,
  review,
  second,
  sre,
  use,
  World,
} from "./world.js";

const write = call("apply", { target: "db", amount: 1 }, { needs: ["review"] });

function sentOnce(tasks: object, ...voters: (typeof approver)[]) {
  const world = new World({ tasks });
  for (const voter of voters) world.answer(voter, "approve");
  world.crash();
  return world;
}

test("Send again asks the whole quorum again, for that one call", () => {
  const world = sentOnce(
    { review: review({ quorum: 2 }), write, later: { ...write, needs: ["write"] } },
    approver,
    second,
  );
  world.answer(initiator, "resend");
  expect(world.open).toMatchObject([
    { kind: "approval", quorum: 2, permits: [{ task: "write", args: { target: "db" } }] },
  ]);
  expect(world.answer(initiator, "approve")).toMatchObject({ code: "forbidden" });
  world.answer(approver, "approve");
  expect(world.sent).toHaveLength(1);
  world.answer(second, "approve");
  expect(world.sent.map(({ task }) => task)).toEqual(["write", "write"]);

  world.crash();
  world.answer(admin, "resend");
  expect([world.sent.length, world.status]).toEqual([2, "awaiting_approval"]);
});

test("each approval that covered the call is asked, in turn", () => {
  const security = review({ approvers: { users: [outsider.id] } });
  const world = new World({
    tasks: { review: review(), security, write: { ...write, needs: ["review", "security"] } },
  });
  for (const voter of [approver, outsider]) world.answer(voter, "approve");
  world.crash();
  world.answer(initiator, "resend");
  world.answer(approver, "approve");
  expect([world.sent.length, world.answer(second, "approve").ok]).toEqual([1, false]);
  world.answer(outsider, "approve");
  expect(world.sent).toHaveLength(2);
});

test("it asks the policy's people after a reassignment, about the arguments as they were edited", () => {
  const world = new World({ tasks: { review: review({ editable: ["amount"] }), write } });
  world.answer(admin, { type: "reassign", to: [outsider.id] }, undefined, [outsider]);
  world.answer(outsider, { type: "edit", edits: [{ permit: 0, args: { amount: 5 } }] });
  world.crash();
  world.answer(initiator, "resend");
  expect(world.answer(outsider, "approve").ok).toBe(false);
  expect(world.answer(approver, { type: "edit", edits: [{ permit: 0, args: { amount: 9 } }] }).ok).toBe(
    false,
  );
  world.answer(approver, "approve");
  expect(world.sent.map(({ args }) => args.amount)).toEqual([5, 5]);
});

test.each(["rejected", "expired"])("once that is %s, the question of what happened opens again", (ending) => {
  const world = sentOnce({ review: review(), write }, approver);
  world.answer(initiator, "resend");
  if (ending === "rejected") world.answer(approver, "reject");
  else world.pass();
  expect([world.status, world.sent.length]).toEqual(["needs_recovery", 1]);
  world.answer(initiator, "happened");
  expect(world.status).toBe("completed");
});

test("a late answer withdraws the new approval", () => {
  const world = sentOnce({ review: review(), write }, approver);
  world.answer(initiator, "resend");
  world.endCall(undefined, world.state.calls.get("c1"));
  expect([world.status, world.open, world.sent.length]).toEqual(["completed", [], 1]);
});

test.each([
  ["a policy", { approval: sre }, approver, initiator, 1],
  ["the initiator, who presses it", {}, initiator, initiator, 2],
  ["the initiator, while an admin presses it", {}, initiator, admin, 1],
])("an agent's call that was approved by %s", (_name, gate, voter, presser, sent) => {
  const world = new World({ tasks: { work: agent({ tools: [{ tool: "ops.apply", ...gate }] }) } });
  world.reply(use("ops__apply", { target: "db" }));
  world.answer(voter, "approve");
  world.crash();
  world.answer(presser, "resend");
  expect(world.sent).toHaveLength(sent);
  if (sent === 1) world.answer(voter, "approve");
  expect(world.sent).toHaveLength(2);
});
