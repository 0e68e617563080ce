import { expect, test } from "vitest";
import { parseMocks, parseTest } from "../../engine/testing/parse.js";
import { formatProblem } from "../../engine/workflow/document.js";
import { parseConfig } from "../../src/project/config.js";
import { config, parse, problemsIn } from "../workflow/support.js";

const withVars = (vars: string) =>
  parseConfig(`environments:\n  production:\n    vars:\n      ${vars}\n`, ".", {});

test.each([
  ["1.10", "1.1"],
  ["1.0", "1"],
  ["1.", "1"],
  [".5", "0.5"],
  ["+15551234567", "15551234567"],
  ["0x1F", "31"],
  ["0o17", "15"],
  ["1e3", "1000"],
  ["-007", "-7"],
])("an unquoted %s under vars is refused, with both ways to write it", (written, number) => {
  expect(withVars(`version: ${written}`).problems.map(formatProblem)).toEqual([
    `threadrun.yml:4: environments.production.vars.version is ${written}, which would be sent as ${number}. ` +
      `Write "${written}" in quotes for text, or ${number} for the number.`,
  ]);
});

test("what can be kept as written is kept, in keys too", () => {
  const { config } = withVars('{ 1.10: "1.10", 0x1F: 007, far: .inf, id: 1873402219984461827, half: 0.5 }');

  expect(config!.environments[0]!.vars).toEqual({
    "1.10": "1.10",
    "0x1F": "007",
    far: ".inf",
    id: 1873402219984461827n,
    half: 0.5,
  });
});

test("a price is a number and an argument of a command is text, however they are spelt", () => {
  const { config } = parseConfig(
    `models: { default: { provider: openai-compatible, model: 4.10, baseUrl: "http://127.0.0.1:1", price: { input: 3.00, output: .5 } } }
mcpServers: { ops: { command: ops, args: [1.10, 0x1F, 1873402219984461827] } }
limits: { activeRuns: 1e3 }`,
    ".",
    {},
  );

  expect(config!.environments[0]).toMatchObject({
    models: { default: { model: "4.10", price: { input: 3, output: 0.5 } } },
    mcpServers: { ops: { args: ["1.10", "0x1F", "1873402219984461827"] } },
  });
  expect(config!.limits.activeRuns).toBe(1000);
});

const numeric = `name: job
limits: { cost: 0.50 }
schedules: [{ cron: "0 9 * * *", as: U012ABCDEF, inputs: { rate: 0.50 } }]
inputs:
  rate: { type: number, minimum: 0.00, exclusiveMaximum: 1.0, multipleOf: 0.10, default: 0.10, enum: [0.10, 0.50] }
  rates: { type: array, items: { type: number, maximum: 1.0 }, default: [0.50] }
  id: { type: integer, maximum: 9223372036854775807, default: 1873402219984461827 }
  version: { type: string, optional: true }
tasks:
  a: { call: { tool: ops.peek } }
`;

test("where only a number can stand, its spelling does not matter", () => {
  const { workflow, problems } = parse(numeric);

  expect(problems).toEqual([]);
  expect(workflow).toMatchObject({
    limits: { cost: 0.5 },
    schedules: [{ inputs: { rate: 0.5 } }],
    inputs: {
      rate: { minimum: 0, exclusiveMaximum: 1, multipleOf: 0.1, default: 0.1, enum: [0.1, 0.5] },
      rates: { default: [0.5] },
      id: { maximum: 9223372036854775807n, default: 1873402219984461827n },
    },
  });
});

test("a workflow's other values are refused, each at its line", () => {
  const problems = problemsIn(`name: job
schedules: [{ cron: "0 9 * * *", as: U012ABCDEF, inputs: { any: 1.10 } }]
inputs:
  any: { default: 1.20 }
  pick: { enum: [1.30, 2], default: 2 }
tasks:
  a: { call: { tool: ops.peek, with: { minimum: [1.40] } } }
  b: { agent: { prompt: Look., tools: [{ tool: ops.peek, pin: { version: 1.50 } }] } }
`);

  expect(problems.map((problem) => problem.replace(/, which.*/, ""))).toEqual([
    "job.yml:2: schedules.0.inputs.any is 1.10",
    "job.yml:4: inputs.any.default is 1.20",
    "job.yml:5: inputs.pick.enum.0 is 1.30",
    "job.yml:7: tasks.a.call.with.minimum.0 is 1.40",
    "job.yml:8: tasks.b.agent.tools.0.pin.version is 1.50",
  ]);
});

test("a test file and a test run's mocks go by the same rule", () => {
  const workflow = parse(numeric).workflow!;
  const testWith = (inputs: string) =>
    parseTest(`workflow: job\ninputs: ${inputs}\nexpect: { status: completed }`, "t.yml", [workflow], config);

  expect(testWith("{ rate: 0.50 }").test!.inputs).toEqual({ rate: 0.5 });
  expect(testWith("{ version: 1.10 }").problems[0]!.message).toContain('Write "1.10" in quotes');
  expect(parseMocks("ops.peek: { result: { version: 1.10 } }", { workflow }).problems[0]!.message).toContain(
    'Write "1.10" in quotes',
  );
});
