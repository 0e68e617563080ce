import { expect, test } from "vitest";
import { FreeText } from "../../engine/workflow/checks/free-text.js";
import { Subject } from "../../engine/workflow/checks/subject.js";
import { agent, approval, call, config, parse } from "./support.js";

const text = { type: "string" };
const sql = "EXPLAIN ${{ inputs.sql }}";
const write = (statement: string, more = {}) => call(more, { statement }, "ops.restart");
const after = (...needs: string[]) => ({ needs });
const form = (more = {}) => ({ form: { fields: { why: text, size: { type: "integer" } } }, ...more });

/** The source that each warning names. */
function sourcesIn(tasks: object, field: object = text, rest = {}): string[] {
  const { workflow, problems } = parse({ inputs: { sql: field }, tasks, ...rest });
  expect(problems).toEqual([]);
  const warnings = [...new FreeText(new Subject(workflow!, config)).warnings()];
  return warnings.map(({ message }) => /^Free text from (.*) reaches/.exec(message)![1]!);
}

const input = ['the input "sql"'];

test.each<[string, object, string[]]>([
  ["a write before the approval", { plan: write(sql), review: approval(after("plan")) }, input],
  ["a tool of unknown risk", { plan: call({}, { deep: [{ sql }] }) }, input],
  ["all the inputs at once", { plan: write("${{ inputs }}") }, input],
  [
    "an approval that may be skipped",
    { review: approval({ if: "vars.cluster == 'prod-1'" }), run: write(sql, after("review")) },
    input,
  ],
  ["the way taken on a rejection", { review: approval(), run: write(sql, { after: ["review"] }) }, input],
  [
    "a read's output",
    { look: call({}, { sql }, "ops.peek"), run: write("${{ tasks.look.output.text }}", after("look")) },
    input,
  ],
  ["an agent's output", { draft: agent(), run: write("${{ tasks.draft.output.x }}", after("draft")) }, input],
  [
    "an agent's ungated tool",
    { work: agent({}, { tools: [{ tool: "ops.restart", approval: "none" }] }) },
    input,
  ],
  [
    "a form after the approval",
    {
      review: approval(),
      ask: form(after("review")),
      run: write("${{ tasks.ask.output.why }}", after("ask")),
    },
    ['the form "ask"'],
  ],
  [
    "an approval's comment",
    { review: approval(), run: write("${{ tasks.review.output.comment }}", after("review")) },
    ['the comment on "review"'],
  ],
  ["a read", { plan: call({}, { sql }, "ops.peek") }, []],
  ["an approval before it", { review: approval(), run: write(sql, after("review")) }, []],
  [
    "the way taken on approval",
    { review: approval(), run: write(sql, { after: ["review"], if: "tasks.review.status == 'completed'" }) },
    [],
  ],
  ["its own policy", { run: { call: { tool: "ops.restart", with: { sql }, ...approval() } } }, []],
  [
    "a form before the approval",
    {
      ask: form(),
      review: approval(after("ask")),
      run: write("${{ tasks.ask.output.why }}", after("review")),
    },
    [],
  ],
  ["a form's number", { ask: form(), run: write("${{ tasks.ask.output.size }}", after("ask")) }, []],
  [
    "a length or a comparison",
    { run: write("${{ size(inputs.sql) }} ${{ inputs.sql == 'a' ? 'b' : 'c' }}") },
    [],
  ],
  ["an agent's call that is confirmed", { work: agent({}, { tools: ["ops.restart"] }) }, []],
])("free text and %s", (_, tasks, sources) => {
  expect(sourcesIn(tasks)).toEqual(sources);
});

test("finally is ungated, unless it runs only after an approved call", () => {
  const tasks = { review: approval(), grant: write(sql, after("review")) };

  expect(sourcesIn(tasks, text, { finally: { undo: write(sql) } })).toEqual(input);
  expect(sourcesIn(tasks, text, { finally: { undo: write(sql, { if: "tasks.grant.attempted" }) } })).toEqual(
    [],
  );
});

test.each<[object, boolean]>([
  [{ ...text, enum: ["a; b"] }, false],
  [{ type: "integer" }, false],
  [{ type: "boolean" }, false],
  [{ ...text, format: "user" }, false],
  [{ ...text, pattern: String.raw`^\d+\.\d+$` }, false],
  [{ ...text, pattern: "^(web|db)-[a-z0-9._-]{1,20}$" }, false],
  [{ type: "array", items: { ...text, enum: ["a"] } }, false],
  [{ type: "array", items: text }, true],
  [{ ...text, maxLength: 40, format: "multiline" }, true],
  [{ ...text, pattern: "^SELECT" }, true],
  [{ ...text, pattern: "^SELECT .*$" }, true],
  [{ ...text, pattern: "^[^;]+$" }, true],
  [{ ...text, pattern: String.raw`^\S+$` }, true],
  [{ ...text, pattern: "^web|db$" }, true],
])("%j is free text: %s", (field, isFree) => {
  expect(sourcesIn({ run: write(sql) }, field)).toEqual(isFree ? input : []);
});
