import { describe, expect, test } from "vitest";
import { type Catalogue, liveFaults } from "../../engine/design/live-check.js";
import { FreeText } from "../../engine/workflow/checks/free-text.js";
import { Subject } from "../../engine/workflow/checks/subject.js";
import { exposureOf } from "../../engine/workflow/exposure.js";
import { allTasksIn, workflowsUsedBy } from "../../engine/workflow/kinds/index.js";
import { agent, approval, call, config, library, parse, problemsIn, sre } from "./support.js";

const $ = (source: string) => `\${{ ${source} }}`;
const needs = (...ids: string[]) => ({ needs: ids });
const each = (list: unknown, tasks: object, more = {}, options = {}) => ({
  each: { in: list, tasks, ...options },
  ...more,
});
const use = (name: string, inputs = {}, more = {}) => ({ workflow: { name, inputs }, ...more });
const read = (more = {}, args = {}) => call(more, args, "ops.peek");
const write = (more = {}, args = {}) => call(more, args, "ops.restart");
const listing = (more = {}) => agent(more, { output: { x: { type: "array" }, y: { type: "string" } } });
const review = approval();
const say = { say: "Hello" };
const hosts = { type: "array", items: { type: "string" } };
const x = { x: { type: "string" } };
const inputs = { ...x, hosts, n: { type: "integer" }, who: { type: "string", format: "user" } };
const passed = { x: $("inputs.x") };
const planned = { x: $("tasks.plan.output.y") };
const plannedList = $("tasks.plan.output.x");

const others = library({
  plain: {
    inputs: x,
    tasks: { change: write({}, passed) },
    outputs: { state: $("tasks.change.output.state") },
  },
  gated: { inputs: x, tasks: { ask: review, change: write(needs("ask"), passed) } },
  sometimes: {
    inputs: x,
    tasks: { ask: approval({ if: 'inputs.x == "prod"' }), change: write(needs("ask")) },
  },
  chosen: { inputs: x, tasks: { ask: approval({}, { approvers: { users: [passed.x] } }) } },
  counted: { inputs: x, tasks: { ask: approval({}, { quorum: $("int(inputs.x)") }) } },
  thinking: { tasks: { plan: listing() }, outputs: planned },
  acting: { tasks: { plan: listing(), change: write(needs("plan"), planned) } },
  tidy: { tasks: { hello: say }, finally: { undo: write() } },
  strict: { inputs: { x: { type: "string", enum: ["a", "b"] } }, tasks: { change: write({}, passed) } },
  middle: { inputs: x, tasks: { part: use("plain", passed) } },
  open: { audience: "channel", tasks: { hello: say } },
  staged: { environments: ["staging"], tasks: { hello: say } },
  back: { tasks: { part: use("job") } },
});
const problemsOf = (tasks: object, more = {}) => problemsIn({ inputs, tasks, ...more }, others);
const parsed = (tasks: object, more = {}) => {
  const { workflow, problems } = parse({ inputs, tasks, ...more }, others);
  expect(problems).toEqual([]);
  return workflow!;
};
const nested = (depth: number): object => ({
  [`level${depth}`]: depth === 0 ? say : each([1], nested(depth - 1)),
});

describe("what runs store", () => {
  test("a list has its defaults, and its tasks in order", () => {
    const workflow = parsed({
      roll: each($("inputs.hosts"), {
        b: read({ ...needs("a"), until: "output.up", every: "10s" }),
        a: use("Plain", { x: $("item") }),
      }),
    });
    const base = { after: [], retries: 0 };

    expect(workflow.tasks).toEqual([
      {
        ...base,
        id: "roll",
        title: "roll",
        needs: [],
        kind: "each",
        in: "${{ inputs.hosts }}",
        as: "item",
        parallel: 1,
        stopOnFailure: true,
        tasks: [
          {
            ...base,
            id: "a",
            title: "a",
            needs: [],
            kind: "workflow",
            name: "Plain",
            inputs: { x: "${{ item }}" },
          },
          {
            ...base,
            id: "b",
            title: "b",
            needs: ["a"],
            kind: "call",
            tool: "ops.peek",
            with: {},
            until: "output.up",
            every: "10s",
          },
        ],
      },
    ]);
    expect(allTasksIn(workflow).map(({ id }) => id)).toEqual(["roll", "a", "b"]);
    expect(workflowsUsedBy(workflow)).toEqual(["plain"]);
  });

  test.each([
    ["prod", { lock: "prod" }],
    [{ key: "prod" }, { lock: "prod" }],
    [{ key: "prod", whenHeld: "refuse" }, { lock: "prod" }],
    [
      { key: "prod", whenHeld: "Queue" },
      { lock: "prod", whenHeld: "queue" },
    ],
  ])("the lock %j", (written, stored) => {
    const { lock, whenHeld } = parsed({ say }, { lock: written });
    expect({ lock, whenHeld }).toEqual(stored);
  });

  test("a problem inside a list has its own line", () => {
    const text =
      "name: job\ntasks:\n  roll:\n    each:\n      in: [a]\n      tasks:\n        one:\n          say: Hi\n        two:\n          say: ${{ itme }}\n";
    expect(problemsIn(text)).toEqual([
      expect.stringMatching(/^job.yml:10: Unknown name "itme".*Did you mean "item"/),
    ]);
  });
});

