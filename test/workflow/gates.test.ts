import { expect, test } from "vitest";
import { describeExposure, exposureOf } from "../../engine/workflow/exposure.js";
import { agent, approval, call, config, parse, problemsIn, sre } from "./support.js";

const needs = (...ids: string[]) => ({ needs: ids });
const from = (id: string) => ({ x: `\${{ tasks.${id}.output.x }}` });
const asked = (condition: string, ...ids: string[]) => approval({ needs: ids, if: condition });
const bound = (binding: object, ...ids: string[]) =>
  agent(needs(...ids), { tools: [{ tool: "ops.apply", ...binding }] });
const signal = { signal: { name: "built" } };
const worker = { worker: { pool: "coding", prompt: "Go" } };
const form = { form: { fields: { x: { type: "string" } } } };
const plan = agent();
const review = approval();
const swayed = /must not depend on what an agent, worker or signal produced/;
const late = /after the approval "review"/;

test.each<[string, object, RegExp]>([
  ["an optional approval", { review: approval({ optional: true }) }, /cannot be optional/],
  ["an if on an agent's output", { plan, review: asked('tasks.plan.output.x == "high"', "plan") }, swayed],
  [
    "an if on a worker's status",
    { plan: worker, review: asked('tasks.plan.status == "completed"', "plan") },
    swayed,
  ],
  ["an if on a whole task", { plan, review: asked("[tasks.plan].exists(t, t.attempted)", "plan") }, swayed],
  [
    "approvers from a signal",
    { s: signal, review: approval(needs("s"), { approvers: { users: [from("s").x] } }) },
    swayed,
  ],
  ["a quorum from an agent", { plan, review: approval(needs("plan"), { quorum: from("plan").x }) }, swayed],
  [
    "an escalation from an agent",
    {
      plan,
      review: approval(needs("plan"), { escalate: { after: "1h", to: { groups: [from("plan").x] } } }),
    },
    swayed,
  ],
  [
    "a call's approvers from an agent",
    {
      plan,
      c: {
        needs: ["plan"],
        call: { tool: "ops.apply", approval: { approvers: { users: [from("plan").x] } } },
      },
    },
    swayed,
  ],
  [
    "an if on a call that an agent feeds",
    { plan, c: call(needs("plan"), from("plan")), review: asked("tasks.c.output.big", "c") },
    swayed,
  ],
  [
    "an if on a task that an agent can skip",
    {
      plan,
      c: call({ ...needs("plan"), if: 'tasks.plan.output.x == "a"' }),
      review: asked("tasks.c.attempted", "c"),
    },
    swayed,
  ],
  [
    "an if on a task that an agent's failure skips",
    { plan, c: call(needs("plan")), review: approval({ after: ["c"], if: "tasks.c.attempted" }) },
    swayed,
  ],
  [
    "an argument from a later agent",
    { review, work: agent(needs("review")), c: call(needs("work"), from("work")) },
    late,
  ],
  [
    "an argument from a signal beside the approval",
    { review, s: signal, c: call(needs("review", "s"), from("s")) },
    late,
  ],
  [
    "an argument passed through a read",
    {
      review,
      w: { ...worker, ...needs("review") },
      r: call(needs("w"), from("w"), "ops.peek"),
      c: call(needs("r"), from("r")),
    },
    late,
  ],
  [
    "an argument seen only by an approval that can be skipped",
    {
      review,
      work: agent(needs("review")),
      again: asked('run.id != ""', "work"),
      c: call(needs("again"), from("work")),
    },
    late,
  ],
  [
    "a pin from a later agent",
    { review, work: agent(needs("review")), act: bound({ approval: "review", pin: from("work") }, "work") },
    late,
  ],
  [
    "a bound from a later agent",
    {
      review,
      work: agent(needs("review")),
      act: bound({ approval: "review", allow: "args.x == tasks.work.output.x" }, "work"),
    },
    late,
  ],
  [
    "a loop around a write",
    { c: call({}, {}, "ops.restart"), review: approval(needs("c"), { changes: "c" }) },
    /ungated write ops.restart/,
  ],
  [
    "a loop around a tool of unknown risk",
    { plan, c: call(needs("plan")), review: approval(needs("c"), { changes: "plan" }) },
    /risk: \{ apply: read \}/,
  ],
  [
    "a loop around a free binding",
    { plan: bound({ approval: "none" }), review: approval(needs("plan"), { changes: "plan" }) },
    /ungated write/,
  ],
  [
    "a loop that reuses an earlier approval",
    { first: review, c: call(needs("first")), review: approval(needs("c"), { changes: "c" }) },
    /ungated write/,
  ],
  ["changes to a later task", { review: approval({}, { changes: "plan" }), plan }, /earlier task/],
  [
    "a binding to an approval that is not needed",
    { review, act: { ...bound({ approval: "review" }), after: ["review"] } },
    /does not need/,
  ],
  [
    "a binding to an agent's review",
    { review: { approval: { agent: { prompt: "Judge." } } }, act: bound({ approval: "review" }, "review") },
    /Only people/,
  ],
  [
    "an editable pin",
    { act: bound({ pin: { x: 1 }, approval: { ...sre, editable: ["x"] } }) },
    /pinned and editable/,
  ],
  [
    "an argument that a review beside the approval can have remade",
    {
      plan,
      review: approval(needs("plan")),
      judge: { ...needs("plan"), approval: { agent: { prompt: "Judge." }, changes: "plan" } },
      hold: { ...needs("review"), wait: { for: "1h" } },
      c: call(needs("hold", "judge"), from("plan")),
    },
    late,
  ],
])("refuses %s", (_, tasks, cause) => {
  expect(problemsIn({ tasks })).toEqual([expect.stringMatching(cause)]);
});

