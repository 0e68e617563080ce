import type { Dice } from "./properties.js";
import { agent, call, review } from "./world.js";

const tools = ["ops.lookup", "ops.restart"];
const agents = {
  lead: { prompt: "Lead.", tools, delegates: ["aide"], transfers: ["aide"] },
  aide: { prompt: "Help.", tools, delegates: ["aide"] },
};

const verify = { tool: "ops.lookup", with: { target: "proof" }, happened: "output.state == 'healthy'" };
const tidy = call("revoke", { target: "${{ run.outcome }}" });

/** `others` takes the inner workflows. */
function randomOwner(dice: Dice, id: string, others: Record<string, any>) {
  const { below, oneIn } = dice;
  if (oneIn(2)) {
    const tasks = randomTasks(dice, others, `${id}_`);
    return {
      each: { in: ["a", "b", "c"].slice(below(4)), parallel: 1 + below(2), stopOnFailure: oneIn(2), tasks },
    };
  }
  others[id] = { agents, tasks: randomTasks(dice, others, `${id}_`), ...(oneIn(2) && { finally: { tidy } }) };
  return { workflow: { name: id } };
}

function randomKind(dice: Dice, id: string, before: Record<string, any>, others: Record<string, any>) {
  const { below, pick, oneIn } = dice;
  if (id.split("_").length < 3 && oneIn(6)) return randomOwner(dice, id, others);
  const agentBefore = Object.keys(before).find((need) => before[need].agent);
  const recheck = Object.keys(before).filter((need) => before[need].call?.tool === "ops.lookup");
  const loop = agentBefore && !oneIn(4) && { changes: agentBefore, maxPasses: 2 };
  // A lapse, and a second approval of one call, each take several moves in a row, so they need many chances.
  if (recheck.length && oneIn(2)) return review({ ...loop, recheck });
  if (Object.values(before).some((need) => need.approval) && oneIn(2)) return call("apply", { target: id });
  if (id === "t0" && oneIn(3)) return pick([call("lookup", { target: id }), review()]);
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
    { call: { tool: "ops.apply", with: { target: id }, ...(oneIn(2) && { verify }) } },
    call("lookup", { target: id }, oneIn(3) ? { until: "output.state == 'healthy'", every: "10m" } : {}),
    review({ quorum: 1 + below(2), expires: "1h", ...loop }),
    review({ expires: "1h", ...loop }),
    agent({ use: "lead" }),
    agent({ use: "lead" }),
    rarer,
    rarer,
    rarer,
  ]);
}

function randomTasks(dice: Dice, others: Record<string, any>, prefix = "") {
  const { below, oneIn } = dice;
  const tasks: Record<string, any> = {};
  for (let count = 1 + below(prefix ? 3 : 8); count > 0; count--) {
    const earlier = Object.keys(tasks);
    const id = `${prefix}t${earlier.length}`;
    const needs = earlier.filter(() => oneIn(2));
    const kind = randomKind(dice, id, Object.fromEntries(needs.map((need) => [need, tasks[need]])), others);
    const isOwner = "each" in kind || "workflow" in kind;
    tasks[id] = {
      ...kind,
      needs,
      after: earlier.filter((other) => !needs.includes(other) && oneIn(6)),
      ...(!isOwner && { retries: below(2) }),
      ...(!isOwner && !("approval" in kind) && oneIn(4) && { onFailure: "ask" }),
      ...(oneIn(6) && { if: "false" }),
      ...(oneIn(6) && { timeout: "5m" }),
      ...(!("approval" in kind) && oneIn(4) && { optional: true }),
      ...("call" in kind && oneIn(6) && { check: "output.state == 'never'" }),
    };
  }
  return tasks;
}

export function randomWorkflow(dice: Dice) {
  const others: Record<string, any> = {};
  const workflow = {
    agents,
    tasks: randomTasks(dice, others),
    finally: { tidy },
    limits: dice.pick([
      {},
      {},
      { deadline: "30m" },
      { timeout: "10m" },
      { tokens: 200 },
      { modelTurns: 4, toolCalls: 2 },
    ]),
  };
  return { workflow, others };
}
