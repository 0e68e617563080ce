// OpenRouter gives a model's signed reasoning as `reasoning_details`, and wants it back with the reply.
import type { JSONObject, LanguageModelV3Message, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { pickBy } from "es-toolkit/object";
import { isObject } from "../../workflow/json.js";
import type { JsonObject } from "../../workflow/types.js";

/** A block comes in pieces, and its signature holds only for the whole. */
function addPiece(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const key = piece.type === "reasoning.summary" ? "summary" : "text";
  const goesOn = last && last.type === piece.type && last.index === piece.index;
  if (!goesOn || last.signature || piece.data !== undefined) return void details.push({ ...piece });
  const text = [last[key], piece[key]].filter((each) => typeof each === "string").join("");
  Object.assign(last, pickBy(piece, Boolean), { [key]: text });
}

/** Adds them to a reply as one more reasoning part, so that they are kept and left out like any reasoning. */
export function keepingDetails(): TransformStream<LanguageModelV3StreamPart, LanguageModelV3StreamPart> {
  const details: JsonObject[] = [];
  return new TransformStream({
    transform(chunk, out) {
      const pieces = chunk.type === "raw" && isObject(chunk.rawValue) && chunk.rawValue.reasoning_details;
      for (const piece of [pieces].flat()) if (isObject(piece)) addPiece(details, piece);
      if (chunk.type === "finish" && details.length > 0) {
        const providerMetadata = { openaiCompatible: { reasoning_details: details as JSONObject[] } };
        out.enqueue({ type: "reasoning-end", id: "details", providerMetadata });
      }
      out.enqueue(chunk);
    },
  });
}

/** The SDK sends a message's own options as fields of that message. */
export function withDetails(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role !== "assistant") return message;
  const holder = message.content.find((part) => part.providerOptions?.openaiCompatible?.reasoning_details);
  return holder ? { ...message, providerOptions: holder.providerOptions } : message;
}
