// A server that floods its connection is read more slowly, so that it waits and the other runs do not.
import { setTimeout as sleep } from "node:timers/promises";

/** Nothing here uses progress or log messages. No nested key can match at the line's start. */
const UNUSED = /^(data:)?\s*\{\s*("jsonrpc":\s*"2\.0",\s*)?"method":\s*"notifications\/(progress|message)"/;
/** An event's data may go on over several lines, but on stdio a line is a whole message. */
const MAY_BE_JSON = /^(data:|\s*[{[])/;

/** What a line takes of the connection's time, in ms: some twenty times what it costs this process. */
const [DROPPED, PARSED] = [0.02, 0.5];
const CHARACTERS_A_MS = 20_000;
/** How much unused time is saved up. */
const BURST = 250;

export class Pace {
  private spentUntil = 0;
  private expected = 0;

  /** Whether the line is worth parsing. */
  admits(line: string): boolean {
    const isWanted = MAY_BE_JSON.test(line) && !UNUSED.test(line);
    const cost = isWanted ? PARSED : DROPPED + line.length / CHARACTERS_A_MS;
    if (isWanted && this.expected > 0) this.expected--;
    else this.spend(cost);
    return isWanted;
  }

  /** The SDK would try to parse each, as it would what is left of a dropped line. */
  withoutEmptyLines(lines: Buffer): Buffer {
    if (lines[0] !== 0x0a && !lines.includes("\n\n") && !lines.includes("\n\r")) return lines;
    const rest = Buffer.from(lines.toString().replace(/(?<![^\n])[\r\n]+/g, ""));
    this.spend((lines.length - rest.length) / CHARACTERS_A_MS);
    return rest;
  }

  /** An answer that was asked for is free. */
  expectAnswer(): void {
    this.expected++;
  }

  /** Resolves when more may be read, unless that is now. */
  pause(): Promise<void> | undefined {
    const ahead = this.spentUntil - performance.now();
    return ahead > 0 ? sleep(ahead, undefined, { ref: false }) : undefined;
  }

  private spend(ms: number): void {
    this.spentUntil = Math.max(this.spentUntil, performance.now() - BURST) + ms;
  }
}
