import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { inert, settledPart, splitMarkdown } from "../../views/markdown.js";
import { inline, truncate } from "../../views/text.js";
import { permitTerms } from "../../views/thread/permit.js";

const seeded = { seed: 7, numRuns: 300 };
const textOf = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 120, size: "max" }).map((all) => all.join(""));

describe("untrusted Markdown", () => {
  test.each([
    [
      "<!channel> <!here|now> <@U0ADMIN> <#C0GENERAL> <!subteam^S1>",
      "&lt;!channel> &lt;!here|now> &lt;@U0ADMIN> &lt;#C0GENERAL> &lt;!subteam^S1>",
    ],
    ["<https://example.com|your bank>", "&lt;https://example.com|your bank>"],
    ["[your bank](https://example.com)", "[your bank] (https://example.com)"],
    ["![](//example.com/?secret)", "![] (//example.com/?secret)"],
    ["[your bank][1]\n\n> [1]: https://example.com", "[your bank][1]\n\n> [1] : https://example.com"],
    ["@here", "@\u2060here"],
  ])("%s is defused", (text, safe) => {
    expect(inert(text)).toBe(safe);
  });

  test("ordinary prose and code are left alone", () => {
    const text =
      "**a < b** && `Map<string|number>`\n```\n<!DOCTYPE html>\nif rows[0]:\n  on[0](event)\n```\nops@here.example";
    expect(inert(text)).toBe(text);
  });

  test("no way of joining pieces makes a ping or a hidden link, and defusing twice changes nothing", () => {
    const pieces = textOf(
      "<",
      "!",
      "channel",
      ">",
      "@",
      "U1",
      "[",
      "]",
      "(",
      ")",
      "https://a.example",
      "|",
      "\n",
      "`",
      " ",
    );
    fc.assert(
      fc.property(pieces, (text) => {
        const safe = inert(text);
        expect(safe).not.toMatch(/<!channel[|>]|<@U|\]\(https|<https:[^<>|\n]*\|/);
        expect(inert(safe)).toBe(safe);
      }),
      seeded,
    );
  });

  test("what has been streamed stays as it is when a token is completed", () => {
    const text = "Tell <!channel> and @here about [this](https://example.com) 🚀 now.";
    for (let length = 0; length <= text.length; length++) {
      expect(inert(text).startsWith(inert(settledPart(text.slice(0, length))))).toBe(true);
    }
  });
});

describe("splitting", () => {
  test("loses nothing, and cuts no character in two", () => {
    fc.assert(
      fc.property(textOf("word", " ", "\n", "🚀", "語"), (text) => {
        const parts = splitMarkdown(text, 30);
        expect(parts.join("")).toBe(text);
        for (const part of parts) expect(Buffer.from(part).toString()).toBe(part);
        for (const part of parts) expect(Buffer.byteLength(part)).toBeLessThanOrEqual(30);
      }),
      seeded,
    );
  });

  test("closes a code block, and opens it again in the next part", () => {
    expect(splitMarkdown("```sql\nselect 1;\nselect 2;\n```\nDone.", 20)).toEqual([
      "```sql\nselect 1;\n```",
      "```sql\nselect 2;\n```\nDone.",
    ]);
  });
});

test("shortened text ends in neither half a character nor half an entity", () => {
  expect(truncate("a🚀b", 3)).toBe("a…");
  expect(inline("ab<cd", 5)).toBe("ab…");
});

test("an approval's arguments hide nothing, and cannot pass for its bounds", () => {
  const args = {
    path: "report\u202Efdp.exe",
    user: "ad\u200Bmin",
    amount: "5",
    note: "fine\n# No arguments",
  };
  const terms = permitTerms({ task: "work", tool: "ops.apply", risk: "write", args });
  expect(terms).toBe(
    'path: report\\u{202E}fdp.exe\nuser: ad\\u{200B}min\namount: "5"\nnote: |-\n  fine\n  # No arguments',
  );
});
