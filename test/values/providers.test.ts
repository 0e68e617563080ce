import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { stepper } from "../agent/setup.js";

const ARGUMENTS = '{"id":1873402219984461827,"share":0.1234567890123456789}';
const asText = JSON.stringify(ARGUMENTS);
const item = `{"type":"function_call","id":"item","call_id":"call","name":"ops__save","arguments":${asText},"status":"completed"}`;
const anthropic = (input: string, ...deltas: string[]) => [
  '{"type":"message_start","message":{"id":"m","model":"m","usage":{"input_tokens":1}}}',
  `{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"call","name":"ops__save","input":${input}}}`,
  ...deltas,
  '{"type":"content_block_stop","index":0}',
  '{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":1}}',
  '{"type":"message_stop"}',
];

// Written by hand, since a mock's own JSON would round the numbers.
const streams: [provider: string, events: string[], inHistory: string][] = [
  [
    "anthropic",
    anthropic(
      "{}",
      `{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":${asText}}}`,
    ),
    `"input":${ARGUMENTS}`,
  ],
  ["anthropic", anthropic(ARGUMENTS), `"input":${ARGUMENTS}`],
  [
    "openai",
    [
      `{"type":"response.output_item.added","output_index":0,"item":${item}}`,
      `{"type":"response.output_item.done","output_index":0,"item":${item}}`,
      '{"type":"response.completed","response":{"usage":{"input_tokens":1,"output_tokens":1}}}',
    ],
    `"arguments":${asText}`,
  ],
  [
    "google",
    [
      `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"ops__save","args":${ARGUMENTS}}}]},"finishReason":"STOP","avgLogprobs":-0.10000000000000001}]}`,
    ],
    `"args":${ARGUMENTS}`,
  ],
  [
    "openai-compatible",
    [
      `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"call","function":{"name":"ops__save","arguments":${asText}}}]},"finish_reason":"tool_calls"}]}`,
    ],
    `"arguments":${asText}`,
  ],
];

let [events, lastBody] = [[] as string[], ""];
const server = createServer(async (request, response) => {
  lastBody = await text(request);
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `data: ${event}\n\n`).join(""));
}).listen(0, "127.0.0.1");
await once(server, "listening");
afterAll(() => void server.close());

test.each(streams)(
  "%s: long numbers in arguments arrive whole, and go back whole",
  async (provider, stream, inHistory) => {
    const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const step = stepper({ provider, model: "model", apiKey: "key", baseUrl });
    const inputSchema = {
      type: "object",
      properties: { id: { type: "integer", maximum: 9223372036854775807n } },
    };
    const offers = [{ name: "ops__save", description: "Saves.", inputSchema }];
    events = stream;

    const { parts } = await step({ offers });
    const [{ id, name, input }] = parts;
    await step({
      offers,
      history: [
        { role: "user", text: "Save it." },
        { role: "assistant", parts },
        { role: "tool", replies: [{ id, name, text: "Saved." }] },
      ],
    });

    expect([input.id, String(input.share)]).toEqual([1873402219984461827n, "0.1234567890123456789"]);
    expect(lastBody).toContain(inHistory);
    expect(lastBody).toContain('"maximum":9223372036854775807');
  },
);
