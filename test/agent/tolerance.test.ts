import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { contextTokensOf, hasPrice } from "../../engine/agent/catalog.js";
import { hidingThinking } from "../../engine/agent/thinking.js";
import type { ModelConfig } from "../../engine/config.js";
import { textIn } from "../../engine/rules/lookup.js";
import type { Message } from "../../engine/rules/state.js";
import { SECRET, stepper } from "./setup.js";

const model = (more = {}) => ({
  provider: "openai-compatible",
  model: "any",
  baseUrl: "http://127.0.0.1:1/v1",
  ...more,
});

/** Answers with a response, or with these chunks and `[DONE]`. Returns the requests that it got. */
function serve(answer: (body: any) => Response | unknown[]) {
  const bodies: any[] = [];
  vi.stubGlobal("fetch", async (_url: string, init: any) => {
    bodies.push(JSON.parse(init.body));
    const reply = answer(bodies.at(-1));
    if (reply instanceof Response) return reply;
    const events = reply.map((chunk) =>
      typeof chunk === "string" ? chunk : `data: ${JSON.stringify(chunk)}`,
    );
    return new Response(`${[...events, "data: [DONE]"].join("\n\n")}\n\n`);
  });
  return bodies;
}

const given = (reply: Response | unknown[]) => (serve(() => reply), stepper(model())());
const delta = (fields: object, finish_reason?: string) => ({ choices: [{ delta: fields, finish_reason }] });
const call = (more = {}) => ({
  index: 0,
  id: "a",
  function: { name: "ops__lookup", arguments: '{"target":"db"}' },
  ...more,
});
const calling = delta({ tool_calls: [call()] });
const ended = delta({}, "tool_calls");
const task: Message = { role: "user", text: "Check the database." };

test.each<[string, Response | unknown[]]>([
  [
    "arguments as an object",
    [
      delta({ tool_calls: [call({ function: { name: "ops__lookup", arguments: { target: "db" } } })] }),
      ended,
    ],
  ],
  ["a chunk with usage alone", [calling, ended, { usage: { prompt_tokens: 9, completion_tokens: 1 } }]],
  [
    "pings",
    [
      ": ping",
      "event: ping\ndata: {}",
      { type: "ping" },
      "data: ping",
      "data:",
      "data: null",
      calling,
      ended,
    ],
  ],
  ["no finish reason", [calling]],
  ["an empty finish reason", [delta({ content: "" }, ""), calling]],
  [
    "null fields",
    [{ choices: null, error: null, usage: null }, delta({ content: null, tool_calls: null }), calling, ended],
  ],
  ["a null detail", [{ ...calling, detail: null }, ended]],
  [
    "an empty error",
    [
      { ...calling, error: {} },
      { ...ended, error: { code: null, message: "" } },
    ],
  ],
  ["a call without an id", [delta({ tool_calls: [call({ id: null, index: null })] }), ended]],
  [
    "a call's name after its id",
    [delta({ tool_calls: [{ index: 0, id: "a" }] }), delta({ tool_calls: [call({ id: null })] }), ended],
  ],
  [
    "pieces of a call without an index",
    [
      delta({ tool_calls: [{ id: "a", function: { name: "ops__lookup", arguments: '{"target":' } }] }),
      delta({ tool_calls: [{ function: { arguments: '"db"}' } }] }),
      ended,
    ],
  ],
  [
    "fields of other types",
    [
      { id: 7, created: "now", ...delta({ role: "model", tool_calls: [call({ id: 7, index: "0" })] }) },
      ended,
    ],
  ],
  [
    "a piece of a call without a function",
    [calling, delta({ tool_calls: [{ index: 0, type: "function" }] }), ended],
  ],
  [
    "the whole message once more",
    [
      calling,
      { choices: [{ message: { tool_calls: [call({ id: "b", index: 1 })] }, finish_reason: "stop" }] },
    ],
  ],
  [
    "no stream at all",
    Response.json({ choices: [{ message: { tool_calls: [call()] }, finish_reason: "tool_calls" }] }),
  ],
])("a reply with %s is taken", async (_, reply) => {
  expect(await given(reply)).toMatchObject({
    kind: "reply",
    parts: [{ name: "ops__lookup", input: { target: "db" } }],
  });
});

