import { expect, test } from "vitest";
import { ExpressionError } from "../../engine/workflow/cel.js";
import { keyOf, type LookUp, LookupsNeeded, nobody } from "../../engine/workflow/cel-lookups.js";
import { holds, render, renderText, tasksUsedBy } from "../../engine/workflow/expression.js";

const inputs = { n: 5, list: [1, 2, 3], sly: "${{ run.id }}", long: `${"a".repeat(50)}!` };
const scope = { inputs, vars: {}, run: { id: "r1" }, tasks: { "a-b": { output: { x: 1 } } } };

test.each([
  ["inputs.n + 1", 6],
  ["0.5 * inputs.n", 2.5],
  ["inputs.n / 2", 2.5],
  ["inputs.n % 2 == 1", true],
  ["inputs.n * 2.0 == 10", true],
  ["inputs.n in [4, 5]", true],
  ["size(inputs.list)", 3],
  ["inputs.list.map(x, x * 2)", [2, 4, 6]],
  ["{'a': {'b': '}}'}}", { a: { b: "}}" } }],
  ["tasks['a-b'].output.x", 1],
  [`fromJson('{"rates": [0.5, 2]}').rates[1] + 1`, 3],
  [
    `fromJson('\uFEFF[12345678901234567890, "12345678901234567890", 0.12345678901234566, 1234567890123456]')`,
    ["12345678901234567890", "12345678901234567890", 0.12345678901234566, 1234567890123456],
  ],
  ["duration('1h')", "3600s"],
])("%s yields %j", (source, expected) => {
  expect(render({ value: [`\${{ ${source} }}`] }, scope)).toEqual({ value: [expected] });
});

test("text around expressions makes a string, and results are not evaluated again", () => {
  expect(renderText("${{ inputs.list }} and ${{ inputs.sly }}", scope)).toBe("[1,2,3] and ${{ run.id }}");
  expect(render("${{ inputs.sly }}", scope)).toBe("${{ run.id }}");
});

test("a condition is true, false or an error", () => {
  expect(holds("${{ inputs.n > 4 }}", scope)).toBe(true);
  expect(() => holds("inputs.n", scope)).toThrow(/not true or false/);
  expect(() => holds("inputs.missing > 1", scope)).toThrow(ExpressionError);
  expect(() => holds("inputs.n / 0 > 1 ? inputs.nope : true", scope)).toThrow(/has\(/);
});

test("whoever reads a field of a result that is only text is pointed to fromJson", () => {
  const tasks = { owners: { output: { text: '{"users": []}' } } };

  expect(() => render("${{ tasks.owners.output.users }}", { ...scope, tasks })).toThrow(
    "fromJson(tasks.owners.output.text)",
  );
  expect(() => holds("fromJson('No data.').rate < 1", scope)).toThrow(/not valid JSON/);
});

test("only the tasks that an expression names are touched", () => {
  const touched: unknown[] = [];
  const tasks = new Proxy(
    {},
    { get: (_, id) => (touched.push(id), { status: "failed" }), ownKeys: () => expect.unreachable() },
  );

  expect(holds('tasks.a.status == "failed"', { ...scope, tasks })).toBe(true);
  expect(touched).toEqual(["a"]);
  expect(
    tasksUsedBy(["${{ [1].map(tasks, tasks.x) }} ${{ has(tasks.b.output) }}", { k: "${{ tasks['c'] }}" }]),
  ).toEqual(["b", "c"]);
});

test("a runaway expression is stopped", () => {
  expect(() => holds("inputs.long.matches('^(a+)+$')", scope)).toThrow(/limit of one second/);
  expect(() => render(`\${{ inputs.list${".map(x, x)".repeat(9)} }}`, scope)).toThrow(/limit of 8 loops/);
  const inputs = { deep: "[".repeat(1000) + "]".repeat(1000) };
  expect(() => render("${{ fromJson(inputs.deep) }}", { ...scope, inputs })).toThrow(/limit of 200 levels/);
});

const car = { constructor: "Ferrari", wins: 2, engine: { constructor: null } };

test.each([
  ["tasks.race.output.car", car],
  ["tasks.race.output.car.constructor", "Ferrari"],
  ["tasks.race.output.cars.map(one, one.wins + 1)", [3]],
  ["has(tasks.race.output.car.losses) || has(tasks.race.output.constructor)", false],
  ["size(tasks.race.output.car)", 3],
  ["tasks.race.output.car == tasks.race.output.cars[0]", true],
  [`fromJson('{"constructor": {"id": 1}}')`, { constructor: { id: 1 } }],
])("a key named constructor is a key like any other in %s", (source, expected) => {
  const tasks = { race: { output: { car, cars: [car] } } };
  expect(render(`\${{ ${source} }}`, { ...scope, tasks })).toEqual(expected);
});

test("an object whose key would be left out is refused", () => {
  expect(() => render("${{ {'prototype': true, 'name': 'a'} }}", scope)).toThrow(/the key "prototype"/);
});

const ana = { id: "U1", name: "Ana", email: "ana@example.com" };
const answers = new Map<string, ReturnType<LookUp>>([
  ["person/U1", { value: ana }],
  ["person/ana@example.com", { value: ana }],
  ["person/U2", nobody("U2")],
  ["file/a.sql", { value: "SELECT 1" }],
  ["file/gone.sql", { problem: '"gone.sql" is not a text file' }],
]);
const lookUp: LookUp = (lookup) => answers.get(keyOf(lookup));
const fetched = { ...scope, variables: { item: { name: "web" }, index: 1, inputs: "hidden" }, lookUp };
const people = (...names: string[]) => new LookupsNeeded(names.map((name) => ({ kind: "person", name })));

test.each([
  ["item.name", "web"],
  ["inputs.list[index]", 2],
  ["index + 1", 2],
  ["person('U1')", ana],
  ["person(' Ana@Example.com').id", "U1"],
  ["fileText('a.sql')", "SELECT 1"],
  [
    "toJson({'a': [inputs.n, 12345678901234567, null, item]})",
    '{"a":[5,12345678901234567,null,{"name":"web"}]}',
  ],
  ["toJson('a')", '"a"'],
])("with items, people and files, %s yields %j", (source, expected) => {
  expect(render(`\${{ ${source} }}`, fetched)).toEqual(expected);
});

test.each([
  ["person('Bo@example.com').name", people("bo@example.com")],
  ["person('U3').name == 'x' || true", people("U3")],
  ["['U1', 'U3', 'U4'].map(id, person(id).name)", people("U3", "U4")],
  ["person('constructor')", people("constructor")],
  ["fileText('b.sql') == '' && false", new LookupsNeeded([{ kind: "file", name: "b.sql" }])],
  ["run.url", new LookupsNeeded([{ kind: "url", name: "" }])],
])("%s asks for what it lacks", (source, needed) => {
  expect(() => render(`\${{ ${source} }}`, fetched)).toThrow(needed);
});

test.each([
  ["person('U2')", /nobody in the workspace has the id "U2"/],
  ["fileText('gone.sql')", /"gone.sql" is not a text file/],
])("%s is an error once it is known not to exist", (source, message) => {
  const evaluate = () => render(`\${{ ${source} }}`, fetched);
  expect(evaluate).toThrow(ExpressionError);
  expect(evaluate).toThrow(message);
});
