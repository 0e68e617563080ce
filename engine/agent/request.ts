import { once } from "node:events";
import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { ModelConfig } from "../config.js";
import type { Part } from "../rules/state.js";
import type { Redactor } from "../secrets.js";
import { type Failure, failureOf } from "./failures.js";
import { clientFor } from "./providers/index.js";
import { withThinkingApart } from "./thinking.js";
import { Transcript } from "./transcript.js";
import { type Meter, tokensIn } from "./usage.js";

/** Reasoning models can think for minutes before their first word. */
export const STALL_TIMEOUT = 240_000;

/** What the requests of one step have in common. */
export interface StepContext {
  /** The model's name under `models`. */
  name: string;
  model: ModelConfig;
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

function responseOf({ parts, finish }: Transcript, name: string): Response {
  const { finishReason: reason, usage } = finish ?? {};
  // A stream that closes early raises nothing; it only lacks a reason.
  if (!reason || (reason.unified === "other" && !reason.raw)) throw new Error("the stream ended early");
  if (reason.unified === "error") throw new Error(`it stopped with ${reason.raw ?? "an error"}`);
  if (reason.unified === "content-filter") {
    const message = `The model "${name}" declined to answer (${reason.raw}). Reword the task or the message.`;
    return { kind: "error", message, isLasting: true };
  }
  return {
    kind: "reply",
    parts: withThinkingApart(parts),
    finishReason: reason.unified,
    inputTokens: usage?.inputTokens.total,
  };
}

/** One streamed request, never repeated here: retrying is the run's business, and durable there. */
export async function send(
  context: StepContext,
  { tokens, ...request }: Request,
  onText?: (piece: string) => void,
): Promise<Response> {
  const { name, model, meter, redactor, signal, stallTimeout } = context;
  if (signal.aborted) return { kind: "aborted" };
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const silence = new Error(`it was silent for ${stallTimeout / 1000} s`);
  signal.addEventListener("abort", abort);
  let stall: NodeJS.Timeout | undefined;
  let transcript: Transcript | undefined;
  try {
    const client = await clientFor(model);
    stall = setTimeout(() => stop.abort(silence), stallTimeout);
    const answer = client({
      maxOutputTokens: model.maxOutputTokens,
      ...request,
      abortSignal: stop.signal,
      // While a model thinks, its server may send only pings, which the SDK would drop.
      includeRawChunks: true,
    });
    // A cloud's sign-in comes before the request, and does not heed the signal.
    const stopped = once(stop.signal, "abort").then(() => Promise.reject(silence));
    const { stream, hasNotes } = await Promise.race([answer, stopped]);
    transcript = new Transcript(hasNotes, onText);
    for await (const chunk of stream) {
      stall.refresh();
      transcript.take(chunk);
    }
    return responseOf(transcript, name);
  } catch (error) {
    const cause: unknown = stop.signal.aborted ? silence : error;
    abort();
    if (signal.aborted) return { kind: "aborted" };
    const failure = failureOf(cause, name, model, (text) => redactor.text(text));
    // A provider that is busy may say so as the first thing in a stream, and has then done no work.
    if (failure.isBusy && transcript?.parts.length === 0) transcript = undefined;
    return { kind: "error", ...failure };
  } finally {
    clearTimeout(stall);
    signal.removeEventListener("abort", abort);
    // A request that was refused outright costs nothing.
    if (transcript || signal.aborted) {
      const written = transcript?.parts.map((part) => ("text" in part ? part.text : (part.input as string)));
      meter.add(transcript?.finish?.usage, { input: tokens, output: tokensIn(written?.join("") ?? "") });
    }
  }
}
