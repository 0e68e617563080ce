import { resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import {
  type FetchLike,
  InMemoryTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServer } from "@modelcontextprotocol/server";
import type { McpServerConfig, ToolSettings } from "../../config.js";
import { exactOverHttp, exactOverStdio } from "./long-numbers.js";

export type ServerFactory = () => Pick<McpServer, "connect">;

/** How a server is reached: as the config says, or within this process. */
export type Address = McpServerConfig | (ToolSettings & { factory: ServerFactory });

/** Reading stops here, so that one answer cannot exhaust the memory. */
const MAX_MESSAGE_BYTES = 64 * 2 ** 20;

/** The error code that stands in for an answer whose stream ended without it. No server sends it. */
export const ANSWER_LOST = -1_000_001;

/** The SDK lets a call whose stream has ended wait out its whole timeout. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!("method" in message && "id" in message) || message.method !== "tools/call") {
      return super.send(message, options);
    }
    const error = { code: ANSWER_LOST, message: "the connection was lost" };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

let patientFetch: Promise<FetchLike> | undefined;

/** Node's own fetch gives up after five silent minutes, and a person may take longer to answer. */
async function loadPatientFetch(): Promise<FetchLike> {
  const { Agent, fetch } = await import("undici");
  const dispatcher = new Agent({ bodyTimeout: 0, headersTimeout: 0, maxResponseSize: MAX_MESSAGE_BYTES });
  return (url, init) => fetch(url, { ...(init as object), dispatcher }) as unknown as Promise<Response>;
}

export async function transportTo(
  address: Address,
  dir: string,
  onStderr: (line: string) => void,
): Promise<Transport> {
  if ("factory" in address) {
    const [ours, theirs] = InMemoryTransport.createLinkedPair();
    await address.factory().connect(theirs);
    return ours;
  }
  if ("url" in address) {
    return exactOverHttp(
      await (patientFetch ??= loadPatientFetch()),
      (fetch) =>
        new HttpTransport(new URL(address.url), { fetch, requestInit: { headers: address.headers } }),
    );
  }
  // The SDK adds only PATH, HOME, USER and the like to `env`.
  const transport = new StdioClientTransport({
    command: address.command,
    args: address.args,
    env: address.env,
    cwd: resolve(dir, address.cwd ?? "."),
    stderr: "pipe",
    maxBufferSize: MAX_MESSAGE_BYTES,
  });
  // In turn, or each of a thousand calls would put a listener of its own on a full pipe.
  const send = transport.send.bind(transport);
  let sent = Promise.resolve();
  transport.send = (message): Promise<void> => {
    const next = (): Promise<void> => send(message);
    return (sent = sent.then(next, next));
  };
  createInterface({ input: transport.stderr as Readable }).on("line", onStderr);
  return exactOverStdio(transport, MAX_MESSAGE_BYTES);
}
