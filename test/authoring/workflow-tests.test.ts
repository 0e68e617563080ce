import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { runTests } from "../../src/commands/test.js";
import { packageRoot } from "../../src/package-root.js";
import { writeFolder } from "../support/folder.js";

const config = {
  // Nothing may start this server or read this variable.
  mcpServers: {
    ops: { command: "no-such-program", env: { TOKEN: "${{ env.UNSET_TOKEN }}" }, risk: { errors: "read" } },
    tickets: { url: "https://tickets.example.com/mcp", auth: "person", risk: { close: "write" } },
  },
  groups: { pair: ["U0FIRST", "U0SECOND"] },
  workerPools: { coding: { users: ["U0WORKER"] } },
};

const workflows = {
  deploy: {
    inputs: { percent: { type: "integer", maximum: 50 } },
    tasks: {
      review: {
        approval: { approvers: { groups: ["sre"] }, quorum: 2, expires: "1d", editable: ["percent"] },
      },
      canary: {
        needs: ["review"],
        retries: 1,
        call: { tool: "ops.shift", with: { percent: "${{ inputs.percent }}" } },
      },
      soak: { needs: ["canary"], wait: { for: "3d" } },
      measure: { needs: ["soak"], call: { tool: "ops.errors" }, check: "output.rate < 0.01" },
    },
    finally: {
      rollback: {
        if: 'run.outcome != "completed" && tasks.canary.attempted',
        call: { tool: "ops.rollback" },
      },
    },
  },
  close: { tasks: { close: { call: { tool: "tickets.close" } } } },
  tidy: {
    audience: "channel",
    tasks: { tidy: { agent: { prompt: "Tidy.", tools: [{ tool: "tickets.close", approval: "none" }] } } },
  },
  wipe: {
    tasks: {
      select: { call: { tool: "ops.select" } },
      review: { needs: ["select"], approval: { approvers: { groups: ["sre"] } } },
      wipe: { needs: ["review"], call: { tool: "ops.wipe" } },
    },
  },
  triage: {
    tasks: {
      look: {
        agent: {
          prompt: "Look.",
          tools: ["ops.lookup", "ops.logs.tail", { tool: "ops.scale", allow: "args.replicas <= 5" }],
        },
      },
    },
  },
  unlock: {
    limits: { tokens: 100 },
    tasks: {
      open: { call: { tool: "ops.unlock", elicits: true } },
      sum: { needs: ["open"], agent: { prompt: "Sum up." } },
    },
  },
  handover: {
    tasks: {
      details: { form: { fields: { ticket: { type: "string" } }, responder: { groups: ["pair"] } } },
      built: { needs: ["details"], signal: { name: "build", expires: "2h" } },
      fix: { needs: ["built"], worker: { pool: "coding", prompt: "Fix it." } },
      report: {
        needs: ["fix"],
        say: "${{ tasks.details.output.ticket }}, ${{ tasks.built.output.sha }}, ${{ tasks.fix.output.branch }}",
      },
    },
  },
};

const project = (tests: Record<string, object | string>) =>
  writeFolder({
    "threadrun.yml": config,
    ...Object.fromEntries(
      Object.entries(workflows).map(([name, rest]) => [`workflows/${name}.yml`, { name, ...rest }]),
    ),
    ...Object.fromEntries(Object.entries(tests).map(([name, content]) => [`tests/${name}.yml`, content])),
  });

async function run(dir: string, options = {}) {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    return { code: await runTests({ dir, filters: [], ...options }), output: log.mock.calls.join("\n") };
  } finally {
    log.mockRestore();
  }
}

const approvals = [{ approve: "review" }, { approve: "review" }];
const mocks = {
  "ops.shift": { result: {} },
  "ops.errors": { result: { rate: 0 } },
  "ops.rollback": { result: "ok" },
};
const deploy = { workflow: "deploy", inputs: { percent: 5 }, mocks, steps: approvals };
const completed = { status: "completed" };
const handover = { workflow: "handover", mocks: { "task:fix": { result: { branch: "fix-1" } } } };
const filled = { answer: "details", values: { ticket: "T-1" } };

