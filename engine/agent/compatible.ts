// Servers that speak OpenAI's chat format differ in what they refuse, and a model's name does not say which it is.
import { createHash } from "node:crypto";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import type { ModelConfig } from "../config.js";
import { parseJson, stringifyJson } from "../workflow/json-text.js";
import { exactFetch } from "./long-numbers.js";

interface ChatMessage {
  role: string;
  content: string | null;
  reasoning_content?: string;
  tool_call_id?: string;
  tool_calls?: { id: string; extra_content?: object }[];
}

interface Body {
  messages: ChatMessage[];
  stream_options?: object;
  max_tokens?: number;
  max_completion_tokens?: number;
}

interface Concession {
  /** How a server that needs it refuses a request. */
  refusal: RegExp;
  apply: (body: Body) => Body;
}

const inEachMessage =
  (change: (message: ChatMessage) => ChatMessage) =>
  (body: Body): Body => ({ ...body, messages: body.messages.map(change) });

const shortId = (id: string): string => createHash("sha256").update(id).digest("hex").slice(0, 9);

/** The user never speaks twice in a row, nor straight after a tool. */
function inTurns(messages: ChatMessage[]): ChatMessage[] {
  const turns: ChatMessage[] = [];
  for (const message of messages) {
    const before = message.role === "user" ? turns.at(-1) : undefined;
    if (before?.role === "tool") turns.push({ role: "assistant", content: "Noted." });
    if (before?.role === "user") before.content += `\n\n${message.content}`;
    else turns.push({ ...message });
  }
  return turns;
}

const concessions: Concession[] = [
  // Mistral, and the chat templates of many open models.
  {
    refusal: /after role '?tool|roles must alternate|successive user/i,
    apply: (body) => ({ ...body, messages: inTurns(body.messages) }),
  },
  {
    refusal: /tool call id.*length (of )?9/i,
    apply: inEachMessage((message) => ({
      ...message,
      tool_call_id: message.tool_call_id && shortId(message.tool_call_id),
      tool_calls: message.tool_calls?.map((call) => ({ ...call, id: shortId(call.id) })),
    })),
  },
  { refusal: /stream_options/, apply: ({ stream_options: _refused, ...body }) => body },
  // DeepSeek and Kimi want reasoning even on a reply that had none, and Kimi takes no empty one.
  {
    refusal: /reasoning_content.*(passed back|is missing)|missing .?reasoning_content/i,
    apply: inEachMessage((message) =>
      message.role === "assistant" ? { reasoning_content: " ", ...message } : message,
    ),
  },
  // Gemini's word for a call that another model made.
  {
    refusal: /missing a .?thought_signature/i,
    apply: inEachMessage((message) => ({
      ...message,
      tool_calls: message.tool_calls?.map((call) => ({
        extra_content: { google: { thought_signature: "skip_thought_signature_validator" } },
        ...call,
      })),
    })),
  },
  // OpenAI's reasoning models, as Azure and gateways serve them.
  {
    refusal: /use '?max_completion_tokens/i,
    apply: ({ max_tokens, ...body }) => ({ ...body, max_completion_tokens: max_tokens }),
  },
];

/** Most servers need none, and the body holds the whole history. */
function conceding(body: string, made: Concession[]): string {
  if (made.length === 0) return body;
  return stringifyJson(made.reduce((sofar, { apply }) => apply(sofar), parseJson(body) as Body));
}

/** Meets each refusal that it knows, and keeps to what has worked. A refused request costs nothing. */
function concedingFetch(): typeof fetch {
  const learnt = new Set<Concession>();
  return async (url, init) => {
    for (const tried = new Set(learnt); ;) {
      const made = concessions.filter((concession) => tried.has(concession));
      const response = await exactFetch(url, { ...init, body: conceding(init?.body as string, made) });
      if (response.ok) {
        for (const concession of made) learnt.add(concession);
        return response;
      }
      const reason = await response.clone().text();
      const next = concessions.find((each) => !tried.has(each) && each.refusal.test(reason));
      if (!next) return response;
      tried.add(next);
    }
  };
}

export function compatibleClient({ model, apiKey, baseUrl = "" }: ModelConfig): LanguageModelV3 {
  return createOpenAICompatible({
    // The SDK files Gemini's signatures under this name, and sends back only those under "google".
    name: "google",
    apiKey,
    baseURL: baseUrl,
    includeUsage: true,
    fetch: concedingFetch(),
  })(model);
}
