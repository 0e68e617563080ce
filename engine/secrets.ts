import { escapeRegExp } from "es-toolkit/string";
import { LRUCache } from "lru-cache";
import { stringifyJson } from "./workflow/json-text.js";
import { isObject } from "./workflow/json.js";
import { markOf } from "./workflow/redaction-marks.js";
import { isNumeric } from "./workflow/numbers.js";

export interface Secret {
  value: string;
  /** Where it was set: `env.OPS_TOKEN`, or `config.api.tokens` if threadrun.yml itself holds it. */
  source: string;
}

/** A mark is still known after a change of letter case, URL-encoding, or the loss of a bracket. */
const anyMark = /redacted(?::|%3A)(env|config)\.([\w.-]*\w)/i;

/** What was hidden in `value`, keys included, and what to do about it; undefined if nothing was. */
export function redactionIn(value: unknown): string | undefined {
  const [, origin, name] = anyMark.exec(stringifyJson(value) ?? "") ?? [];
  if (origin === undefined) return undefined;
  if (origin.toLowerCase() === "config")
    return `a mark in place of the secret under ${name} in threadrun.yml. Leave that text out.`;
  return (
    `a mark in place of the value of ${name}, which is hidden as a secret. ` +
    `If it is no secret, write the value into threadrun.yml instead of \${{ env.${name} }}, and start a new run. ` +
    "If it is one, leave that text out: a server takes its secrets from its own env or headers."
  );
}

/** Such a value turns up inside ordinary words and numbers, so it is hidden only where it stands alone. */
export const isShort = (value: string): boolean => value.length < 6;

/** Hiding these would mangle results, and protect nothing. */
const trivial = /^(.{0,2}|true|false|yes|off|null|none)$/i;

/** A line of a key file is worth hiding by itself; `-----` or `}` is not. */
const SHORTEST_LINE = 16;

export interface Redactor {
  text(text: string): string;
  /** Redacts keys too. Returns `value` itself when it holds no secret. */
  json<Value>(value: Value): Value;
  /** `text.slice(start, end)`, hiding also a secret that lies only partly within it. */
  slice(text: string, start: number, end: number): string;
  /** Takes a text piece by piece and returns all so far, short of a tail that may begin a secret. */
  stream(): (piece: string) => string;
  /** How many bytes around a slice are enough to recognise a secret that crosses its edge. */
  reach: number;
}

const jsonEscaped = (text: string): string => stringifyJson(text).slice(1, -1);

/** Inside a longer base64 text, such as a Basic header, a value has three spellings by its position. */
function base64Forms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inner = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  return [bytes, ...inner].flatMap((part) => [part.toString("base64"), part.toString("base64url")]);
}

function formsOf(secret: string): string[] {
  const inQuery = new URLSearchParams({ v: secret }).toString().slice(2);
  const lines = secret.split(/\r?\n/).filter((line) => line.length >= SHORTEST_LINE);
  const encoded = base64Forms(secret).filter((form) => !isShort(form));
  return [secret, jsonEscaped(secret), encodeURIComponent(secret), inQuery, ...encoded, ...lines];
}

/** An escape such as `\n` or `%20` ends in a letter or a digit, and still parts two words. */
function patternOf(form: string): string {
  const exact = escapeRegExp(form);
  return isShort(form) ? String.raw`(?<=^|[^A-Za-z\d]|\\[nrt]|%[\dA-F]{2})${exact}(?![A-Za-z\d])` : exact;
}

const anyOf = (patterns: string[], flags?: string): RegExp => new RegExp(patterns.join("|") || "(?!)", flags);

/** Secrets that appeared while the process ran, such as people's tokens. Each costs a search of every text. */
const learnt = new LRUCache<string, Secret & { forms: string[] }>({ max: 300 });

/** Else a provider could blank an ordinary word everywhere, by giving it out as a token. */
const SHORTEST_LEARNT = 16;

