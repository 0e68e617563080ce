// What cards and Details say of conditions, people, failures and open questions.
import { expect, test } from "vitest";
import { conditionInWords } from "../../engine/workflow/cel-words.js";
import { textOf } from "../../playground/index.js";
import { retryView } from "../../views/details/again.js";
import { detailsView } from "../../views/details/details.js";
import { outputBlocks } from "../../views/details/output.js";
import { workflowsBlocks } from "../../views/home/workflows.js";
import { valuesDialog } from "../../views/modals/answers.js";
import { answerModal, showAllModal } from "../../views/modals/request.js";
import { finishModal } from "../../views/sign-in.js";
import { requestCard } from "../../views/thread/request.js";
import { agent, approver, call, initiator, review, second, World } from "../rules/world.js";
import { cardOf, each, over, result, runCardOf, threadOf } from "./support.js";

const detailsOf = ({ state }: World) =>
  detailsView(state, { run: "run", tab: "output", page: 0 }, outputBlocks(state, []), {
    viewer: initiator,
    isStartable: true,
    followUps: [],
  });

test.each([
  ["output.errors.rate < 0.01", "errors.rate is below 0.01"],
  ["${{ output.healthy }}", "healthy is true"],
  ["!output.busy && !has(output.error)", "busy is false and error is not set"],
  ["args.env in ['a', 'b, c'] || args.n >= inputs.n", 'env is one of "a", "b, c" or n is at least inputs.n'],
  ["(args.a == 1 || args.b != 2) && args.c", "(a is 1 or b is not 2) and c is true"],
  ["!args.path.startsWith('/etc')", 'path does not start with "/etc"'],
  ["size(output.rows) > 0", "the size of rows is above 0"],
  ["args.host == host", "host is the list's host"],
  ["args.inputs.n == inputs.n", "args.inputs.n is inputs.n"],
  ["!(args.a && args.b)", undefined],
  ["!(args.a < 1)", undefined],
  ["args.a + 1 < 5", undefined],
  ["args.a < 5 && args.list.all(x, x > 1)", undefined],
  ["args['a is 1 or b'] == 2", undefined],
])("%s in words is %s", (condition, words) => {
  expect(conditionInWords(condition)).toBe(words);
});

