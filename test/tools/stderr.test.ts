import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { Pace } from "../../engine/tools/mcp/pace.js";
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

test("progress and stray output are not parsed, and only what was not asked for slows the reading", () => {
  const pace = new Pace();
  const progress = { jsonrpc: "2.0", method: "notifications/progress" };
  const answer = JSON.stringify({ jsonrpc: "2.0", id: 1, result: { structuredContent: progress } });
  const lines = [JSON.stringify(progress), `data: ${JSON.stringify(progress)}`, "Starting…", answer];
  expect(lines.filter((line) => pace.admits(line))).toEqual([answer]);
  expect(String(pace.withoutEmptyLines(Buffer.from("\n{}\r\n\r\n{}\n\n")))).toBe("{}\r\n{}\n");

  for (let calls = 0; calls < 10_000; calls++) {
    pace.expectAnswer();
    pace.admits(answer);
  }
  expect(pace.pause()).toBeUndefined();
  for (let strays = 0; strays < 10_000; strays++) pace.admits(answer);
  expect(pace.pause()).toBeInstanceOf(Promise);
});

test("a flood of lines is cut short, and says so", async () => {
  const lines = await linesOf(["line\n".repeat(10_000)]);
  expect([lines.length, lines.at(-1)]).toEqual([201, "(over 200 lines a second; the rest are left out)"]);
});
