// Why an agent wants a call, for the card of whoever decides on it. Some models' words before a call are
// shortened or withheld, so the reason travels as an argument, which the tool never gets.
import { isObject } from "../../workflow/json.js";
import type { Json, JsonObject } from "../../workflow/types.js";
import { propertiesOf } from "../calls/tool-facts.js";

const REASON = "threadrun_reason";

export function withReason(schema: JsonObject): JsonObject {
  const description = "For the person who decides on this call: why it is needed, in a sentence or two.";
  return {
    ...schema,
    properties: { [REASON]: { type: "string", description }, ...propertiesOf(schema) },
    required: [...(Array.isArray(schema.required) ? schema.required : []), REASON],
  };
}

export function splitReason(input: Json): { args: JsonObject; reason?: string } {
  const { [REASON]: reason, ...args } = isObject(input) ? input : {};
  return { args, reason: (typeof reason === "string" && reason.trim()) || undefined };
}
