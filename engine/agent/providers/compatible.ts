// Any server that speaks OpenAI's chat format.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV3Usage } from "@ai-sdk/provider";
import type { ModelConfig } from "../../config.js";
import { isObject } from "../../workflow/json.js";
import { withMendedChunks } from "./chunks.js";
import { type Client, clientOf, isClaude, optionsOf, settingsOf } from "./client.js";
import { concedingFetch } from "./concessions.js";
import { keepingDetails, withDetails } from "./reasoning-details.js";

/** The SDK files Gemini's signatures under the provider's name, and sends back only those under "google". */
const NAME = "google";

function countIn(value: unknown, ...path: string[]): number | undefined {
  const found = path.reduce((at, key) => (isObject(at) ? at[key] : undefined), value);
  return typeof found === "number" ? found : undefined;
}

function usageOf(usage: unknown): LanguageModelV3Usage {
  const input = countIn(usage, "prompt_tokens");
  const written = countIn(usage, "completion_tokens") ?? 0;
  const reasoning = countIn(usage, "completion_tokens_details", "reasoning_tokens");
  // xAI and Gemini count reasoning beside `completion_tokens`, which then falls short of the total.
  const total = countIn(usage, "total_tokens");
  const rest = total ? total - (input ?? 0) - written : (reasoning ?? 0) > written ? reasoning : 0;
  const separate = Math.max(0, Math.min(rest ?? 0, reasoning ?? Infinity));
  const inDetails = (key: string): number | undefined => countIn(usage, "prompt_tokens_details", key);
  return {
    inputTokens: {
      total: input,
      noCache: undefined,
      cacheRead: inDetails("cached_tokens") ?? countIn(usage, "prompt_cache_hit_tokens"),
      cacheWrite: inDetails("cache_write_tokens") ?? countIn(usage, "cache_creation_input_tokens"),
    },
    outputTokens: { total: written + separate, text: undefined, reasoning },
  };
}

export function connect(config: ModelConfig): Client {
  const send = concedingFetch({ marksCache: isClaude(config) });
  const provider = createOpenAICompatible({
    ...settingsOf(config),
    name: NAME,
    includeUsage: true,
    convertUsage: usageOf,
    fetch: async (url, init) => withMendedChunks(await send(url, init)),
  });
  const client = clientOf(provider(config.model), NAME, optionsOf(config));
  return async (call) => {
    const { stream } = await client({ ...call, prompt: call.prompt.map(withDetails) });
    return { stream: stream.pipeThrough(keepingDetails()) };
  };
}
