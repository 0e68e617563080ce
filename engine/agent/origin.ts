// A provider takes back only the reasoning and signatures that it can verify, so each notes where it came from.
import { createHash } from "node:crypto";
import type { ModelConfig } from "../config.js";
import type { StepOrder } from "../ports.js";
import type { Part } from "../rules/state.js";
import { stringifyJson } from "../workflow/json-text.js";
import { isClaude } from "./providers/client.js";

/** Claude also binds them to all that came before, which a new task, a handoff, a summary or a dropped image changes. */
export function originOf(config: ModelConfig, order: StepOrder, imagesLeftOut: number): string {
  const { provider, model, baseUrl } = config;
  const isBound = provider === "anthropic" || isClaude(config);
  const prefix = isBound && [
    order.instructions,
    order.offers,
    order.compaction?.upTo,
    ...(imagesLeftOut ? [imagesLeftOut] : []),
  ];
  const source = stringifyJson([provider, model, baseUrl, prefix]);
  return createHash("sha256").update(source).digest("base64url").slice(0, 16);
}

const isModelsOwn = (part: Part): boolean => part.type === "reasoning" || part.meta !== undefined;

export const withOrigin = (parts: Part[], origin: string): Part[] =>
  parts.map((part) => (isModelsOwn(part) ? { ...part, meta: { ...part.meta, origin } } : part));

/** What any model accepts, and with an `origin` also what came from there. */
export function partsFor(parts: Part[], origin: string | undefined): Part[] {
  return parts.flatMap((part) => {
    const { origin: noted, ...meta } = part.meta ?? {};
    if (origin !== undefined && noted === origin) return { ...part, meta };
    if (part.type !== "reasoning") return { ...part, meta: undefined };
    // People have read a note, so whoever goes on must know of it.
    return part.isNote ? { type: "text", text: part.text } : [];
  });
}