const closing = { mocks: { "tickets.close": { result: {} } }, notConnected: ["tickets"], workflow: "close" };

const passing = {
  "a call waits for a missing sign-in": {
    ...closing,
    steps: [{ expect: { status: "needs_input", calls: [] } }, { connect: "tickets" }],
    expect: { ...completed, calls: [{ tool: "tickets.close" }] },
  },
  "a declined sign-in fails the task": {
    ...closing,
    steps: [{ decline: "tickets" }],
    expect: { status: "failed" },
  },
  "an admin's Send again does not stand in for the initiator, whose sign-in it is": {
    workflow: "tidy",
    people: { boss: { roles: ["admin"] } },
    mocks: { "tickets.close": [{ unknown: "Cut off." }, { result: {} }] },
    replies: { tidy: [{ calls: [{ tool: "tickets.close" }] }, { finish: {} }] },
    steps: [
      { approve: "tidy", as: "initiator" },
      { resend: "tidy", as: "boss" },
      { expect: { status: "awaiting_approval" } },
      { approve: "tidy", as: "boss", refused: true },
      { approve: "tidy", as: "initiator" },
    ],
    expect: completed,
  },
  "a scripted reply can call a tool whose own name has a dot": {
    workflow: "triage",
    risk: { "ops.logs.tail": "read" },
    mocks: { "ops.logs.tail": { result: "quiet" } },
    replies: { look: [{ calls: [{ tool: "ops.logs.tail" }] }, { finish: {} }] },
    expect: { ...completed, calls: [{ tool: "ops.logs.tail" }] },
  },
  "a write with no answer needs recovery, and goes again only on Send again": {
    ...deploy,
    mocks: { ...mocks, "ops.shift": [{ unknown: "Cut off." }, { unknown: "Again." }] },
    steps: [
      ...approvals,
      { expect: { status: "needs_recovery", calls: [{ tool: "ops.shift", status: "unknown" }] } },
      { resend: "canary", as: "U0STRANGER", refused: "initiator or an admin" },
      { resend: "canary" },
      { expect: { status: "awaiting_approval" } },
      { approve: "canary" },
      { approve: "canary" },
      { happened: "canary", output: { id: 7 } },
    ],
    expect: { ...completed, tasks: { canary: { output: { id: 7 } } } },
  },
  "a lost session holds the next write until Send anyway": {
    workflow: "wipe",
    mocks: { "ops.select": { result: {} }, "ops.wipe": { result: {} } },
    steps: [
      { lose_session: "ops" },
      { approve: "review" },
      { expect: { status: "needs_recovery", tasks: { wipe: { status: "in_progress" } } } },
      { send_anyway: "wipe" },
    ],
    expect: { ...completed, calls: [{ tool: "ops.select" }, { tool: "ops.wipe" }] },
  },
  "Fail task leads to the rollback": {
    ...deploy,
    mocks: { ...mocks, "ops.shift": { unknown: "Cut off." } },
    steps: [...approvals, { fail: "canary" }],
    expect: { status: "failed", calls: [{ tool: "ops.shift", status: "unknown" }, { tool: "ops.rollback" }] },
  },
  "a tool asks the initiator, and an admin raises a budget": {
    workflow: "unlock",
    mocks: {
      "ops.unlock": [
        { asks: "Which code?", fields: { code: { type: "integer" } } },
        { asks: "Sure?" },
        { result: {} },
      ],
    },
    replies: { sum: [{ text: "Hm.", tokens: 150 }, { finish: {} }] },
    steps: [
      { resume: "open" },
      { answer: "open", values: { code: "none" }, refused: true },
      { answer: "open", values: { code: 7 } },
      { decline: "open" },
      { expect: { status: "awaiting_budget" } },
      { raise: 500 },
    ],
    expect: completed,
  },
  "a three-day wait passes by itself": {
    ...deploy,
    steps: [
      approvals[0],
      { expect: { status: "awaiting_approval" } },
      approvals[1],
      { expect: { status: "scheduled" } },
    ],
    expect: {
      ...completed,
      elapsed: "3d",
      calls: [{ tool: "ops.shift", with: { percent: 5 } }, { tool: "ops.errors" }],
    },
  },
  "mocks answer in turn, and retries wait on the virtual clock": {
    ...deploy,
    mocks: {
      ...mocks,
      "ops.shift": [{ error: "busy" }, { result: {} }],
      "ops.errors": { result: { rate: 0.5 } },
    },
    expect: {
      status: "failed",
      calls: [
        { tool: "ops.shift", status: "failed" },
        { tool: "ops.shift" },
        { tool: "ops.errors" },
        { tool: "ops.rollback" },
      ],
    },
  },
  "the real rules say who may decide": {
    ...deploy,
    people: { lead: { groups: ["sre"] } },
    steps: [
      { approve: "review", as: "initiator", refused: "someone else must decide" },
      { approve: "review", as: "stranger@example.com", refused: true },
      { approve: "review", as: "lead" },
      { approve: "review", as: "lead", refused: "already" },
      { reject: "review", comment: "Not today." },
    ],
    expect: { status: "rejected", calls: [] },
  },
  "an edit is what runs": {
    ...deploy,
    steps: [{ edit: "review", values: { percent: 2 } }, approvals[0]],
    expect: { tasks: { canary: { calls: [{ tool: "ops.shift", with: { percent: 2 } }] } } },
  },
  "an approval expires": {
    ...deploy,
    steps: [{ wait: "2d" }],
    expect: { tasks: { review: { error: "expired" } }, elapsed: "1d" },
  },
  "a cancellation runs finally": {
    ...deploy,
    steps: [...approvals, { wait: "1h" }, { cancel: true }],
    expect: { status: "canceled", tasks: { rollback: "completed", measure: "skipped" } },
  },
  "the gateway checks an agent's calls": {
    workflow: "triage",
    risk: { "ops.lookup": "read" },
    mocks: { "ops.lookup": { result: "fine" }, "ops.scale": { result: {} } },
    replies: {
      look: [
        {
          calls: [
            { tool: "ops.lookup" },
            { tool: "ops.scale", with: { replicas: 9 } },
            { tool: "ops.scale", with: { replicas: 3 } },
          ],
        },
        { text: "Scaled up.", finish: {} },
      ],
    },
    steps: [{ approve: "look", tool: "ops.scale" }],
    expect: {
      ...completed,
      says: ["Scaled up"],
      calls: [
        { tool: "ops.lookup" },
        { tool: "ops.scale", status: "denied" },
        { tool: "ops.scale", with: { replicas: 3 } },
      ],
    },
  },
  "forms, signals and workers": {
    ...handover,
    steps: [
      { ...filled, as: "initiator", refused: true },
      filled,
      { signal: "built", payload: { sha: "abc" } },
    ],
    expect: { ...completed, says: ["T-1, abc, fix-1"] },
  },
  "a signal that never comes": {
    ...handover,
    steps: [filled, { expire: "built" }],
    expect: { status: "failed", elapsed: "2h" },
  },
};

