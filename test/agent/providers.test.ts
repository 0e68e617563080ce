import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { stepper } from "./setup.js";

const mock = new LLMock({ port: 0, host: "127.0.0.1" });
await mock.start();
afterAll(() => mock.stop());
beforeEach(() => void mock.clearFixtures());

// The mock's own journal holds requests in a common form, and we need them as they were sent.
const fetches = vi.spyOn(globalThis, "fetch");
const lastBody = () => JSON.parse(fetches.mock.lastCall![1]!.body as string);

const models = {
  anthropic: { model: "claude-sonnet-4-5", baseUrl: `${mock.url}/v1` },
  openai: { model: "gpt-5", baseUrl: `${mock.url}/v1` },
  google: { model: "gemini-2.5-pro", baseUrl: `${mock.url}/v1beta` },
  "openai-compatible": { model: "deepseek-reasoner", baseUrl: `${mock.url}/v1` },
};
const stepOf = (provider: string) =>
  stepper({ provider, apiKey: "key", ...models[provider as keyof typeof models] });

const task = { role: "user" as const, text: "Check the database." };
const lookup = { name: "ops__lookup", arguments: '{"target":"db"}' };

describe.each(Object.keys(models))("%s", (provider) => {
  const step = stepOf(provider);

  test("reasons, calls a tool, and gets both back with the result", async () => {
    mock.on({ hasToolResult: true }, { content: "It is healthy." });
    mock.on({}, { reasoning: "Better look first.", content: "Looking.", toolCalls: [lookup] });

    const first = await step();
    const call = first.parts.find((part: any) => part.type === "tool");
    const history = [
      task,
      { role: "assistant", parts: first.parts },
      { role: "tool", replies: [{ id: call.id, name: call.name, text: "healthy" }] },
    ];
    const second = await step({ history: JSON.parse(JSON.stringify(history)) });

    expect(first.shown.at(-1)).toBe("Looking.");
    expect(call).toMatchObject({ name: "ops__lookup", input: { target: "db" } });
    expect(JSON.stringify(lastBody())).toContain("Better look first.");
    expect(second).toMatchObject({ kind: "reply", finishReason: "stop", shown: ["It is healthy."] });
  });

  test("a stream that is cut short is an error", async () => {
    mock.on(
      {},
      { content: "A reply that never gets to its end." },
      { chunkSize: 3, latency: 5, truncateAfterChunks: 6 },
    );

    expect(await step()).toMatchObject({
      kind: "error",
      message: expect.stringContaining("no complete reply"),
    });
  });

  test("a bad key is a lasting error", async () => {
    mock.nextRequestError(401, { message: "Not valid" });

    expect(await step()).toMatchObject({
      kind: "error",
      isLasting: true,
      message: expect.stringContaining("apiKey"),
    });
  });
});

describe("reasoning", () => {
  const thought = "Better look first.";
  const isSent = () => JSON.stringify(lastBody()).includes(thought);
  async function historyFrom(provider: string) {
    mock.on({ hasToolResult: true }, { content: "It is healthy." });
    mock.on({}, { reasoning: thought, toolCalls: [lookup] });
    const { parts } = await stepOf(provider)();
    const replies = [{ id: parts.at(-1).id, name: "ops__lookup", text: "healthy" }];
    return [task, { role: "assistant" as const, parts }, { role: "tool" as const, replies }];
  }

  test("goes back to Anthropic only behind the prompt that it was signed with", async () => {
    const history = await historyFrom("anthropic");
    const step = stepOf("anthropic");
    const changes = [
      {},
      { instructions: "Review." },
      { offers: [] },
      { compaction: { upTo: 1, summary: "." } },
      {},
    ];
    const sent = [];

    for (const change of changes) sent.push(await step({ history, ...change }).then(isSent));

    expect(sent).toEqual([true, false, false, false, true]);
  });

  test("never goes to another model", async () => {
    await stepOf("openai-compatible")({ history: await historyFrom("anthropic") });

    expect(isSent()).toBe(false);
  });

  test("is left out for a server that refuses it", async () => {
    const history = await historyFrom("openai-compatible");
    mock.nextRequestError(400, { message: "property 'reasoning_content' is unsupported" });

    expect(await stepOf("openai-compatible")({ history })).toMatchObject({ kind: "reply" });
    expect(isSent()).toBe(false);
  });
});

