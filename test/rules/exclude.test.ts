// Those whose votes are taken away stay without one, by every route.
import { expect, test } from "vitest";
import { admin, approver, call, initiator, outsider, review, second, World } from "./world.js";

const exclude = { users: [approver.id] };
const gated = (policy: object, origin = {}) =>
  new World(
    { tasks: { review: review(policy), change: call("apply", { target: "a" }, { needs: ["review"] }) } },
    { origin },
  );

const barred = {
  excluded: (policy = {}) => gated({ exclude, ...policy }),
  "asked for": (policy = {}) => gated(policy, { onBehalfOf: { id: approver.id, name: approver.name } }),
};

function expectNoVote(world: World) {
  const sent = world.sent.length;
  for (const answer of ["approve", "reject"] as const) expect(world.answer(approver, answer).ok).toBe(false);
  expect(world.sent).toHaveLength(sent);
}

for (const [who, begin] of Object.entries(barred)) {
  test(`someone who is ${who} has no vote, also after Send again`, () => {
    const world = begin();
    expectNoVote(world);
    world.answer(second, "approve");
    world.endCall({ kind: "unknown", text: "No answer." });
    world.answer(initiator, "resend");
    expectNoVote(world);
    world.answer(second, "approve");
    expect(world.sent).toHaveLength(2);
  });

  test(`someone who is ${who} gets no vote from an escalation, an edit or a reassignment`, () => {
    const world = begin({ quorum: 2, editable: ["target"], escalate: { after: "1m", to: exclude } });
    world.pass();
    expectNoVote(world);
    world.answer(second, { type: "edit", edits: [{ permit: 0, args: { target: "b" } }] });
    expectNoVote(world);
    const reassign = { type: "reassign", to: [approver.id, outsider.id] } as any;
    expect(world.answer(admin, reassign, undefined, [approver, outsider, second])).toMatchObject({
      message: "approver has no vote on this request. Choose someone else.",
    });
  });
}

test("allowSelf gives a vote to the one who was asked for, and not to one who is excluded", () => {
  expect(barred["asked for"]({ allowSelf: true }).answer(approver, "approve").ok).toBe(true);
  expectNoVote(barred.excluded({ allowSelf: true }));
});

test("a group can be excluded", () => {
  const world = gated({ approvers: { users: [approver.id, outsider.id] }, exclude: { groups: ["SRE"] } });
  expectNoVote(world);
  expect(world.answer(outsider, "approve").ok).toBe(true);
});
