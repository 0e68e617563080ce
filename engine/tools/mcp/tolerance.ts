// The SDK refuses a whole message over one field that deviates, even the answer to a write that succeeded.
// So what can mean only one thing is put right before the SDK sees it.
import { mark, parseJson, stringifyJson, unmark } from "../../workflow/json-text.js";
import { isObject } from "../../workflow/json.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import { mendSchema } from "../schemas.js";

/** Within these a null is a value. */
const holdingData = new Set(["structuredContent", "data"]);

function withoutNulls(value: Json): Json {
  if (!isObject(value)) return value;
  const present = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(
    present.map(([key, item]) => [key, holdingData.has(key) ? item : withoutNulls(item)]),
  );
}

/** Takes a message as text, since the transport already refuses `"error": null` beside a result. */
export function dropNulls(text: string): string {
  if (!/:\s*null/.test(text)) return text;
  const start = text.indexOf("{");
  try {
    return text.slice(0, start) + stringifyJson(withoutNulls(parseJson(text.slice(start)) as Json));
  } catch {
    // No message, or only a part of one.
    return text;
  }
}

const textIn = (value: Json | undefined): string | undefined =>
  typeof value === "string" ? value : undefined;

/** Only what Threadrun reads of a tool, so that nothing else about it can be at fault. */
function mendTool(tool: Json): object | [] {
  if (!isObject(tool) || typeof tool.name !== "string") return [];
  const hints = Object.entries(isObject(tool.annotations) ? tool.annotations : {});
  const isTask = isObject(tool.execution) && tool.execution.taskSupport === "required";
  try {
    return {
      name: tool.name,
      description: textIn(tool.description) ?? textIn(tool.title),
      inputSchema: mark(mendSchema(unmark(tool.inputSchema))),
      annotations: Object.fromEntries(
        hints.filter(([key, hint]) => key.endsWith("Hint") && typeof hint === "boolean"),
      ),
      ...(isTask && { execution: { taskSupport: "required" } }),
    };
  } catch {
    // Its schema is nested too deeply to be read.
    return [];
  }
}

/** Any bytes become an image block, in which the SDK takes every media type. */
function mendBlock(block: Json): JsonObject {
  const said = (text: string): JsonObject => ({ type: "text", text });
  if (!isObject(block)) return said(textIn(block) ?? stringifyJson(unmark(block)));
  const { text, data, blob, mimeType, uri, name } = isObject(block.resource) ? block.resource : block;
  if (typeof text === "string") return said(text);
  const encoded = textIn(data ?? blob);
  if (encoded !== undefined) {
    const [prefix = "", typeInAddress] = /^data:([^;,]+)[^,]*,/.exec(encoded) ?? [];
    return {
      type: "image",
      mimeType: textIn(mimeType) ?? typeInAddress ?? "application/octet-stream",
      data: Buffer.from(encoded.slice(prefix.length), "base64").toString("base64"),
    };
  }
  if (typeof uri === "string") return said(`[link to ${textIn(name) ?? "a resource"}: ${uri}]`);
  return said(block.type === "text" && text == null ? "" : stringifyJson(unmark(text ?? block)));
}

/** Changes a list of tools, or a tool's result, in place. */
export function mendResult(result: Record<string, unknown>): void {
  const { tools, content, isError } = result as JsonObject;
  if (Array.isArray(tools)) result.tools = tools.flatMap(mendTool);
  if (result.nextCursor === "") delete result.nextCursor;
  if (content !== undefined)
    result.content = [content].flat().flatMap((block) => (block === null ? [] : mendBlock(block)));
  if (isError !== undefined) result.isError = Boolean(isError) && isError !== "false";
}
