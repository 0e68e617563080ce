import { expect, test } from "vitest";
import { mayRead } from "../../engine/rules/access.js";
import type { Approval } from "../../engine/rules/state.js";
import { waitingFor } from "../../engine/rules/status.js";
import {
  admin,
  agent,
  approver,
  call,
  finish,
  initiator,
  member,
  outsider,
  review,
  reviewer,
  say,
  second,
  sre,
  use,
  World,
} from "./world.js";

const gated = (policy = {}) => ({
  tasks: {
    review: review(policy),
    change: call("apply", { target: "db", amount: 1 }, { needs: ["review"] }),
  },
});
const card = (world: World) => world.open[0] as Approval;

test("the card lists what follows up to the next approval, with what is not known yet as its expression", () => {
  const tasks = {
    first: review(),
    look: call("lookup", { target: "${{ inputs.name }}" }, { needs: ["first"] }),
    never: call("apply", { target: "x" }, { needs: ["first"], if: "inputs.name == 'other'" }),
    skippable: review({}, { needs: ["look"], if: "inputs.name == 'other'" }),
    change: call("apply", { target: "${{ tasks.look.output.state }}" }, { needs: ["skippable"] }),
    next: review({}, { needs: ["change"] }),
    beyond: call("apply", { target: "x" }, { needs: ["next"] }),
  };
  const world = new World({ inputs: { name: { type: "string" } }, tasks }, { inputs: { name: "db" } });
  expect(card(world).permits).toMatchObject([
    { task: "look", risk: "read", args: { target: "db" } },
    { task: "change", risk: "write", args: {}, unknown: { target: "${{ tasks.look.output.state }}" } },
  ]);
});

test("a vote stops counting when its voter has left the group", () => {
  const world = new World(gated({ quorum: 2 }));
  world.answer(approver, "approve");
  world.answer(second, "approve", card(world), [{ ...approver, groups: [] }]);
  expect([world.status, card(world).votes.length]).toEqual(["awaiting_approval", 1]);
});

test("the initiator approves only with allowSelf", () => {
  for (const allowSelf of [false, true])
    expect(new World(gated({ allowSelf })).answer(initiator, "approve").ok).toBe(allowSelf);
});

test("an edit is a new request with the editor's vote alone, and only the edited call runs", () => {
  const world = new World(gated({ quorum: 2, editable: ["amount"] }));
  const old = card(world);
  const edit = (args: any) => world.answer(second, { type: "edit", edits: [{ permit: 0, args }] });
  world.answer(approver, "approve");
  expect([edit({ target: "other" }).ok, edit({ amount: "many" }).ok, edit({ amount: 3 }).ok]).toEqual([
    false,
    false,
    true,
  ]);
  expect(world.answer(approver, "approve", old)).toMatchObject({
    code: "closed",
    message: expect.stringContaining("second edited"),
  });
  expect(world.sent).toEqual([]);
  world.answer(approver, "approve");
  expect(world.sent[0]!.args).toEqual({ target: "db", amount: 3 });
});

test("two approvals given for different arguments cover no call", () => {
  const world = new World({
    tasks: {
      a: review({ editable: ["amount"] }),
      b: review(),
      change: call("apply", { target: "db", amount: 1 }, { needs: ["a", "b"] }),
    },
  });
  world.answer(approver, { type: "edit", edits: [{ permit: 0, args: { amount: 9 } }] });
  world.answer(second, "approve");
  expect([world.status, world.sent]).toEqual(["failed", []]);
});

test("reassigning replaces the approvers, never with oneself, the initiator or someone without the role", () => {
  const world = new World(gated());
  const reassign = (by: typeof admin, to: typeof admin) =>
    world.answer(by, { type: "reassign", to: [to.id] }, card(world), [to]).ok;
  expect([
    reassign(approver, approver),
    reassign(admin, initiator),
    reassign(admin, member),
    reassign(outsider, second),
  ]).toEqual([false, false, false, false]);
  expect(reassign(approver, outsider)).toBe(true);
  expect([
    world.answer(approver, "approve").ok,
    mayRead(world.state, approver),
    world.answer(outsider, "approve").ok,
  ]).toEqual([false, false, true]);
});

test("too few eligible people stall the run until that is mended", () => {
  const world = new World(gated({ quorum: 2 }));
  world.send({ type: "count_approvers", request: "q1", candidates: [approver, member, initiator] });
  expect(world.status).toBe("stalled");
  world.send({ type: "count_approvers", request: "q1", candidates: [approver, second] });
  expect(world.status).toBe("awaiting_approval");
});

test.each([
  [{}, initiator, "initiator started the run, and so has no vote"],
  [{}, second, "second is whom the run was started for, and so has no vote"],
  [{ exclude: { users: [approver.id] } }, approver, "approver is excluded by the workflow"],
  [{}, member, "member lacks the approver role"],
  [{}, undefined, "the group sre has nobody whom Slack knows"],
])("a stall for want of approvers names its cause and the group: %#", (policy, only, cause) => {
  const world = new World(gated(policy), { origin: { onBehalfOf: { id: second.id, name: second.name } } });
  world.send({ type: "count_approvers", request: "q1", candidates: only ? [only] : [] });
  expect(waitingFor(world.state)).toContain(
    `(0 of the 1 needed): ${cause}. An admin can reassign it, or add approvers to the group sre.`,
  );
});

