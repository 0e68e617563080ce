import { describe, expect, test } from "vitest";
import { parse as fromYaml } from "yaml";
import { agent, approval, call, parse, problemsIn, sre } from "./support.js";

const deploy = `name: deploy
lock: schema/\${{ inputs.service }}
knowledge: [runbooks]
environments: [staging]
limits: { timeout: 1h, modelTurns: 50, toolCalls: 100 }
schedules:
  - { cron: "30 2 * * 6", timezone: Europe/Berlin, as: U012ABCDEF, channel: C012ABCDEF, inputs: { service: api } }
inputs:
  service: { type: string, enum: [api, web] }
  percent: { type: integer, minimum: 1, maximum: 50, default: 5 }
tasks:
  migrate:
    needs: [review]
    call:
      tool: ops.shift
      with:
        percent: \${{ inputs.percent }}
    check: output.rowsLeft == 0
  plan:
    agent:
      prompt: |
        Which tables does the migration lock
        in \${{ inputs.service }}?
      tools: [ops.lookup]
  review:
    needs: [plan]
    if: inputs.percent > 5
    approval:
      approvers: { groups: [sre] }
      summary: \${{ tasks.plan.summary }}
      changes: plan
finally:
  restore:
    if: run.outcome != "completed" && tasks.migrate.attempted
    call: { tool: ops.restore }
`;

test("a workflow gets its defaults, with tasks in running order", () => {
  const { workflow, problems } = parse(deploy);

  expect(problems).toEqual([]);
  expect(workflow?.tasks.map(({ id, kind, retries }) => [id, kind, retries])).toEqual([
    ["plan", "agent", 0],
    ["review", "approval", 0],
    ["migrate", "call", 0],
  ]);
  expect(workflow?.tasks[1]).toMatchObject({
    title: "review",
    maxPasses: 3,
    policy: { quorum: 1, allowSelf: false },
  });
  expect(workflow).toMatchObject({
    audience: "participants",
    finally: [{ id: "restore", retries: 10, with: {} }],
  });
});

test.each([
  ["a byte order mark and CRLF", `\uFEFF${deploy.replaceAll("\n", "\r\n")}`],
  ["CR alone", deploy.replaceAll("\n", "\r")],
  ["one name for a list", deploy.replace("[review]", "review").replace("[sre]", '"@sre"')],
  [
    "another letter case",
    deploy.replace("type: integer", "type: Integer").replace("U012ABCDEF", "u012abcdef"),
  ],
  ["curly quotes around a value", deploy.replace('"30 2 * * 6"', "“30 2 * * 6”")],
  ["JSON indented with tabs", JSON.stringify(fromYaml(deploy), null, "\t")],
  ["an empty description", `description:\n${deploy}`],
  ["a quoted number", deploy.replace("modelTurns: 50", 'modelTurns: "50"')],
])("%s reads like the clean file", (_, text) => {
  expect(parse(text)).toEqual(parse(deploy));
});

test("numbers keep their spelling as text, and aliases and merges work", () => {
  const { workflow } = parse(`name: job
tasks:
  a: &base
    optional: yes
    signal: { name: build, key: 1.10 }
  b: { <<: *base, title: 2027 }
  c: { call: { tool: ops.apply, with: { id: 12345678901234567890, zip: 01234 } } }
`);

  expect(workflow?.tasks).toMatchObject([
    { key: "1.10", optional: true },
    { key: "1.10", title: "2027" },
    { with: { id: 12345678901234567890n, zip: "01234" } },
  ]);
});

test("every problem is reported at once, each at its line and without echoes", () => {
  expect(
    problemsIn(`name: job
tasks:
  a:
    wait: { for: 30 }
    neeeds: [b]
    if: tasks.b.output.ok
  b:
    call: { with: {} }
  c:
    say: \${{ inputs.who }}
`),
  ).toEqual([
    'job.yml:4: "30" has no unit. Write 30s, 30m, 30h or 30d.',
    'job.yml:5: Unknown key "neeeds" in tasks.a. Did you mean "needs"?',
    "job.yml:8: tasks.b.call.tool is missing. Add it.",
    'job.yml:10: Unknown input "who". Declare it under inputs.',
  ]);
});