test.each<[string, unknown]>([
  ["an error as text", { error: "It broke" }],
  ["an error beside choices", { error: { message: "It broke" }, ...delta({}, "error") }],
  ["an error object", { object: "error", message: "It broke" }],
  ["a finish reason that is an error", delta({}, "error")],
  ["a broken chunk", 'data: {"choices":[{"delta":{"content":"lost'],
])("a reply with %s before [DONE] is not taken for whole", async (_, chunk) => {
  expect(await given([delta({ content: "Half a" }), chunk])).toMatchObject({ kind: "error" });
});

test("another word for the output limit is known", async () => {
  expect(await given([delta({ content: "Half a" }, "MAX_TOKENS")])).toMatchObject({ finishReason: "length" });
});

describe("think tags", () => {
  test.each([
    ["<think>Perhaps not.</think>\n\nIt is full.", "It is full."],
    ["\n<thinking>Perhaps `not`.</thinking>It is full.", "It is full."],
    ["Perhaps not.\n</think>\n\nIt is full.", "It is full."],
    ["It is <think>Perhaps not.</think>full.", "It is full."],
    ["<think>Perhaps, and never closed", ""],
  ])("in %j are reasoning", async (written, text) => {
    const { parts } = await given([delta({ content: written }, "stop")]);

    expect(textIn(parts)).toBe(text);
    expect(parts[0]).toMatchObject({ type: "reasoning", text: expect.stringMatching(/^Perhaps/) });
  });

  test.each(["Use `<think>a</think>` there.", "```\n<think>a</think>\n```", "The <think> tag, and a < b."])(
    "in %j stay text",
    async (content) => {
      expect((await given([delta({ content }, "stop")])).parts).toEqual([{ type: "text", text: content }]);
    },
  );

  test("never show while they are written, wherever the pieces part", () => {
    const written = " <think>Perhaps a < b.</think>\n\nIt is <b>full</b>.<think>Or not.</think>";
    const parted = fc.property(fc.uniqueArray(fc.nat(written.length)), (places) => {
      let shown = "";
      const take = hidingThinking((piece) => (shown += piece));
      const ends = [...places.sort((a, b) => a - b), written.length];
      for (const [index, end] of ends.entries()) take(written.slice(ends[index - 1] ?? 0, end));
      return shown === "It is <b>full</b>.";
    });
    fc.assert(parted, { seed: 1 });
  });
});

