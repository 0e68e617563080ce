// Servers that speak OpenAI's chat format differ in what they refuse, and a model's name does not say which it is.
import { createHash } from "node:crypto";
import { parseJson, stringifyJson } from "../../workflow/json-text.js";
import { exactFetch } from "./fetch.js";

interface ChatMessage {
  role: string;
  content: string | object[] | null;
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

type Change = (body: Body) => Body;

interface Concession {
  /** How a server that needs it refuses a request. */
  refusal: RegExp;
  apply?: Change;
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
    if (before?.role === "user")
      before.content = `${before.content as string}\n\n${message.content as string}`;
    else turns.push({ ...message });
  }
  return turns;
}

/** Claude caches only up to a mark, which gateways pass on. The marks stand where prompt.ts puts Anthropic's. */
function withCacheMarks(body: Body): Body {
  const lastReply = body.messages.findLastIndex(({ role }) => role === "assistant");
  const places = [0, lastReply - 1, body.messages.length - 1];
  const messages = body.messages.map((message, index) =>
    places.includes(index) && typeof message.content === "string"
      ? {
          ...message,
          content: [{ type: "text", text: message.content, cache_control: { type: "ephemeral" } }],
        }
      : message,
  );
  return { ...body, messages };
}

const noCacheMarks: Concession = {
  refusal: /cache_control|content.{0,60}\bstring/i,
};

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
  noCacheMarks,
];

/** Most servers need none, and the body holds the whole history. */
function conceding(body: string, changes: Change[]): string {
  if (changes.length === 0) return body;
  return stringifyJson(changes.reduce((sofar, change) => change(sofar), parseJson(body) as Body));
}

/** Meets each refusal that it knows, and keeps to what has worked. A refused request costs nothing. */
export function concedingFetch({ marksCache }: { marksCache: boolean }): typeof fetch {
  const learnt = new Set<Concession>(marksCache ? [] : [noCacheMarks]);
  return async (url, init) => {
    for (const tried = new Set(learnt); ;) {
      const made = concessions.filter((concession) => tried.has(concession));
      const changes = [
        ...made.flatMap(({ apply }) => apply ?? []),
        ...(tried.has(noCacheMarks) ? [] : [withCacheMarks]),
      ];
      const response = await exactFetch(url, { ...init, body: conceding(init?.body as string, changes) });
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
