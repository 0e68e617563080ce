// The two ways in which an MCP server is reached at a url.
import {
  type FetchLike,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { memoize } from "es-toolkit/function";
import { fetch } from "undici";
import type { Proxy } from "../../config.js";
import { dispatcherFor } from "../../proxy.js";
import type { Credential } from "../../sign-in/credential.js";
import { exactOverHttp } from "./long-numbers.js";

/** Reading stops here, so that one answer cannot exhaust the memory. */
export const MAX_MESSAGE_BYTES = 64 * 2 ** 20;

/** The error code that stands in for an answer whose stream ended without it. No server sends it. */
export const ANSWER_LOST = -1_000_001;

/** The SDK lets a call whose stream has ended wait out its whole timeout. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (
      !("method" in message && "id" in message) ||
      !["tools/call", "tasks/result"].includes(message.method)
    ) {
      return super.send(message, options);
    }
    const error = { code: ANSWER_LOST, message: "the connection was lost" };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

/** Here the stream is the session. The SDK would open another, in which the server knows nothing of us. */
class SseTransport extends SSEClientTransport {
  override async start(): Promise<void> {
    const report = this.onerror;
    this.onerror = (error): void => {
      report?.(error);
      if (error instanceof SseError) void this.close();
    };
    await super.start();
  }
}

/** Node's own fetch gives up after five silent minutes, and a person may take longer to answer. */
const patientFetch = memoize((proxy: Proxy | undefined): FetchLike => {
  const dispatcher = dispatcherFor(proxy, { bodyTimeout: 0, headersTimeout: 0 });
  return async (url, init) =>
    withinLimit((await fetch(url, { ...(init as object), dispatcher })) as Response);
});

/** A stream of events may last for days, so there the limit is for each event, which an empty line ends. */
function withinLimit(response: Response): Response {
  const { body, status, statusText, headers, url } = response;
  if (!body) return response;
  const isStream = /event-stream/i.test(headers.get("content-type") ?? "");
  let size = 0;
  const counting = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, out): void {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      size = isStream && (bytes.includes("\n\n") || bytes.includes("\n\r\n")) ? 0 : size + bytes.length;
      if (size > MAX_MESSAGE_BYTES) throw new Error("A message exceeded max size");
      out.enqueue(chunk);
    },
  });
  const limited = new Response(body.pipeThrough(counting), { status, statusText, headers: [...headers] });
  return Object.defineProperty(limited, "url", { value: url });
}

/** For the older transport the SDK gives a refusal's status only in words, and it says whether the call ran. */
const namingStatus =
  (send: FetchLike): FetchLike =>
  async (url, init) => {
    const response = await send(url, init);
    const { status } = response;
    if (init?.method !== "POST" || status < 400) return response;
    await response.body?.cancel();
    throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, `HTTP ${status}`, { status });
  };

export function httpTransportTo(
  { url, headers }: { url: string; headers: Record<string, string> },
  isSse: boolean,
  proxy: Proxy | undefined,
  credential?: Credential,
): Transport {
  const requestInit = { headers };
  return exactOverHttp(credential?.around(patientFetch(proxy)) ?? patientFetch(proxy), (send) =>
    isSse
      ? new SseTransport(new URL(url), { fetch: namingStatus(send), requestInit })
      : new HttpTransport(new URL(url), { fetch: send, requestInit }),
  );
}