test.for(Object.entries(passing))("passes: %s", async ([, content]) => {
  expect(await run(project({ case: content }))).toEqual({
    code: 0,
    output: expect.stringContaining("1 passed, 0 failed"),
  });
});

const failing: Record<string, [object | string, RegExp]> = {
  "a wrong status": [
    { ...deploy, steps: [], expect: completed },
    /expected: completed\s+actual: +awaiting_approval\s+.*Waiting for an approver/,
  ],
  "a wrong argument": [
    { ...deploy, expect: { calls: [{ tool: "ops.shift", with: { percent: 6 } }] } },
    /expected: ops.shift {"percent":6} succeeded\s+actual: +ops.shift {"percent":5}/,
  ],
  "a call too many": [
    { ...deploy, expect: { calls: [{ tool: "ops.shift" }] } },
    /expected: no further call\s+actual: +ops.errors/,
  ],
  "a wrong output": [
    { ...deploy, expect: { tasks: { measure: { output: { rate: 1 } } } } },
    /expected: {"rate":1}\s+actual: +{"rate":0}/,
  ],
  "a wrong time": [{ ...deploy, expect: { elapsed: "2d" } }, /expected: 2d\s+actual: +3d/],
  "words never said": [{ ...deploy, expect: { says: ["hello"] } }, /expected: "hello"\s+actual: +nothing/],
  "a wrong moment": [
    { ...deploy, steps: [{ expect: { tasks: { soak: "completed" } } }], expect: completed },
    /actual: +pending/,
  ],
  "a missing mock": [
    { ...deploy, mocks: {}, expect: completed },
    /called ops.shift with {"percent":5}, which has no mock/,
  ],
  "a missing reply": [{ workflow: "triage", expect: completed }, /"look" needs the model/],
  "a read that only its server knows as one": [
    { workflow: "triage", replies: { look: { calls: [{ tool: "ops.lookup" }] } }, expect: completed },
    /If that tool is a read, say so under risk/,
  ],
  "bad inputs": [
    { ...deploy, inputs: { percent: 99 }, expect: completed },
    /would not start: percent must be at most 50/,
  ],
  "a step that is refused": [
    { ...deploy, steps: [{ approve: "review", as: "initiator" }], expect: completed },
    /was refused: You started/,
  ],
  "a step that is not refused": [
    { ...deploy, steps: [{ approve: "review", refused: true }], expect: completed },
    /should have been refused/,
  ],
  "a step with nothing to answer": [
    { ...deploy, steps: [...approvals, approvals[0]], expect: completed },
    /does not wait for any approval/,
  ],
  "a misspelt task": [
    "workflow: deploy\nexpect:\n  tasks:\n    canery: skipped\n",
    /case.yml:4: .*Did you mean "canary"/,
  ],
  "a misspelt tool": [
    { ...deploy, mocks: { "ops.shfit": { result: {} } }, expect: completed },
    /Did you mean "ops.shift"/,
  ],
  "a misspelt person, whom any step would refuse": [
    { ...deploy, steps: [{ approve: "review", as: "iniciator", refused: true }], expect: completed },
    /Did you mean "initiator"/,
  ],
  "a misspelt step": [
    { ...deploy, steps: [{ aprove: "review" }], expect: completed },
    /Did you mean "approve"/,
  ],
  "a test that checks nothing": [{ ...deploy, expect: { tasks: {} } }, /checks nothing/],
};

