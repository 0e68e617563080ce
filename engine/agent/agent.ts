import { setTimeout as sleep } from "node:timers/promises";
import { uniqBy } from "es-toolkit/array";
import { clamp } from "es-toolkit/math";
import type { Logger } from "pino";
import { type Config, environmentNamed, type ModelConfig } from "../config.js";
import type { Agent, Blobs, StepOrder } from "../ports.js";
import type { StepOutcome } from "../rules/commands.js";
import type { Message, Part } from "../rules/state.js";
import { createRedactor } from "../secrets.js";
import { contextTokensOf } from "./catalog.js";
import { planFor, summarise } from "./compaction.js";
import { Images, type Showing } from "./images.js";
import { createIoBuiltins } from "./io-builtins.js";
import { originOf, withOrigin } from "./origin.js";
import { Prompter } from "./prompt.js";
import { decode, withoutSecrets } from "./reply.js";
import { type Request, type Response, send, STALL_TIMEOUT, type StepContext } from "./request.js";
import { differs, isPromptCut, type Measure } from "./truncation.js";
import { Meter } from "./usage.js";

/** When a provider finds a prompt too long, the context is taken to be this share of it. */
const AFTER_OVERFLOW = 0.7;

/** No text is so dense in tokens; a larger count is a provider's mistake. */
const HIGHEST_DENSITY = 3;

/** A scripted reply shows in a few pieces, and takes no longer however long it is. */
const SCRIPT_PIECES = 8;

type WithoutUsage<Outcome> = Outcome extends unknown ? Omit<Outcome, "usage"> : never;
type Ending = WithoutUsage<StepOutcome>;

const mayBeOverImages = (ending: Ending): boolean =>
  ending.kind === "context_limit" ||
  (ending.kind === "error" &&
    (ending.isLasting || /\b(images?|vision|multimodal)\b|image_/i.test(ending.message)));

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
  const images = new Images(blobs);
  /** A recent request of each conversation, by its first message. */
  const measures = new WeakMap<Message, Measure & { model: ModelConfig }>();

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

  function measureOf({ history: [first] }: StepOrder, model: ModelConfig): Measure | undefined {
    const measure = first && measures.get(first);
    return measure?.model === model ? measure : undefined;
  }

  /** A reply to a prompt that the server cut is not acted on: the model may have seen neither task nor rules. */
  async function sendWhole(
    order: StepOrder,
    context: StepContext,
    request: Request,
  ): Promise<Response & { heldTokens?: number }> {
    const { name, model } = context;
    const response = await send(context, request, streamTo(order));
    if (response.kind !== "reply" || !response.inputTokens) return response;
    const measure = { estimated: request.tokens, counted: response.inputTokens };
    const last = measureOf(order, model);
    if (await isPromptCut(context, request, measure, last)) {
      const message =
        `The model "${name}" read only ${measure.counted} tokens of about ${measure.estimated}: its server cuts long prompts. ` +
        `Raise the context there (in Ollama, OLLAMA_CONTEXT_LENGTH), and set contextTokens under models.${name} in threadrun.yml to match.`;
      return { kind: "error", message, isLasting: true, isOverflow: true, heldTokens: measure.counted };
    }
    const [first] = order.history;
    if (first && (!last || differs(request.tokens, last))) measures.set(first, { ...measure, model });
    return response;
  }

  async function converse(
    order: StepOrder,
    context: StepContext,
    showing: Showing,
    sendsReasoning = true,
  ): Promise<Ending> {
    const { model } = context;
    const contextTokens = contextTokensOf(model);
    const prompter = prompters.get(contextTokens) ?? new Prompter(redactor, contextTokens);
    prompters.set(contextTokens, prompter);
    const origin = originOf(model, order, showing.leftOut);
    const { fixedTokens, ...request } = prompter.requestFor(
      order,
      showing,
      sendsReasoning ? origin : undefined,
    );
    const { tokens } = request;
    const { counted = 1, estimated = 1 } = measureOf(order, model) ?? {};
    const density = clamp(counted / estimated, 1, HIGHEST_DENSITY);
    let limit = contextTokens / density;
    let plan = planFor(order, { tokens, fixedTokens, limit }, prompter);

    if (plan.kind === "send") {
      const { heldTokens, ...response } = await sendWhole(order, context, request);
      if (response.kind === "reply") {
        const { parts, finishReason } = response;
        const ending = await conclude(order, decode(parts, order, finishReason), finishReason, model);
        return ending.kind === "reply" ? { ...ending, parts: withOrigin(ending.parts, origin) } : ending;
      }
      // Some servers write reasoning that they will not read, and a signature ends with the account that got it.
      if (response.kind === "error" && response.isReasoningRefused && sendsReasoning)
        return converse(order, context, showing, false);
      if (response.kind === "aborted" || !response.isOverflow) return response;
      limit = Math.min(tokens * AFTER_OVERFLOW, heldTokens ?? Infinity);
      plan = planFor(order, { tokens, fixedTokens, limit }, prompter);
      // A server that cuts can be given more room, so the run stalls and its task does not fail.
      if (plan.kind !== "summarise")
        return heldTokens ? response : { kind: "context_limit", message: response.message };
    }
    if (plan.kind === "summarise") return summarise(context, order, plan.upTo, limit);
    const message =
      `The instructions, tools, task and latest input take about ${Math.ceil(plan.tokens * density)} tokens, and the ` +
      `context limit of the model "${order.model}" is ${contextTokens}. Shorten them, bind fewer tools, ` +
      `or raise contextTokens under models.${order.model} in threadrun.yml.`;
    return { kind: "context_limit", message };
  }

  /** Servers refuse an image in any words and with any status, so what tells is that they answer without it. */
  async function converseWithImages(order: StepOrder, context: StepContext): Promise<Ending> {
    const model = { ...context.model, contextTokens: contextTokensOf(context.model) };
    let showing = await images.showing(order, model);
    let ending = await converse(order, context, showing);
    // First without the new ones only, so that one bad image does not cost the model those that it has seen.
    for (const from of [order.history.findLastIndex(({ role }) => role === "assistant") + 1, 0]) {
      if (showing.shown === 0 || !mayBeOverImages(ending)) break;
      const fewer = await images.showing(order, model, new Set(order.history.slice(from)));
      if (fewer.shown < showing.shown) [showing, ending] = [fewer, await converse(order, context, fewer)];
    }
    const unseenImages = uniqBy(showing.unseen, ({ name }) => name);
    return ending.kind === "reply" && unseenImages.length > 0 ? { ...ending, unseenImages } : ending;
  }

  async function take(order: StepOrder, model: ModelConfig | undefined, meter: Meter): Promise<Ending> {
    if (order.scripted) return play(order, order.scripted, model);
    if (!model) {
      const message = `There is no model "${order.model}" in the environment "${order.environment}". Add it under models in threadrun.yml.`;
      return { kind: "error", message, isLasting: true };
    }
    const { signal } = order;
    return converseWithImages(order, {
      name: order.model,
      model,
      meter,
      redactor,
      signal,
      stallTimeout,
    });
  }

  return {
    async step(order): Promise<StepOutcome> {
      const model = environmentNamed(config, order.environment)?.models[order.model];
      const meter = new Meter(model);
      const ending = await take(order, model, meter).catch((error: unknown): Ending => {
        const message = redactor.text(`The model step failed: ${String(error)}`);
        logger.error({ run: order.run }, message);
        return { kind: "error", message };
      });
      return {
        ...ending,
        usage: meter.usage,
        ...(meter.isEstimated && { isEstimated: true }),
        ...(meter.isUnpriced && { isUnpriced: true }),
      };
    },
  };
}
