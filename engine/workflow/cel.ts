import { type ASTNode, Environment } from "@marcbachmann/cel-js";
import { Duration, UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { LRUCache } from "lru-cache";
import { droppedKeyOf, withMaps } from "./cel-keys.js";
import { registerLookups } from "./cel-lookups.js";
import { registerNumbers, resultOf } from "./cel-numbers.js";
import { mapLeaves, parseJson, stringifyJson } from "./json-text.js";
import { isObject, valueAt } from "./json.js";
import { isNumeric } from "./numbers.js";
import { quoted } from "./suggest.js";
import type { Json } from "./types.js";
import { watched } from "./watchdog.js";

export class ExpressionError extends Error {
  override readonly name = "ExpressionError";

  constructor(source: string, cause: string) {
    super(`The expression ${quoted(source)} ${cause}`);
  }
}

/** A variable and the keys read from it by name: `tasks.plan.output[i]` is tasks, plan, output. */
export type Reference = [string, ...string[]];

export interface Expression {
  source: string;
  tree: ASTNode;
  references: Reference[];
  /** The names of the functions and methods that it calls. */
  functions: string[];
  /** Each fixed text that a reference is compared with, by `==`, `!=` or `in`. */
  comparisons: { reference: Reference; text: string }[];
  /** Its CEL type, or why it cannot have one. */
  check(): { type: string } | { fault: string };
  evaluate(variables: object): Json;
}

const most = { characters: 10_000, depth: 100, loops: 8, resultSize: 5_000_000, resultDepth: 200 };
const loops = new Set(["all", "exists", "exists_one", "map", "filter", "bind"]);
const builtIn = new Set("cel google int uint double string bool bytes list map type null_type".split(" "));

let environment: Environment | undefined;

/** A long id becomes text, which is how most tools that answer in text take it back. */
function fromJson(text: string): unknown {
  return mapLeaves(parseJson(text.trim()), (leaf) => (typeof leaf === "bigint" ? String(leaf) : leaf));
}

function createEnvironment(): Environment {
  const cel = new Environment({
    unlistedVariablesAreDyn: true,
    homogeneousAggregateLiterals: false,
    limits: { maxDepth: most.depth },
  });
  registerNumbers(cel);
  registerLookups(cel);
  cel.registerFunction("toJson(dyn): string", (value: unknown) =>
    stringifyJson(jsonOf(value, { left: most.resultSize })),
  );
  return cel.registerFunction("fromJson(string): dyn", (text: string) => withMaps(fromJson(text)));
}

const cache = new LRUCache<string, Expression>({ max: 20_000, memoMethod: (source) => build(source) });

export function compile(source: string): Expression {
  return cache.memo(source);
}

/** Whether CEL or JavaScript has a use for the word, so that it cannot name a variable. */
export function isReservedName(word: string): boolean {
  try {
    return word in Object.prototype || compile(word).references.length === 0;
  } catch {
    return true;
  }
}

function build(source: string): Expression {
  if (source.length > most.characters) {
    throw new ExpressionError(source, `is longer than the limit of ${most.characters} characters. Split it.`);
  }
  const program = parse(source);
  const { references, comparisons, functions } = survey(source, program.ast);
  const loopCount = functions.filter((name) => loops.has(name)).length;
  if (loopCount > most.loops) {
    throw new ExpressionError(source, `has more than the limit of ${most.loops} loops. Simplify it.`);
  }
  /** Converting costs time and is rarely needed, so it waits for the library to balk. */
  const valueFor = (variables: object): unknown => {
    try {
      return program(variables);
    } catch (error) {
      if (!summaryOf(error).startsWith("Unsupported type")) throw error;
      return program(withMaps(variables) as object);
    }
  };
  const mayRunLong = loopCount > 0 || functions.includes("matches");
  return {
    source,
    tree: program.ast,
    references,
    functions,
    comparisons,
    check() {
      const { type, error } = program.check();
      return type === undefined ? { fault: summaryOf(error) } : { type };
    },
    evaluate(variables) {
      const run = (): Json => jsonOf(valueFor(variables), { left: most.resultSize });
      try {
        return mayRunLong ? watched(run) : run();
      } catch (error) {
        const cause = summaryOf(error);
        const fix = cause.startsWith("No such key")
          ? (textOnlyFix(references, variables) ?? "Guard a value that may be missing with has(…).")
          : "Correct it, or the values that it reads.";
        throw new ExpressionError(source, `cannot be evaluated: ${cause}. ${fix}`);
      }
    },
  };
}

/** Many MCP servers give their JSON as text, where an author expects fields. */
export function textOnlyFix(references: Reference[], variables: object): string | undefined {
  for (const reference of references) {
    const path = reference.slice(0, reference.indexOf("output") + 1);
    const output = valueAt(variables, path);
    const isOnlyText = isObject(output) && Object.keys(output).join() === "text";
    if (isOnlyText && valueAt(variables, reference) === undefined)
      return `The result is only text. If that is JSON, read it with fromJson(${path.join(".")}.text).`;
  }
  return undefined;
}

function parse(source: string): ReturnType<Environment["parse"]> {
  try {
    return (environment ??= createEnvironment()).parse(source);
  } catch (error) {
    throw new ExpressionError(source, `is not valid: ${summaryOf(error)}. ${syntaxFix(source)}`);
  }
}

function syntaxFix(source: string): string {
  if (/[“”‘’]/.test(source)) return "Replace its curly quotes with straight ones.";
  if (source.includes("\u00a0")) return "Replace its non-breaking spaces with ordinary ones.";
  if (source.includes("${{")) return "Leave out the inner ${{ }}: this is an expression already.";
  if (/[^=!<>]=[^=]/.test(source)) return "Compare with ==.";
  if (/\b(and|or|not)\b/i.test(source)) return "Write &&, || and ! for and, or and not.";
  return 'Write it in CEL, such as inputs.service == "api".';
}

function summaryOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).split("\n", 1)[0] ?? "";
}

