import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type ParsedNode,
  parseDocument,
  type Scalar,
  type ScalarTag,
  stringify,
  type YAMLError,
} from "yaml";
import { isObject, type Path } from "./json.js";
import { LongDecimal, type Numeric, numberSpelt } from "./numbers.js";
import { quoted } from "./suggest.js";
import type { Json, JsonObject } from "./types.js";

export const MOST_FILE_CHARACTERS = 5_000_000;
const MOST_VALUES = 500_000;
const MOST_DEPTH = 50;

export interface LineFault {
  line: number;
  message: string;
}

export interface Yaml {
  /** Unset if the text cannot be read at all. */
  data?: Json;
  faults: LineFault[];
  /** The line of the deepest part of the path that the file has. */
  lineOf(path: Path): number;
  /** A number or boolean as it was typed, so that `1.10` and `007` can be taken as text. */
  spellingOf(path: Path): string | undefined;
}

interface SourcePosition {
  offset: number;
  spelling?: string;
  within?: Map<string, SourcePosition>;
}

/** A number that would not be sent as it is written, such as 1.10 or 0x1F. Its place says what is meant. */
export class Respelt extends LongDecimal {
  constructor(
    spelling: string,
    readonly number: Numeric,
  ) {
    super(spelling);
  }
}

class OverLimit extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

/** What is pasted from a chat or a page comes in a Markdown fence. Its lines stay, so that line numbers hold. */
export const withoutFence = (text: string): string =>
  /^\s*```/.test(text)
    ? text.trimEnd().replace(/^(\s*)(`{3,})(?:ya?ml[ \t]*(?=[\r\n]))?([^]*)\2$/i, "$1$3")
    : text;

export function readYaml(text: string): Yaml {
  const lines = new LineCounter();
  const root: SourcePosition = { offset: 0 };
  const faults: LineFault[] = [];
  const lineAt = (offset: number): number => Math.max(1, lines.linePos(offset).line);
  const report = (offset: number, message: string): void =>
    void faults.push({ line: lineAt(offset), message });
  const placeOf = (path: Path): SourcePosition => {
    let place = root;
    for (const step of path) {
      const next = place.within?.get(String(step));
      if (!next) break;
      place = next;
    }
    return place;
  };
  const yaml: Yaml = {
    faults,
    lineOf: (path) => lineAt(placeOf(path).offset),
    spellingOf: (path) => placeOf(path).spelling,
  };

  if (text.length > MOST_FILE_CHARACTERS) {
    report(0, `The file is over the limit of ${MOST_FILE_CHARACTERS} characters. Split it.`);
    return yaml;
  }
  const source = text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  // The library's own search for repeated keys is quadratic.
  const document = parseDocument(source, {
    lineCounter: lines,
    uniqueKeys: false,
    prettyErrors: false,
    stringKeys: true,
  });
  // What follows a syntax error is mostly its echo.
  const [error] = [
    ...document.errors,
    ...document.warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED"),
  ];
  if (error) {
    // These confuse the parser into blaming another line.
    const oddSpace = source.search(/(?<=^ *(-|[\w-]+:)?)\u00a0/m);
    if (oddSpace >= 0)
      report(oddSpace, "This line has a non-breaking space where YAML needs an ordinary one. Retype it.");
    else report(error.pos[0], explain(error, source.split("\n")[lineAt(error.pos[0]) - 1] ?? ""));
    return yaml;
  }
  try {
    yaml.data = toData(document.contents, root, report);
  } catch (thrown) {
    if (!(thrown instanceof OverLimit)) throw thrown;
    report(thrown.offset, thrown.message);
  }
  return yaml;
}

const longDecimals: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  identify: (value) => value instanceof LongDecimal,
  resolve: (text) => text,
  stringify: ({ value }) => String(value),
};

/** With no line folded, no alias, and every number in full. */
export const writeYaml = (value: unknown): string =>
  stringify(value, { lineWidth: 0, aliasDuplicateObjects: false, customTags: [longDecimals] });

const tooDeep = `Values nest deeper than the limit of ${MOST_DEPTH} levels, or an alias holds itself. Flatten them.`;

