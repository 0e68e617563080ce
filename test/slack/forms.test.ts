import fc from "fast-check";
import { expect, test } from "vitest";
import type { JsonObject } from "../../engine/workflow/types.js";
import { acceptView } from "../../playground/blocks/check.js";
import { workflowForm } from "../../views/forms/controls.js";
import { errorsAtFields, readForm } from "../../views/forms/read.js";
import { formBlocks } from "../../views/forms/render.js";
import { modal } from "../../views/modals/modal.js";

/** The blocks as Slack would take them; it throws for any that Slack would refuse. */
function shown(properties: JsonObject, initial?: JsonObject): any[] {
  const view = modal({ title: "Form", submit: "Send", blocks: formBlocks({ properties }, initial) });
  return acceptView(JSON.parse(JSON.stringify(view)), "modal").blocks;
}

const readOne = (field: JsonObject, entered: object) =>
  readForm({ properties: { x: field } }, { "field.x": { value: entered } });

const names = (count: number) => Array.from({ length: count }, (_, index) => `name-${index}`);

test.each<[JsonObject, string, object, unknown]>([
  [{ type: "string" }, "plain_text_input", { value: " 007 " }, " 007 "],
  [{ type: "integer" }, "number_input", { value: "0" }, 0],
  [{ type: ["number", "null"] }, "number_input", { value: "-1.5" }, -1.5],
  [{ anyOf: [{ type: "integer" }, { type: "null" }] }, "number_input", { value: "3" }, 3],
  [{ type: "boolean", default: true }, "checkboxes", { selected_options: [] }, false],
  [{ type: "boolean" }, "static_select", { selected_option: { value: "false" } }, false],
  [{ type: "boolean" }, "static_select", { selected_option: null }, undefined],
  [{ enum: [5, 10] }, "static_select", { selected_option: { value: "10" } }, 10],
  [{ enum: [1, "1"] }, "static_select", { selected_option: { value: "#1" } }, "1"],
  [
    { type: "array", items: { enum: ["a", "b"] } },
    "multi_static_select",
    { selected_options: [{ value: "b" }] },
    ["b"],
  ],
  [
    { type: "array", items: { enum: ["a"] }, default: ["a"] },
    "multi_static_select",
    { selected_options: [] },
    [],
  ],
  [{ type: "string", format: "date" }, "datepicker", { selected_date: "2027-03-01" }, "2027-03-01"],
  [
    { type: "string", format: "date-time" },
    "datetimepicker",
    { selected_date_time: 1803891600 },
    "2027-03-01T09:00:00Z",
  ],
  [{ type: "string", format: "email" }, "email_text_input", { value: "a@example.com " }, "a@example.com"],
  [
    { type: "string", format: "uri" },
    "url_text_input",
    { value: "https://example.com" },
    "https://example.com",
  ],
  [{ type: "string", format: "user" }, "users_select", { selected_user: "U0ADMIN" }, "U0ADMIN"],
  [
    { type: "array", items: { format: "user" } },
    "multi_users_select",
    { selected_users: ["U0ADMIN"] },
    ["U0ADMIN"],
  ],
  [{ type: "array", items: { type: "integer" } }, "plain_text_input", { value: "1, 2" }, [1, 2]],
  [{ type: "object" }, "plain_text_input", { value: '{"a": null}' }, { a: null }],
  [{}, "plain_text_input", { value: "plain words" }, "plain words"],
  [{ type: "string" }, "plain_text_input", { value: null }, undefined],
])("%j is a %s, and %j reads as %j", (field, control, entered, value) => {
  expect(shown({ x: field })[0].element.type).toBe(control);
  expect(readOne(field, entered)).toEqual({ values: { x: value }, errors: {} });
});

test("choices show their titles", () => {
  const blocks = shown({
    a: { oneOf: [{ const: "r", title: "Red" }] },
    b: { type: "array", items: { anyOf: [{ const: "g", title: "Green" }] } },
    c: { enum: ["b"], enumNames: ["Blue"] },
  });
  expect(blocks.map((block) => block.element.options[0].text.text)).toEqual(["Red", "Green", "Blue"]);
});

