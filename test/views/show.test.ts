import { expect, test } from "vitest";
import { parseJson } from "../../engine/workflow/json-text.js";
import { textOf } from "../../playground/index.js";
import { outputBlocks } from "../../views/details/output.js";
import { transcriptOf } from "../../views/details/transcript.js";
import { usageBlocks } from "../../views/details/usage.js";
import { csvOf } from "../../views/thread/table.js";
import { expectLogHoldsAll } from "../rules/properties.js";
import { approver, call, review, World } from "../rules/world.js";
import { cardOf, each, endAll, names, over, read, result, resultOf, showAllOf, threadOf } from "./support.js";

function shown(show: object[], output: object, tool = "lookup") {
  const world = new World({ tasks: { query: call(tool, { target: "db" }, { show }) } });
  world.endCall(result(output));
  return world;
}
const textsOf = (world: World) => threadOf(world).flatMap(({ blocks, file }) => (file ? [] : read(blocks)));
const filesOf = (world: World) =>
  Object.fromEntries(threadOf(world).flatMap(({ file, fileText }) => (file ? [[file, fileText?.()]] : [])));
const table = { table: "${{ output.rows }}" };

test("a short table is shown whole and exactly, in place of the raw output", () => {
  const rows = parseJson(
    '[{"id":9007199254740993,"note":"<!here> *a*"},{"id":2,"note":"a\\nb","more":null}]',
  );
  const world = shown([{ ...table, title: "Orders" }], { rows, noise: "raw" });
  expect(textsOf(world)[0]).toBe(
    [
      "*Orders*  ·  2 rows",
      "id               │ note        │ more",
      "─────────────────┼─────────────┼─────",
      "9007199254740993 │ <!here> *a* │",
      '2                │ "a\\nb"      │ null',
    ].join("\n"),
  );
  expect(threadOf(world)[0]!.blocks[1]!.type).toBe("rich_text");
  expect(filesOf(world)).toEqual({});
  expect(resultOf(world)).not.toContain("raw");
  expect(textOf(outputBlocks(world.state, []))).toContain("9007199254740993 │");
});

test("what is too long shows its start, and the whole comes as a file", () => {
  const text = names(500).join("\n");
  const world = shown(
    [table, { code: "${{ output.text }}", title: "The log" }, { diff: "${{ output.text }}" }],
    {
      rows: names(2000).map((name) => ({ name })),
      text,
    },
  );
  expect(textsOf(world)[0]).toMatch(/^2,000 rows {2}· {2}Shown here: the first 20 rows[^]*web-20$/);
  expect(filesOf(world)).toEqual({
    "query.csv": `name\n${names(2000).join("\n")}\n`,
    "The-log.txt": text,
    "query.diff": text,
  });
});

test("no cell of a CSV file is a formula, and numbers stay numbers", () => {
  const values = ["=1+1", " @SUM(A1)", "+cmd", "-2+3", "a;=1", -5, "-5.25", 9007199254740993n, null];
  expect(csvOf(values.map((value) => ({ "=name": value, n: 1 }))).split("\n")).toEqual([
    "'=name,n",
    "'=1+1,1",
    "' @SUM(A1),1",
    "'+cmd,1",
    "'-2+3,1",
    '"a;=1",1',
    "-5,1",
    "-5.25,1",
    "9007199254740993,1",
    ",1",
    "",
  ]);
});

test("an entry that cannot be worked out says so, and fails neither the task nor the other entries", () => {
  const show = [
    table,
    { link: "${{ output.script }}" },
    { file: "report.pdf" },
    { link: "${{ output.url }}" },
  ];
  const world = shown(show, { script: "javascript:alert(1)", url: "https://example.com/a?b=1" }, "apply");
  expect(world.status).toBe("completed");
  expect(textsOf(world).slice(0, 4)).toEqual([
    expect.stringMatching(/could not be worked out.*output\.rows/),
    expect.stringContaining("not an http or https address"),
    expect.stringContaining("no file of that name"),
    "https://example.com/a?b=1",
  ]);
});