function survey(source: string, root: ASTNode): Pick<Expression, "references" | "comparisons" | "functions"> {
  const comparisons: Expression["comparisons"] = [];
  const references: Reference[] = [];
  const functions: string[] = [];
  const visit = (node: ASTNode, bound: string[]): void => {
    const reference = referenceAt(node);
    if (reference) {
      if (!bound.includes(reference[0]) && !builtIn.has(reference[0])) references.push(reference);
      return;
    }
    const key = droppedKeyOf(node);
    if (key)
      throw new ExpressionError(
        source,
        `cannot make an object with the key "${key}". Write the object in YAML, or use fromJson.`,
      );
    comparisons.push(...comparisonsAt(node).filter(({ reference: [name] }) => !bound.includes(name)));
    if (node.op === "call") functions.push(node.args[0]);
    if (node.op !== "rcall") return childrenOf(node.args).forEach((child) => visit(child, bound));
    const [method, receiver, [first, ...rest]] = node.args;
    functions.push(method);
    visit(receiver, bound);
    const variable = loops.has(method) && first?.op === "id" ? first.args : undefined;
    if (first && variable === undefined) visit(first, bound);
    rest.forEach((argument, index) => {
      // The value that `bind` names is read outside the name's scope.
      const inScope = variable !== undefined && !(method === "bind" && index === 0);
      visit(argument, inScope ? [...bound, variable] : bound);
    });
  };
  visit(root, []);
  return { references, comparisons, functions };
}

function comparisonsAt(node: ASTNode): Expression["comparisons"] {
  if (node.op !== "==" && node.op !== "!=" && node.op !== "in") return [];
  const [left, right] = node.args;
  const reference = referenceAt(left) ?? (node.op === "in" ? undefined : referenceAt(right));
  if (!reference) return [];
  return (node.op === "in" && right.op === "list" ? right.args : node.args).flatMap(({ op, args }) =>
    op === "value" && typeof args === "string" ? { reference, text: args } : [],
  );
}

export function referenceAt(node: ASTNode): Reference | undefined {
  if (node.op === "id") return [node.args];
  if (node.op !== "." && node.op !== "[]") return undefined;
  const [parent, selector] = node.args;
  const key = typeof selector === "string" ? selector : selector.op === "value" && selector.args;
  if (typeof key !== "string") return undefined;
  const start = referenceAt(parent);
  return start && [...start, key];
}

function childrenOf(args: unknown): ASTNode[] {
  if (Array.isArray(args)) return args.flatMap(childrenOf);
  return typeof args === "object" && args !== null && "op" in args ? [args as ASTNode] : [];
}

function jsonOf(value: unknown, budget: { left: number }, depth = 0): Json {
  if (depth > most.resultDepth)
    throw new Error(`its result nests deeper than the limit of ${most.resultDepth} levels`);
  budget.left -= typeof value === "string" ? value.length + 1 : 1;
  if (budget.left < 0) throw new Error(`its result is over the limit of ${most.resultSize} characters`);
  if (value === null || value === undefined) return null;
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (isNumeric(value)) return resultOf(value);
  if (value instanceof UnsignedInt) return resultOf(value.valueOf());
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Duration) return `${Number(value.seconds) + value.nanos / 1e9}s`;
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (Array.isArray(value)) return value.map((item) => jsonOf(item, budget, depth + 1));
  const pairs = value instanceof Map ? [...(value as Map<string, unknown>)] : Object.entries(value);
  const entries = pairs.filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [key, jsonOf(item, budget, depth + 1)]));
}