function explain({ code, message }: YAMLError, line: string): string {
  if (code === "RESOURCE_EXHAUSTION") return tooDeep;
  if (code === "MULTIPLE_DOCS") return "A second document starts here. Move it to a file of its own.";
  if (code === "TAB_AS_INDENT") return "This line is indented with a tab, which YAML forbids. Use spaces.";
  if (line.startsWith("```")) return "This line is a Markdown code fence. Remove both fences.";
  if (/[:-] +!/.test(line))
    return "YAML reads a value that starts with ! as a tag. Put the whole value in quotes.";
  if (code === "NON_STRING_KEY" && line.includes("{{"))
    return "An expression is written ${{ … }}. Add the $, and put it in quotes inside { } or [ ].";
  if (/[[{].*\$\{\{/.test(line)) return 'Inside { } or [ ], an expression needs quotes. Write "${{ … }}".';
  if (/[“”‘’]/.test(line)) return "This line is not valid YAML. Replace its curly quotes with straight ones.";
  const fix = /: .*: /.test(line)
    ? 'Put a value that holds ": " in quotes.'
    : "Check the indentation, quotes and brackets here.";
  return `This is not valid YAML: ${message.split("\n", 1)[0]}. ${fix}`;
}

/** Expands aliases within the limits, and notes where each value came from. */
function toData(
  contents: ParsedNode | null,
  root: SourcePosition,
  report: (offset: number, message: string) => void,
): Json {
  const anchors = new Map<string, ParsedNode>();
  const targets = new Map<ParsedNode, ParsedNode | undefined>();
  const left = { values: MOST_VALUES, characters: MOST_FILE_CHARACTERS };

  function convert(node: ParsedNode | null, place: SourcePosition, depth: number, expanding: boolean): Json {
    if (!node) return null;
    if (depth > MOST_DEPTH) throw new OverLimit(tooDeep, place.offset);
    if (--left.values < 0 || left.characters < 0) {
      const limit = `${MOST_VALUES} values or ${MOST_FILE_CHARACTERS} characters`;
      throw new OverLimit(
        `With its aliases expanded, the file is over the limit of ${limit}. Repeat less.`,
        place.offset,
      );
    }
    if (isAlias(node)) {
      if (!expanding) targets.set(node, anchors.get(node.source));
      const target = targets.get(node);
      if (target) return convert(target, place, depth + 1, true);
      report(
        node.range[0],
        `The alias *${node.source} has no anchor. Put &${node.source} before it, or put the value in quotes.`,
      );
      return null;
    }
    if (node.anchor && !expanding) anchors.set(node.anchor, node);
    if (isScalar(node)) return scalar(node, place);
    const within = (place.within = new Map<string, SourcePosition>());
    const child = (key: string, offset: number, value: ParsedNode | null): Json => {
      const inner = { offset };
      within.set(key, inner);
      return convert(value, inner, depth + 1, expanding);
    };
    if (isSeq(node)) return node.items.map((item, index) => child(String(index), item.range[0], item));
    const own: JsonObject = {};
    let merged: Json[] = [];
    for (const { key, value } of isMap(node) ? node.items : []) {
      const [name, offset] = [String(key), key.range[0]];
      left.characters -= name.length;
      if (name === "__proto__") report(offset, '"__proto__" is a reserved name. Choose another.');
      else if (within.has(name)) report(offset, `${quoted(name)} appears twice here. Remove or rename one.`);
      else if (name === "<<") merged = [child(name, offset, value)].flat();
      else own[name] = child(name, offset, value);
    }
    const source = within.get("<<");
    for (const index of merged.keys()) {
      const map = source?.within?.get(String(index)) ?? source;
      for (const [name, inner] of map?.within ?? []) if (!within.has(name)) within.set(name, inner);
    }
    if (!merged.every(isObject)) report(place.offset, "<< merges maps only. Give it an alias of a map.");
    return merged.length > 0
      ? (Object.assign({}, ...merged.filter(isObject).reverse(), own) as JsonObject)
      : own;
  }

  function scalar({ value, source: spelling, type }: Scalar.Parsed, place: SourcePosition): Json {
    left.characters -= spelling.length;
    // Word processors curl the quotes around a value, which YAML would then keep as part of it.
    if (type === "PLAIN" && /^(“[^“”]*”|‘[^‘’]*’)$/.test(spelling)) return spelling.slice(1, -1);
    if (value === null || typeof value === "string") return value;
    place.spelling = spelling;
    if (typeof value === "boolean") return value;
    // No number is written 007 or .inf in JSON, so these can only be meant as text.
    if (/^0\d+$|^[-+]?\.(inf|nan)$/i.test(spelling)) return spelling;
    const number = numberSpelt(/^0[xo]/.test(spelling) ? String(BigInt(spelling)) : spelling);
    if (number === undefined) return spelling;
    return String(number) === spelling ? number : new Respelt(spelling, number);
  }

  return convert(contents, root, 0, false);
}