const rechecking = (ids: string[], ...needed: string[]) => approval(needs(...needed), { recheck: ids });
const verified = (tool: string, happened = "output.done") => ({
  call: { tool: "ops.restart", verify: { tool, happened } },
});
const formOf = (field: object, more = {}) => ({ form: { fields: { pick: field } }, ...more });

test.each<[string, object, RegExp, object?]>([
  ["a list with no tasks", { roll: each([1], {}) }, /each.tasks is empty/],
  ["text for a list", { roll: each("a, b", { say }) }, /each.in must be a list, and this gives string/],
  ["a text input for a list", { roll: each($("inputs.x"), { say }) }, /must be a list/],
  ["too many items", { roll: each(Array(10_001).fill(1), { say }) }, /limit of 10000 items/],
  ["lists nested too deep", nested(6), /limit of 5 levels/],
  ...["inputs", "index", "list", "in", "true", "constructor"].map((as): [string, object, RegExp] => [
    `an item named ${as}`,
    { roll: each([1], { say }, {}, { as }) },
    /would hide a name/,
  ]),
  ["an item outside its list", { roll: each([1], { a: say }), b: { say: $("item") } }, /Unknown name "item"/],
  ["an item in its own list", { roll: each($("item"), { say }) }, /Unknown name "item"/],
  ["an id that hides an outer one", { a: say, roll: each([1], { a: say }) }, /also a task outside the list/],
  [
    "needs across a list's edge",
    { a: say, roll: each([1], { b: read(needs("a")) }) },
    /add it to the needs of "roll"/,
  ],
  ["needs into a list", { roll: each([1], { a: say }), b: read(needs("roll.a")) }, /Unknown task "roll.a"/],
  [
    "changes across a list's edge",
    { a: say, roll: each([1], { b: approval({}, { changes: "a" }) }, needs("a")) },
    /not among the tasks beside "roll.b"/,
  ],
  [
    "reading what the list does not wait for",
    { a: read(), roll: each([1], { b: { say: $("tasks.a.status") } }) },
    /Add "a" to the needs or after of "roll"/,
  ],
  [
    "reading the list from inside",
    { roll: each([1], { b: { say: $("tasks.roll.status") } }) },
    /list that it is part of/,
  ],
  [
    "reading into a list",
    { roll: each([1], { a: say }), b: { ...needs("roll"), say: $("tasks.a.status") } },
    /Unknown task "a"/,
  ],
  [
    "a cycle inside a list",
    { roll: each([1], { a: read(needs("b")), b: read(needs("a")) }) },
    /in a cycle: /,
  ],
  [
    "a list's unknown output",
    { roll: each([1], { say }), b: { ...needs("roll"), say: $("tasks.roll.output.item") } },
    /Did you mean "items"/,
  ],
  ["retries on a list", { roll: each([1], { say }, { retries: 1 }) }, /cannot have retries/],
  ["retries on a workflow", { part: use("open", {}, { retries: 1 }) }, /cannot have retries/],
  ["asking on a list", { roll: each([1], { say }, { onFailure: "ask" }) }, /cannot have onFailure/],
  ["asking on a workflow", { part: use("open", {}, { onFailure: "ask" }) }, /cannot have onFailure/],
  ["asking on an approval", { review: approval({ onFailure: "ask" }) }, /cannot have onFailure/],
  ["asking in finally", { say }, /cannot have onFailure/, { finally: { undo: write({ onFailure: "ask" }) } }],
  ["an unknown workflow", { part: use("plian") }, /Unknown workflow "plian". Did you mean "plain"/],
  ["a workflow in itself", { part: use("JOB") }, /cycle: job → JOB/],
  ["a cycle of workflows", { part: use("back") }, /In back, .*cycle: job → back → job/],
  ["a missing input", { part: use("plain") }, /input "x" of plain is required/],
  ["an unknown input", { part: use("plain", { x: "a", y: "b" }) }, /Unknown input of plain: "y"/],
  ["an input that does not fit", { part: use("strict", { x: "c" }) }, /input "x" of strict must be/],
  [
    "an input of another type",
    { part: use("plain", { x: $("inputs.n") }) },
    /takes string, and this gives number/,
  ],
  [
    "an unknown output",
    { part: use("plain", { x: "a" }), b: { ...needs("part"), say: $("tasks.part.output.stat") } },
    /Did you mean "state"/,
  ],
  [
    "an environment that the inner one lacks",
    { part: use("staged") },
    /cannot run in the environment "production"/,
  ],
  ["a private workflow in a channel's", { part: use("tidy") }, /tidy is private/, { audience: "channel" }],
  [
    "outputs from an unknown task",
    { say },
    /Unknown task "gone"/,
    { outputs: { a: $("tasks.gone.status") } },
  ],
  [
    "outputs from finally",
    { say },
    /cannot read the finally task/,
    { finally: { undo: write() }, outputs: { a: $("tasks.undo.status") } },
  ],
  ["an unknown whenHeld", { say }, /must be one of: refuse, queue/, { lock: { key: "a", whenHeld: "wait" } }],
  ["until on a write", { a: write({ until: "output.up" }) }, /ops.restart is not a read, and until/],
  ["until on another kind", { a: { ...say, until: "true" } }, /until repeats a call/],
  ["until that is no condition", { a: read({ until: '"up"' }) }, /not true or false/],
  ["every without until", { a: read({ every: "5s" }) }, /Add until/],
  ["every of zero", { a: read({ until: "output.up", every: "0s" }) }, /every is zero/],
  ["verify with a write", { a: verified("ops.restart") }, /ops.restart is not a read, and verify/],
  ["verify on an unknown server", { a: verified("opz.peek") }, /Did you mean "ops"/],
  ["verify with an unknown name", { a: verified("ops.peek", "result.done") }, /Unknown name "result"/],
  [
    "recheck of a write",
    { a: write(), review: rechecking(["a"], "a") },
    /ops.restart is not a read, and recheck/,
  ],
  ["recheck of another kind", { a: say, review: rechecking(["a"], "a") }, /"a" is not a call/],
  ["recheck of an unknown task", { review: rechecking(["a"]) }, /Unknown task "a"/],
  ["recheck of what is not needed", { a: read(), review: rechecking(["a"]) }, /which it does not need/],
  [
    "recheck of a read with a policy",
    { a: { call: { tool: "ops.peek", approval: sre } }, review: rechecking(["a"], "a") },
    /asks a person/,
  ],
  [
    "recheck by an agent",
    { a: read(), review: { ...needs("a"), approval: { agent: { prompt: "Look." }, recheck: ["a"] } } },
    /reviewed by an agent/,
  ],
  ...Object.entries({
    "a call": read(needs("a"), { x: $("tasks.a.output.x") }),
    "a condition": read({ ...needs("a"), if: "tasks.a.output.up" }),
    "an agent": agent(needs("a")),
    "an agent in a list": each([1], { c: agent() }, needs("a")),
    "a list": each($("tasks.a.output.x"), { say }, needs("a")),
    "a task in a list": each([1], { c: { say: $("tasks.a.output.x") } }, needs("a")),
    "a workflow": use("plain", { x: $("tasks.a.output.x") }, needs("a")),
  }).map(([what, b]): [string, object, RegExp] => [
    `recheck past ${what} that uses the output`,
    { a: read(), b, review: rechecking(["a"], "b") },
    /uses the output of "a" before the approval/,
  ]),
  ["a file in a title", { a: { ...say, title: $("fileText(inputs.x)") } }, /cannot use fileText/],
  ["the run's link in a lock", { say }, /cannot use run.url/, { lock: $("run.url") }],
  ["a file in a limit", { say }, /cannot use fileText/, { limits: { deadline: $("fileText(inputs.x)") } }],
  ["showing nothing", { a: read({ show: [{ title: "Rows" }] }) }, /needs exactly one of/],
  ["showing two things at once", { a: read({ show: [{ code: "a", diff: "b" }] }) }, /needs exactly one of/],
  [
    "a language without code",
    { a: read({ show: [{ diff: "a", language: "sql" }] }) },
    /language but no code/,
  ],
  [
    "a table of text",
    { a: read({ show: [{ table: `Rows: ${$("output.rows")}` }] }) },
    /table must be a list/,
  ],
  ["a link that is no address", { a: read({ show: [{ link: "example.com" }] }) }, /not a web address/],
  [
    "output on an approval's card",
    { a: approval({ show: [{ code: $("output.comment") }] }) },
    /Unknown name "output"/,
  ],
  [
    "a field of a text input",
    { a: { say: $("inputs.x.email") } },
    /inputs.x has no field "email": its type is string/,
  ],
  ["a field of a person", { a: { say: $("inputs.who.email") } }, /Write person\(inputs.who\).email/],
  [
    "a field of a text item",
    { roll: each($("inputs.hosts"), { a: { say: $("item.name") } }) },
    /item has no field "name"/,
  ],
  [
    "a field of a form's number",
    { a: formOf({ type: "number" }), b: { ...needs("a"), say: $("tasks.a.output.pick.x") } },
    /has no field "x"/,
  ],
  [
    "a field that a closed object lacks",
    { a: { say: $("inputs.db.hots") } },
    /Did you mean "host"/,
    { inputs: { db: { type: "object", properties: { host: {} }, additionalProperties: false } } },
  ],
  [
    "choices from a task that is not awaited",
    { a: read(), b: formOf({ enum: $("tasks.a.output.x") }) },
    /may not have run/,
  ],
  [
    "an expression in a field's title",
    { a: formOf({ type: "string", title: $("inputs.x") }) },
    /never evaluated/,
  ],
])("refuses %s", (_, tasks, message, more) => {
  expect(problemsOf(tasks, more)).toEqual([expect.stringMatching(message)]);
});

