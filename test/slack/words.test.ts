import fc from "fast-check";
import { expect, test } from "vitest";
import { inputsFrom, readWords } from "../../bot/start/words.js";
import { decodeText } from "../../bot/text.js";
import type { Fields } from "../../engine/workflow/types.js";
import { escape } from "../../views/text.js";

const fields: Fields = {
  note: { type: "string" },
  Service: { type: "string", enum: ["api", "web"] },
  count: { type: "integer" },
  owner: { type: "string", format: "user" },
  crew: { type: "array", items: { type: "string", format: "user" } },
  extra: { type: "object" },
};
const read = (text: string) => inputsFrom(fields, readWords(`deploy ${text}`).pairs);

test.each([
  ['note="two words" count=2', { note: "two words", count: 2 }],
  ["note=“two words”\u00a0count=2", { note: "two words", count: 2 }],
  ["note=„two\u00a0words“", { note: "two words" }],
  ["note='it’s fine' count = 2", { note: "it’s fine", count: 2 }],
  ["note=it's", { note: "it's" }],
  ['note="say \\"no\\" twice"', { note: 'say "no" twice' }],
  ["note=C:\\temp\\new", { note: "C:\\temp\\new" }],
  ["note=a=b\ncount=2", { note: "a=b", count: 2 }],
  ["note= count=2", { note: "", count: 2 }],
  ["SERVICE=Api", { Service: "api" }],
  ['note="a &lt; b &amp;&amp; &amp;lt;"', { note: "a < b && &lt;" }],
  ["note=&lt;@U0ADMIN&gt;", { note: "<@U0ADMIN>" }],
  ["note=<https://example.com/?a=1&amp;b=2>", { note: "https://example.com/?a=1&b=2" }],
  ["note=<http://db.example.com|db.example.com>", { note: "db.example.com" }],
  ["note=<https://example.com/pr/7|the pull request>", { note: "https://example.com/pr/7" }],
  ["note=<mailto:ops@example.com|ops@example.com>", { note: "ops@example.com" }],
  ["<mailto:note=ops@example.com|note=ops@example.com>", { note: "ops@example.com" }],
  ["note=<#C0GENERAL|general>", { note: "#general" }],
  ["note=<!subteam^S0SRE|@sre>", { note: "@sre" }],
  ["note=<@U0ADMIN|the admin> owner=<@U0ADMIN|the admin>", { note: "@the admin", owner: "U0ADMIN" }],
  ['crew="<@U0ADMIN|admin> <@U0GUEST>"', { crew: ["U0ADMIN", "U0GUEST"] }],
  ['extra={"a": [1, 2], "b": {"c": "d e"}} count=2', { extra: { a: [1, 2], b: { c: "d e" } }, count: 2 }],
])("%s", (text, inputs) => {
  expect(readWords(`deploy ${text}`).problem).toBeUndefined();
  expect(read(text)).toEqual({ inputs, errors: {} });
});

test.each([
  ["note=two words", '"words" is not a name=value pair'],
  ['note="two words', 'The quote after "note" is never closed'],
  ['note="a" stray count="2"', '"stray" is not a name=value pair'],
])("%s is refused with its cause", (text, problem) => {
  expect(readWords(`deploy ${text}`).problem).toContain(problem);
});

test("a repeated or unknown name is an error, and environment is not an input", () => {
  expect(read("note=a NOTE=b cuont=1 Environment=prod")).toMatchObject({
    environment: "prod",
    errors: { NOTE: expect.stringContaining("twice"), cuont: expect.stringContaining('"count"') },
  });
});

test("a command that was copied as code is read without its marks", () => {
  expect(readWords("`deploy count=2`")).toEqual({ name: "deploy", pairs: [["count", "2"]] });
});

test("any text survives quoting and Slack's encoding", () => {
  const texts = fc.string().filter((text) => !text.endsWith("\\"));
  const survives = (note: string) =>
    read(`note="${escape(note).replaceAll('"', '\\"')}" count=1`).inputs.note === note;
  expect(fc.check(fc.property(texts, survives), { seed: 1, numRuns: 500 }).counterexample).toBeNull();
});

test("a message shows where a link with its own words goes", () => {
  expect(decodeText("see <https://example.com/a|this> <!here> <@U0ADMIN>")).toBe(
    "see this (https://example.com/a) @here @U0ADMIN",
  );
});
