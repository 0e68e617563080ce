// An entry of `httpServers`, with its tools worked out from its own lines and its OpenAPI document.
import type { HttpServerConfig, Operation, Risk } from "../../engine/config.js";
import { type Described, describedIn, type IsFixed } from "../../engine/tools/http/openapi.js";
import { operationOf } from "../../engine/tools/http/operations.js";
import { mapLeaves, parseJson } from "../../engine/workflow/json-text.js";
import { quoted, suggestion } from "../../engine/workflow/suggest.js";
import type { Json } from "../../engine/workflow/types.js";
import { MOST_FILE_CHARACTERS, readYaml, Respelt } from "../../engine/workflow/yaml.js";
import { authOf } from "./auth.js";
import type { WrittenHttpServer } from "./config-schema.js";
import { readNamedFile } from "./files.js";

/** Throws words that read on from "cannot be used:". */
export type ReadDocument = (file: string) => Json;

export function readDocument(dir: string, file: string): Json {
  const text = readNamedFile(dir, file);
  try {
    return parseJson(text) as Json;
  } catch {
    // YAML takes what is nearly JSON, and names the line of what is neither.
    return fromYaml(text);
  }
}

function fromYaml(text: string): Json {
  if (text.length > MOST_FILE_CHARACTERS)
    throw new Error(`over ${MOST_FILE_CHARACTERS / 1e6} MB it must be valid JSON. Use its JSON form.`);
  const { data, faults } = readYaml(text);
  if (data === undefined) throw new Error(`line ${faults[0]?.line}: ${faults[0]?.message}`);
  return mapLeaves(data, (leaf) => (leaf instanceof Respelt ? leaf.number : leaf)) as Json;
}

const riskOf = ({ method }: Operation): Risk =>
  method === "GET" || method === "HEAD" ? "read" : method === "POST" ? "write" : "destructive";

export function httpServerOf(
  base: WrittenHttpServer = {},
  over: WrittenHttpServer = {},
  refuse: (cause: string) => void,
  read: ReadDocument,
): HttpServerConfig {
  // One server's credentials must never be given to another.
  const inherited = over.url && over.url !== base.url ? {} : base;
  const headers = { ...inherited.headers, ...over.headers };
  const { url = "", openapi, idempotent = [], maxConcurrent } = { ...base, ...over };
  const lines = Object.entries({ ...base.tools, ...over.tools });
  const risk = { ...base.risk, ...over.risk };
  if (!url) refuse("has no url. Add the address that its paths start from.");

  const isFixed: IsFixed = (place, name) =>
    place === "query"
      ? Boolean(URL.parse(url)?.searchParams.has(name))
      : Object.keys(headers).some((header) => header.toLowerCase() === name.toLowerCase());
  let operations = new Map<string, Operation>();
  try {
    operations = toolsOf(openapi ? describedIn(read(openapi), isFixed) : [], lines);
    if (operations.size === 0)
      refuse("has no tools. List them under tools, or give an openapi document with operationIds.");
    for (const tool of [...Object.keys(risk), ...idempotent].filter((name) => !operations.has(name)))
      refuse(
        `has no tool ${quoted(tool)} for risk or idempotent. ${suggestion(tool, operations.keys(), "")}`,
      );
  } catch (error) {
    refuse(`has the openapi document "${openapi}", which cannot be used: ${(error as Error).message}`);
  }
  const byMethod = Object.fromEntries([...operations].map(([tool, operation]) => [tool, riskOf(operation)]));
  const auth = authOf(over.auth ?? inherited.auth, { url, headers }, refuse);
  return { url, headers, ...auth, operations, risk: { ...byMethod, ...risk }, idempotent, maxConcurrent };
}

/** A line that repeats an operation of the document gives it a name, and keeps its schema. */
function toolsOf(described: Described[], lines: [string, string][]): Map<string, Operation> {
  const tools = new Map<string, Operation>();
  const problem = "several operations have that operationId. Name the one that you mean under tools.";
  for (const { name, operation } of described)
    if (name) tools.set(name, tools.has(name) ? { ...operation, problem } : operation);
  const keyOf = ({ method, path, query }: Operation): string => `${method} ${path}?${query}`;
  const byLine = new Map(described.map(({ operation }) => [keyOf(operation), operation]));
  for (const [name, line] of lines) {
    const written = operationOf(line) as Operation;
    const known = byLine.get(keyOf(written));
    tools.set(name, known && !known.problem ? known : written);
  }
  return tools;
}