const late = /after the approval "review", unseen/;
const swayed = /must not depend on what an agent, worker or signal produced/;
const afterReview = { review, plan: listing(needs("review")) };
const plan = listing();
const looping = (work: object) => ({ work, review: approval(needs("work"), { changes: "work" }) });

test.each<[string, object, RegExp]>([
  [
    "a list that an agent supplies late",
    { ...afterReview, roll: each(plannedList, { a: write({}, { x: $("item") }) }, needs("plan")) },
    late,
  ],
  [
    "a late list whose items no argument reads",
    { ...afterReview, roll: each(plannedList, { a: write() }, needs("plan")) },
    /each item of "roll", and that list comes from the agent "plan"/,
  ],
  [
    "a list that a signal supplies late",
    {
      review,
      plan: { ...needs("review"), signal: { name: "go" } },
      roll: each(plannedList, { a: write() }, needs("plan")),
    },
    late,
  ],
  [
    "a late list around another",
    { ...afterReview, roll: each(plannedList, { b: each([1], { a: write() }) }, needs("plan")) },
    late,
  ],
  [
    "a late list around a workflow",
    { ...afterReview, roll: each(plannedList, { a: use("plain", { x: "a" }) }, needs("plan")) },
    late,
  ],
  [
    "a late list around an agent's approved tool",
    {
      ...afterReview,
      roll: each(
        plannedList,
        { a: agent({}, { tools: [{ tool: "ops.restart", approval: "review" }] }) },
        needs("plan"),
      ),
    },
    late,
  ],
  [
    "an agent inside an approved list",
    { review, roll: each([1], { plan, a: write(needs("plan"), planned) }, needs("review")) },
    /Put an approval between "roll.plan" and the call/,
  ],
  [
    "a value that leaves a list",
    {
      review,
      roll: each([1], { plan }, needs("review")),
      a: write(needs("roll"), { x: $("tasks.roll.output.items[0].tasks.plan.output.y") }),
    },
    late,
  ],
  [
    "an inner input that an agent supplies late",
    { ...afterReview, part: use("plain", planned, needs("plan")) },
    /In plain, at tasks.change.call.with.x: .*after the approval "review"/,
  ],
  ["a late input two workflows down", { ...afterReview, part: use("middle", planned, needs("plan")) }, late],
  ["an agent inside an approved workflow", { review, part: use("acting", {}, needs("review")) }, late],
  [
    "a value that leaves a workflow",
    {
      review,
      part: use("thinking", {}, needs("review")),
      a: write(needs("part"), { x: $("tasks.part.output.x") }),
    },
    late,
  ],
  [
    "an inner approval taken for the calls after it",
    { ...afterReview, part: use("gated", planned, needs("plan")), a: write(needs("part"), planned) },
    late,
  ],
  [
    "an item's approval taken for the calls after the list",
    { ...afterReview, roll: each([], { ask: review }, needs("plan")), a: write(needs("roll"), planned) },
    late,
  ],
  ["an inner approval's if", { plan, part: use("sometimes", planned, needs("plan")) }, swayed],
  ["an inner approval's approvers", { plan, part: use("chosen", planned, needs("plan")) }, swayed],
  ["an inner approval's quorum", { plan, part: use("counted", planned, needs("plan")) }, swayed],
  [
    "an item's approval that its item can skip",
    { plan, roll: each(plannedList, { ask: approval({ if: "item.isRisky" }) }, needs("plan")) },
    swayed,
  ],
  [
    "an approval that an index can skip",
    { plan, roll: each(plannedList, { ask: approval({ if: "index == 0" }) }, needs("plan")) },
    swayed,
  ],
  [
    "an approval that depends on how an inner agent ends",
    { part: use("thinking"), ask: approval({ after: ["part"], if: 'tasks.part.status == "completed"' }) },
    swayed,
  ],
  [
    "approvers from an agent's choices",
    {
      plan,
      a: formOf({ enum: plannedList }, needs("plan")),
      ask: approval(needs("a"), { approvers: { users: [$("tasks.a.output.pick")] } }),
    },
    swayed,
  ],
  [
    "an approval that the list does not need",
    { review, roll: each([1], { a: agent({}, { tools: [{ tool: "ops.restart", approval: "review" }] }) }) },
    /which "roll" does not need/,
  ],
  [
    "a loop around a list's write",
    looping(each([1], { a: write() })),
    /repeat the ungated write ops.restart in "work.a"/,
  ],
  [
    "a loop around an inner write",
    looping(use("plain", { x: "a" })),
    /repeat the ungated write ops.restart in "work.change"/,
  ],
  [
    "a loop around an inner finally",
    looping(use("tidy")),
    /repeat the ungated write ops.restart in "work.undo"/,
  ],
  [
    "a loop inside a list",
    { roll: each([1], looping(write())) },
    /repeat the ungated write ops.restart in "roll.work"/,
  ],
])("no way round an approval: %s", (_, tasks, message) => {
  expect(problemsOf(tasks)).toEqual([expect.stringMatching(message)]);
});

