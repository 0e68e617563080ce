import { isLong } from "./numbers.js";
import type { Json, JsonObject } from "./types.js";

/** Where a value sits in a document. */
export type Path = readonly (string | number)[];

export function valueAt(root: unknown, path: Path): Json | undefined {
  const step = (value: unknown, key: Path[number]): unknown =>
    typeof value === "object" && value !== null && Object.hasOwn(value, key)
      ? Reflect.get(value, key)
      : undefined;
  return path.reduce(step, root) as Json | undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isLong(value);
}

/** A copy of `value` with each string replaced. */
export function mapStrings(value: Json, change: (text: string, path: Path) => Json, path: Path = []): Json {
  if (typeof value === "string") return change(value, path);
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, change, [...path, index]));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapStrings(item, change, [...path, key])]),
  );
}

export function stringsIn(value: unknown, path: Path = []): { text: string; path: Path }[] {
  if (typeof value === "string") return [{ text: value, path }];
  if (!Array.isArray(value) && !isObject(value)) return [];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([key, item]) => stringsIn(item, [...path, key]));
}

/** For what a tool, a model or a form gives. */
export const MOST_LEVELS = 200;

/** Whatever walks a value can overflow the stack on one that is nested without limit. */
export function isShallow(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null || isLong(value)) return true;
  return levels > 0 && Object.values(value).every((inner) => isShallow(inner, levels - 1));
}