describe("an error", () => {
  const refused = (status: number, body: unknown) => given(Response.json(body, { status }));

  test.each<[number, unknown]>([
    [
      400,
      {
        code: "invalid-argument",
        error: "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
      },
    ],
    [400, { error: { message: "Please reduce the length of the messages or completion." } }],
    [400, { error: { message: "Your request exceeded model token limit: 262144" } }],
    [400, { error: { message: "prompt token count of 9000 exceeds the limit of 8000" } }],
    [400, { error: { message: "Bad request", code: "context_length_exceeded" } }],
    [
      400,
      {
        error: {
          message: "Provider returned error",
          metadata: { raw: '{"error":{"message":"prompt is too long"}}' },
        },
      },
    ],
    [422, { error: "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096." }],
    [400, { error: { message: "Range of input length should be [1, 30720]" } }],
    [400, { error: { message: "total message size 5943865 exceeds limit 2097152" } }],
    [400, { error: { message: "The messages and tools take 9000 tokens, which exceeds 8192." } }],
    [400, { error: { message: "The context window is full." } }],
    [400, { error: { message: "Input of 9000 tokens is above the model's max of 8192." } }],
    [500, { error: { message: "Context size has been exceeded." } }],
    [
      429,
      {
        error: {
          message: "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000.",
        },
      },
    ],
  ])("%i %j is an overflow", async (status, body) => {
    expect(await refused(status, body)).toMatchObject({ kind: "context_limit" });
  });

  test.each<[number, string, object]>([
    [
      400,
      "max_tokens is too large: 90000. This model supports at most 16384 completion tokens.",
      { isLasting: true },
    ],
    [400, "Invalid 'messages[2].tool_calls[0].id': string too long.", { isLasting: true }],
    [400, "The request has too many tools: the maximum is 128.", { isLasting: true }],
    [429, "Too many tokens per minute: the limit is 30000.", { isBusy: true }],
    [500, "context deadline exceeded", { isBusy: true }],
    [
      500,
      "Failed to parse input at pos 22: the limit is 5",
      { message: expect.stringContaining("chat template") },
    ],
    [529, "Overloaded", { isBusy: true }],
  ])("%i %j is none", async (status, message, expected) => {
    expect(await refused(status, { error: { message } })).toMatchObject({ kind: "error", ...expected });
  });

  test.each([
    ["Rate limit reached on tokens per min. Please try again in 1m12.5s. Visit us.", 72_500],
    ["Rate limit reached. Please try again in 640ms.", 640],
    ["The server is overloaded. Retry after 20 seconds.", 20_000],
  ])("within a stream names a delay: %s", async (message, retryAfter) => {
    const outcome = await given([{ error: { message } }]);

    expect(outcome).toMatchObject({ isBusy: true, retryAfter, usage: { inputTokens: 0 } });
    expect(outcome.message).toBe(`The model "default" is busy: ${message}`);
  });

  test("within OpenAI's own stream names a delay too", async () => {
    const error = {
      code: "rate_limit_exceeded",
      message: "Rate limit reached. Please try again in 11.054s.",
    };
    serve(() => [{ type: "response.failed", sequence_number: 1, response: { error } }]);

    expect(await stepper(model({ provider: "openai" }))()).toMatchObject({
      isBusy: true,
      retryAfter: 11_054,
    });
  });
});

describe("behind a gateway", () => {
  const piece = (more: object) =>
    delta({ reasoning_details: [{ type: "reasoning.text", index: 0, ...more }] });
  const sealed = { type: "reasoning.encrypted", index: 0, data: "sealed" };

  async function secondRequest(config: object, thought = "first.") {
    const bodies = serve(() => [
      piece({ text: "Look ", signature: "" }),
      piece({ text: thought }),
      piece({ signature: "signed" }),
      delta({ reasoning_details: [sealed] }),
      calling,
    ]);
    const step = stepper(config);
    const { parts } = await step();
    const replies = [{ id: "a", name: "ops__lookup", text: "healthy" }];
    await step({ history: [task, { role: "assistant", parts }, { role: "tool", replies }] });
    return { ...bodies.at(-1), parts };
  }

  test("reasoning_details go back in whole blocks", async () => {
    const { messages } = await secondRequest(model());

    expect(messages[2].reasoning_details).toEqual([
      { type: "reasoning.text", index: 0, text: "Look first.", signature: "signed" },
      sealed,
    ]);
  });

  test("reasoning_details that hold a secret are not kept", async () => {
    expect(JSON.stringify(await secondRequest(model(), SECRET))).not.toContain(SECRET);
  });

  test("Claude gets cache marks, and no other model does", async () => {
    const marked = ({ messages }: any) =>
      messages.map(({ content }: any) => content?.[0].cache_control?.type ?? "");

    expect(marked(await secondRequest(model({ model: "anthropic/claude-sonnet-4.5" })))).toEqual([
      "ephemeral",
      "ephemeral",
      "",
      "ephemeral",
    ]);
    expect(marked(await secondRequest(model()))).toEqual(["", "", "", ""]);
  });

  test("cache marks are left out if they are refused", async () => {
    const refusal = () =>
      Response.json({ error: { message: "Unknown field: cache_control" } }, { status: 400 });
    serve((body) => (JSON.stringify(body).includes("cache_control") ? refusal() : [calling]));

    expect(await stepper(model({ model: "claude-sonnet-4-5" }))()).toMatchObject({ kind: "reply" });
  });

  test.each([
    [{ total_tokens: 410, completion_tokens_details: { reasoning_tokens: 300 } }, 310],
    [{ completion_tokens_details: { reasoning_tokens: 300 } }, 310],
    [{ total_tokens: 410 }, 310],
    [{ total_tokens: 110, completion_tokens_details: { reasoning_tokens: 6 } }, 10],
  ])("reasoning counts once in %j", async (more, outputTokens) => {
    const { usage } = await given([
      calling,
      { usage: { prompt_tokens: 100, completion_tokens: 10, ...more } },
    ]);

    expect(usage.outputTokens).toBe(outputTokens);
  });
});

