// Workflow tests, test runs and exports of workflows with lists, inner workflows and evidence.
import { expect, test, vi } from "vitest";
import { parseTest } from "../../engine/testing/parse.js";
import { runTest } from "../../engine/testing/run.js";
import { setupOf } from "../../engine/testing/setup.js";
import { runTests } from "../../src/commands/test.js";
import { writeFolder } from "../support/folder.js";
import { people, startTestProduct } from "../support/product.js";
import { until } from "../support/wait.js";

const config = { mcpServers: { ops: { command: "no-such-program", risk: { lookup: "read" } } } };
const review = { approval: { approvers: { groups: ["sre"] } } };
const call = (tool: string, target: string, more = {}) => ({ call: { tool, with: { target }, ...more } });
const each = (tasks: object, more = {}) => ({ each: { in: "${{ inputs.hosts }}", tasks, ...more } });
const inputs = { hosts: { type: "array", items: { type: "string" }, default: ["a", "b", "c"] } };
const verify = { tool: "ops.lookup", with: { target: "proof" }, happened: "output.done" };

const workflows = {
  roll: {
    inputs,
    tasks: {
      list: call("ops.lookup", "all"),
      review: { needs: ["list"], approval: { ...review.approval, recheck: ["list"] } },
      roll: {
        needs: ["review"],
        ...each({
          restart: { ...call("ops.grow", "${{ item }}", { verify }), onFailure: "ask" },
          healthy: {
            needs: ["restart"],
            ...call("ops.lookup", "${{ item }}"),
            until: "output.up",
            every: "1s",
          },
        }),
      },
    },
    outputs: { count: "${{ size(tasks.roll.output.items) }}" },
  },
  visit: {
    inputs,
    tasks: {
      review,
      all: {
        needs: ["review"],
        ...each({
          look: { agent: { prompt: "Look." } },
          built: { needs: ["look"], signal: { name: "build" } },
          part: { needs: ["built"], workflow: { name: "ticket" } },
        }),
      },
    },
  },
  patch: {
    inputs: { owner: { type: "string", format: "user" }, script: { type: "string", format: "file" } },
    tasks: { ask: { form: { fields: { undo: { type: "string", format: "file" } } } } },
    outputs: {
      owner: "${{ inputs.owner }} ${{ person(inputs.owner).name }}",
      texts: "${{ [inputs.script, tasks.ask.output.undo].map(name, fileText(name)) }}",
      link: "${{ run.url }}",
    },
  },
  ticket: {
    initiators: { groups: ["desk"] },
    lock: "desk",
    tasks: { review, ask: { needs: ["review"], form: { fields: { id: { type: "string" } } } } },
    finally: { close: call("ops.grow", "ticket") },
    outputs: { id: "${{ tasks.ask.output.id }}" },
  },
};

async function reportOn(content: object) {
  const files = Object.entries(workflows).map(([name, rest]) => [`workflows/${name}.yml`, { name, ...rest }]);
  const dir = writeFolder({
    "threadrun.yml": config,
    "tests/case.yml": content,
    ...Object.fromEntries(files),
  });
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    await runTests({ dir, filters: [] });
    return log.mock.calls.join("\n");
  } finally {
    log.mockRestore();
  }
}

const polls = [false, true].map((up) => ({ task: "healthy", result: { up } }));
const roll = (mocks = {}, ...steps: object[]) => ({
  workflow: "roll",
  mocks: { "ops.lookup": [...polls, { result: { done: true } }], "ops.grow": { result: {} }, ...mocks },
  steps: [{ approve: "review" }, ...steps],
});
const secondFails = { "ops.grow": [{ result: {} }, { error: "Busy." }, { result: {} }] };
const visit = {
  workflow: "visit",
  inputs: { hosts: ["a", "b"] },
  replies: { look: [{ text: "Looking.", ask: { question: "Where?" } }, { finish: { summary: "Fine." } }] },
  mocks: {
    "task:built": { result: { sha: "any" } },
    "task:all[1].built": { result: { sha: "second" } },
    "ops.grow": { result: {} },
  },
};
const visited = (index: number, id: string) => [
  { answer: `all[${index}].look`, text: "Here." },
  { approve: "part.review" },
  { answer: "ask", values: { id } },
];

