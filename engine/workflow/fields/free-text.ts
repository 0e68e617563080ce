// Whether a field takes text that could be a statement or a command, and not only a name, a number or a choice.
import { isObject } from "../json.js";
import type { Json } from "../types.js";

const strictFormats = new Set("user email date time date-time duration uuid hostname ipv4 ipv6".split(" "));

/** What parts words, ends a statement or a quotation, or means something to a shell. */
const SEPARATORS = " \t\n;'\"`$|&<>()\\";

/** A part of a pattern that stands for any of several characters, or an escaped character. */
const atom = /\[(?:\\.|[^\]\\])*\]|\\[pP]\{[^}]*\}|\\.|\./g;

/** Anchored in every branch, with no separator but those that it spells out one by one. */
function isStrictPattern(pattern: string): boolean {
  const isLoose = (part: string): boolean =>
    /^(\[|\.|\\[sSWDpP])/.test(part) && RegExp(part, "u").test(SEPARATORS);
  if (pattern.match(atom)?.some(isLoose)) return false;
  let outline = pattern.replace(atom, "a");
  for (let before = ""; before !== outline;)
    [before, outline] = [outline, outline.replace(/\([^()]*\)/g, "a")];
  return outline.split("|").every((branch) => /^\^.*\$$/.test(branch));
}

export function takesFreeText(schema: Json | undefined): boolean {
  if (!isObject(schema)) return schema !== false;
  const { type, format, pattern, items, properties, additionalProperties, oneOf, anyOf } = schema;
  if ("enum" in schema || "const" in schema) return false;
  const branches = oneOf ?? anyOf;
  if (Array.isArray(branches) && !branches.some(takesFreeText)) return false;
  const isStrict =
    (typeof format === "string" && strictFormats.has(format)) ||
    (typeof pattern === "string" && isStrictPattern(pattern));
  return [type ?? "string"].flat().some((each) => {
    if (each === "array") return takesFreeText(items);
    if (each === "object")
      return [...Object.values(properties ?? {}), additionalProperties].some(takesFreeText);
    return each === "string" && !isStrict;
  });
}
