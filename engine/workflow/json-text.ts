// JSON text, read and written without changing a number. A text with no long number takes the native way.
//
// Libraries that call the native functions themselves are given a long number as a mark: a string that
// holds its digits behind a word which nobody outside this process knows.
import { randomUUID } from "node:crypto";
import { isPlainObject } from "es-toolkit/predicate";
import { isLong, numberFrom } from "./numbers.js";

const MARK = `number-${randomUUID()}:`;

/** A mark's quotes are escaped where JSON lies within a JSON string, as a tool call's arguments do. */
const markInText = new RegExp(String.raw`\\?"${MARK}([-+.\deE]+)\\?"`, "g");

const mayBeLong = /(?:^|[\s:,[])-?\d(?:[\d.]{15}|[\d.]*[eE])/;

type Replacer = (key: string, value: unknown) => unknown;

export function parseJson(text: string): unknown {
  const rounded: unknown = JSON.parse(text);
  const marked = markText(text);
  return marked === text ? rounded : unmark(JSON.parse(marked));
}

/** Undefined if the text is not JSON. */
export function jsonIn(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export function stringifyJson(value: unknown, replacer?: Replacer | null, indent?: number): string {
  try {
    return JSON.stringify(value, replacer ?? undefined, indent);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    return unmarkText(JSON.stringify(mark(value), replacer ?? undefined, indent));
  }
}

/** A copy of lists and plain objects, with everything else in them passed through `change`. */
export function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!isPlainObject(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, change)]));
}

export const isMark = (value: unknown): value is string =>
  typeof value === "string" && value.startsWith(MARK);

export const mark = <Value>(value: Value): Value =>
  mapLeaves(value, (leaf) => (isLong(leaf) ? MARK + String(leaf) : leaf)) as Value;

export const unmark = <Value>(value: Value): Value =>
  mapLeaves(value, (leaf) => (isMark(leaf) ? numberFrom(leaf.slice(MARK.length)) : leaf)) as Value;

export const unmarkText = (text: string): string =>
  text.includes(MARK) ? text.replace(markInText, "$1") : text;

/** Takes JSON text, or whole lines of it. */
export function markText(text: string): string {
  if (!mayBeLong.test(text)) return text;
  const tokens = /"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/g;
  let [marked, from] = ["", 0];
  for (let found = tokens.exec(text); found; found = tokens.exec(text)) {
    const { 0: token, index } = found;
    if (token === '"') tokens.lastIndex = endOfString(text, index);
    else if (isLong(numberFrom(token))) {
      marked += `${text.slice(from, index)}"${MARK}${token}"`;
      from = tokens.lastIndex;
    }
  }
  return marked + text.slice(from);
}

/** A pattern for the whole string would overflow the stack on millions of escapes. */
function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return text.length;
}
