import type { z } from "zod";
import { isObject, type Path, valueAt } from "./json.js";
import { isLong } from "./numbers.js";
import { nearest, quoted } from "./suggest.js";
import type { Json } from "./types.js";
import { readYaml, Respelt, type Yaml } from "./yaml.js";

export interface Problem {
  file: string;
  line: number;
  message: string;
}

/** A problem whose line is not looked up yet. */
export interface Fault {
  path: Path;
  message: string;
}

export interface Parsed<T> {
  /** Set only if there are no problems. */
  value?: T;
  /** What could be read despite the problems, so that later checks can report theirs at the same time. */
  salvaged?: T;
  problems: Problem[];
  problemAt(this: void, path: Path, message: string): Problem;
}

export interface Hooks {
  /** Changes the data before the schema sees it. */
  prepare?(data: Json): Json;
  /** Replaces or removes the faulty value at `path`, so that the rest can be read. */
  salvage?(data: Json, path: Path): void;
  /** Whether only a number can stand at `path`, though the schema takes any value there. */
  wantsNumber?(data: Json, path: Path): boolean;
}

export const MOST_PROBLEMS = 100;
const MOST_PASSES = 12;

export function formatProblem({ file, line, message }: Problem): string {
  return `${file}:${line}: ${message}`;
}

/** In the order of their lines, each once. */
export function sorted(problems: Problem[]): Problem[] {
  const distinct = new Map(problems.map((problem) => [formatProblem(problem), problem]));
  return [...distinct.values()].sort((a, b) => a.line - b.line).slice(0, MOST_PROBLEMS);
}

/** Reads YAML or JSON into a schema's shape. What can mean only one thing, such as `yes` for true, is accepted. */
export function parseDocument<T>(
  text: string,
  file: string,
  schema: z.ZodType<T>,
  hooks: Hooks = {},
): Parsed<T> {
  const yaml = readYaml(text);
  const problems = yaml.faults.map((fault) => ({ file, ...fault }));
  const problemAt = (path: Path, message: string): Problem => ({ file, line: yaml.lineOf(path), message });
  if (yaml.data === undefined) return { problems, problemAt };
  const data = hooks.prepare?.(yaml.data ?? {}) ?? yaml.data ?? {};
  const guessed = new Set<string>();

  for (let pass = 1; pass <= MOST_PASSES; pass++) {
    const result = schema.safeParse(data, { error: knownKeysAsMessage });
    if (result.success) {
      const respelt = settleSpellings(data, [], (path, { text: written, number }) => {
        if (hooks.wantsNumber?.(data, path)) return;
        const fix = `Write "${written}" in quotes for text, or ${String(number)} for the number.`;
        problems.push(
          problemAt(
            path,
            `${path.join(".")} is ${written}, which would be sent as ${String(number)}. ${fix}`,
          ),
        );
      });
      const read = respelt > 0 ? schema.safeParse(data).data : result.data;
      return {
        value: problems.length === 0 ? read : undefined,
        salvaged: read,
        problems: sorted(problems),
        problemAt,
      };
    }
    const issues = result.error.issues.flatMap((issue) => withinUnions(issue, []));
    const unmended = issues.filter((issue) => {
      if (issue.code !== "unrecognized_keys") return !mend(data, issue, yaml);
      for (const { path, message } of setAsideUnknown(data, issue, guessed))
        problems.push(problemAt(path, message));
      return false;
    });
    if (unmended.length < issues.length && pass < MOST_PASSES) continue;
    for (const issue of pass < MOST_PASSES ? unmended : issues) {
      if (!guessed.has(issue.path.join(".")))
        problems.push(problemAt(issue.path, explain(issue, valueAt(data, issue.path))));
    }
    if (!hooks.salvage) break;
    for (const { path } of unmended) hooks.salvage(data, path);
  }
  return { problems: sorted(problems), problemAt };
}

/** Puts its number in the place of each spelling that the schema has left open, and counts them. */
function settleSpellings(data: Json, path: Path, onEach: (path: Path, found: Respelt) => void): number {
  if (!Array.isArray(data) && !isObject(data)) return 0;
  let count = 0;
  for (const [key, value] of Object.entries(data)) {
    if (value instanceof Respelt) {
      onEach([...path, key], value);
      Reflect.set(data, key, value.number);
      count++;
    } else if (typeof value === "object") count += settleSpellings(value, [...path, key], onEach);
  }
  return count;
}

type Issue = z.core.$ZodIssue & { path: (string | number)[] };

/** Only the error map sees the schema that refused a key, and a message is all that it can hand on. */
const knownKeysAsMessage: z.core.$ZodErrorMap = (issue) =>
  issue.code === "unrecognized_keys" ? Object.keys((issue.inst as z.ZodObject).shape).join(" ") : undefined;

