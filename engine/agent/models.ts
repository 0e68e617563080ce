import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { ModelConfig } from "../config.js";
import { exactFetch } from "./long-numbers.js";

const DEFAULT_CONTEXT_TOKENS = 128_000;

const addresses = {
  anthropic: "https://api.anthropic.com/v1",
  openai: "https://api.openai.com/v1",
  google: "https://generativelanguage.googleapis.com/v1beta",
};

type Client = Pick<LanguageModelV3, "doStream">;

export interface Model {
  /** Its name under `models`. */
  name: string;
  config: ModelConfig;
  client: Client;
}

export const contextTokensOf = (config?: ModelConfig): number =>
  config?.contextTokens ?? DEFAULT_CONTEXT_TOKENS;

/** OpenAI keeps nothing, so the history that we store is the only one, reasoning included. */
export const providerOptions: SharedV3ProviderOptions = { openai: { store: false } };

/** A provider takes a while to load, and most projects use one. */
async function clientFor(config: ModelConfig): Promise<Client> {
  const { provider, model, apiKey, baseUrl } = config;
  if (provider === "openai-compatible") return (await import("./compatible.js")).compatibleClient(config);
  // An SDK reads what is left unset from the process's environment: a key that nothing marks as a secret,
  // or an address, such as ANTHROPIC_BASE_URL, that was meant for another program and would be sent our key.
  const settings = { fetch: exactFetch, apiKey: apiKey ?? "", baseURL: baseUrl ?? addresses[provider] };
  switch (provider) {
    case "anthropic":
      return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(model);
    case "openai":
      return (await import("@ai-sdk/openai")).createOpenAI(settings)(model);
    case "google":
      return (await import("./google.js")).googleClient(settings, model);
  }
}

const clients = new WeakMap<ModelConfig, Promise<Client>>();

export async function loadModel(name: string, config: ModelConfig): Promise<Model> {
  const client = clients.get(config) ?? clientFor(config);
  clients.set(config, client);
  return { name, config, client: await client };
}
