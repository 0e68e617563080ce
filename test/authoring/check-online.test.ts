import { expect, test } from "vitest";
import { formatProblem } from "../../engine/workflow/document.js";
import { checkOnline } from "../../src/commands/check-online.js";
import { checkOffline } from "../../src/project/findings.js";
import { loadProject } from "../../src/project/load.js";
import { writeFolder } from "../support/folder.js";
import { stdioServer } from "../support/mcp.js";

const workflow = `name: sample
inputs: { size: { type: number } }
tasks:
  right: { call: { tool: ops.apply, with: { target: a, amount: "\${{ inputs.size }}" } } }
  misnamed: { call: { tool: ops.aply } }
  lacking: { call: { tool: ops.apply } }
  mistyped: { call: { tool: ops.apply, with: { target: a, amount: many } } }
  misspelt: { call: { tool: ops.apply, with: { target: a, amuont: "\${{ inputs.size }}" } } }
  pinned: { agent: { prompt: Go., tools: [{ tool: ops.apply, pin: { amount: 1 } }] } }
  mispinned: { agent: { prompt: Go., tools: [{ tool: ops.apply, pin: { target: 1 } }] } }
  down: { call: { tool: gone.first } }
  still_down: { call: { tool: gone.second } }
`;

test("check --online finds what only the servers know, and calls no tool", async () => {
  const ops = stdioServer();
  const mcpServers = { ops: ops.config, gone: { command: "no-such-program" } };
  const dir = writeFolder({ "threadrun.yml": { mcpServers }, "workflows/sample.yml": workflow });

  const { problems } = await checkOnline(await loadProject(dir, {}, { allowNoModel: true }));

  expect(problems.map(formatProblem)).toEqual([
    'workflows/sample.yml:5: The server ops has no tool "aply". Did you mean "apply"?',
    "workflows/sample.yml:6: ops.apply: target is required.",
    "workflows/sample.yml:7: ops.apply: amount must be a number.",
    'workflows/sample.yml:8: ops.apply: amuont is not expected. Did you mean "amount"?',
    "workflows/sample.yml:10: ops.apply: target must be text.",
    expect.stringMatching(/^workflows\/sample.yml:11: The tools of gone were not checked.*not found/),
  ]);
  expect(ops.received()).toEqual([]);
});

test("offline, free text is a risk for any tool; online, only for one that is not a read", async () => {
  const explain = `name: explain
inputs: { sql: { type: string } }
tasks:
  look: { call: { tool: ops.lookup, with: { target: "\${{ inputs.sql }}" } } }
  plan: { call: { tool: ops.apply, with: { target: "EXPLAIN \${{ inputs.sql }}" } } }
`;
  const mcpServers = { ops: stdioServer().config };
  const project = await loadProject(
    writeFolder({ "threadrun.yml": { mcpServers }, "workflows/explain.yml": explain }),
    {},
  );

  expect(checkOffline(project).warnings.map(formatProblem)).toEqual([
    expect.stringMatching(/^workflows\/explain.yml:4: .*risk: \{ lookup: read \}/),
    expect.stringMatching(/^workflows\/explain.yml:5: Free text from the input "sql" reaches ops.apply/),
  ]);
  expect((await checkOnline(project)).warnings.map(formatProblem)).toEqual([
    expect.stringMatching(/^workflows\/explain.yml:5: .*enum or pattern\.$/),
  ]);
});

test("the examples give no warning", async () => {
  const project = await loadProject("examples", {}, { allowUnsetEnv: true });

  expect(project.workflows).not.toEqual([]);
  expect(checkOffline(project).warnings).toEqual([]);
});
