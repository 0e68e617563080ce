// A call's arguments, as an HTTP request. Each stays a value in its own place, whatever characters it has.
import type { Argument, HttpServerConfig, Operation } from "../../config.js";
import { stringifyJson } from "../../workflow/json-text.js";
import { isObject } from "../../workflow/json.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import { climbs, leavingPath, placeholder } from "./operations.js";

export const FORM = "application/x-www-form-urlencoded";

export const isJsonType = (type: string): boolean => /^[^;]*[/+]json\s*(;|$)/i.test(type);

export interface Request {
  method: string;
  url: URL;
  /** By lower-case name. */
  headers: Record<string, string>;
  body?: string;
}

type Pair = [name: string, value: string];

const textOf = (value: Json): string => (typeof value === "string" ? value : stringifyJson(value));

const partsOf = (value: Json): string[] =>
  (isObject(value) ? Object.entries(value).flat() : [value].flat()).map(textOf);

/** Unless the style says otherwise, a list repeats its name, and an object's keys go in brackets. */
function pairsOf(name: string, value: Json, style?: Argument["style"]): Pair[] {
  if (value === null) return [];
  if (style === "json") return [[name, stringifyJson(value)]];
  if (isObject(value) && typeof style !== "object") {
    return Object.entries(value).flatMap(([key, item]) =>
      pairsOf(style === "spread" ? key : `${name}[${key}]`, item),
    );
  }
  if (typeof style === "object") return [[name, partsOf(value).join(style.separator)]];
  if (!Array.isArray(value)) return [[name, textOf(value)]];
  return value.flatMap((item, index) => pairsOf(isObject(item) ? `${name}[${index}]` : name, item));
}

const encoded = (pairs: Pair[]): string =>
  pairs.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");

function filledPath(path: string, values: Map<string, Json>): string {
  const filled = path.replace(placeholder, (_, name: string) => {
    const parts = partsOf(values.get(name) ?? "");
    if (leavingPath.includes(parts.join())) throw new Error(`${name} must not be empty, "." or ".."`);
    return parts.map(encodeURIComponent).join();
  });
  if (climbs(filled)) throw new Error("its arguments would lead out of its path");
  return filled;
}

function headerOf({ name, style }: Argument, value: Json): Pair {
  const text = style === "json" ? stringifyJson(value) : partsOf(value).join();
  if (!/^([!-~]([\t -~]*[!-~])?)?$/.test(text))
    throw new Error(`${name} holds a line break, an outer space or a character that a header cannot carry`);
  return [name.toLowerCase(), text];
}

function bodyText(type: string, value: Json): string {
  if (isJsonType(type)) return stringifyJson(value);
  if (!type.startsWith(FORM) || !isObject(value)) return textOf(value);
  return encoded(Object.entries(value).flatMap(([name, item]) => pairsOf(name, item)));
}

/** What every request to the server has. */
export function baseRequest({ url, headers }: HttpServerConfig, method: string): Request {
  const given = Object.entries(headers).map(([name, value]): Pair => [name.toLowerCase(), value]);
  const usual = { accept: "application/json, */*;q=0.5", "user-agent": "threadrun" };
  return { method, url: new URL(url), headers: { ...usual, ...Object.fromEntries(given) } };
}

/** Throws if the arguments cannot be sent, with words that read on from "was not sent:". */
export function requestFor(server: HttpServerConfig, operation: Operation, args: JsonObject): Request {
  const { method, url, headers } = baseRequest(server, operation.method);
  const given = new Map(Object.entries(args));
  for (const [name, { defaultsTo }] of operation.arguments) {
    if (defaultsTo && given.has(defaultsTo) && !given.has(name)) given.set(name, args[defaultsTo] ?? null);
  }
  const placed = [...given].map(([name, value]) => ({
    place: operation.arguments.get(name) ?? ({ in: operation.body ? "field" : "query", name } as Argument),
    value,
  }));
  const within = (where: Argument["in"]): typeof placed => placed.filter(({ place }) => place.in === where);
  const entries = (where: Argument["in"]): [string, Json][] =>
    within(where).map(({ place, value }) => [place.name, value]);

  url.pathname = url.pathname.replace(/\/+$/, "") + filledPath(operation.path, new Map(entries("path")));
  const fixed = [url.search.slice(1), operation.query].filter(Boolean);
  const query = within("query").flatMap(({ place, value }) => pairsOf(place.name, value, place.style));
  const fixedNames = new URLSearchParams(fixed.join("&"));
  const clash = query.find(([name]) => fixedNames.has(name));
  if (clash) throw new Error(`${clash[0]} is set in threadrun.yml, so no argument may set it`);
  url.search = [...fixed, encoded(query)].filter(Boolean).join("&");

  for (const { place, value } of within("header"))
    if (value !== null) Object.assign(headers, Object.fromEntries([headerOf(place, value)]));

  const [[whole], fields] = [within("body"), entries("field")];
  if (!operation.body || !(whole || fields.length > 0 || operation.body.isRequired))
    return { method, url, headers };
  const { type } = operation.body;
  const body = bodyText(type, whole ? whole.value : Object.fromEntries(fields));
  return { method, url, headers: { "content-type": type, ...headers }, body };
}
