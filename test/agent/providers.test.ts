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

  test("to OpenAI is not stored there, and leaves optional arguments optional", async () => {
    await stepOf("openai")();

    expect(lastBody()).toMatchObject({
      store: false,
      include: ["reasoning.encrypted_content"],
      tools: [{ strict: false }],
    });
  });
});
