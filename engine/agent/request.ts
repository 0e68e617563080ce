import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
} from "@ai-sdk/provider";
import type { Part } from "../rules/state.js";
import type { Redactor } from "../secrets.js";
import { unmarkText } from "../workflow/json-text.js";
import type { JsonObject } from "../workflow/types.js";
import { type Failure, failureOf } from "./failures.js";
import { type Model, providerOptions } from "./models.js";
import { type Meter, tokensIn } from "./usage.js";

/** Reasoning models can think for minutes before their first word. */
export const STALL_TIMEOUT = 240_000;

/** What the requests of one step have in common. */
export interface Line {
  model: Model;
  meter: Meter;
  redactor: Redactor;
  signal: AbortSignal;
  stallTimeout: number;
}

export type Request = Pick<LanguageModelV3CallOptions, "prompt" | "tools" | "maxOutputTokens"> & {
  /** Our estimate of its size. */
  tokens: number;
};

/** `parts` are as the model wrote them: a tool's input is still text, and secrets are still in. */
export type Response =
  | { kind: "reply"; parts: Part[]; finishReason: string; inputTokens?: number }
  | ({ kind: "error" } & Failure)
  | { kind: "aborted" };

type Prose = Extract<Part, { text: string }>;

/** Gathers a stream into parts. */
class Transcript {
  readonly parts: Part[] = [];
  finish?: { finishReason: LanguageModelV3FinishReason; usage: LanguageModelV3Usage };
  private readonly open = new Map<string, Prose>();

  constructor(private readonly onText?: (piece: string) => void) {}

  take(chunk: LanguageModelV3StreamPart): void {
    if (chunk.type === "error") throw chunk.error;
    if (chunk.type === "finish") this.finish = chunk;
    if (chunk.type === "tool-call") {
      const { toolCallId: id, toolName: name, input, providerMetadata: meta } = chunk;
      this.parts.push({
        type: "tool",
        id,
        name,
        input: unmarkText(input),
        ...(meta && { meta: meta as JsonObject }),
      });
    }
    const type = chunk.type.split("-")[0];
    if ((type !== "text" && type !== "reasoning") || !("id" in chunk)) return;
    const key = `${type} ${chunk.id}`;
    const part = this.open.get(key) ?? { type, text: "" };
    if (!this.open.has(key)) this.parts.push(part);
    if (chunk.type.endsWith("-end")) this.open.delete(key);
    else this.open.set(key, part);
    if ("providerMetadata" in chunk && chunk.providerMetadata)
      part.meta = chunk.providerMetadata as JsonObject;
    if ("delta" in chunk) part.text += chunk.delta;
    if (chunk.type === "text-delta") this.onText?.(chunk.delta);
  }
}

/** One streamed request, never repeated here: retrying is the run's business, and durable there. */
export async function send(
  line: Line,
  request: Request,
  onText?: (piece: string) => void,
): Promise<Response> {
  const { model, meter, redactor, signal, stallTimeout } = line;
  if (signal.aborted) return { kind: "aborted" };
  const { tokens, ...options } = request;
  const transcript = new Transcript(onText);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const silence = new Error(`it was silent for ${stallTimeout / 1000} s`);
  const stall = setTimeout(() => stop.abort(silence), stallTimeout);
  signal.addEventListener("abort", abort);
  let hasBegun = false;
  try {
    const { stream } = await model.client.doStream({
      ...options,
      providerOptions,
      abortSignal: stop.signal,
      // While it thinks, Anthropic sends only pings, which the SDK would drop.
      includeRawChunks: model.config.provider === "anthropic",
    });
    hasBegun = true;
    for await (const chunk of stream) {
      stall.refresh();
      transcript.take(chunk);
    }
    const { finishReason: reason, usage } = transcript.finish ?? {};
    // A stream that closes early raises nothing; it only lacks a reason.
    if (!reason || (reason.unified === "other" && !reason.raw)) throw new Error("the stream ended early");
    if (reason.unified === "error") throw new Error(`it stopped with ${reason.raw ?? "an error"}`);
    if (reason.unified === "content-filter") {
      const message = `The model "${model.name}" declined to answer (${reason.raw}). Reword the task or the message.`;
      return { kind: "error", message, isLasting: true };
    }
    return {
      kind: "reply",
      parts: transcript.parts,
      finishReason: reason.unified,
      inputTokens: usage?.inputTokens.total,
    };
  } catch (error) {
    const cause: unknown = stop.signal.aborted ? silence : error;
    abort();
    if (signal.aborted) return { kind: "aborted" };
    return { kind: "error", ...failureOf(cause, model, (text) => redactor.text(text)) };
  } finally {
    clearTimeout(stall);
    signal.removeEventListener("abort", abort);
    // A request that was refused outright costs nothing.
    if (hasBegun || signal.aborted) {
      const written = transcript.parts.map((part) => ("text" in part ? part.text : (part.input as string)));
      meter.add(transcript.finish?.usage, { input: tokens, output: tokensIn(written.join("")) });
    }
  }
}
