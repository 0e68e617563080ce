import type {
  JSONObject,
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3StreamPart,
} from "@ai-sdk/provider";
import { toMerged } from "es-toolkit/object";
import type { ModelConfig } from "../../config.js";
import { mark } from "../../workflow/json-text.js";
import { exactFetch } from "./fetch.js";

export interface ModelStream {
  stream: ReadableStream<LanguageModelV3StreamPart>;
  /** What comes as reasoning is no reasoning, but notes that were written for people. */
  hasNotes?: boolean;
}

/** Sends one request to one model. */
export type Client = (call: LanguageModelV3CallOptions) => Promise<ModelStream>;

/** A cloud gave no token, or the config holds no credentials that it could take. */
export class CredentialsError extends Error {}

export const isClaude = ({ model }: ModelConfig): boolean => /claude/i.test(model);

/**
 * An SDK reads what is left unset from the process's environment: a key that nothing marks as a secret, or
 * an address, such as ANTHROPIC_BASE_URL, that was meant for another program and would be sent our key.
 */
export const settingsOf = (
  { apiKey = "", baseUrl, headers }: ModelConfig,
  address = "",
): { apiKey: string; baseURL: string; headers?: Record<string, string>; fetch: typeof fetch } => ({
  apiKey,
  baseURL: baseUrl ?? address,
  headers,
  fetch: exactFetch,
});

/** The config's `options`, laid over ours. */
export const optionsOf = ({ options = {} }: ModelConfig, ours: JSONObject = {}): JSONObject =>
  toMerged(ours, mark(options) as JSONObject);

/** `key` is the name under which this SDK looks for its options. */
export const clientOf =
  (model: LanguageModelV3, key: string, options: JSONObject): Client =>
  async (call) =>
    model.doStream({ ...call, providerOptions: { [key]: options } });
