// An OpenAI-compatible streaming endpoint that says what a test tells it to.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export interface Reply {
  /** A list is streamed piece by piece, `pauseMs` apart. */
  text?: string | string[];
  pauseMs?: number;
  /** A string `input` is sent as it is, so it can be broken JSON. */
  tools?: { name: string; input?: unknown; id?: string }[];
  finishReason?: string;
  /** `null` leaves it out. */
  usage?: object | null;
  /** An HTTP error in place of a reply. */
  error?: { status: number; message?: string; headers?: Record<string, string> };
  /** After the text: break the connection, close the stream early, or say nothing more. */
  fault?: "break" | "close" | "hang";
}

export interface ModelRequest {
  body: any;
  messages: any[];
  /** All the messages as one JSON text. */
  text: string;
  toolNames: string[];
  /** The reply has ended, or the caller has hung up. */
  isClosed: boolean;
}

export type Script = (request: ModelRequest, index: number) => Reply | Promise<Reply>;

export const use = (name: string, input: unknown = {}): Reply => ({ tools: [{ name, input }] });

export const finish = (summary = "Done.", more = {}): Reply =>
  use("finish_task", { outcome: "completed", summary, ...more });

/** Plays the replies in turn; the last repeats. */
export function replies(...list: Reply[]): Script {
  let played = 0;
  return () => list[Math.min(played++, list.length - 1)]!;
}

async function play(reply: Reply, request: ModelRequest, index: number, response: ServerResponse) {
  if (reply.error) {
    const { status, message = "The model failed on cue.", headers } = reply.error;
    response.writeHead(status, { "content-type": "application/json", ...headers });
    return response.end(JSON.stringify({ error: { message } }));
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  const emit = (chunk: object) =>
    new Promise((sent) =>
      response.write(`data: ${JSON.stringify({ id: `reply-${index}`, ...chunk })}\n\n`, sent),
    );
  const emitDelta = (delta: object) => emit({ choices: [{ index: 0, delta }] });

  for (const content of [reply.text ?? []].flat()) {
    await emitDelta({ content });
    if (reply.pauseMs) await sleep(reply.pauseMs);
  }
  if (reply.fault === "hang") return;
  if (reply.fault) return reply.fault === "break" ? response.destroy() : response.end();

  for (const [place, { name, input = {}, id = `use-${index}-${place}` }] of (reply.tools ?? []).entries()) {
    const call = { name, arguments: typeof input === "string" ? input : JSON.stringify(input) };
    await emitDelta({ tool_calls: [{ index: place, id, type: "function", function: call }] });
  }
  const { usage = { prompt_tokens: Math.ceil(request.text.length / 4), completion_tokens: 10 } } = reply;
  const finish_reason = reply.finishReason ?? (reply.tools ? "tool_calls" : "stop");
  await emit({ choices: [{ index: 0, delta: {}, finish_reason }], usage });
  return response.end("data: [DONE]\n\n");
}

/** `config` goes under a config's `models`. Assign `script` to change what it says. */
export async function startModel(script: Script = () => finish()) {
  const server = createServer(async (incoming, response) => {
    const body: any = await json(incoming);
    const request = {
      body,
      messages: body.messages,
      text: JSON.stringify(body.messages),
      toolNames: (body.tools ?? []).map((tool: any) => tool.function.name),
      isClosed: false,
    };
    response.on("close", () => (request.isClosed = true));
    const index = model.requests.push(request) - 1;
    await play(await model.script(request, index), request, index, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const model = {
    script,
    requests: [] as ModelRequest[],
    config: { provider: "openai-compatible" as const, model: "scripted", baseUrl },
    async stop() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
  return model;
}