test.each<[string, object, object?]>([
  [
    "an agent's list that the approval has seen",
    {
      plan,
      review: approval(needs("plan")),
      roll: each(plannedList, { a: write({}, { x: $("item") }) }, needs("review")),
    },
  ],
  [
    "a late list with an approval for each item",
    {
      ...afterReview,
      roll: each(plannedList, { ask: review, a: write(needs("ask"), { x: $("item") }) }, needs("plan")),
    },
  ],
  [
    "a late list of reads",
    { ...afterReview, roll: each(plannedList, { a: read({}, { x: $("item") }) }, needs("plan")) },
  ],
  [
    "a late input that the inner approval sees",
    { ...afterReview, part: use("gated", planned, needs("plan")) },
  ],
  [
    "an agent's value after an inner approval alone",
    { part: use("gated", passed), plan: listing(needs("part")), a: write(needs("plan"), planned) },
  ],
  ["a loop around an inner workflow that asks again", looping(use("gated", passed))],
  [
    "an enclosing approval for an agent's tool",
    {
      review,
      roll: each(
        [1],
        { a: agent({}, { tools: [{ tool: "ops.restart", approval: "review", pin: { x: $("item") } }] }) },
        needs("review"),
      ),
    },
  ],
  [
    "an outer item inside an inner list",
    {
      roll: each(
        [[1]],
        { b: each($("row"), { c: { title: $("item"), say: $("[row, item, index]") } }) },
        {},
        { as: "row" },
      ),
    },
  ],
  ["the same id in two lists", { a: each([1], { say }), b: each([1], { say }) }],
  ["a file in an item's title", { a: each(["x"], { b: { ...say, title: $("fileText(item)") } }) }],
  ["lists nested to the limit", nested(5)],
  [
    "an item in a sub-agent's prompt",
    { roll: each([1], { a: { agent: { use: "fixer" } } }) },
    { agents: { fixer: { prompt: $("item") } } },
  ],
  ["a risk that only the server knows", { a: call({ until: "output.up" }), b: verified("ops.apply") }],
  [
    "recheck past a task that reads only the status",
    {
      a: read(),
      b: { ...needs("a"), say: $("tasks.a.status") },
      review: { ...rechecking(["a"], "b"), show: [{ table: $("tasks.a.output.x") }] },
    },
  ],
  [
    "all that can be shown",
    {
      a: write({
        onFailure: "ask",
        show: [
          { title: "Rows", table: $("output.rows") },
          { code: $("toJson(output)"), language: "json" },
          { diff: $("output.diff") },
          { link: $("run.url") },
          { file: "rows.csv" },
        ],
      }),
    },
  ],
  [
    "live choices",
    {
      a: read(),
      b: {
        ...needs("a"),
        form: {
          fields: {
            one: { type: "string", enum: $("tasks.a.output.x"), default: $("inputs.x") },
            many: { type: "array", items: { enum: $("tasks.a.output.x") } },
            sql: { type: "string", format: "code" },
            upload: { type: "string", format: "file" },
          },
        },
      },
    },
  ],
  ["a person's email", { a: { say: $("person(inputs.who).email + fileText(inputs.x)") } }],
  [
    "an inner workflow with the outer one's environment",
    { part: use("staged") },
    { environments: ["staging"] },
  ],
])("accepts %s", (_, tasks, more) => {
  expect(problemsOf(tasks, more)).toEqual([]);
});

