// Five providers' formats, each as strict as its API's reference: an unknown key is refused. A first request is
// answered with reasoning and a call, and a second must bring both back, whole, with the result.
import { EventStreamCodec } from "@smithy/eventstream-codec";
import { z } from "zod";

export const ID = "1873402219984461827";
export const NOTE = "The disk may be full, so I will look.";
export const ANSWER = "It is healthy.";
const TOOL = "ops__lookup";
const ARGUMENTS = `{"id":${ID}}`;

const { strictObject: only, literal: is, string } = z;
const schema = z.looseObject({ type: is("object") });

export interface Format {
  /** `keys` are those that this host adds to the format, or leaves out. */
  request(isSecond: boolean, keys: z.ZodRawShape): z.ZodType;
  /** As JSON texts, which a mock's own JSON would round the long number in. */
  events(isSecond: boolean): string[];
}

// A number stands in for the long one, which is looked for in the request's text.
const input = only({ id: z.number() });
const json = (value: object) => JSON.stringify(value).replace('"<arguments>"', ARGUMENTS);

const cache_control = only({ type: is("ephemeral") }).optional();
const textBlock = only({ type: is("text"), text: string().min(1), cache_control });

export const anthropic: Format = {
  request(isSecond, keys) {
    const task = only({ role: is("user"), content: z.tuple([textBlock]) });
    const reply = z.tuple([
      only({ type: is("thinking"), thinking: is(""), signature: is("signed-1") }),
      only({ type: is("thinking"), thinking: is(NOTE), signature: is("signed-2") }),
      only({ type: is("tool_use"), id: is("call_1"), name: is(TOOL), input }),
    ]);
    const result = only({
      type: is("tool_result"),
      tool_use_id: is("call_1"),
      content: is("healthy"),
      cache_control: cache_control.unwrap(),
    });
    return only({
      max_tokens: is(900),
      thinking: only({ type: is("adaptive"), display: is("updates") }),
      output_config: only({ effort: is("low") }),
      system: z.tuple([textBlock]),
      tools: z.tuple([
        only({
          name: is(TOOL),
          description: string(),
          input_schema: schema,
          eager_input_streaming: z.boolean().optional(),
        }),
      ]),
      tool_choice: only({ type: is("auto") }).optional(),
      messages: isSecond
        ? z.tuple([
            task,
            only({ role: is("assistant"), content: reply }),
            only({ role: is("user"), content: z.tuple([result]) }),
          ])
        : z.tuple([task]),
      ...keys,
    });
  },
  events(isSecond) {
    const block = (index: number, content_block: object, ...deltas: object[]) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
    const thinking = (index: number, text: string) =>
      block(
        index,
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: text },
        { type: "signature_delta", signature: `signed-${index + 1}` },
      );
    const call = { type: "tool_use", id: "call_1", name: TOOL, input: {} };
    return [
      { type: "message_start", message: { id: "m", usage: { input_tokens: 100 } } },
      ...(isSecond
        ? block(0, { type: "text", text: "" }, { type: "text_delta", text: ANSWER })
        : [
            ...thinking(0, ""),
            ...thinking(1, NOTE),
            ...block(2, call, { type: "input_json_delta", partial_json: ARGUMENTS }),
          ]),
      {
        type: "message_delta",
        delta: { stop_reason: isSecond ? "end_turn" : "tool_use" },
        usage: { output_tokens: 10 },
      },
      { type: "message_stop" },
    ].map(json);
  },
};

export const responses: Format = {
  request(isSecond, keys) {
    const start = [
      only({ role: is("developer"), content: string() }),
      only({ role: is("user"), content: z.tuple([only({ type: is("input_text"), text: string() })]) }),
    ] as const;
    const turn = [
      only({
        type: is("reasoning"),
        id: string().optional(),
        encrypted_content: is("signed"),
        summary: z.array(z.unknown()),
      }),
      only({
        type: is("function_call"),
        id: string().optional(),
        call_id: is("call_1"),
        name: is(TOOL),
        arguments: is(ARGUMENTS),
      }),
      only({ type: is("function_call_output"), call_id: is("call_1"), output: is("healthy") }),
    ] as const;
    return only({
      stream: is(true),
      store: is(false),
      include: z.tuple([is("reasoning.encrypted_content")]),
      max_output_tokens: is(900),
      reasoning: only({ effort: is("low") }),
      tools: z.tuple([
        only({
          type: is("function"),
          name: is(TOOL),
          description: string(),
          parameters: schema,
          strict: is(false),
        }),
      ]),
      input: isSecond ? z.tuple([...start, ...turn]) : z.tuple([...start]),
      ...keys,
    });
  },
  events(isSecond) {
    const item = (output_index: number, item: object, ...between: object[]) => [
      { type: "response.output_item.added", output_index, item },
      ...between,
      { type: "response.output_item.done", output_index, item },
    ];
    const call = {
      type: "function_call",
      id: "fc_1",
      call_id: "call_1",
      name: TOOL,
      arguments: ARGUMENTS,
      status: "completed",
    };
    return [
      ...(isSecond
        ? item(
            0,
            { type: "message", id: "msg_1" },
            { type: "response.output_text.delta", item_id: "msg_1", delta: ANSWER },
          )
        : [...item(0, { type: "reasoning", id: "rs_1", encrypted_content: "signed" }), ...item(1, call)]),
      { type: "response.completed", response: { usage: { input_tokens: 100, output_tokens: 10 } } },
    ].map(json);
  },
};

