import type { LanguageModelV3Usage } from "@ai-sdk/provider";
import type { ModelConfig } from "../config.js";
import type { Usage } from "../rules/state.js";
import { costOf, hasPrice } from "./catalog.js";

export const BYTES_PER_TOKEN = 4;

export const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

/** Whole characters from the start of `text`, within `bytes`. */
export function headOf(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

/** Adds up the requests of one step. */
export class Meter {
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, cost: 0 };
  isEstimated = false;
  /** Tokens were used, and what they cost is not known. */
  isUnpriced = false;

  constructor(private readonly model?: ModelConfig) {}

  /** What the provider did not report is taken from the estimate. */
  add(reported: LanguageModelV3Usage | undefined, estimate: { input: number; output: number }): void {
    // Some servers report zeros when they do not count.
    const input = reported?.inputTokens.total || estimate.input;
    const isCounted = Boolean(reported?.inputTokens.total) && reported?.outputTokens.total !== undefined;
    const output = isCounted ? (reported?.outputTokens.total ?? 0) : estimate.output;
    const { cacheRead = 0, cacheWrite = 0 } = reported?.inputTokens ?? {};
    this.isEstimated ||= !isCounted;
    this.usage.inputTokens += input;
    this.usage.outputTokens += output;
    this.usage.cachedTokens += cacheRead;
    if (!this.model) return;
    this.isUnpriced = !hasPrice(this.model);
    this.usage.cost += costOf(this.model, { input, cacheRead, cacheWrite, output });
  }
}