test("a call's approval has its whole time from when it could be seen, however late, and only once", () => {
  const world = new World({ tasks: { work: agent({ tools: ["ops.apply"], approval: sre }) } });
  world.postsCards = false;
  world.reply(use("ops__apply", { target: "db" }));
  world.crash(3600_000);
  expect(world.status).toBe("awaiting_approval");

  const at = world.now;
  world.send({ type: "seen", request: "q1", at });
  world.crash(299_999);
  world.send({ type: "seen", request: "q1", at: world.now });
  expect(card(world).deadline).toBe(at + 300_000);
  world.pass(1);
  expect(world.state.requests.get("q1").outcome).toEqual({ kind: "expired" });
});

test("it reminds, escalates and expires in turn", () => {
  const world = new World(
    gated({ remind: "40m", escalate: { after: "1h", to: { users: [outsider.id] } }, expires: "70m" }),
  );
  world.pass();
  expect([card(world).reminders?.count, mayRead(world.state, outsider)]).toEqual([1, false]);
  world.pass();
  expect(mayRead(world.state, outsider)).toBe(true);
  world.pass();
  expect([world.status, world.state.tasks.get("review")!.failure?.kind, world.sent]).toEqual([
    "failed",
    "expired",
    [],
  ]);
});

test("past maxPasses the run stalls, and Resume grants one more pass with its review", () => {
  const world = new World({
    tasks: { plan: agent(), review: review({ changes: "plan", maxPasses: 1 }, { needs: ["plan"] }) },
  });
  world.reply(finish());
  world.answer(approver, { type: "changes", comment: "Mind the backups" });
  expect(world.status).toBe("stalled");
  world.answer(initiator, "resume");
  expect(world.heard()).toContain("Mind the backups");
  world.reply(finish());
  expect(world.status).toBe("awaiting_approval");
});

test("sending work back voids a parallel approval of the same work", () => {
  const tasks = {
    plan: agent(),
    a: review({}, { needs: ["plan"] }),
    b: review({ changes: "plan" }, { needs: ["plan"] }),
    end: { say: "Go", needs: ["a", "b"] },
  };
  const world = new World({ tasks });
  world.reply(finish());
  world.answer(approver, "approve");
  world.answer(approver, { type: "changes", comment: "Again" });
  world.reply(finish());
  expect(world.open.map(({ task }) => task).sort()).toEqual(["a", "b"]);
});

test("an agent review stalls without a verdict, and routes with one", () => {
  const world = new World({
    tasks: {
      plan: agent(),
      review: { needs: ["plan"], approval: { agent: { prompt: "Judge." }, changes: "plan" } },
    },
  });
  world.reply(finish());
  world.reply(say("Looks fine."));
  world.reply(say("Approved!"));
  expect(world.status).toBe("stalled");
  world.answer(initiator, "resume");
  world.reply(use("give_verdict", { verdict: "changes", comment: "Too vague" }));
  expect([world.tasks.plan, world.heard()]).toEqual(["in_progress", expect.stringContaining("Too vague")]);
  world.reply(finish());
  world.reply(use("give_verdict", { verdict: "reject" }));
  expect(world.status).toBe("rejected");
});

test("a binding falls back to the default when its approval was skipped", () => {
  const world = new World({
    tasks: {
      review: review({}, { if: "false" }),
      work: agent({ tools: [{ tool: "ops.apply", approval: "review" }] }, { needs: ["review"] }),
    },
  });
  world.reply(use("ops__apply", { target: "db" }));
  expect([card(world).isConfirmation, world.sent]).toEqual([true, []]);
});

test("the agent hears that its call expired, and goes on without it", () => {
  const world = new World({ tasks: { work: agent({ tools: ["ops.apply"], approval: sre }) } });
  world.reply(use("ops__apply", { target: "db" }));
  world.pass();
  expect([world.sent, world.heard()]).toEqual([[], expect.stringContaining("expired")]);
});

test("in a test run a write is mocked or confirmed by a reviewer, whatever the draft says", () => {
  const tasks = {
    a: call("apply", { target: "db" }),
    b: call("revoke", { target: "${{ tasks.a.output.id }}" }, { needs: ["a"] }),
  };
  const world = new World({ tasks }, { test: { mocks: { "ops.apply": [{ result: { id: "7" } }] } } });
  expect([world.flying, world.answer(initiator, "approve").ok, world.answer(approver, "approve").ok]).toEqual(
    [[], false, false],
  );
  world.answer(reviewer, "approve");
  expect(world.flying[0]).toMatchObject({ tool: "ops.revoke", args: { target: "7" } });
});