test("more than 100 choices are all offered, and those that would not fit a modal are typed", () => {
  const typed = { type: "string", enum: names(5000) };
  const [picked, tooMany] = shown({ a: { enum: names(250), default: "name-249" }, b: typed });
  expect(picked.element.option_groups.flatMap((group: any) => group.options)).toHaveLength(250);
  expect(picked.element.initial_option.value).toBe("name-249");
  expect(tooMany.element.type).toBe("plain_text_input");
  expect(readOne(typed, { value: "NAME-4999" }).values).toEqual({ x: "name-4999" });
});

test("fields past a modal's blocks are taken as JSON", () => {
  const properties = Object.fromEntries(names(150).map((name) => [name, { type: "integer" }]));
  const state = {
    "field.name-0": { value: { value: "1" } },
    [shown(properties).at(-1).block_id]: { value: { value: '{"name-149": 2}' } },
  };
  expect(readForm({ properties }, state).values).toEqual({ "name-0": 1, "name-149": 2 });
});

test("a value that is too long for Slack's field is kept when the field is left empty", () => {
  const field = { type: "string", default: "x".repeat(3001) };
  expect(shown({ x: field })[0].hint.text).toContain("Leave this empty to keep it");
  expect(readOne(field, { value: null }).values.x).toBe(field.default);
});

test("errors show at their fields, and one that has no field is not lost", () => {
  expect(readOne({ type: "object" }, { value: "{“a”: 1}" }).values.x).toEqual({ a: 1 });
  const { errors } = readOne({ type: "object" }, { value: "{a: 1}" });
  const refusal = {
    ok: false as const,
    code: "invalid" as const,
    message: "",
    fields: { ...errors, gone: "is required" },
  };
  expect(errorsAtFields(refusal, shown({ x: { type: "object" }, y: { type: "string" } }))).toEqual({
    "field.x": expect.stringContaining("must be JSON"),
    "field.y": "gone is required.",
  });
});

test("Slack takes the form of any schema, whatever it is filled with", () => {
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("", " ", "long ".repeat(900), "2027-02-30", "2027-03-01", "U0ADMIN", "1e21"),
  );
  const value = fc.oneof(text, fc.jsonValue({ maxDepth: 1 }));
  const leaf = {
    type: fc.constantFrom("string", "integer", "number", "boolean", "array", "object"),
    format: fc.constantFrom("date", "date-time", "email", "uri", "user", "multiline"),
    title: text,
    description: text,
    default: value,
    enum: fc.array(value, { maxLength: 4 }),
  };
  const field = fc.record({ ...leaf, items: fc.record(leaf, { requiredKeys: [] }) }, { requiredKeys: [] });
  const forms = fc.dictionary(text, field, { minKeys: 1, maxKeys: 5 });
  fc.assert(
    fc.property(forms, (properties) => {
      expect(shown(properties as JsonObject)).toHaveLength(Object.keys(properties).length);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("in a workflow's form an emptied text stays empty, and what cannot be empty must be filled in", () => {
  const schema = workflowForm({
    properties: {
      note: { type: "string", default: "hello" },
      minutes: { type: "integer", default: 15 },
      branch: { type: "string", minLength: 1, default: "main" },
      ticket: { type: "string" },
    },
  });
  expect(formBlocks(schema).map((block: any) => block.optional)).toEqual([true, false, false, true]);
  expect(readForm(schema, {}).values).toEqual({ note: "" });
});

test("a refusal that is about none of a form's fields is put at none", () => {
  const blocks = formBlocks({ properties: { a: { type: "string" }, b: { type: "string" } } });
  expect(errorsAtFields({ ok: false, code: "invalid", message: "It cannot start." }, blocks)).toBeUndefined();
});
