import { formatProblem } from "../../engine/workflow/document.js";
import { byName, type Workflows } from "../../engine/workflow/kinds/workflow.js";
import { parseWorkflow } from "../../engine/workflow/parse.js";
import { parseConfig } from "../../src/project/config.js";

export const config = parseConfig(
  `
models:
  default: { provider: openai-compatible, model: local, baseUrl: "http://127.0.0.1:1/v1" }
mcpServers:
  ops: { command: ops, risk: { peek: read, restart: write } }
  ops__a: { command: ops }
environments:
  staging: { vars: { cluster: stage-1, debug: true }, mcpServers: { sandbox: { command: sandbox } } }
  production: { vars: { cluster: prod-1 } }
webhooks:
  alerts: { as: U012ABCDEF, verify: { bearer: a-made-up-secret } }
  github: { as: U012ABCDEF, verify: { github: a-made-up-secret } }
  pagerduty: { as: U012ABCDEF, verify: { pagerduty: a-made-up-secret } }
workerPools:
  coding: { users: [U012ABCDEF] }
`,
  ".",
  {},
).config!;

/** Workflows for others to use, by name. */
export function library(all: Record<string, object>) {
  const read = ([name, source]: [string, object]) => {
    const { workflow, problems } = parseWorkflow(JSON.stringify({ name, ...source }), name, config, {
      workflows: "later",
    });
    if (!workflow) throw new Error(problems.map(formatProblem).join("\n"));
    return workflow;
  };
  return byName(Object.entries(all).map(read));
}

export function parse(source: string | object, workflows?: Workflows) {
  const text = typeof source === "string" ? source : JSON.stringify({ name: "job", ...source }, null, 2);
  return parseWorkflow(text, "job.yml", config, { knowledge: ["runbooks"], workflows });
}

export const problemsIn = (source: string | object, workflows?: Workflows) =>
  parse(source, workflows).problems.map(formatProblem);

export const sre = { approvers: { groups: ["sre"] } };
export const approval = (more = {}, policy = {}) => ({ approval: { ...sre, ...policy }, ...more });
export const call = (more = {}, args = {}, tool = "ops.apply") => ({ call: { tool, with: args }, ...more });
export const agent = (more = {}, options = {}) => ({
  agent: { prompt: "Work.", output: { x: { type: "string" } }, ...options },
  ...more,
});
