// What a server writes to stderr. One that floods it must not fill this process's memory, or take its time.
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

const LONGEST_LINE = 100_000;
const LINES_A_SECOND = 200;
const BYTES_A_SECOND = 20 * 2 ** 20;

/** A line that is too long is dropped whole, since a cut could leave the start of a secret unrecognised. */
export async function readStderr(stream: Readable, onLine: (line: string) => void): Promise<void> {
  let [pending, isTooLong] = ["", false];
  let [since, lines, bytes] = [0, 0, 0];
  const pass = (line: string): void => {
    if (++lines <= LINES_A_SECOND) onLine(isTooLong ? "(a very long line, left out)" : line);
    else if (lines === LINES_A_SECOND + 1)
      onLine(`(over ${LINES_A_SECOND} lines a second; the rest are left out)`);
    isTooLong = false;
  };
  for await (const chunk of stream.setEncoding("utf8") as AsyncIterable<string>) {
    if (performance.now() - since > 1000) [since, lines, bytes] = [performance.now(), 0, 0];
    const text = pending + chunk;
    const end = text.lastIndexOf("\n") + 1;
    for (const line of text
      .slice(0, end)
      .split("\n", LINES_A_SECOND + 2)
      .slice(0, -1))
      pass(line);
    pending = text.slice(end);
    if (pending.length > LONGEST_LINE) [pending, isTooLong] = ["", true];
    bytes += chunk.length;
    if (bytes > BYTES_A_SECOND) await sleep(since + 1000 - performance.now(), undefined, { ref: false });
    // What is left out anyway may as well gather into fewer chunks.
    else if (lines > LINES_A_SECOND) await sleep(5, undefined, { ref: false });
  }
  if (pending || isTooLong) pass(pending);
}
