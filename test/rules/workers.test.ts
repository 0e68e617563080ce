import { expect, test } from "vitest";
import { standingOfPermission } from "../../engine/rules/workers/permissions.js";
import { approver, initiator, outsider, parse, review, second, sre, World } from "./world.js";

const tasks = { fix: { worker: { pool: "coding", prompt: "Fix it." }, timeout: "1h", retries: 2 } };

test("a task that times out in a worker's hands is not given to another", () => {
  const world = new World({ tasks });
  const report = { type: "claim" as const, claim: "one", worker: "builder", capabilities: [] };
  expect(world.act(initiator, { type: "work", request: "q1", report })).toEqual({ ok: true });
  world.pass();
  expect(world.state.tasks.get("fix")).toMatchObject({ status: "failed", retries: 0 });
});

test("a task that no worker claimed in time is offered again", () => {
  const world = new World({ tasks });
  world.pass();
  world.pass();
  expect(world.state.tasks.get("fix")).toMatchObject({ status: "in_progress", retries: 1 });
  expect(world.open).toMatchObject([{ kind: "worker", state: "queued" }]);
});

/** A run whose task a worker has claimed. */
function claimed(options = {}, more = {}) {
  const world = new World({
    tasks: { fix: { worker: { pool: "coding", prompt: "Fix it.", ...options } }, ...more },
  });
  const work = () => [...world.state.requests.values()].findLast(({ kind }) => kind === "worker") as any;
  const report = (type: string, body = {}) =>
    world.act(outsider, { type: "work", request: work().id, report: { type, claim: "one", ...body } as any });
  const claim = (body = {}) =>
    report("claim", { worker: "builder", capabilities: ["GPU"], place: "here", ...body });
  expect(claim()).toEqual({ ok: true });
  return {
    world,
    work,
    report,
    claim,
    ask: (id = "a", action: object = { input: { command: "npm test" } }) => {
      expect(report("permission", { id, title: "Test", ...action })).toEqual({ ok: true });
      return [...world.state.requests.values()].at(-1)!;
    },
    mayUse: (permission = "a") => report("use", { permission }).ok,
    fallSilent: () => world.send({ type: "worker_silent", request: work().id, claim: "one" }),
    notices: () =>
      [...world.state.entries.values()].flatMap((entry) => (entry.kind === "notice" ? entry.text : [])),
  };
}

test("a permission needs the policy's quorum, and can then be used once", () => {
  const { world, ask, mayUse } = claimed({ approval: { ...sre, quorum: 2 } });
  const card = ask();
  expect(world.status).toBe("awaiting_approval");
  expect(world.answer(initiator, "approve", card)).toMatchObject({ code: "forbidden" });
  world.answer(approver, "approve", card);
  expect(mayUse()).toBe(false);
  world.answer(second, "approve", card);
  world.crash();
  expect([mayUse(), mayUse()]).toEqual([true, false]);
  ask("b");
  expect(mayUse("b")).toBe(false);
});

test("without a policy only the initiator confirms, and an approval waits out a pause", () => {
  const { world, work, ask, mayUse } = claimed();
  const card = ask();
  expect(world.answer(approver, "approve", card)).toMatchObject({ code: "forbidden" });
  world.answer(initiator, "approve", card);
  world.overrides = { isPaused: true };
  expect(mayUse()).toBe(false);
  expect(standingOfPermission(world.state, work(), work().permissions[0], true)).toBe("held");
  world.overrides = {};
  expect(mayUse()).toBe(true);
});

test.for([
  ["has only a title", {}],
  ["holds a secret", { input: { command: "curl -u [redacted:env.OPS_TOKEN]" } }],
  ["the worker has refused", { input: { command: "ls" }, refusal: "No way to allow it once." }],
] as const)("a request that %s is recorded, and put to nobody", ([, action]) => {
  const { world, ask, mayUse } = claimed();
  expect(ask("a", action).outcome?.kind).toBe("withdrawn");
  expect([world.status, mayUse()]).toEqual(["running", false]);
});

