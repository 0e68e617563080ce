import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { type Config, environmentNamed, type ModelConfig } from "../config.js";
import type { Agent, Blobs, StepOrder } from "../ports.js";
import type { StepOutcome } from "../rules/commands.js";
import type { Message, Part } from "../rules/state.js";
import { createRedactor } from "../secrets.js";
import { planFor, summarise } from "./compaction.js";
import { createIoBuiltins } from "./io-builtins.js";
import { contextTokensOf, loadModel } from "./models.js";
import { originOf, withOrigin } from "./origin.js";
import { Prompter } from "./prompt.js";
import { decode, withoutSecrets } from "./reply.js";
import { type Line, send, STALL_TIMEOUT } from "./request.js";
import { Meter } from "./usage.js";

/** When a provider finds a prompt too long, the context is taken to be this share of it. */
const AFTER_OVERFLOW = 0.7;

/** No text is so dense in tokens; a larger count is a provider's mistake. */
const HIGHEST_DENSITY = 3;

/** A scripted reply shows in a few pieces, and takes no longer however long it is. */
const SCRIPT_PIECES = 8;

type WithoutUsage<Outcome> = Outcome extends unknown ? Omit<Outcome, "usage"> : never;
type Ending = WithoutUsage<StepOutcome>;

export interface AgentOptions {
  config: Config;
  blobs: Blobs;
  logger: Logger;
  /** How long a model may be silent, in ms. */
  stallTimeout?: number;
  /** The pause between the pieces of a scripted reply, in ms. */
  scriptPause?: number;
}

export function createAgent(options: AgentOptions): Agent {
  const { config, blobs, logger, stallTimeout = STALL_TIMEOUT, scriptPause = 40 } = options;
  const redactor = createRedactor(config.secrets);
  const prompters = new Map<number, Prompter>();
  const runBuiltins = createIoBuiltins(config.dir, blobs, redactor, logger);
  /** The provider's count over our estimate, by a conversation's first message. */
  const densities = new WeakMap<Message, number>();

  function streamTo(order: StepOrder): (piece: string) => void {
    const redact = redactor.stream();
    let shown = 0;
    return (piece) => {
      const text = redact(piece);
      if (text.length > shown) order.onText(text);
      shown = text.length;
    };
  }

  async function conclude(
    order: StepOrder,
    written: Part[],
    finishReason: string,
    model?: ModelConfig,
  ): Promise<Ending> {
    if (order.signal.aborted) return { kind: "aborted" };
    const parts = withoutSecrets(written, redactor);
    return {
      kind: "reply",
      parts,
      finishReason,
      builtinResults: await runBuiltins(parts, order, contextTokensOf(model)),
    };
  }

  async function play(order: StepOrder, parts: Part[], model?: ModelConfig): Promise<Ending> {
    const words = parts.flatMap((part) => (part.type === "text" ? part.text.split(/(?<=\s)/) : []));
    const show = streamTo(order);
    const size = Math.ceil(words.length / SCRIPT_PIECES);
    for (let start = 0; start < words.length && !order.signal.aborted; start += size) {
      show(words.slice(start, start + size).join(""));
      if (scriptPause > 0) await sleep(scriptPause);
    }
    return conclude(order, parts, parts.some(({ type }) => type === "tool") ? "tool-calls" : "stop", model);
  }

  async function converse(order: StepOrder, line: Line, sendsReasoning = true): Promise<Ending> {
    const contextTokens = contextTokensOf(line.model.config);
    const prompter = prompters.get(contextTokens) ?? new Prompter(redactor, contextTokens);
    prompters.set(contextTokens, prompter);
    const origin = originOf(line.model.config, order);
    const { fixedTokens, ...request } = prompter.requestFor(order, sendsReasoning ? origin : undefined);
    const { tokens } = request;
    const [first] = order.history;
    const density = (first && densities.get(first)) ?? 1;
    let limit = contextTokens / density;
    let plan = planFor(order, { tokens, fixedTokens, limit }, prompter);

    if (plan.kind === "send") {
      const response = await send(line, request, streamTo(order));
      if (response.kind === "reply") {
        const { parts, finishReason, inputTokens = 0 } = response;
        if (first) densities.set(first, Math.min(Math.max(1, inputTokens / tokens), HIGHEST_DENSITY));
        const ending = await conclude(
          order,
          decode(parts, order, finishReason),
          finishReason,
          line.model.config,
        );
        return ending.kind === "reply" ? { ...ending, parts: withOrigin(ending.parts, origin) } : ending;
      }
      // Some servers write reasoning that they will not read, and a signature ends with the account that got it.
      if (response.kind === "error" && response.isReasoningRefused && sendsReasoning)
        return converse(order, line, false);
      if (response.kind === "aborted" || !response.isOverflow) return response;
      limit = tokens * AFTER_OVERFLOW;
      plan = planFor(order, { tokens, fixedTokens, limit }, prompter);
      if (plan.kind !== "summarise") return { kind: "context_limit", message: response.message };
    }
    if (plan.kind === "summarise") return summarise(line, order, plan.upTo, limit);
    const message =
      `The instructions, tools, task and latest input take about ${Math.ceil(plan.tokens * density)} tokens, and the ` +
      `context limit of the model "${order.model}" is ${contextTokens}. Shorten them, bind fewer tools, ` +
      `or raise contextTokens under models.${order.model} in threadrun.yml.`;
    return { kind: "context_limit", message };
  }

  async function take(order: StepOrder, model: ModelConfig | undefined, meter: Meter): Promise<Ending> {
    if (order.scripted) return play(order, order.scripted, model);
    if (!model) {
      const message = `There is no model "${order.model}" in the environment "${order.environment}". Add it under models in threadrun.yml.`;
      return { kind: "error", message, isLasting: true };
    }
    const { signal } = order;
    return converse(order, {
      model: await loadModel(order.model, model),
      meter,
      redactor,
      signal,
      stallTimeout,
    });
  }

  return {
    async step(order): Promise<StepOutcome> {
      const model = environmentNamed(config, order.environment)?.models[order.model];
      const meter = new Meter(model?.price);
      const ending = await take(order, model, meter).catch((error: unknown): Ending => {
        const message = redactor.text(`The model step failed: ${String(error)}`);
        logger.error({ run: order.run }, message);
        return { kind: "error", message };
      });
      return { ...ending, usage: meter.usage, ...(meter.isEstimated && { isEstimated: true }) };
    },
  };
}