describe("what the mock cannot say", () => {
  const event = (data: object) => `data: ${JSON.stringify(data)}\n\n`;

  test("Gemini's signature comes back through an OpenAI-compatible endpoint", async () => {
    const extra_content = { google: { thought_signature: "signed" } };
    const delta = { tool_calls: [{ index: 0, id: "a", function: lookup, extra_content }] };
    fetches.mockResolvedValueOnce(new Response(event({ choices: [{ delta, finish_reason: "tool_calls" }] })));
    const step = stepOf("openai-compatible");
    const { parts } = await step();

    await step({ history: [task, { role: "assistant", parts }] });

    expect(lastBody().messages[2].tool_calls).toMatchObject([{ extra_content }]);
  });

  test("Google's wait after a rate limit is read from its body", async () => {
    const error = {
      code: 429,
      message: "Quota.",
      status: "RESOURCE_EXHAUSTED",
      details: [{ retryDelay: "34s" }],
    };
    fetches.mockResolvedValueOnce(Response.json({ error }, { status: 429 }));

    expect(await stepOf("google")()).toMatchObject({ kind: "error", retryAfter: 34_000 });
  });

  test("Anthropic's pings count as signs of life", async () => {
    async function* thinking() {
      yield event({ type: "message_start", message: { usage: { input_tokens: 1 } } });
      for (let pings = 0; pings < 30; pings++) yield await sleep(20, event({ type: "ping" }));
      yield event({ type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 1 } });
      yield event({ type: "message_stop" });
    }
    fetches.mockImplementationOnce(async (_url, init) => {
      const stream = Readable.from(thinking(), { objectMode: false, signal: init!.signal! });
      return new Response(Readable.toWeb(stream) as ReadableStream);
    });

    const step = stepper({ provider: "anthropic", ...models.anthropic }, { stallTimeout: 400 });

    expect(await step()).toMatchObject({ kind: "reply" });
  });
});

