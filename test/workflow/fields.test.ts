import { expect, test } from "vitest";
import { objectionToFields } from "../../engine/workflow/fields/field-schemas.js";
import { checkArguments, checkInputs, checkValues, schemaOf } from "../../engine/workflow/fields/fields.js";
import { valuesFromText } from "../../engine/workflow/fields/typed-values.js";

const fields = {
  service: { type: "string", enum: ["api", "web"] },
  percent: { type: "integer", maximum: 50, default: 5 },
  urgent: { type: "boolean", optional: true },
  day: { type: "string", format: "date", optional: true },
  owners: { type: "array", items: { type: "string", format: "user" }, optional: true },
};

test("defaults are filled in on a copy", () => {
  const given = { service: "api" };

  expect(checkValues(schemaOf(fields), given)).toEqual({ ok: true, values: { service: "api", percent: 5 } });
  expect(given).toEqual({ service: "api" });
});

test("errors are by field and in plain words, and nothing is converted", () => {
  expect(checkValues(schemaOf(fields), { servce: "api", percent: "7", owners: ["someone"] })).toEqual({
    ok: false,
    errors: {
      service: "is required",
      servce: 'is not expected. Did you mean "service"?',
      percent: "must be a whole number",
      owners: "at 0 must be a person, given as a mention or a Slack id",
    },
  });
});

test("typed words become values", () => {
  const typed = {
    Service: "API",
    percent: "7",
    urgent: "Yes",
    day: "1 March 2027",
    owners: "<@U012AB|lead>, U034CD",
  };

  expect(valuesFromText(fields, typed)).toEqual({
    values: { service: "api", percent: 7, urgent: true, day: "2027-03-01", owners: ["U012AB", "U034CD"] },
    errors: {},
  });
});

test("ambiguous words are refused", () => {
  const { errors } = valuesFromText(fields, { percent: "1,500", day: "01/02/2027", urgnt: "no" });

  expect(errors).toEqual({
    percent: expect.stringContaining("thousands or decimals"),
    day: expect.stringContaining("day first"),
    urgnt: expect.stringContaining('"urgent"'),
  });
});

test("a tool's schema may use either dialect and its own keywords", () => {
  const older = {
    $schema: "http://json-schema.org/draft-07/schema#",
    properties: {
      pair: { items: [{ type: "number" }], "x-ui": 1 },
      id: { format: "odd", pattern: "^\\_", default: "_" },
    },
  };
  const args = { pair: [1] };

  expect(checkArguments(older, args)).toBeUndefined();
  expect(args).toEqual({ pair: [1] });
  expect(checkArguments(older, { pair: ["a"] })).toBe("pair at 0 must be a number");
  expect(
    checkArguments({ properties: { pair: { prefixItems: [{ type: "number" }] } } }, { pair: ["a"] }),
  ).toBeDefined();
});

test.each([{ type: "objct" }, { $ref: "#/nowhere" }, { $async: true, required: ["a"] }])(
  "%j fails closed",
  (schema) => {
    expect(checkArguments(schema, {})).toBeDefined();
  },
);

test("a menu may name its choices with enumNames", () => {
  expect(
    objectionToFields({ region: { type: "string", enum: ["eu"], enumNames: ["Europe"] } }),
  ).toBeUndefined();
});

test("fields from a model are checked before they become a form", () => {
  expect(objectionToFields(fields)).toBeUndefined();
  expect(objectionToFields({ a: "string" })).toMatch(/must be a JSON Schema/);
  expect(objectionToFields({ a: { type: "text" } })).toMatch(/not a valid JSON Schema/);
  expect(objectionToFields({ constructor: { type: "string" } })).toMatch(/cannot name a field/);
});

test.each<[object, string | undefined]>([
  [{}, "must not be empty"],
  [{ optional: true }, undefined],
  [{ default: "hello" }, undefined],
  [{ minLength: 0 }, undefined],
  [{ enum: [" ", "a"] }, undefined],
])("a blank input for the text %j: %s", (field, error) => {
  expect(checkInputs({ note: { type: "string", ...field } }, { NOTE: " " })).toEqual(
    error ? { ok: false, errors: { note: error } } : { ok: true, values: { note: " " } },
  );
});

test.each<[string, string, string[]?]>([
  ["^v\\d+\\.\\d+\\.\\d+$", "must look like v1.2.3"],
  ["^INC-[0-9]{4}$", "must look like INC-1234"],
  ["^[a-z0-9-]+$", 'must have only lower-case letters, digits, "-"'],
  ["^[A-Za-z_]{3,20}$", 'must have 3 to 20 characters, and only letters, "_"'],
  ["^(eu|us)-\\w+$", "must look like eu-west", ["eu-west"]],
  ["^[+-9]+$", 'must match pattern "^[+-9]+$"'],
  ["^[^!]+$", 'must match pattern "^[^!]+$"'],
])("a value that misses %s %s", (pattern, x, examples = []) => {
  expect(checkInputs({ x: { type: "string", pattern, examples } }, { x: "!" })).toEqual({
    ok: false,
    errors: { x },
  });
});
