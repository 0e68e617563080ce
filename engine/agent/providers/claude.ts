// Anthropic's format, which Anthropic, Bedrock, Vertex and many gateways serve.
import { APICallError, type LanguageModelV3 } from "@ai-sdk/provider";
import type { ModelConfig } from "../../config.js";
import { isObject } from "../../workflow/json.js";
import { type Client, clientOf, optionsOf } from "./client.js";

/** These write their notes before a call as thinking blocks, which are empty unless updates are asked for. */
const WRITES_UPDATES = /claude-(sonnet-5-5|opus-5-5|fable-5|mythos-5-[12])/;
const UPDATES_REFUSED = /display|\bbeta|anthropic_beta/i;

function clientWith(model: LanguageModelV3, config: ModelConfig, asksForUpdates: boolean): Client {
  const options = optionsOf(
    config,
    asksForUpdates ? { thinking: { type: "adaptive", display: "updates" } } : {},
  );
  const { type, display } = isObject(options.thinking) ? options.thinking : {};
  // With either setting, a thinking block that has any text is a note.
  const hasNotes = type === "between_tools" || (type === "adaptive" && display === "updates");
  const client = clientOf(model, "anthropic", options);
  return async (call) => ({ ...(await client(call)), hasNotes });
}

export function claudeClient(model: LanguageModelV3, config: ModelConfig): Client {
  const plain = clientWith(model, config, false);
  const updating = clientWith(model, config, true);
  let asksForUpdates = WRITES_UPDATES.test(config.model);
  return async (call) => {
    if (!asksForUpdates) return plain(call);
    return updating(call).catch(async (error: unknown) => {
      // Updates are a beta, which a gateway may not know.
      const isRefused = APICallError.isInstance(error) && error.statusCode === 400;
      if (!isRefused || !UPDATES_REFUSED.test(error.responseBody ?? "")) throw error;
      const reply = await plain(call);
      asksForUpdates = false;
      return reply;
    });
  };
}
