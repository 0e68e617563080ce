import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { ToolOutcome } from "../../ports.js";
import { parseJson, stringifyJson, unmark } from "../../workflow/json-text.js";
import type { Json } from "../../workflow/types.js";
import { MAX_RESULT_BYTES, mediaMark } from "../outcomes.js";

/** Other kinds of block have been made text or an image by now; see tolerance.ts. */
const textOf = (block: ContentBlock): string =>
  block.type === "image" ? mediaMark(block.mimeType) : block.type === "text" ? block.text : "";

/** Most servers repeat their structured content as text, for older clients. */
function repeats(text: string, output: Json, serialized: string): boolean {
  if (text === "" || text === serialized || Object.values(output ?? {}).includes(text)) return true;
  try {
    return isDeepStrictEqual(parseJson(text), output);
  } catch {
    return false;
  }
}

/** Undefined when the result is larger than the limit. */
export function outcomeOf({ content, structuredContent, isError }: CallToolResult): ToolOutcome | undefined {
  const text = content.map(textOf).join("\n");
  const output = unmark(structuredContent) as Json | undefined;
  const serialized = output === undefined ? "" : stringifyJson(output);
  if (Math.max(Buffer.byteLength(text), Buffer.byteLength(serialized)) > MAX_RESULT_BYTES) return undefined;
  const media = content.flatMap((block) =>
    block.type === "image" ? { mimeType: block.mimeType, bytes: Buffer.from(block.data, "base64") } : [],
  );
  if (isError)
    return { kind: "error", text: text || serialized || "The tool failed and gave no reason.", media };
  if (output === undefined) return { kind: "result", output: { text }, media };
  return repeats(text, output, serialized)
    ? { kind: "result", output, media }
    : { kind: "result", output, text: `${text}\n${serialized}`, media };
}