test.each<[Partial<ModelConfig>, number, boolean]>([
  [{ provider: "anthropic", model: "claude-sonnet-4-5" }, 200_000, true],
  [{ provider: "anthropic", model: "claude-sonnet-4-5", contextTokens: 50_000 }, 50_000, true],
  [{ model: "grok-4", baseUrl: "https://api.x.ai/v1" }, 256_000, true],
  [{ model: "anthropic/claude-sonnet-4-5" }, 200_000, true],
  [{ model: "deepseek-r1" }, 128_000, false],
  [{ provider: "azure", model: "our-deployment" }, 128_000, false],
  [{ price: { input: 0, output: 0 } }, 128_000, true],
])("%j has a context of %i, and a price: %s", (more, tokens, isPriced) => {
  const config = model(more) as ModelConfig;

  expect([contextTokensOf(config), hasPrice(config)]).toEqual([tokens, isPriced]);
});

describe("a server that cuts the prompt", () => {
  const long = (tokens: number): Message => ({ role: "user", text: "word".repeat(tokens) });
  const reply: Message = { role: "assistant", parts: [{ type: "text", text: "Noted." }] };
  const sizeOf = (messages: object[]) => Math.ceil(JSON.stringify(messages).length / 4);
  const counting = (count: (messages: object[]) => number) =>
    serve(({ messages, tools }) => [
      tools ? calling : delta({ content: "A summary." }),
      { usage: { prompt_tokens: count(messages), completion_tokens: 5 } },
    ]);

  test("stalls the run, with the fix, and its reply is not acted on", async () => {
    counting((messages) => Math.min(sizeOf(messages), 2050));

    expect(await stepper(model())({ history: [long(6000)] })).toMatchObject({
      kind: "error",
      isLasting: true,
      message: expect.stringMatching(/read only 2050 tokens of about 6\d{3}.*OLLAMA_CONTEXT_LENGTH/),
    });
  });

  test("by dropping old messages brings on a summary, at the first step that it does", async () => {
    const fitting = ([system, ...rest]: object[]): number =>
      sizeOf([system!, ...rest]) <= 4096 ? sizeOf([system!, ...rest]) : fitting([system!, ...rest.slice(1)]);
    counting(fitting);
    const step = stepper(model());
    const history = [long(500)];
    const kinds = [];

    for (let turn = 0; turn < 8; turn++) {
      kinds.push((await step({ history })).kind);
      history.push({ ...reply }, long(500));
    }

    expect(kinds).toEqual([...Array(7).fill("reply"), "compacted"]);
  });

  test("is told from one whose tokens are merely long, at the cost of one request", async () => {
    const bodies = counting((messages) => 1500 + JSON.stringify(messages).split(" ").length);
    const step = stepper(model());
    const history = [long(6000)];

    expect([await step({ history }), await step({ history })]).toMatchObject([
      { kind: "reply" },
      { kind: "reply" },
    ]);
    expect(bodies).toHaveLength(3);
  });
});