const passing = {
  "people, files and the run's link come from the test": {
    workflow: "patch",
    people: { owner: { id: "U0OWNER", name: "The owner", email: "owner@example.com" } },
    files: { "do.sql": "SELECT 1", "undo.sql": "SELECT 2" },
    inputs: { owner: "Owner@example.com", script: "do.sql" },
    steps: [{ answer: "ask", values: { undo: "undo.sql" } }],
    expect: {
      outputs: {
        owner: "U0OWNER The owner",
        texts: ["SELECT 1", "SELECT 2"],
        link: "https://example.slack.com/archives/C0TEST/p1",
      },
    },
  },
  "each item is polled through the mocks of its task, and the time between is skipped": {
    ...roll(),
    expect: {
      status: "completed",
      elapsed: "3s",
      outputs: { count: 3 },
      tasks: { healthy: { output: { up: true } } },
    },
  },
  "a thousand items": {
    ...roll({ "ops.lookup": [polls[1], { result: {} }] }),
    inputs: { hosts: Array.from({ length: 1000 }, (_, index) => `h${index}`) },
    expect: {
      tasks: {
        restart: "completed",
        "roll[999].restart": { calls: [{ tool: "ops.grow", with: { target: "h999" } }] },
      },
    },
  },
  "Try again goes on with one item's task": {
    ...roll(secondFails, { resume: "restart" }),
    expect: {
      status: "completed",
      tasks: { "roll[1].restart": { calls: [{ tool: "ops.grow", status: "failed" }, { tool: "ops.grow" }] } },
    },
  },
  "Fail task leaves the later items skipped": {
    ...roll(secondFails, { fail: "roll[1].restart" }),
    expect: {
      status: "failed",
      tasks: {
        "roll[0].healthy": "completed",
        "roll[1].restart": { error: "Busy." },
        "roll[2].restart": "skipped",
      },
    },
  },
  "the tasks of a list that has not begun are pending": {
    ...roll(),
    steps: [],
    expect: { tasks: { restart: "pending", "roll[2].healthy": "pending" } },
  },
  "a recheck takes the next mock of the task that it reads again": {
    ...roll(
      { "ops.lookup": [...polls, { task: "list", result: { v: 1 } }, { task: "list", result: { v: 2 } }] },
      { expect: { status: "awaiting_approval", tasks: { list: { output: { v: 2 } } } } },
      { approve: "review" },
    ),
    expect: { status: "completed" },
  },
  "verify settles a write with no answer": {
    ...roll({ "ops.grow": { unknown: "Cut off." } }),
    expect: { status: "completed" },
  },
  "one step answers the recovery of every item": {
    ...roll(
      { "ops.grow": { unknown: "Cut off." }, "ops.lookup": [...polls, { result: { done: false } }] },
      { happened: "restart" },
    ),
    expect: { status: "completed" },
  },
  "replies, signals, approvals and forms reach an inner workflow in a list": {
    ...visit,
    steps: [{ approve: "review" }, ...visited(0, "T-1"), ...visited(1, "T-2")],
    expect: {
      status: "completed",
      tasks: {
        "all[0].built": { output: { sha: "any" } },
        "all[1].built": { output: { sha: "second" } },
        "all[1].part": { output: { id: "T-2" } },
        close: "completed",
      },
    },
  },
  "the workflow's own task keeps its id to itself": {
    ...visit,
    steps: [{ approve: "review" }, { answer: "look", text: "Here." }],
    expect: { tasks: { review: "completed", "all[0].part.review": "in_progress" } },
  },
};

test.for(Object.entries(passing))("passes: %s", async ([, content]) => {
  expect(await reportOn(content)).toContain("1 passed, 0 failed");
});