/** From now on every redactor in this process hides it. Call it at each use, since the least used go first. */
export function learnSecret({ value, source }: Secret): void {
  if (value.length >= SHORTEST_LEARNT && !learnt.get(value))
    learnt.set(value, { value, source, forms: [...new Set(formsOf(value))] });
}

/** Hides these secrets and the learnt ones. A stream knows only these: it is a model's, which is shown none. */
export function createRedactor(secrets: Secret[]): Redactor {
  const usual = redactorOf(secrets);
  // Tokens are long and change often, so only those that a text holds go into a pattern.
  function suiting(text: string): Redactor {
    if (learnt.size === 0) return usual;
    const found = [...learnt.values()].filter(({ forms }) => forms.some((form) => text.includes(form)));
    return found.length > 0 ? redactorOf([...secrets, ...found]) : usual;
  }
  return {
    ...usual,
    text: (text) => suiting(text).text(text),
    json: (value) => (learnt.size > 0 ? suiting(stringifyJson(value) ?? "") : usual).json(value),
    slice: (text, start, end) => suiting(text).slice(text, start, end),
  };
}

function redactorOf(secrets: Secret[]): Redactor {
  const hidden = secrets
    // A server that echoes a header's token does not repeat its scheme.
    .flatMap(({ value, source }) => [
      { value: value.trim(), source },
      { value: value.trim().replace(/^(bearer|basic|token) +/i, ""), source },
    ])
    .filter(({ value }) => !trivial.test(value));
  const marks = new Map(
    hidden.flatMap((secret) => formsOf(secret.value).map((form) => [form, markOf(secret.source)] as const)),
  );
  // Longest first, so that a secret which begins with another is hidden whole.
  const forms = [...marks.keys()].sort((a, b) => b.length - a.length);
  // Text is often redacted twice, and a value may be a part of a mark, which must stay as it is.
  const pattern = anyOf([...[...new Set(marks.values())].map(escapeRegExp), ...forms.map(patternOf)], "g");
  const patternInJson = anyOf(forms.map(jsonEscaped).map(escapeRegExp));
  const reach = Math.max(0, ...forms.map((form) => Buffer.byteLength(form)));

  const markFor = (found: string): string => marks.get(found) ?? found;
  const text = (plain: string): string => plain.replace(pattern, markFor);

  function walk(value: unknown): unknown {
    if (typeof value === "string") return text(value);
    if (isNumeric(value)) return marks.get(String(value)) ?? value;
    if (Array.isArray(value)) return value.map(walk);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [text(key), walk(item)]));
  }

  function json<Value>(value: Value): Value {
    return forms.length > 0 && patternInJson.test(stringifyJson(value)) ? (walk(value) as Value) : value;
  }

  function slice(whole: string, start: number, end: number): string {
    let [shown, from] = ["", start];
    for (const { 0: found, index } of whole.matchAll(pattern)) {
      if (index >= end || index + found.length <= start) continue;
      shown += whole.slice(from, index) + markFor(found);
      from = index + found.length;
    }
    return shown + whole.slice(from, end);
  }

  /** Where the part begins that later pieces may still turn into a secret. */
  function doubtIn(pending: string): number {
    let start = Math.max(0, pending.length - reach);
    while (start < pending.length && !beginsSecret(pending.slice(start))) start++;
    for (const { 0: found, index } of pending.matchAll(pattern)) {
      if (index < start && start < index + found.length) return index;
    }
    return start;
  }

  const beginsSecret = (tail: string): boolean => forms.some((form) => form.startsWith(tail));

  function stream(): (piece: string) => string {
    let [settled, pending] = ["", ""];
    return (piece) => {
      pending += piece;
      const doubt = doubtIn(pending);
      settled += text(pending.slice(0, doubt));
      pending = pending.slice(doubt);
      return settled;
    };
  }

  return { text, json, slice, stream, reach };
}