test("workflows that multiply each other are refused at the limit of tasks", () => {
  const fanOut = (task: object) => Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`t${n}`, task]));
  const all = library({
    c: { tasks: fanOut(say) },
    b: { tasks: fanOut(use("c")) },
    a: { tasks: fanOut(use("b")) },
  });

  expect(problemsIn({ tasks: fanOut(use("a")) }, all)[0]).toMatch(/over the limit of 10000 tasks/);
});

test("exposure sees through lists and inner workflows", () => {
  const workflow = parsed({
    free: each([1], { part: use("plain", passed) }),
    own: use("gated", passed),
    afterwards: write(needs("own")),
    review,
    covered: use("plain", passed, needs("review")),
    closing: use("tidy", {}, needs("review")),
  });

  expect(exposureOf(workflow, config, others).unapproved.map(({ task, why }) => [task, why])).toEqual([
    ["free.part.change", "no approval stands before it"],
    ["afterwards", "no approval stands before it"],
    ["closing.undo", "finally runs however the run ends"],
  ]);
});

test.each<[string, object, number]>([
  ["a list", { roll: each($("inputs.hosts"), { a: write({}, { x: $("item") }) }) }, 1],
  [
    "an approved list",
    { review, roll: each($("inputs.hosts"), { a: write({}, { x: $("item") }) }, needs("review")) },
    0,
  ],
  [
    "a list's output",
    { roll: each($("inputs.hosts"), { say }), a: write(needs("roll"), { x: $("tasks.roll.output.items") }) },
    1,
  ],
  ["an inner workflow", { part: use("middle", passed) }, 1],
  ["an inner workflow with a fixed input", { part: use("plain", { x: "a" }) }, 0],
  ["an inner workflow that limits it", { part: use("strict", passed) }, 0],
  ["an inner approval", { part: use("gated", passed) }, 0],
  ["a file", { a: write({}, { x: $("fileText(inputs.x)") }) }, 1],
])("free text through %s", (_, tasks, count) => {
  expect([...new FreeText(new Subject(parsed(tasks), config, others)).warnings()]).toHaveLength(count);
});

test.each([
  ["read", []],
  ["write", ["tasks.roll.each.tasks.a.until", "tasks.b.call.verify.tool", "tasks.review.approval.recheck.0"]],
])("online, a tool that its server calls a %s", async (risk, paths) => {
  const workflow = parsed({
    roll: each([1], { a: call({ until: "output.up" }) }),
    b: verified("ops.apply"),
    c: call(),
    review: rechecking(["c"], "c"),
  });
  const facts = { risk, inputSchema: { type: "object" } };
  const catalogue = (async () =>
    new Map([
      ["apply", facts],
      ["restart", facts],
    ])) as Catalogue;

  expect((await liveFaults(workflow, config, catalogue, others)).map(({ path }) => path.join("."))).toEqual(
    paths,
  );
});
