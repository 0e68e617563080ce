import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { CallOutcome } from "../../rules/state.js";
import { parseJson, stringifyJson, unmark } from "../../workflow/json-text.js";
import type { Json } from "../../workflow/types.js";
import { MAX_RESULT_BYTES } from "../outcomes.js";

function textOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[link to ${block.name}: ${block.uri}]`;
  if (block.type !== "resource") return `[${block.mimeType} content, not shown]`;
  return "text" in block.resource
    ? block.resource.text
    : `[binary resource ${block.resource.uri}, not shown]`;
}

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
export function outcomeOf(result: CallToolResult): CallOutcome | undefined {
  const text = (result.content ?? []).map(textOf).join("\n");
  const output = unmark(result.structuredContent) as Json | undefined;
  const serialized = output === undefined ? "" : stringifyJson(output);
  if (Math.max(Buffer.byteLength(text), Buffer.byteLength(serialized)) > MAX_RESULT_BYTES) return undefined;
  if (result.isError)
    return { kind: "error", text: text || serialized || "The tool failed and gave no reason." };
  if (output === undefined) return { kind: "result", output: { text } };
  return repeats(text, output, serialized)
    ? { kind: "result", output }
    : { kind: "result", output, text: `${text}\n${serialized}` };
}
