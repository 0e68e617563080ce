// `ops.*` among an agent's tools.
import { expect, test } from "vitest";
import { agent, call, parse, review, use, World } from "./world.js";

const working = (...tools: unknown[]) => new World({ tasks: { work: agent({ tools }) } });
const statuses = (world: World) => [...world.state.calls.values()].map(({ status }) => status);

test("every tool is offered, and the usual gates apply", () => {
  const world = working("ops.*");
  const offered = world.prompt().offers.map(({ name }) => name);
  expect(offered.slice(0, 4)).toEqual(["ops__lookup", "ops__apply", "ops__restart", "ops__revoke"]);
  world.reply(["lookup", "apply", "other"].map((tool) => use(`ops__${tool}`, { target: "a" }, tool)));
  expect(statuses(world)).toEqual(["started", "awaiting_approval", "denied"]);
});

test("a tool that is bound by name keeps its bounds, wherever it stands", () => {
  const world = working(
    { tool: "ops.*", approval: "none" },
    { tool: "ops.apply", allow: "args.target == 'a'" },
  );
  world.reply([
    use("ops__apply", { target: "b" }, "1"),
    use("ops__apply", { target: "a" }, "2"),
    use("ops__restart", { target: "a" }, "3"),
  ]);
  expect(statuses(world)).toEqual(["denied", "awaiting_approval", "started"]);
});

test("a sub-agent's wildcard does not loosen the task's gate", () => {
  const world = new World({
    agents: {
      lead: { prompt: "Lead.", tools: ["ops.*"], transfers: ["aide"] },
      aide: { prompt: "Help.", tools: [{ tool: "ops.*", approval: "none" }] },
    },
    tasks: { work: agent({ use: "lead" }) },
  });
  world.reply(use("transfer", { agent: "aide" }));
  world.reply(use("ops__apply", { target: "a" }));
  expect(statuses(world)).toEqual(["awaiting_approval"]);
});

test.each([
  [{}, "awaiting_approval"],
  [{ allow: "args.target == 'b'" }, "denied"],
])("a task's wildcard with %j holds for a tool that its first agent names", (bounds, status) => {
  const world = new World({
    agents: { lead: { prompt: "Lead.", tools: [{ tool: "ops.apply", approval: "none" }] } },
    tasks: { work: agent({ use: "lead", tools: [{ tool: "ops.*", ...bounds }] }) },
  });
  world.reply(use("ops__apply", { target: "a" }));
  expect(statuses(world)).toEqual([status]);
});

test("after a restart, a call waits for the server's list and is not denied", () => {
  const world = working("ops.*");
  world.overrides = { toolNames: () => [], tool: () => undefined };
  world.reply(use("ops__lookup", { target: "a" }));
  expect(statuses(world)).toEqual([]);
  world.overrides = {};
  world.pass(0);
  expect(statuses(world)).toEqual(["started"]);
});

test("an approval before the agent shows each tool", () => {
  const world = new World({
    tasks: { review: review(), work: agent({ tools: ["ops.*"] }, { needs: ["review"] }) },
  });
  expect((world.open[0] as any).permits.map(({ tool }: any) => tool)).toEqual([
    "ops.lookup",
    "ops.apply",
    "ops.restart",
    "ops.revoke",
  ]);
});

test.each([
  [agent({ tools: ["ops.get_*"] }), "bind them all with ops.*"],
  [agent({ tools: [{ tool: "ops.*", pin: { target: "a" } }] }), "cannot have a pin"],
  [call("*", {}), "A call names one tool"],
])("check refuses %j", (work, words) => {
  expect(parse({ tasks: { work } }).problems.map(({ message }) => message)).toEqual([
    expect.stringContaining(words),
  ]);
});
