import { structuredPatch } from "diff";

export interface Difference {
  /** Unified hunks, without file names; empty when the texts are the same. */
  text: string;
  added: number;
  removed: number;
}

// The search is quadratic in the number of changed lines.
const MOST_EDITS = 1000;

export function differenceOf(before: string, after: string): Difference {
  const hunks = structuredPatch("", "", before, after, "", "", {
    context: 2,
    maxEditLength: MOST_EDITS,
  })?.hunks;
  const marked = (mark: string, text: string): string[] =>
    text
      ? text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => mark + line)
      : [];
  const lines = hunks
    ? hunks.flatMap((hunk) => [
        `@@ line ${hunk.newStart}`,
        ...hunk.lines.filter((line) => !line.startsWith("\\")),
      ])
    : [...marked("-", before), ...marked("+", after)];
  const counted = (mark: string): number => lines.filter((line) => line.startsWith(mark)).length;
  return { text: lines.join("\n"), added: counted("+"), removed: counted("-") };
}