/** Of a union's branches, the one for this kind of value has the useful complaints. */
function withinUnions(issue: z.core.$ZodIssue, base: Path): Issue[] {
  const path = [...base, ...(issue.path as Path)];
  if (issue.code !== "invalid_union") return [{ ...issue, path }];
  const fits = (branch: z.core.$ZodIssue[]): boolean =>
    !branch.some(({ code, path }) => code === "invalid_type" && path.length === 0);
  const branch = issue.errors.find(fits) ?? issue.errors[0];
  return branch ? branch.flatMap((inner) => withinUnions(inner, path)) : [{ ...issue, path }];
}

/** What other tools call our keys. */
const synonyms = new Map(
  Object.entries({
    needs: "depends_on dependsOn requires",
    with: "args arguments params",
    if: "when condition",
    tasks: "steps jobs",
    title: "name label",
  }).flatMap(([key, others]) => others.split(" ").map((other) => [other, key])),
);

/** Reports unknown keys, and reads each as its likely meaning so that one slip gives one message. */
function setAsideUnknown(data: Json, issue: Issue & { keys: string[] }, guessed: Set<string>): Fault[] {
  const parent = valueAt(data, issue.path);
  if (!isObject(parent)) return [];
  const known = issue.message.split(" ");
  return issue.keys.map((key) => {
    const meant = nearest(key, known) ?? known.find((name) => name === synonyms.get(key));
    if (meant !== undefined && parent[meant] === undefined) {
      parent[meant] = parent[key] ?? null;
      guessed.add([...issue.path, meant].join("."));
    }
    delete parent[key];
    const fix =
      meant === undefined ? `Remove it, or use one of: ${known.join(", ")}.` : `Did you mean "${meant}"?`;
    const spaces = key.includes("\u00a0") ? "Replace its non-breaking spaces with ordinary ones." : undefined;
    return {
      path: [...issue.path, key],
      message: `Unknown key ${quoted(key)}${issue.path.length > 0 ? ` in ${issue.path.join(".")}` : ""}. ${spaces ?? fix}`,
    };
  });
}

function mend(data: Json, issue: Issue, yaml: Yaml): boolean {
  const path: Path = issue.path;
  const parent = valueAt(data, path.slice(0, -1)) as Record<string, Json> | undefined;
  const key = path.at(-1);
  const value = key === undefined ? undefined : parent?.[key];
  const mended = value === undefined ? undefined : meaningOf(value, issue, yaml);
  if (mended === undefined || !parent || key === undefined) return false;
  parent[key] = mended;
  return true;
}

function meaningOf(value: Json, issue: Issue, yaml: Yaml): Json | undefined {
  const word = typeof value === "string" ? value.normalize("NFKC").trim().toLowerCase() : "";
  if (issue.code === "invalid_value") {
    return issue.values.find(
      (choice): choice is string => typeof choice === "string" && choice.toLowerCase() === word,
    );
  }
  if (issue.code !== "invalid_type") return undefined;
  const isScalar = typeof value !== "object" || isLong(value);
  switch (issue.expected) {
    case "string":
      return !isScalar ? undefined : (yaml.spellingOf(issue.path) ?? String(value));
    case "number":
      if (value instanceof Respelt) return value.number;
      return /^-?\d{1,15}(\.\d+)?$/.test(word) ? Number(word) : undefined;
    case "boolean":
      return /^(true|yes|on)$/.test(word) ? true : /^(false|no|off)$/.test(word) ? false : undefined;
    case "array":
      // "a, b" is probably meant as two.
      if (/[\s,]/.test(word) && !word.startsWith("${{")) return undefined;
      return value === null ? [] : isScalar ? [value] : undefined;
    case "object":
    case "record":
      return value === null ? {} : undefined;
    default:
      return undefined;
  }
}

const kinds: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, such as [a, b]",
  object: "a map of keys and values",
  record: "a map of names and values",
};

/** Never repeats the value, which may be a secret. */
function explain(issue: Issue, value: Json | undefined): string {
  const place = issue.path.join(".") || "The file";
  if (value === undefined && issue.code !== "custom") return `${place} is missing. Add it.`;
  switch (issue.code) {
    case "invalid_type": {
      const kind = kinds[issue.expected] ?? issue.expected;
      if (isLong(value) && issue.expected === "number")
        return `${place} has too many digits. Use at most 15.`;
      if (value === null) return `${place} is empty. Give it ${kind}, or remove it.`;
      return `${place} must be ${kind}.${issue.expected === "string" ? " Put it in quotes if it holds : or brackets." : ""}`;
    }
    case "invalid_value": {
      const choices = issue.values.map(String);
      const close = typeof value === "string" && nearest(value, choices);
      return `${place} must be one of: ${choices.join(", ")}.${close ? ` Did you mean "${close}"?` : ""}`;
    }
    case "invalid_key":
      return `${place} ${issue.issues[0]?.message ?? "is not a valid name."}`;
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array")
        return `${place} is empty. Fill it in, or remove it.`;
      return `${place} must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    case "too_big":
      return `${place} is over the limit of ${issue.maximum}${issue.origin === "string" ? " characters" : ""}. Reduce it.`;
    default:
      return `${place} ${issue.message}`;
  }
}
