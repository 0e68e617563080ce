import type { Dice } from "./properties.js";
import { agent, call, review } from "./world.js";

const tools = ["ops.lookup", "ops.restart"];
const agents = {
  lead: { prompt: "Lead.", tools, delegates: ["aide"], transfers: ["aide"] },
  aide: { prompt: "Help.", tools, delegates: ["aide"] },
};

function randomKind({ below, pick, oneIn }: Dice, id: string, agentBefore: string | undefined) {
  const loop = agentBefore && !oneIn(4) && { changes: agentBefore, maxPasses: 2 };
  const rarer = pick([
    { call: { tool: "ops.apply", with: { target: id }, elicits: true } },
    agent({ tools: [{ tool: "ops.restart", elicits: true }] }),
    agent({ tools, interactive: true }),
    { approval: { agent: { prompt: "Review." }, ...loop } },
    { form: { fields: { note: { type: "string" } }, expires: "1h" } },
    { worker: { pool: "coding", prompt: "Work." } },
    { wait: { for: "10m" } },
    { say: "Hello" },
  ]);
  return pick([
    call("apply", { target: id }),
    call("apply", { target: id }),
    call("lookup", { target: id }),
    review({ quorum: 1 + below(2), expires: "1h", ...loop }),
    review({ expires: "1h", ...loop }),
    agent({ use: "lead" }),
    agent({ use: "lead" }),
    rarer,
    rarer,
    rarer,
  ]);
}

export function randomWorkflow(dice: Dice) {
  const { below, pick, oneIn } = dice;
  const tasks: Record<string, any> = {};
  for (let count = 1 + below(8); count > 0; count--) {
    const earlier = Object.keys(tasks);
    const id = `t${earlier.length}`;
    const needs = earlier.filter(() => oneIn(2));
    const kind = randomKind(
      dice,
      id,
      needs.find((need) => tasks[need].agent),
    );
    tasks[id] = {
      ...kind,
      needs,
      after: earlier.filter((other) => !needs.includes(other) && oneIn(6)),
      retries: below(2),
      ...(oneIn(6) && { if: "false" }),
      ...(oneIn(6) && { timeout: "5m" }),
      ...(!("approval" in kind) && oneIn(4) && { optional: true }),
      ...("call" in kind && oneIn(6) && { check: "output.state == 'never'" }),
    };
  }
  return {
    agents,
    tasks,
    finally: { tidy: call("revoke", { target: "${{ run.outcome }}" }) },
    limits: pick([
      {},
      {},
      { deadline: "30m" },
      { timeout: "10m" },
      { tokens: 200 },
      { modelTurns: 4, toolCalls: 2 },
    ]),
  };
}
