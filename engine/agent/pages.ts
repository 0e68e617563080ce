import type { Text } from "../documents/texts.js";
import type { BuiltinResult } from "../rules/commands.js";
import type { Redactor } from "../secrets.js";

export interface Paging {
  pageBytes: number;
  redactor: Redactor;
}

export const refusal = (text: string): BuiltinResult => ({ text, isError: true });

const LONGEST_CHARACTER = 4;

/** Steps back from the middle of a UTF-8 character to its first byte. */
function characterStart(bytes: Buffer, index: number): number {
  let start = index;
  while (start > 0 && index - start < LONGEST_CHARACTER - 1 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start--;
  return start;
}

/** One page of text. Offsets count bytes, so that a page costs the same anywhere in a large file. */
export async function readPage(
  name: string,
  source: Text,
  offset: number,
  { pageBytes, redactor }: Paging,
): Promise<BuiltinResult> {
  const { size } = source;
  if (size === 0) return { text: `${name} is empty.` };
  if (!Number.isInteger(offset) || offset < 0 || offset >= size)
    return refusal(`${name} has ${size} bytes, so there is nothing at offset ${offset}.`);

  // A margin on both sides shows a character or a secret that crosses the page's edge.
  const margin = redactor.reach + LONGEST_CHARACTER;
  const origin = Math.max(0, offset - margin);
  const bytes = await source.read(origin, Math.min(size, offset + pageBytes + margin));
  const start = characterStart(bytes, offset - origin);
  const end = characterStart(bytes, Math.min(bytes.length, start + pageBytes));
  const page = bytes.subarray(start, end);
  const [before, after] = [bytes.toString("utf8", 0, start), bytes.toString("utf8", end)];
  const body = page.toString();
  const text = redactor.slice(before + body + after, before.length, before.length + body.length);
  const next = origin + end;
  const more = next < size ? `\n\n[${name} has ${size} bytes. Read on with offset ${next}.]` : "";
  return { text: (offset === 0 ? text.replace(/^\uFEFF/, "") : text) + more };
}