export const gemini: Format = {
  request(isSecond, keys) {
    const text = z.tuple([only({ text: string() })]);
    const task = only({ role: is("user"), parts: text });
    const id = string().optional();
    const call = only({
      functionCall: only({ id, name: is(TOOL), args: input }),
      thoughtSignature: is("signed"),
    });
    const result = only({
      functionResponse: only({ id, name: is(TOOL), response: z.object({ content: is("healthy") }) }),
    });
    const declaration = only({ name: is(TOOL), description: string(), parametersJsonSchema: schema });
    return only({
      generationConfig: only({ maxOutputTokens: is(900), thinkingConfig: only({ thinkingBudget: is(128) }) }),
      systemInstruction: only({ parts: text }),
      tools: z.tuple([only({ functionDeclarations: z.tuple([declaration]) })]),
      contents: isSecond
        ? z.tuple([
            task,
            only({ role: is("model"), parts: z.tuple([call]) }),
            only({ role: is("user"), parts: z.tuple([result]) }),
          ])
        : z.tuple([task]),
      ...keys,
    });
  },
  events(isSecond) {
    const part = isSecond
      ? { text: ANSWER }
      : { functionCall: { name: TOOL, args: "<arguments>" }, thoughtSignature: "signed" };
    const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 4, thoughtsTokenCount: 6 };
    return [
      json({
        candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
        usageMetadata,
      }),
    ];
  },
};

export const converse: Format = {
  request(isSecond, keys) {
    const text = z.tuple([only({ text: string() })]);
    const task = only({ role: is("user"), content: text });
    const call = only({ toolUse: only({ toolUseId: is("call_1"), name: is(TOOL), input }) });
    const result = only({
      toolResult: only({ toolUseId: is("call_1"), content: z.tuple([only({ text: is("healthy") })]) }),
    });
    const toolSpec = only({ name: is(TOOL), description: string(), inputSchema: only({ json: schema }) });
    return only({
      system: text,
      inferenceConfig: only({ maxTokens: is(900) }),
      additionalModelRequestFields: only({ top_k: is(5) }),
      toolConfig: only({ tools: z.tuple([only({ toolSpec })]) }),
      messages: isSecond
        ? z.tuple([
            task,
            only({ role: is("assistant"), content: z.tuple([call]) }),
            only({ role: is("user"), content: z.tuple([result]) }),
          ])
        : z.tuple([task]),
      ...keys,
    });
  },
  events: (isSecond) =>
    [
      ...(isSecond
        ? []
        : [
            {
              contentBlockStart: {
                contentBlockIndex: 0,
                start: { toolUse: { toolUseId: "call_1", name: TOOL } },
              },
            },
          ]),
      {
        contentBlockDelta: {
          contentBlockIndex: 0,
          delta: isSecond ? { text: ANSWER } : { toolUse: { input: ARGUMENTS } },
        },
      },
      { contentBlockStop: { contentBlockIndex: 0 } },
      { messageStop: { stopReason: isSecond ? "end_turn" : "tool_use" } },
      { metadata: { usage: { inputTokens: 100, outputTokens: 10, totalTokens: 110 } } },
    ].map(json),
};

export const chat: Format = {
  request(isSecond, keys) {
    const start = [
      only({ role: is("system"), content: string() }),
      only({ role: is("user"), content: string() }),
    ] as const;
    const call = only({
      id: is("call_1"),
      type: is("function"),
      function: only({ name: is(TOOL), arguments: is(ARGUMENTS) }),
    });
    const turn = [
      only({
        role: is("assistant"),
        content: z.null(),
        reasoning_content: is("Look first."),
        tool_calls: z.tuple([call]),
      }),
      only({ role: is("tool"), tool_call_id: is("call_1"), content: is("healthy") }),
    ] as const;
    return only({
      stream: is(true),
      stream_options: only({ include_usage: is(true) }),
      max_tokens: is(900),
      top_k: is(5),
      tools: z.tuple([
        only({
          type: is("function"),
          function: only({ name: is(TOOL), description: string(), parameters: schema }),
        }),
      ]),
      messages: isSecond ? z.tuple([...start, ...turn]) : z.tuple([...start]),
      ...keys,
    });
  },
  events(isSecond) {
    const tool_calls = [
      { index: 0, id: "call_1", type: "function", function: { name: TOOL, arguments: "<arguments>" } },
    ];
    const delta = isSecond ? { content: ANSWER } : { reasoning_content: "Look first.", tool_calls };
    const choices = [{ delta, finish_reason: isSecond ? "stop" : "tool_calls" }];
    return [json({ choices, usage: { prompt_tokens: 100, completion_tokens: 10 } }), "[DONE]"];
  },
};

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

/** One message of AWS's binary stream. */
export function frame(name: string, payload: object, type: "event" | "exception" = "event"): Uint8Array {
  const headers = {
    ":message-type": { type: "string", value: type },
    [`:${type}-type`]: { type: "string", value: name },
  } as const;
  return codec.encode({ headers, body: Buffer.from(JSON.stringify(payload)) });
}