test("a sub-agent's bindings are held to the task that reaches them", () => {
  const agents = {
    front: { prompt: "Route.", delegates: ["back"] },
    back: { prompt: "Act.", tools: [{ tool: "ops.apply", approval: "review" }] },
  };

  expect(problemsIn({ agents, tasks: { review, act: { agent: { use: "front" } } } })).toEqual([
    expect.stringMatching(/does not need/),
  ]);
  expect(
    problemsIn({ agents, tasks: { review, act: { ...needs("review"), agent: { use: "front" } } } }),
  ).toEqual([]);
});

test.each([{ approval: sre }, { elicits: true }])("refuses %j in finally", (more) => {
  const closing = { tidy: { call: { tool: "ops.apply", ...more } } };

  expect(problemsIn({ tasks: { review }, finally: closing })).toEqual([
    expect.stringMatching(/without a person/),
  ]);
});

test.each<[string, object]>([
  [
    "an argument that the approver saw",
    { plan, review: approval(needs("plan")), c: call(needs("review"), from("plan")) },
  ],
  [
    "an argument that a second approver saw",
    {
      review,
      work: agent(needs("review")),
      again: approval(needs("work")),
      c: call(needs("review", "again"), from("work")),
    },
  ],
  [
    "a late argument under the call's own policy",
    {
      review,
      work: agent(needs("review")),
      c: { ...needs("work"), call: { tool: "ops.apply", with: from("work"), approval: sre } },
    },
  ],
  [
    "a late argument from a person or a tool",
    {
      review,
      f: { ...form, ...needs("review") },
      c: call(needs("f"), from("f")),
      d: call(needs("c"), from("c")),
    },
  ],
  ["a signal's payload with no approval", { s: signal, c: call(needs("s"), from("s")) }],
  [
    "an if on a measurement that follows an agent",
    { plan, c: call(needs("plan")), review: asked("tasks.c.output.big", "c") },
  ],
  [
    "approvers that a person chose on an agent's advice",
    {
      plan,
      f: { ...needs("plan"), form: { ...form.form, prompt: from("plan").x } },
      review: approval(needs("f"), { approvers: { users: [from("f").x] } }),
    },
  ],
  [
    "a loop around reads and confirmed writes",
    {
      plan: bound({}),
      r: call(needs("plan"), {}, "ops.peek"),
      review: approval(needs("r"), { changes: "plan" }),
    },
  ],
  [
    "a loop that asks again before its write",
    {
      plan,
      first: approval(needs("plan")),
      c: call(needs("first")),
      review: approval(needs("c"), { changes: "plan" }),
    },
  ],
  [
    "a write before the loop",
    { c: call(), plan: agent(needs("c")), review: approval(needs("plan"), { changes: "plan" }) },
  ],
  [
    "an argument from a loop that ends before the approval",
    {
      plan,
      first: approval(needs("plan"), { changes: "plan" }),
      review: approval(needs("first"), { changes: "plan" }),
      c: call(needs("review"), from("plan")),
    },
  ],
  [
    "two reviews side by side that can each send work back",
    {
      plan,
      a: approval(needs("plan"), { changes: "plan" }),
      b: approval(needs("plan"), { changes: "plan" }),
      c: call(needs("a", "b"), from("plan")),
    },
  ],
])("accepts %s", (_, tasks) => {
  expect(problemsIn({ tasks })).toEqual([]);
});

test("the report lists what runs without another person's approval", () => {
  const tasks = {
    review,
    sometimes: asked('run.id != ""'),
    own: approval({}, { allowSelf: true }),
    judged: { approval: { agent: { prompt: "Judge." } } },
    gated: call(needs("review")),
    anyway: call({ after: ["review"] }),
    skippable: call(needs("sometimes")),
    alone: call(needs("own")),
    routed: call(needs("judged")),
    work: agent({}, { tools: ["ops.peek", "ops.restart", { tool: "ops.apply", approval: sre }] }),
  };
  const { workflow } = parse({ initiators: { groups: ["oncall"] }, tasks, finally: { tidy: call() } });

  const { starters, unapproved } = exposureOf(workflow!, config);

  expect(starters).toBe("group oncall");
  expect(unapproved.map(({ task, tool, why }) => `${task} ${tool}: ${why}`)).toEqual([
    "anyway ops.apply: no approval stands before it",
    'skippable ops.apply: the approval "sometimes" can be skipped by its if',
    "alone ops.apply: the initiator may approve it alone",
    "routed ops.apply: no approval stands before it",
    "work ops.peek: an agent reads freely",
    "work ops.restart: the initiator alone confirms it",
    "tidy ops.apply: finally runs however the run ends",
  ]);
});

test("the report does not say that all of a server's tools lack a risk", () => {
  const { workflow } = parse({ tasks: { work: agent({}, { tools: ["ops.*"], approval: sre }) } });

  expect(describeExposure(exposureOf(workflow!, config)).at(-1)).toBe(
    "- ops.* (risk differs by tool): free if it is a read (in work)",
  );
});
