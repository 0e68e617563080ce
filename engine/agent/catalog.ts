// What is known of a model: what its config says, and else the list that comes with genai-prices.
import { createRequire } from "node:module";
import type * as Prices from "@pydantic/genai-prices";
import type { ModelConfig, Provider } from "../config.js";

const DEFAULT_CONTEXT_TOKENS = 128_000;

/** The list takes a while to load, and a project with no model never needs it. */
const prices = (): typeof Prices => createRequire(import.meta.url)("@pydantic/genai-prices") as typeof Prices;

const sellers: Partial<Record<Provider, string>> = {
  anthropic: "anthropic",
  openai: "openai",
  google: "google",
  bedrock: "aws",
  vertex: "google",
  azure: "azure",
};

/** Nobody can run these at home, so behind any gateway they have their maker's price. An open model may be free. */
const CLOSED_MODEL = /^(claude|gemini|grok|gpt-\d|o\d)/;

interface Listing {
  /** The name and the seller under which the list has it. */
  model: string;
  providerId: string;
  contextTokens?: number;
}

function lookUp({ provider, model, baseUrl }: ModelConfig): Listing | undefined {
  const find = (name: string, options?: Prices.PriceOptions): Listing | undefined => {
    const found = prices().calcPrice({}, name, options);
    return found
      ? { model: name, providerId: found.provider.id, contextTokens: found.model.context_window }
      : undefined;
  };
  const providerId = sellers[provider];
  const bare = model.slice(model.lastIndexOf("/") + 1);
  return (
    (baseUrl ? find(model, { providerApiUrl: baseUrl }) : undefined) ??
    (providerId ? find(model, { providerId }) : undefined) ??
    (CLOSED_MODEL.test(bare) ? find(bare) : undefined)
  );
}

const listings = new WeakMap<ModelConfig, Listing | undefined>();

export function listingOf(config: ModelConfig): Listing | undefined {
  if (!listings.has(config)) listings.set(config, lookUp(config));
  return listings.get(config);
}

export const contextTokensOf = (config?: ModelConfig): number =>
  config?.contextTokens ?? (config && listingOf(config)?.contextTokens) ?? DEFAULT_CONTEXT_TOKENS;

export const hasPrice = (config: ModelConfig): boolean => Boolean(config.price ?? listingOf(config));

export interface Tokens {
  /** Those read from the cache and written to it included. */
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

/** In USD; 0 if the model has no price. */
export function costOf(config: ModelConfig, { input, cacheRead, cacheWrite, output }: Tokens): number {
  const uncached = Math.max(0, input - cacheRead - cacheWrite);
  const { price } = config;
  if (price) {
    const perMillion =
      uncached * price.input +
      cacheRead * (price.cacheRead ?? price.input) +
      cacheWrite * (price.cacheWrite ?? price.input) +
      output * price.output;
    return perMillion / 1e6;
  }
  const listing = listingOf(config);
  if (!listing) return 0;
  const usage = {
    input_tokens: uncached + cacheRead + cacheWrite,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
    output_tokens: output,
  };
  return prices().calcPrice(usage, listing.model, { providerId: listing.providerId })?.total_price ?? 0;
}