describe("what is sent", () => {
  beforeEach(() => void mock.on({}, { content: "Fine." }));
  const turn = (id: string) => [
    { role: "assistant" as const, parts: [{ type: "tool" as const, id, name: "ops__lookup", input: {} }] },
    { role: "tool" as const, replies: [{ id, name: "ops__lookup", text: "healthy" }] },
  ];

  test("to Anthropic extends the last request, and marks both ends for the cache", async () => {
    const step = stepOf("anthropic");
    const marks = ({ messages }: any) =>
      messages.flatMap((each: any, at: number) => (each.content.at(-1).cache_control ? [at] : []));
    const unmarked = (value: unknown) =>
      JSON.stringify(value, (key, item) => (key === "cache_control" ? undefined : item));
    const history = [task, ...turn("one")];

    await step({ history });
    const before = lastBody();
    await step({ history: [...history, ...turn("two")] });
    const after = lastBody();

    expect([marks(before), marks(after)]).toEqual([
      [0, 2],
      [2, 4],
    ]);
    expect(after.system[0].cache_control).toEqual({ type: "ephemeral" });
    expect(unmarked({ ...after, messages: after.messages.slice(0, 3) })).toBe(unmarked(before));
  });

  test("has no blank text, broken character or loose end, whatever the history", async () => {
    await stepOf("anthropic")({
      history: [
        {
          role: "assistant",
          parts: [
            { type: "text", text: " " },
            { type: "tool", id: "a", name: "no such", input: "{oops" },
          ],
        },
        { role: "tool", replies: [{ id: "a", name: "no such", text: "", isError: true }] },
        { role: "assistant", parts: [] },
        { role: "user", text: "Cut \ud83d" },
        { role: "assistant", parts: [{ type: "text", text: "Done." }] },
      ],
    });

    expect(lastBody().messages).toMatchObject([
      { role: "user" },
      { role: "assistant", content: [{ type: "tool_use", name: expect.stringMatching(/^\w+$/), input: {} }] },
      { role: "user", content: [{ content: "(empty)", is_error: true }, { text: "Cut \ufffd" }] },
      { role: "assistant" },
      { role: "user" },
    ]);
  });

  test("to Anthropic has a turn between two replies, as when the second was asked for", async () => {
    const step = stepOf("anthropic");
    const reply = (text: string) => ({
      role: "assistant" as const,
      parts: [{ type: "text" as const, text }],
    });

    await step({ history: [task, reply("One."), reply("Two.")] });

    expect(lastBody().messages.map(({ content }: any) => content[0].text)).toEqual([
      task.text,
      "One.",
      "Continue.",
      "Two.",
      "Continue.",
    ]);
  });

  const schemas = {
    anthropic: (body: any) => body.tools.map((tool: any) => tool.input_schema),
    openai: (body: any) => body.tools.map((tool: any) => tool.parameters),
    google: (body: any) => body.tools[0].functionDeclarations.map((tool: any) => tool.parametersJsonSchema),
    "openai-compatible": (body: any) => body.tools.map((tool: any) => tool.function.parameters),
  };

  test.each(Object.entries(schemas))(
    "to %s has whole schemas, in a form that it takes",
    async (provider, read) => {
      const branch = (kind: string) => ({
        properties: { kind: { const: kind }, [kind]: { type: "string" } },
      });
      const properties = {
        from: { type: "integer", maximum: 5 },
        to: { $ref: "#/properties/from" },
        level: { enum: ["low", 3] },
        labels: { type: "object", additionalProperties: {} },
      };
      const given: any[] = [
        { $schema: "http://json-schema.org/draft-07/schema#", type: "object" },
        { type: "object", oneOf: [branch("url"), branch("path")] },
        { type: "object", properties: { any: { type: "array" }, pair: { type: "array", items: [{}, {}] } } },
        { type: "object", properties },
      ];

      await stepOf(provider)({
        offers: given.map((inputSchema, index) => ({ name: `ops__t${index}`, description: "", inputSchema })),
      });

      expect(read(lastBody())).toEqual([
        { type: "object", properties: {} },
        {
          type: "object",
          description: expect.stringContaining(JSON.stringify(given[1].oneOf)),
          properties: {
            kind: { anyOf: [{ const: "url" }, { const: "path" }] },
            url: { type: "string" },
            path: { type: "string" },
          },
        },
        {
          type: "object",
          properties: {
            any: { type: "array", items: {} },
            pair: { type: "array", prefixItems: [{}, {}], items: {} },
          },
        },
        { type: "object", properties },
      ]);
    },
  );

  test("puts in words the patterns, lengths and names of arguments that a provider refuses", async () => {
    const properties = {
      name: { type: "string", description: "A name.", pattern: "^\\p{L}+$" },
      pattern: { type: "string", pattern: "^\\w+$" },
      tags: { type: "array", items: { maxLength: 2000 }, maxItems: 1000 },
      "ids[]": { type: "integer" },
    };
    const inputSchema = { properties, required: ["name", "ids[]"], additionalProperties: false };

    await stepOf("anthropic")({ offers: [{ name: "ops__find", description: "", inputSchema }] });

    expect(lastBody().tools[0].input_schema).toEqual({
      type: "object",
      description:
        'The arguments must also fit {"properties":{"ids[]":{"type":"integer"}},"required":["name","ids[]"]}',
      properties: {
        name: { type: "string", description: "A name. Must match /^\\p{L}+$/u." },
        pattern: properties.pattern,
        tags: {
          type: "array",
          items: { description: "At most 2000 characters." },
          description: "At most 1000 items.",
        },
      },
      required: ["name"],
      additionalProperties: true,
    });
  });

  test("to OpenAI is not stored there, and leaves optional arguments optional", async () => {
    await stepOf("openai")();

    expect(lastBody()).toMatchObject({
      store: false,
      include: ["reasoning.encrypted_content"],
      tools: [{ strict: false }],
    });
  });
});