test("an approval gives a bound in words, and as it is enforced", () => {
  const tools = [{ tool: "ops.apply", approval: "review", allow: "args.amount <= 5" }];
  const world = new World({ tasks: { review: review(), work: agent({ tools }, { needs: ["review"] }) } });
  expect(cardOf(world)).toMatch(/amount is at most 5\n#\s+\(args\.amount <= 5\)/);
});

test("a person goes by name in what people read, but not in code, an address or a call", () => {
  const person = { type: "string", format: "user" };
  const owner = "${{ inputs.owner }}";
  const world = new World(
    {
      inputs: { owner: person, team: { type: "array", items: person } },
      tasks: {
        tell: { say: `${owner} of \${{ inputs.team }}: \`${owner}\` https://hr.example.com/${owner}` },
        ask: review({ summary: `For ${owner}.` }),
        act: call("apply", { target: owner }, { needs: ["ask"] }),
      },
    },
    { inputs: { owner: approver.id, team: [approver.id, second.id] } },
  );
  const found = { value: { id: approver.id, name: "The owner", email: "" } };
  world.send({ type: "looked_up", lookup: { kind: "person", name: approver.id }, found });
  world.send({ type: "looked_up", lookup: { kind: "person", name: second.id }, found: { problem: "gone" } });

  expect([...world.state.entries.values()].find(({ kind }) => kind === "say")).toMatchObject({
    text: `The owner of The owner, ${second.id}: \`${approver.id}\` https://hr.example.com/${approver.id}`,
  });
  expect(cardOf(world)).toMatch(/For The owner\.[^]*target: U0APPROVER/);
});

test("the card of a run that began with a mention shows it, even below a long thread", () => {
  const context = `${"Earlier talk. ".repeat(100)}\n\ndeploy is broken`;
  const world = new World({ tasks: { review: review() } }, { origin: { source: "message", context } });
  expect(runCardOf(world)).toMatch(/From the thread: “….*deploy is broken”/);
});

test("Details opens on the whole cause of a failure, however long the outputs before it", () => {
  const world = new World({
    tasks: {
      read: call("lookup", { target: "a" }),
      act: call("apply", { target: "a" }, { needs: ["read"] }),
    },
  });
  const text = `${"The disk is full. ".repeat(100)}Free some space.`;
  world.endCall(result({ log: "line\n".repeat(20_000) }));
  world.endCall({ kind: "error", text });

  const page = textOf(detailsOf(world));
  expect(page).toContain(text);
  expect(page.indexOf(text)).toBeLessThan(page.indexOf("line\n"));
});

test("a canceled run's open question is in Details and in the warning of Delete, until it is answered", () => {
  const world = new World({ tasks: { act: call("apply", { target: "db" }) } });
  world.endCall({ kind: "unknown", text: "No answer." });
  world.act(initiator, { type: "cancel" });

  expect(world.status).toBe("canceled");
  expect(textOf(detailsOf(world))).toContain("🛑 *1. act*");
  expect(textOf(detailsOf(world))).toContain("whether this happened:* `ops.apply` `target: db`");
  expect(JSON.stringify(detailsOf(world))).toContain("whether ops.apply happened. Deleting closes");
  world.answer(initiator, "not_happened");
  expect(JSON.stringify(detailsOf(world))).not.toContain("Nobody knows");
});

test("a result that is too large is said to be, and no agent is named", () => {
  const show = [{ code: "${{ output.text }}" }];
  const world = new World({ tasks: { read: call("lookup", { target: "a" }, { show }) } });
  world.endCall({
    ...result({}),
    text: "start…",
    overflow: { id: "blob", size: 2e6, type: "text/plain" } as any,
  });

  const thread = textOf(threadOf(world).map(({ blocks }) => blocks));
  expect(thread).toMatch(/`ops.lookup` is too large to show, and is saved as the file[^]*over the limit/);
  expect(thread).not.toMatch(/agent|No such key/);
});

test("Try again does not warn of a write that was mocked", () => {
  const mocks = { "ops.apply": [{ result: {} }] } as any;
  const { state, status } = new World(
    { tasks: { act: call("apply", { target: "db" }) } },
    { test: { mocks } },
  );
  expect(status).toBe("completed");
  expect(textOf(retryView(state, state))).toContain("made no real writes");
});

test("away from its thread, a request names its task", () => {
  const form = { fields: { owner: { type: "string" } } };
  const { state, open } = new World({ tasks: { ask: { title: "Name an owner", form } } });
  const ticket = { run: state.id, request: open[0]!.id, action: "form" } as any;
  const dialog = valuesDialog("Submit", undefined, { properties: form.fields });

  expect(textOf(requestCard(state, open[0]!))).toContain("*Answer needed* · 1. Name an owner");
  expect(textOf(answerModal(state, dialog, ticket))).toContain("1. Name an owner");
  expect(textOf(showAllModal(state, open[0]!))).toContain("1. Name an owner");
});

test("Workflows counts tasks as the run card numbers them", () => {
  const say = { say: "Hello" };
  const world = over(
    ["a"],
    { roll: each({ one: say, two: say }) },
    { finally: { tidy: call("lookup", { target: "a" }) } },
  );
  const published = { workflow: world.state.workflow, version: 1 } as any;

  expect(runCardOf(world)).toContain("2. tidy");
  expect(textOf(workflowsBlocks([published], initiator, 0))).toContain("2 tasks");
});

test("the dialog that begins a sign-in is not called its finish", () => {
  expect(finishModal({ url: "https://id.example.com/authorize" }).title.text).toBe("Sign in");
  expect(finishModal().title.text).toBe("Finish connecting");
});
