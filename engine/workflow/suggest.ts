import { distance } from "fastest-levenshtein";

const LONGEST_WORD = 100;
const MOST_LISTED = 12;

const lettersOf = (word: string): string => word.split("").sort().join("");

/** Two swapped letters are one slip, which matters in a word as short as "if". */
function slipsBetween(one: string, other: string): number {
  const edits = distance(one, other);
  return edits === 2 && lettersOf(one) === lettersOf(other) ? 1 : edits;
}

/** The known word that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  if (word.length > LONGEST_WORD) return undefined;
  const typed = word.toLowerCase();
  let best: string | undefined;
  let bestDistance = Math.max(typed.length > 3 ? 2 : 1, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    if (Math.abs(candidate.length - typed.length) >= bestDistance) continue;
    const apart = slipsBetween(typed, candidate.toLowerCase());
    if (apart < bestDistance) [best, bestDistance] = [candidate, apart];
  }
  return best;
}

/** The sentence that follows "unknown X": the nearest word, else the choices, else `whenNone`. */
export function suggestion(word: string, known: Iterable<string>, whenNone: string): string {
  const choices = [...known];
  const close = nearest(word, choices);
  if (close !== undefined) return `Did you mean "${close}"?`;
  return choices.length > 0 ? `Use one of: ${listed(choices)}.` : whenNone;
}

export function listed(words: string[]): string {
  const rest = words.length - MOST_LISTED;
  return words.slice(0, MOST_LISTED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** Someone's text, short enough to quote in a one-line message. */
export function quoted(text: string): string {
  const line = text.slice(0, 400).replace(/\s+/g, " ").trim();
  return `"${line.length > 80 ? `${line.slice(0, 79)}…` : line}"`;
}

/** For text that another sentence follows. A field's error, or a tool's, may have no full stop. */
export const asSentence = (text: string): string => (/[.!?]\s*$/.test(text) ? text : `${text}.`);