test("a request that expires is not granted, and the task goes on", () => {
  const { world, ask, mayUse } = claimed({ approval: { ...sre, expires: "5m" } });
  const card = ask();
  world.pass(24 * 3600_000);
  world.pass(24 * 3600_000);
  expect([card.outcome?.kind, world.status, mayUse()]).toEqual(["expired", "running", false]);
});

test("silence withdraws what is open, and keeps a decision for that claim alone", () => {
  const { world, ask, report, claim, mayUse, fallSilent, notices } = claimed();
  for (const id of ["a", "b"]) world.answer(initiator, "approve", ask(id));
  const open = ask("c");
  fallSilent();
  expect(world.answer(initiator, "approve", open)).toMatchObject({ code: "closed" });
  expect(mayUse("a")).toBe(false);
  report("reclaim");
  expect([mayUse("a"), mayUse("c")]).toEqual([true, false]);

  fallSilent();
  world.answer(initiator, "resume");
  claim();
  expect(mayUse("b")).toBe(false);
  expect(notices()).toEqual([expect.stringContaining("was approved, but the worker never took that up")]);
});

test("replies to a worker that listens wait in order, and those it never took go to the next", () => {
  const { world, work, report, fallSilent } = claimed();
  report("listen", { on: true });
  for (const text of ["One.", "Two.", "Three."]) expect(world.write(initiator, text)).toEqual({ ok: true });
  report("received", { reply: work().reply.id });
  expect(work().reply.text).toBe("Two.");
  fallSilent();
  world.answer(initiator, "resume");
  expect(work().prompt).toBe(`Fix it.\n\n${initiator.name} replied: Two.\n${initiator.name} replied: Three.`);
});

test("changes go back to where the work is, until someone starts afresh", () => {
  const { world, work, report, claim } = claimed(
    { requires: "gpu" },
    { review: review({ changes: "fix" }, { needs: ["fix"] }) },
  );
  report("complete", { facts: { session: "s1" } });
  world.answer(approver, { type: "changes", comment: "Shorter." });
  expect(work().continues).toMatchObject({
    session: "s1",
    message: `${approver.name} asked for changes: Shorter.`,
  });
  expect(claim({ place: "elsewhere" }).ok).toBe(false);
  world.answer(initiator, "resume");
  expect(claim({ place: "elsewhere", capabilities: [] }).ok).toBe(false);
  expect(claim({ place: "elsewhere" }).ok).toBe(true);
  expect([work().continues, work().prompt]).toEqual([
    undefined,
    expect.stringMatching(/^Fix it.*Shorter\.$/s),
  ]);
});

test("a worktree without changes is said to have none", () => {
  const { report, notices } = claimed();
  report("changes", { branch: "threadrun/fix", diff: "" });
  report("complete");
  expect(notices()).toEqual(["The worker has changed no file."]);
});

test("check can fail a task whose agent was denied something", () => {
  const ended = (output: object) => {
    const fix = { ...tasks.fix, check: "!has(output.denied)" };
    return new World({ tasks: { fix } }, { test: { mocks: { "task:fix": [{ result: output as any }] } } })
      .status;
  };
  expect([ended({ text: "Done." }), ended({ denied: ["npm test"] })]).toEqual(["completed", "failed"]);
});

test("in a test run, people decide what a worker's mock asks", () => {
  const mocks = {
    "task:fix": [{ asks: { message: "npm test", schema: {} } }, { result: { text: "Done." } }],
  };
  const world = new World({ tasks }, { test: { mocks } });
  expect(world.open).toMatchObject([{ kind: "approval", permits: [{ args: { command: "npm test" } }] }]);
  world.answer(initiator, "approve");
  expect(world.status).toBe("completed");
});

test.for([
  [{ ...sre, editable: ["command"] }, "cannot be edited"],
  [{ approvers: { users: ["${{ tasks.first.output.owner }}"] } }, "must not depend on what an agent, worker"],
] as const)("check refuses a worker's policy %j", ([approval, message]) => {
  const { problems } = parse({
    tasks: { first: tasks.fix, next: { needs: ["first"], worker: { ...tasks.fix.worker, approval } } },
  });
  expect(problems).toMatchObject([{ message: expect.stringContaining(message) }]);
});
