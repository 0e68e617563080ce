// What a `pattern` asks for, for people who do not read regular expressions.
import { listed } from "../suggest.js";

const classNames: Record<string, string> = {
  "a-zA-Z": "letters",
  "A-Za-z": "letters",
  "a-z": "lower-case letters",
  "A-Z": "capital letters",
  "0-9": "digits",
  "\\d": "digits",
  "\\w": 'letters, digits, "_"',
  " ": "spaces",
};

/** A member of a class that has a name, or a mark that is not the start of a range. */
const member = /a-zA-Z|A-Za-z|a-z|A-Z|0-9|\\[dw]|(?:\\[^\w\s]|[ _.:/@+-])(?!-.)/g;

/** For one class of characters, such as `^[a-z0-9-]{3,20}$`. */
function charactersIn(pattern: string): string | undefined {
  const [, members, least, comma, most] = /^\^\[([^\]]+)\](?:[+*]|\{(\d+)(,?)(\d*)\})\$$/.exec(pattern) ?? [];
  const found = members?.match(member) ?? [];
  if (found.join("") !== members) return undefined;
  const names = found.map((one) => classNames[one] ?? `"${one.slice(-1)}"`);
  const amount = most ? `${least} to ${most}` : comma ? `at least ${least}` : least;
  return `must have ${amount ? `${amount} characters, and ` : ""}only ${listed(names)}`;
}

/** For fixed text around numbers, such as `^v\d+\.\d+$`. */
function sampleOf(pattern: string): string | undefined {
  if (!/^\^(?:(?:\\d|\[0-9\])(?:\+|\{\d\})?|\\[.-]|[\w:/#-])+\$$/.test(pattern)) return undefined;
  let number = 0;
  return pattern
    .slice(1, -1)
    .replace(/(?:\\d|\[0-9\])(?:\+|\{(\d)\})?/g, (_, length?: string) =>
      length ? "123456789".slice(0, Number(length)) : String(++number % 10),
    )
    .replaceAll("\\", "");
}

/** Undefined for a pattern that is too intricate and whose field has no `examples`. */
export function patternInWords(pattern: string, examples: unknown): string | undefined {
  const [example = sampleOf(pattern)] = Array.isArray(examples) ? (examples as unknown[]) : [];
  return charactersIn(pattern) ?? (typeof example === "string" ? `must look like ${example}` : undefined);
}