const say = (text: string, more = {}) => ({ tasks: { a: { say: text, ...more } } });
const one = (task: object) => ({ tasks: { a: task } });
const field = (schema: object) => ({ ...say("Hi"), inputs: { x: schema } });
const scheduled = (more: object) => ({
  ...say("Hi"),
  schedules: [{ cron: "0 9 * * *", as: "U012ABCDEF", ...more }],
});
const head = "name: job\ntasks:\n";

describe("refuses", () => {
  test.each<[string, string | object, RegExp]>([
    ["no tasks", { tasks: {} }, /at least one task/],
    ["a task of no kind", one({ title: "A" }), /does nothing/],
    ["a task of two kinds", one({ ...call(), ...approval() }), /call and approval/],
    ["a cycle", { tasks: { a: call({ needs: ["b"] }), b: call({ after: ["a"] }) } }, /cycle: b → a → b/],
    ["an unknown task", { tasks: { plan: call(), b: call({ needs: ["plna"] }) } }, /Did you mean "plan"/],
    ["an unknown server", one(call({}, {}, "opz.apply")), /Unknown server "opz". Did you mean "ops"/],
    ["a server that one environment lacks", one(call({}, {}, "sandbox.run")), /environment "production"/],
    ["a tool without a server", one(agent({}, { tools: ["apply"] })), /such as ops.restart/],
    ["an unknown binding key", one(agent({}, { tools: [{ tool: "ops.apply", maxCall: 1 }] })), /"maxCalls"/],
    ["an unknown model", one(agent({}, { model: "fast" })), /Unknown model/],
    ["an unknown pool", one({ worker: { pool: "codeing", prompt: "Go" } }), /"coding"/],
    ["an unknown agent", one({ agent: { use: "helper" } }), /Unknown agent/],
    [
      "an unknown handoff",
      { ...say("Hi"), agents: { x: { prompt: "Go", transfers: ["y"] } } },
      /Unknown agent "y"/,
    ],
    ["an unknown environment", { ...say("Hi"), environments: ["stagin"] }, /"staging"/],
    ["an unknown knowledge base", { ...say("Hi"), knowledge: ["runbook"] }, /"runbooks"/],
    ["an unknown var", say("${{ vars.clustr }}"), /"cluster"/],
    ["a var that one environment lacks", say("${{ vars.debug }}"), /"production"/],
    ["env", say("${{ env.TOKEN }}"), /cannot read env/],
    [
      "a task that is not upstream",
      { tasks: { a: call(), b: { say: "${{ tasks.a.status }}" } } },
      /Add "a" to its needs/,
    ],
    ["a computed task name", say("${{ tasks[run.id] }}"), /must name each task/],
    [
      "an undeclared output",
      { tasks: { a: agent(), b: call({ needs: ["a"] }, { y: "${{ tasks.a.output.y }}" }) } },
      /output field/,
    ],
    ["the outcome before the end", say("${{ run.outcome }}"), /only in finally/],
    [
      "an outcome that no run has",
      { ...say("Hi"), finally: { undo: call({ if: 'run.outcome != "success"' }) } },
      /run.outcome is never "success". Use one of: completed/,
    ],
    [
      "a status that no task has",
      { tasks: { a: call(), b: call({ after: ["a"], if: 'tasks.a.status in ["failed", "rejected"]' }) } },
      /tasks.a.status is never "rejected"/,
    ],
    [
      "a choice that an input lacks",
      { ...say('${{ "Write" == inputs.level }}'), inputs: { level: { enum: ["read", "write"] } } },
      /never "Write". Did you mean "write"/,
    ],
    ["a misspelt audience", { ...say("Hi"), audience: "chanel" }, /Did you mean "channel"/],
    ["tasks in the lock", { ...say("Hi"), lock: "${{ tasks.a.status }}" }, /before any task/],
    ["an unclosed expression", say("${{ run.id"), /never closed/],
    ["a forgotten dollar", say("Hi {{ run.id }}"), /as it stands/],
    ["curly quotes", say("Hi", { if: "run.id == “a”" }), /curly quotes/],
    ["an unknown function", say("${{ upper(run.id) }}"), /upper/],
    ["a condition that is not one", say("Hi", { if: "1 + 1" }), /not true or false/],
    ["a title that reads a task", say("Hi", { title: "${{ tasks.a.status }}" }), /before any task runs/],
    ["a short key with its letters swapped", say("Hi", { fi: "true" }), /Did you mean "if"/],
    ["an ambiguous date", one({ wait: { until: "01/02/2027" } }), /day first/],
    ["a wait for nothing", one({ wait: {} }), /either for or until/],
    ["a time zone", one({ wait: { until: "09:00", timezone: "Berlin" } }), /not a time zone/],
    ["a cron", scheduled({ cron: "61 9 * * *" }), /not a cron schedule/],
    ["a short cron", scheduled({ cron: "0 9" }), /five fields/],
    ["a schedule's inputs", scheduled({ inputs: { x: 1 } }), /x is not expected/],
    ["a field's type", field({ type: "text" }), /must be one of: string/],
    ["a field's keyword", field({ type: "string", maxLenght: 3 }), /"maxLength"/],
    ["a field's default", field({ type: "integer", minimum: 1, default: 0 }), /at least 1/],
    ["a field's pattern", field({ type: "string", pattern: "(" }), /not a valid JSON Schema/],
    ["a person's name", one(approval({}, { approvers: { users: ["lead"] } })), /Slack user id or an email/],
    [
      "two groups without brackets",
      one(approval({}, { approvers: { groups: "sre, dba" } })),
      /must be a list/,
    ],
    ["no approvers", one(approval({}, { approvers: {} })), /names nobody/],
    [
      "roles as approvers",
      one(approval({}, { approvers: { ...sre.approvers, roles: ["admin"] } })),
      /Unknown key "roles"/,
    ],
    ["names alike but for case", { tasks: { a: call(), A: call() } }, /letter case/],
    ["an id in tasks and finally", { ...one(call()), finally: { a: call() } }, /both tasks and finally/],
    ["a say in finally", { ...one(call()), finally: { b: { say: "Bye" } } }, /only call tasks/],
    ["a reserved id", { tasks: { constructor: call() } }, /reserved/],
    ["__proto__", `${head}  a: { say: Hi }\n  __proto__: { say: Hi }`, /:4: .*reserved/],
    ["tools offered under one name", one(agent({}, { tools: ["ops.a__b", "ops__a.b"] })), /both be offered/],
    ["a repeated key", `${head}  a: { say: Hi }\n  a: { say: Ho }`, /:4: "a" appears twice/],
    ["an empty condition", `${head}  a:\n    say: Hi\n    if:`, /:5: .*is empty/],
    [
      "a non-breaking space",
      `${head}  a:\n    title: A\n    say:\u00a0Hi\n  b: { say: Ho }`,
      /:5: .*non-breaking/,
    ],
    ["a code fence", `\`\`\`yaml\n${head}  a: { say: Hi }\n\`\`\``, /:1: .*code fence/],
    ["a tab", `${head}\ta: { say: Hi }`, /:3: .*tab/],
    ["a bare negation", `${head}  a:\n    say: Hi\n    if: !has(run.id)`, /:5: .*quotes/],
    ["a bare expression in braces", `${head}  a: { say: \${{ run.id }} }`, /:3: .*needs quotes/],
    ["deep nesting", `${head}  a: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, /nest deeper/],
    ["an alias of itself", "name: job\ntasks: &a { b: *a }", /holds itself/],
    [
      "an alias bomb",
      `a0: &a0 [x]\n${Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`).join("\n")}`,
      /aliases expanded/,
    ],
    ["a huge file", "#".repeat(5_000_001), /over the limit/],
  ])("%s", (_, source, cause) => {
    expect(problemsIn(source)).toEqual([expect.stringMatching(cause)]);
  });
});

test("a chain of 2,000 tasks, written backwards, is fine", () => {
  const link = (n: number) => call({ needs: [`t${n - 1}`] }, { first: "${{ tasks.t0.output.id }}" });
  const tasks = Object.fromEntries(
    Array.from({ length: 2000 }, (_, n) => [`t${n}`, n === 0 ? call() : link(n)]).reverse(),
  );

  expect(parse({ tasks }).workflow?.tasks.at(-1)?.id).toBe("t1999");
});
