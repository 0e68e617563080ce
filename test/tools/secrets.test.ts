import fc from "fast-check";
import { expect, test } from "vitest";
import { createRedactor } from "../../engine/secrets.js";

const redactorOf = (values: string[]) =>
  createRedactor(values.map((value) => ({ value, source: "env.OPS_TOKEN" })));

const SECRET = 'pa"ss w/ord+9$&é';
const redactor = redactorOf([SECRET, "abcabcabd", "abcabc", "12345678", "1", "true", ""]);

test.each([
  ["plain", SECRET],
  ["JSON", JSON.stringify(SECRET).slice(1, -1)],
  ["a path", encodeURIComponent(SECRET)],
  ["a query", new URLSearchParams({ a: SECRET }).toString().slice(2)],
  ["base64", Buffer.from(SECRET).toString("base64")],
])("a secret spelt as %s is hidden", (_, spelling) => {
  expect(redactor.text(`<${spelling}>`)).toBe("<[redacted:env.OPS_TOKEN]>");
});

test.each(["a:", "ab:", "abc:"])("a secret is hidden inside a Basic header that begins %s", (user) => {
  const header = Buffer.from(user + SECRET).toString("base64");

  expect(redactor.text(header)).toMatch(/^.{0,8}\[redacted:env.OPS_TOKEN\].{0,4}$/);
});

test("one line of a key file is hidden by itself", () => {
  const key = redactorOf(["{\nMIIEvQIBADANBgkqhkiG9w0BAQEF\n}\n"]);

  expect(key.text("{ MIIEvQIBADANBgkqhkiG9w0BAQEF }")).toBe("{ [redacted:env.OPS_TOKEN] }");
});

test("a header's token is hidden without its scheme", () => {
  expect(redactorOf(["Bearer 5f3a9c0d"]).text("bad token 5f3a9c0d")).toBe(
    "bad token [redacted:env.OPS_TOKEN]",
  );
});

test("trivial values leave text alone", () => {
  expect(redactor.text("1 is true")).toBe("1 is true");
  expect(redactorOf([]).text("anything")).toBe("anything");
});

test("a short secret is hidden where it stands alone, and not inside a word or a number", () => {
  const short = redactorOf(["4821", "Bearer hunt"]);

  expect(short.text("pin=4821, 4821. 148210 hunt hunter")).toBe(
    "pin=[redacted:env.OPS_TOKEN], [redacted:env.OPS_TOKEN]. 148210 [redacted:env.OPS_TOKEN] hunter",
  );
  expect(short.text(String.raw`"a\n4821" a%204821`)).toBe(
    String.raw`"a\n[redacted:env.OPS_TOKEN]" a%20[redacted:env.OPS_TOKEN]`,
  );
  expect(short.json({ pin: 4821, lines: "a\n4821", id: 48210 })).toEqual({
    pin: "[redacted:env.OPS_TOKEN]",
    lines: "a\n[redacted:env.OPS_TOKEN]",
    id: 48210,
  });
  const stream = short.stream();
  expect(["is 48", "21", " now."].map(stream)).toEqual(["is ", "is ", "is [redacted:env.OPS_TOKEN] now."]);
});

test("keys, nested values and numbers are hidden", () => {
  const value = { [SECRET]: [{ deep: JSON.stringify({ SECRET }) }], pin: 12345678, other: 7 };

  expect(redactor.json(value)).toEqual({
    "[redacted:env.OPS_TOKEN]": [{ deep: '{"SECRET":"[redacted:env.OPS_TOKEN]"}' }],
    pin: "[redacted:env.OPS_TOKEN]",
    other: 7,
  });
});

test("however a stream is cut, it only ever shows a beginning of the redacted whole", () => {
  const words = fc.array(fc.constantFrom(SECRET, "abc", "abd", "a", " ", "pa", "1234", "5678"), {
    maxLength: 12,
  });
  const property = fc.property(words, fc.infiniteStream(fc.integer({ min: 1, max: 7 })), (list, sizes) => {
    const whole = `${list.join("")}.`;
    const stream = redactor.stream();
    let shown = "";
    for (let start = 0; start < whole.length;) {
      shown = stream(whole.slice(start, (start += sizes.next().value)));
      expect(redactor.text(whole).slice(0, shown.length)).toBe(shown);
    }
    expect(shown).toBe(redactor.text(whole));
  });

  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("each mark names its own variable, and redacting again leaves it whole", () => {
  const two = createRedactor([
    { value: "checkout", source: "env.APP_NAME" },
    { value: "redacted", source: "env.MODE" },
  ]);

  expect(two.text(two.text("checkout is redacted"))).toBe("[redacted:env.APP_NAME] is [redacted:env.MODE]");
});