const failing: Record<string, [object, RegExp]> = {
  "one item that differs": [
    { ...roll(secondFails, { fail: "restart" }), expect: { tasks: { restart: "completed" } } },
    /expected: completed\s+actual: +roll\[1\].restart: failed: ops.grow: Busy/,
  ],
  "items that have yet to start": [
    { ...roll({}, { expect: { tasks: { restart: "completed" } } }), expect: { status: "completed" } },
    /actual: +roll\[1\].restart: pending/,
  ],
  "an index past the list's end": [
    { ...roll(), expect: { tasks: { "roll[3].restart": "skipped" } } },
    /counted from 0\s+actual: +a shorter list/,
  ],
  "a wrong output of the run": [{ ...roll(), expect: { outputs: { count: 2 } } }, /expected: 2\s+actual: +3/],
  "a misspelt output": [
    { ...roll(), expect: { outputs: { cuont: 3 } } },
    /no output "cuont". Did you mean "count"/,
  ],
  "a misspelt inner task": [
    { ...roll(), expect: { tasks: { "roll[1].restrat": "completed" } } },
    /Did you mean "roll\[0\].restart"/,
  ],
  "an index on what is no list": [
    { ...roll(), expect: { tasks: { "restart[1]": "completed" } } },
    /no task "restart\[1\]"/,
  ],
  "a step for each item, when one answers for all": [
    { ...roll(secondFails, { resume: "restart" }, { resume: "restart" }), expect: { status: "completed" } },
    /to answer for one, write roll\[0\].restart/,
  ],
};

test.for(Object.entries(failing))("fails: %s", async ([, [content, message]]) => {
  expect(await reportOn(content)).toMatch(message);
});

test("a played test reaches inner tasks, and its run exports as a test that passes", async ({
  onTestFinished,
}) => {
  const outer = {
    tasks: { part: { workflow: { name: "roll", inputs: { hosts: ["a", "b"] } } } },
    outputs: { count: "${{ tasks.part.output.count }}" },
  };
  const product = await startTestProduct({ workflows: { outer, roll: workflows.roll } });
  onTestFinished(() => product.stop());
  const { engine } = product;
  const all = (await engine.library.active()).map(({ workflow }) => workflow);
  const parsed = (text: string) => {
    const { test: read, problems } = parseTest(text, "tests/a.yml", all, engine.config);
    expect(problems).toEqual([]);
    return read!;
  };
  const lists = [1, 2].map((v) => ({ task: "list", result: { v } }));
  const script = parsed(
    JSON.stringify({
      workflow: "outer",
      mocks: {
        "ops.lookup": [...polls, ...lists, { result: { done: true } }],
        "ops.grow": [{ unknown: "Cut off." }, { error: "Busy." }, { result: {} }],
      },
      expect: { status: "completed" },
    }),
  );
  const started = await engine.start({
    workflow: { draft: script.workflow, test: setupOf(script) },
    user: people.initiator,
    inputs: {},
    source: "playground",
  });
  if (!started.ok) throw new Error(started.message);
  async function answer(user: string, type: "approve" | "resume") {
    const { id } = await until(async () => [...(await engine.read(started.run))!.openRequests][0]);
    expect(
      await engine.act(started.run, user, { type: "answer", request: id, answer: { type } }),
    ).toMatchObject({ ok: true });
  }
  await answer(people.approver, "approve");
  await answer(people.approver, "approve");
  await answer(people.initiator, "resume");
  await product.reaches(started.run, "completed");

  const { stdout: text } = await product.cli("runs", "export", started.run, "--as-test");
  const exported = parsed(text);
  expect(exported.steps).toEqual([
    { approve: "part.review" },
    { approve: "part.review" },
    { resume: "part.roll[1].restart" },
  ]);
  expect(exported.expect.outputs).toEqual({ count: 2 });
  expect(runTest(exported, engine.config).failures, text).toEqual([]);
});