test("a list shows its first ten items in the thread, and the transcript has all", () => {
  const look = call("lookup", { target: "${{ item }}" }, { show: [{ code: "shown for ${{ item }}" }] });
  const world = over(names(30), { roll: each({ look }) });
  endAll(world);
  expect(textsOf(world).slice(0, -1)).toEqual([
    ...names(10).map((name) => `shown for ${name}`),
    expect.stringContaining("Only the first 10 items"),
  ]);
  expect(transcriptOf(world.state)).toContain("shown for web-30");
  expectLogHoldsAll(world);
});

function gated(show: object[], output: object) {
  const world = new World({
    tasks: {
      plan: call("lookup", { target: "db" }),
      review: review({ editable: ["target"] }, { needs: ["plan"], show }),
      change: call("apply", { target: "db" }, { needs: ["review"] }),
    },
  });
  world.endCall(result(output));
  return world;
}
const plan = { table: "${{ tasks.plan.output.rows }}" };

test("an approval has it on its card, in Show all and as a file, and an edit keeps it", () => {
  const world = gated([plan], { rows: names(200).map((name) => ({ name })) });
  expect(cardOf(world)).toMatch(/web-20\n[^]*target: db[^]*Show all/);
  expect(showAllOf(world)).toContain("web-200");
  world.answer(approver, { type: "edit", edits: [{ permit: 0, args: { target: "replica" } }] });
  world.endCall();
  expect(threadOf(world).map(({ file }) => file)).toEqual([undefined, "review.csv", undefined, undefined]);
  expect(cardOf(world, [...world.state.requests.values()][1])).toContain("web-20");
});

test("the most that an approval can show still fits a message", () => {
  const wide = Object.fromEntries(names(30).map((name) => [name, "x".repeat(200)]));
  const world = gated(Array(20).fill({ ...plan, title: "t".repeat(200) }), { rows: [wide, wide] });
  expect(cardOf(world)).toMatch(/14 more things[^]*target: db/);
  expect(cardOf(world).length).toBeLessThan(10_000);
});

test("an approval that cannot show what it should asks nobody", () => {
  const world = gated([plan], { rows: "none" });
  expect([world.state.requests.size, world.status]).toEqual([0, "failed"]);
  expect(resultOf(world)).toContain("not a list of objects");
});

test("a form has it on its card", () => {
  const form = { fields: { team: { type: "string" } } };
  const world = new World({ tasks: { pick: { form, show: [{ table: [{ team: "billing" }] }] } } });
  expect(cardOf(world)).toContain("billing");
});

test("a diff names its files, also those beyond the part that is shown", () => {
  const diff = ["cart.js", ".github/ci.yml"].map(
    (name) => `diff --git a/${name} b/${name}\n${"+x\n".repeat(99)}`,
  );
  const world = shown([{ diff: "${{ output.diff }}" }], { diff: diff.join("") });
  expect(textsOf(world)[0]).toContain("diff of 2 files: `cart.js`, `.github/ci.yml`");
});

test("a worker's command is shown as it would be typed, with hidden characters spelled out", () => {
  const command = `echo "a: b" 'c' \\d # \u202e`;
  const mocks = { "task:fix": [{ asks: { message: command, schema: {} } }, { result: {} }] };
  const world = new World(
    { tasks: { fix: { worker: { pool: "coding", prompt: "Fix it." } } } },
    { test: { mocks } },
  );
  expect(textsOf(world).join("\n").split("\n")).toContain(`echo "a: b" 'c' \\d # \\u{202E}`);
});

test("what a worker spent is in the result and under Usage", () => {
  const ended = (facts: object) => {
    const world = new World({ tasks: { fix: { worker: { pool: "coding", prompt: "Fix it." } } } });
    for (const report of [
      { type: "claim", worker: "builder", capabilities: [] },
      { type: "complete", facts },
    ])
      world.act(approver, { type: "work", request: "q1", report: { claim: "one", ...report } as any });
    return world;
  };
  const world = ended({ tokens: { input: 1200, output: 34 }, cost: 0.25 });
  expect(resultOf(world)).toMatch(/1,234 tokens.*\$0\.25/);
  expect(read(usageBlocks(world.state))).toContain("1,200 input tokens\n34 output tokens\n$0.25");
  expect(resultOf(ended({}))).not.toContain("tokens");
});
