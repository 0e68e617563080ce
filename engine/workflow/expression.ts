import { LRUCache } from "lru-cache";
import { type LookUp, LookupsNeeded, urlLookup, withLookups } from "./cel-lookups.js";
import { compile, type Expression, ExpressionError } from "./cel.js";
import { stringifyJson } from "./json-text.js";
import { mapStrings, stringsIn } from "./json.js";
import { evaluateWithWholeMarks } from "./redaction-marks.js";
import { quoted } from "./suggest.js";
import type { Json, JsonObject } from "./types.js";

export interface Scope {
  inputs: object;
  vars: object;
  run: object;
  /** Read only at the ids that an expression names, so it may be a lazy view. */
  tasks: object;
  /** Inside an `each`: the items of the lists around, each under its `as`, and the innermost `index`. */
  variables?: JsonObject;
  output?: unknown;
  args?: unknown;
  lookUp?: LookUp;
}

const opening = "${{";

export function isTemplate(value: unknown): value is `${string}${typeof opening}${string}` {
  return typeof value === "string" && value.includes(opening);
}

export const holdsExpression = (value: unknown): boolean =>
  stringsIn(value).some(({ text }) => isTemplate(text));

/** With no text around an expression, its value is not turned into text. */
export function render(value: Json, scope: Scope): Json {
  return mapStrings(value, (text) => {
    const whole = wholeExpression(text);
    return whole ? evaluate(whole, scope) : renderText(text, scope);
  });
}

export function renderText(template: string, scope: Scope): string {
  if (!isTemplate(template)) return template;
  const texts = templates.memo(template).map((part) => {
    const value = typeof part === "string" ? part : evaluate(part, scope);
    return typeof value === "string" ? value : stringifyJson(value);
  });
  return texts.join("");
}

export function holds(condition: string, scope: Scope): boolean {
  const result = evaluate(conditionOf(condition), scope);
  if (typeof result === "boolean") return result;
  const yielded = typeof result === "string" ? quoted(result) : stringifyJson(result).slice(0, 80);
  throw new ExpressionError(condition, `yields ${yielded}, not true or false. Compare it with something.`);
}

export function tasksUsedBy(value: Json): string[] {
  return tasksNamedIn(stringsIn(value).flatMap(({ text }) => expressionsIn(text)));
}

export function tasksUsedByCondition(condition: string): string[] {
  return tasksNamedIn([conditionOf(condition)]);
}

export function expressionsIn(text: string): Expression[] {
  return isTemplate(text) ? templates.memo(text).filter((part) => typeof part !== "string") : [];
}

/** People used to other tools wrap conditions in `${{ }}`, which can only mean the same. */
export function conditionOf(condition: string): Expression {
  return (condition.trimStart().startsWith(opening) && wholeExpression(condition)) || compile(condition);
}

/** The expression, if the text is nothing but one. */
export function wholeExpression(text: string): Expression | undefined {
  if (!isTemplate(text)) return undefined;
  const [only, other] = templates.memo(text).filter((part) => typeof part !== "string" || part.trim() !== "");
  return other === undefined && typeof only !== "string" ? only : undefined;
}

function tasksNamedIn(expressions: Expression[]): string[] {
  const ids = new Set<string>();
  for (const { references } of expressions) {
    for (const [variable, id] of references) if (variable === "tasks" && id !== undefined) ids.add(id);
  }
  return [...ids];
}

function evaluate(expression: Expression, scope: Scope): Json {
  const all = scope.tasks as Record<string, unknown>;
  const tasks = Object.fromEntries(tasksNamedIn([expression]).map((id) => [id, all[id]]));
  const { inputs, vars, output, args, variables } = scope;
  const run = { ...scope.run, ...urlFor(expression, scope) };
  return withLookups(scope.lookUp, () =>
    evaluateWithWholeMarks(expression, { ...variables, inputs, vars, run, output, args, tasks }),
  );
}

/** Only an expression that reads the run's link waits for it. */
function urlFor({ references, source }: Expression, { lookUp }: Scope): { url: Json } | undefined {
  if (!references.some(([variable, key = "url"]) => variable === "run" && key === "url")) return undefined;
  const found = lookUp?.(urlLookup);
  if (!found) throw new LookupsNeeded([urlLookup]);
  if ("problem" in found) throw new ExpressionError(source, `cannot be evaluated: ${found.problem}.`);
  return { url: found.value };
}

const templates = new LRUCache<string, (string | Expression)[]>({
  max: 20_000,
  memoMethod: (text) => split(text),
});

function split(text: string): (string | Expression)[] {
  const parts: (string | Expression)[] = [];
  let from = 0;
  for (let start = text.indexOf(opening); start >= 0; start = text.indexOf(opening, from)) {
    const end = closingOf(text, start + opening.length);
    parts.push(text.slice(from, start), compile(text.slice(start + opening.length, end).trim()));
    from = end + 2;
  }
  return [...parts, text.slice(from)];
}

/** Finds the `}}` that ends an expression, passing over those in its strings and maps. */
function closingOf(text: string, start: number): number {
  let depth = 0;
  let quote: string | undefined;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (quote !== undefined) {
      if (character === "\\") at++;
      else if (character === quote) quote = undefined;
    } else if (character === '"' || character === "'") quote = character;
    else if (character === "{") depth++;
    else if (character === "}" && depth > 0) depth--;
    else if (character === "}" && text[at + 1] === "}") return at;
  }
  const fix = quote === undefined ? "End it with }}." : `Close its ${quote} quote, then end it with }}.`;
  throw new ExpressionError(text.slice(start - opening.length), `is never closed. ${fix}`);
}

/** The template cut up, so that each piece is plain text or one `${{ … }}`. */
export const piecesOfTemplate = (text: string): string[] =>
  isTemplate(text)
    ? templates.memo(text).map((part) => (typeof part === "string" ? part : `\${{ ${part.source} }}`))
    : [text];
