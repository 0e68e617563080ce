import { parseJson } from "../json-text.js";
import type { Json } from "../types.js";

/** A string in straight quotes, which is kept as it is, or in curly ones, or a non-breaking space. */
const piece =
  /"(?:[^"\\]|\\.)*"(?=\s*(?:[,:\]}]|$))|["“”„]((?:[^\\]|\\.)*?)["“”](?=\s*(?:[,:\]}]|$))|\u00a0/g;

const straightened = (text: string): string =>
  text.replace(piece, (found, inner?: string) =>
    inner === undefined ? found.replace(/^\u00a0$/, " ") : `"${inner}"`,
  );

/** JSON as people type or paste it: with a keyboard's curly quotes, or in a code block. Throws if it is none. */
export function parseTypedJson(typed: string): Json {
  const text = typed.trim().replace(/^(`{3}|`)(?:json\s)?([^]*)\1$/i, "$2");
  try {
    return parseJson(text) as Json;
  } catch {
    return parseJson(straightened(text)) as Json;
  }
}
