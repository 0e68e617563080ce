import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createRedactor } from "../../engine/secrets.js";
import { digestWith } from "../../engine/store/audit-rows.js";
import { render } from "../../engine/workflow/expression.js";
import { checkArguments, checkValues, schemaOf } from "../../engine/workflow/fields/fields.js";
import { valuesFromText } from "../../engine/workflow/fields/typed-values.js";
import { parseJson, stringifyJson } from "../../engine/workflow/json-text.js";
import type { JsonObject } from "../../engine/workflow/types.js";
import { readYaml, writeYaml } from "../../engine/workflow/yaml.js";
import { readForm } from "../../views/forms/read.js";

const ID = 1873402219984461827n;
const objectIn = (text: string) => parseJson(text) as JsonObject;

describe("JSON and YAML", () => {
  test("any number is written as it was read, and the text around it is left alone", () => {
    const whole = fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n });
    const number = fc.oneof(
      whole.map(String),
      whole.map((digits) => `${digits}.1234567890123456789`),
      fc.double({ noNaN: true, noDefaultInfinity: true }).map((double) => JSON.stringify(double)),
      fc.constantFrom("1e400", "-1e-400", "9007199254740992", "9".repeat(300)),
    );
    const string = fc.string({ unit: fc.constantFrom('"', "\\", " ", ",", String(ID), "1e400") });
    const pairs = fc.array(
      fc.tuple(string, number).map(([text, digits]) => `${JSON.stringify(text)},${digits}`),
    );
    fc.assert(
      fc.property(pairs, (items) => {
        const text = `{"a":[${items.join(",")}]}`;
        expect(stringifyJson(parseJson(text))).toBe(text);
        expect(stringifyJson(readYaml(writeYaml(parseJson(text))).data)).toBe(text);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test("one number has one form, however it is written", () => {
    expect(parseJson("[1e18, 1000000000000000000, 1.50, 1e3, 1e21]")).toEqual([
      10n ** 18n,
      10n ** 18n,
      1.5,
      1000,
      1e21,
    ]);
  });

  test("what is not JSON stays refused", () => {
    for (const text of [`{${ID}: 1}`, `[0${ID}]`, `[${ID}`])
      expect(() => parseJson(text)).toThrow(SyntaxError);
  });

  test("a string of millions of escapes beside a long number is read", () => {
    const lines = "\n".repeat(4_000_000);
    const [text, id] = parseJson(stringifyJson([lines, ID])) as unknown[];
    expect([text === lines, id]).toEqual([true, ID]);
  });

  test("neighbouring ids have different digests, and a secret that is a long number is hidden", () => {
    const digest = digestWith("key");
    expect(new Set([ID, ID + 1n, String(ID)].map((id) => digest({ id }))).size).toBe(3);
    expect(createRedactor([{ value: String(ID), source: "env.PIN" }]).json([ID, ID + 1n])).toEqual([
      expect.stringContaining("redacted"),
      ID + 1n,
    ]);
  });
});

describe("expressions", () => {
  const inputs = objectIn(
    `{"id":${ID},"huge":${ID}000,"near":9007199254740992,"one":1,"ms":1767225600123,"sum":12345678901234567.89,"tenth":0.10000000000000001}`,
  );
  const valueOf = (source: string) => render(`\${{ ${source} }}`, { inputs, vars: {}, run: {}, tasks: {} });

  test.each([
    ["inputs.id", `${ID}`],
    ["inputs.huge", `${ID}000`],
    ["inputs.id + 1", `${ID + 1n}`],
    ["inputs.id - inputs.one - inputs.one", `${ID - 2n}`],
    ["inputs.id % 10", "7"],
    ["inputs.ms * 1000001 + 1", "1767227367348600124"],
    [
      `[inputs.id == ${ID}, inputs.id == ${ID + 1n}, inputs.id < ${ID + 1n}, inputs.id in [${ID - 1n}]]`,
      "[true,false,true,false]",
    ],
    ["9007199254740992.0 == 9007199254740993", "false"],
    ["'row ' + string(inputs.id)", `"row ${ID}"`],
    [`int(fromJson('{"id": ${ID}}').id)`, `${ID}`],
    [
      "[inputs.sum, string(inputs.sum), int(inputs.sum)]",
      '[12345678901234567.89,"12345678901234567.89",12345678901234567]',
    ],
    [
      "[inputs.sum < 12345678901234568, inputs.sum > 0.5, inputs.sum == inputs.sum, 1 != inputs.sum]",
      "[true,true,true,true]",
    ],
    ["inputs.tenth * 10", "1"],
    ["double(fromJson('0.50000000000000000001')) * 2", "1"],
  ])("%s is %s", (source, expected) => {
    expect(stringifyJson(valueOf(source))).toBe(expected);
  });

  test.each([
    ["inputs.id * 10", /integer overflow/],
    ["inputs.id + 0.5", /too large to keep exactly/],
    ["inputs.ms * (inputs.one * 100001.0)", /too large to keep exactly/],
    ["double(inputs.id)", /too large to keep exactly/],
    ["inputs.sum + 1", /would round 12345678901234567\.89.*double\(/],
  ])("%s is refused", (source, cause) => {
    expect(() => valueOf(source)).toThrow(cause);
  });

  test("text holds every digit", () => {
    expect(render("${{ inputs.id }}: ${{ [inputs.sum] }}", { inputs, vars: {}, run: {}, tasks: {} })).toBe(
      `${ID}: [12345678901234567.89]`,
    );
  });
});

describe("schemas", () => {
  test.each([
    [`{"type":"integer","maximum":${ID}}`, `${ID}`, `${ID + 1n}`, `must be at most ${ID}`],
    [`{"minimum":${ID}}`, `${ID}`, `${ID - 1n}`, `must be at least ${ID}`],
    [`{"exclusiveMaximum":${ID}}`, "5", `${ID}`, `must be less than ${ID}`],
    ['{"maximum":100}', "99.99999999999999999999", "100.00000000000000000001", "must be at most 100"],
    [`{"enum":[${ID},"none"]}`, `${ID}`, `${ID + 1n}`, `must be one of: ${ID}, none`],
    [`{"const":{"id":${ID}}}`, `{"id":${ID}}`, `{"id":"${ID}"}`, `must be {"id":${ID}}`],
    ['{"multipleOf":2}', `${ID + 1n}`, `${ID}`, "must be multiple of 2"],
    ['{"uniqueItems":true}', `[${ID},${ID + 1n}]`, `[${ID},${ID}]`, "must not have duplicate items"],
    ['{"type":"integer"}', "1e400", `${ID}.5`, "must be a whole number"],
    [
      '{"type":"integer"}',
      `${ID}`,
      `"${ID}"`,
      "must be a whole number, not text. In an expression, put it in int(…)",
    ],
    ['{"type":"string"}', `"${ID}"`, `${ID}`, "must be text"],
    ['{"items":{"$ref":"#/$defs/id"}}', `[1,${ID}]`, `[1,${ID + 1n}]`, `at 1 must be at most ${ID}`],
  ])("%s takes %s and not %s", (field, good, bad, cause) => {
    const schema = objectIn(`{"properties":{"a/b":${field}},"$defs":{"id":{"maximum":${ID}}}}`);

    expect(checkArguments(schema, objectIn(`{"a/b":${good}}`))).toBeUndefined();
    expect(checkArguments(schema, objectIn(`{"a/b":${bad}}`))).toContain(`a/b ${cause}`);
  });

  test("defaults are filled in whole", () => {
    const schema = schemaOf({ id: { type: "integer", default: ID }, size: { default: 2 }, other: {} });

    expect(checkValues(schema, { other: ID + 1n })).toEqual({
      ok: true,
      values: { id: ID, size: 2, other: ID + 1n },
    });
  });
});

describe("what people type", () => {
  test("a number field keeps every digit, and a text field its spelling", () => {
    const fields = {
      id: { type: "integer" },
      sum: { type: "number" },
      ids: { type: "array" },
      version: { type: "string" },
    };
    const { values } = valuesFromText(fields, {
      id: `+${ID}`,
      sum: ".1234567890123456789",
      ids: `[${ID}]`,
      version: "1.10",
    });

    expect(stringifyJson(values)).toBe(
      `{"id":${ID},"sum":0.1234567890123456789,"ids":[${ID}],"version":"1.10"}`,
    );
  });

  test.each([
    ["1.10", "1.10"],
    ["1e3", "1e3"],
    ["1.5", 1.5],
    [`${ID}`, ID],
  ])("in a field of no type, %s stays as it is", (typed, value) => {
    expect(
      readForm({ properties: { any: {} } }, { "field.any": { value: { value: typed } } }).values,
    ).toEqual({ any: value });
  });
});
