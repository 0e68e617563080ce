// An HTTP server's tools as threadrun.yml writes them, such as `GET /accounts/{id}`.
import type { Argument, Operation } from "../../config.js";
import { isObject } from "../../workflow/json.js";
import type { Json, JsonObject } from "../../workflow/types.js";

export const methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

export const placeholder = /\{([^{}/]+)\}/g;

/** In a path, each of these would name another resource than the tool's own. */
export const leavingPath = ["", ".", ".."];

/** An address reads `%2e` as a dot, and a backslash as a slash. */
export const climbs = (path: string): boolean => /(^|[/\\])(\.|%2e){1,2}([/\\]|$)/i.test(path);

export const namesIn = (path: string): string[] => [
  ...new Set([...path.matchAll(placeholder)].map(([, name = ""]) => name)),
];

export const takesBody = (method: string): boolean => !["GET", "HEAD", "DELETE"].includes(method);

/** With this the gateway refuses a value that would leave the path, before anybody is asked to approve it. */
export function pathSchema(declared?: Json): JsonObject {
  return { ...(isObject(declared) ? declared : { type: ["string", "number"] }), not: { enum: leavingPath } };
}

/** Undefined if the line is not a method and a path. A query may follow, as in `POST /jobs?queue={queue}`. */
export function operationOf(line: string): Operation | undefined {
  const [, written = "", path = "", query = ""] = /^(\w+)\s+(\/[^\s?#]*)(?:\?([^\s#]+))?$/.exec(line) ?? [];
  const method = written.toUpperCase();
  const places = new Map(namesIn(path).map((name): [string, Argument] => [name, { in: "path", name }]));
  const properties: JsonObject = Object.fromEntries([...places.keys()].map((name) => [name, pathSchema()]));
  const fixed = query.split("&").filter((pair) => {
    const [, name, argument] = /^([^=]+)=\{([^{}]+)\}$/.exec(pair) ?? [];
    if (!name || !argument || places.has(argument)) return pair;
    places.set(argument, { in: "query", name });
    properties[argument] = {};
    return false;
  });
  const hasStrayBraces = /[{}]/.test(path.replace(placeholder, "") + fixed.join(""));
  if (!methods.includes(method) || hasStrayBraces || climbs(path)) return undefined;
  const schema = { type: "object", properties, required: [...places.keys()], additionalProperties: true };
  return {
    method,
    path,
    query: fixed.join("&"),
    description: `${method} ${path}. Other arguments are sent as its ${takesBody(method) ? "JSON body" : "query"}.`,
    arguments: places,
    body: takesBody(method) ? { type: "application/json", isRequired: true } : undefined,
    inputSchema: () => schema,
  };
}
