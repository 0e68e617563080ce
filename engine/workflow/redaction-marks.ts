// What stands in place of a secret. A call that holds one is not sent, so no expression may cut one in two.
import type { Expression } from "./cel.js";
import { mapStrings, valueAt } from "./json.js";
import type { Json } from "./types.js";

/** The mark names its source, which also tells it from data that says "[redacted]" of its own. */
export const markOf = (source: string): string => `[redacted:${source}]`;

const wholeMark = /\[redacted:(?:env|config)\.[^\s\]]+\]/g;

/** Unicode keeps these 32 for a program's own use, so no text has them. */
const standIns = /[\ufdd0-\ufdef]/g;
const FIRST_STAND_IN = 0xfdd0;
const MOST_MARKS = 32;

/** Every item of a list may read the same large output. */
const searched = new WeakMap<object, boolean>();

function holdsMark(value: unknown): boolean {
  if (typeof value === "string") return value.search(wholeMark) >= 0;
  if (typeof value !== "object" || value === null) return false;
  const found = searched.get(value) ?? Object.values(value).some(holdsMark);
  searched.set(value, found);
  return found;
}

const cuts = (name: string): boolean => name === "split" || name === "substring";

/** One character stands for each mark meanwhile, so that a part of a text has all of a mark or none. */
export function evaluateWithWholeMarks(expression: Expression, variables: object): Json {
  const { functions, references } = expression;
  if (!functions.some(cuts) || !references.some((path) => holdsMark(valueAt(variables, path))))
    return expression.evaluate(variables);
  const marks: string[] = [];
  const standInFor = (mark: string): string => {
    if (!marks.includes(mark)) marks.push(mark);
    return String.fromCharCode(FIRST_STAND_IN + (marks.indexOf(mark) % MOST_MARKS));
  };
  const shortened = mapStrings(variables as Json, (text) => text.replace(wholeMark, standInFor));
  const markFor = (standIn: string): string => marks[standIn.charCodeAt(0) - FIRST_STAND_IN] ?? standIn;
  return mapStrings(expression.evaluate(shortened as object), (text) => text.replace(standIns, markFor));
}
