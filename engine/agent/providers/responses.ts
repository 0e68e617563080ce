// OpenAI's Responses API, which OpenAI and Azure serve.
import type { LanguageModelV3 } from "@ai-sdk/provider";
import type { ModelConfig } from "../../config.js";
import { type Client, clientOf, optionsOf } from "./client.js";

export function responsesClient(model: LanguageModelV3, config: ModelConfig): Client {
  // The provider keeps nothing, so the history that we store is the only one, reasoning included.
  const client = clientOf(model, config.provider, optionsOf(config, { store: false }));
  // Without `strict: false` this API makes every argument required. Others refuse the key itself.
  return (call) => client({ ...call, tools: call.tools?.map((tool) => ({ ...tool, strict: false })) });
}
