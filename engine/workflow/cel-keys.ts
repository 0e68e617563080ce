// Keys that JSON allows, and that the CEL library mistakes for JavaScript's own.
import type { ASTNode } from "@marcbachmann/cel-js";
import { isObject } from "./json.js";

const droppedKeys = new Set<unknown>(["constructor", "prototype", "__proto__"]);

/** The key of a map literal that the library would leave out without a word, if it has one. */
export function droppedKeyOf(node: ASTNode): string | undefined {
  if (node.op !== "map") return undefined;
  const key = node.args.find(([{ op, args }]) => op === "value" && droppedKeys.has(args))?.[0].args;
  return typeof key === "string" ? key : undefined;
}

/**
 * The library tells an object's type by its `constructor`, so one with a key of that name has to be a Map.
 * Objects are converted as they are read, since the tasks in a scope cannot be listed.
 */
export function withMaps(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withMaps);
  if (!isObject(value)) return value;
  if (Object.hasOwn(value, "constructor"))
    return new Map(Object.entries(value).map(([key, item]) => [key, withMaps(item)]));
  return new Proxy(value, { get: (target, key) => withMaps(Reflect.get(target, key)) });
}