test.for(Object.entries(failing))("fails: %s", async ([, [content, explanation]]) => {
  expect(await run(project({ case: content }))).toEqual({
    code: 1,
    output: expect.stringMatching(explanation),
  });
});

test("the JUnit report counts failures and keeps their text as text", async () => {
  const dir = project({
    good: { ...deploy, expect: completed },
    bad: { ...deploy, name: '<b> & "\u0007', expect: { says: ["</failure>"] } },
  });
  const junit = join(dir, "reports/junit.xml");

  await run(dir, { junit });

  const report = readFileSync(junit, "utf8");
  expect(report).toContain('tests="2" failures="1"');
  expect(report).toContain('name="&#60;b&#62; &#38; &#34;\uFFFD"');
  expect(report.match(/<\/failure>/g)).toHaveLength(1);
});

test("filters choose tests, and running none is a failure", async () => {
  const dir = project({
    good: { ...deploy, expect: completed },
    bad: { workflow: "triage", expect: completed },
  });

  const { code, output } = await run(dir, { filters: ["DEPLOY"], json: true });

  expect([code, JSON.parse(output)]).toMatchObject([0, { ok: true, tests: [{ file: "tests/good.yml" }] }]);
  await expect(run(dir, { filters: ["absent"] })).rejects.toThrow("No test's file");
  await expect(run(project({}))).rejects.toThrow("There are no tests");
});

test.for([
  "announce",
  "assistant",
  "draft-notice",
  "db-access",
  "canary",
  "incident",
  "sql",
  "rolling-restart",
  "onboard",
  "offboard",
])("the example %s has tests that pass", async (name) => {
  expect(await run(join(packageRoot, "examples"), { filters: [name] })).toMatchObject({ code: 0 });
});
