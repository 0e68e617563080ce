import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { readStderr } from "../../engine/tools/mcp/stderr.js";

async function linesOf(chunks: string[]) {
  const lines: string[] = [];
  await readStderr(Readable.from(chunks, { objectMode: false }), (line) => lines.push(line));
  return lines;
}

test("a line without an end is not kept, and those after it are", async () => {
  const endless = Array<string>(50).fill("x".repeat(65_536));
  expect(await linesOf(["one\ntw", "o\n", ...endless, "\nlast"])).toEqual([
    "one",
    "two",
    "(a very long line, left out)",
    "last",
  ]);
});

test("a flood of lines is cut short, and says so", async () => {
  const lines = await linesOf(["line\n".repeat(10_000)]);
  expect([lines.length, lines.at(-1)]).toEqual([201, "(over 200 lines a second; the rest are left out)"]);
});
