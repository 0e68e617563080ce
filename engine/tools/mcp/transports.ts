import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { InMemoryTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServer } from "@modelcontextprotocol/server";
import type { Logger } from "pino";
import type { McpServerConfig, Proxy, ToolSettings } from "../../config.js";
import { variablesFor } from "../../proxy.js";
import type { Redactor } from "../../secrets.js";
import type { Credential } from "../../sign-in/credential.js";
import { httpTransportTo, MAX_MESSAGE_BYTES } from "./http-transports.js";
import { readStderr } from "./stderr.js";
import { exactOverStdio } from "./long-numbers.js";
import { ProbedCopy } from "./probe.js";

export type ServerFactory = () => Pick<McpServer, "connect">;

/** How a server is reached: as the config says, or within this process. */
export type Address = McpServerConfig | (ToolSettings & { factory: ServerFactory });

export interface Site {
  name: string;
  address: Address;
  dir: string;
  proxy?: Proxy;
  logger: Logger;
  redactor: Redactor;
  credential?: Credential;
}

export async function transportTo(
  { address, dir, proxy, credential }: Site,
  isSse: boolean,
  onStderr: (line: string) => void,
): Promise<Transport> {
  if ("factory" in address) {
    const [ours, theirs] = InMemoryTransport.createLinkedPair();
    await address.factory().connect(theirs);
    return ours;
  }
  if ("url" in address) return httpTransportTo(address, isSse, proxy, credential);
  const hasOwnProxy = Object.keys(address.env ?? {}).some((name) => /^(https?|no)_proxy$/i.test(name));
  // The SDK adds only PATH, HOME, USER and the like to `env`.
  const transport = new StdioClientTransport({
    command: address.command,
    args: address.args,
    env: { ...(hasOwnProxy ? {} : variablesFor(proxy)), ...address.env },
    cwd: resolve(dir, address.cwd ?? "."),
    stderr: "pipe",
    maxBufferSize: MAX_MESSAGE_BYTES,
  });
  // The SDK makes the copy that it probes from this.
  transport.constructor = ProbedCopy;
  // In turn, or each of a thousand calls would put a listener of its own on a full pipe.
  const send = transport.send.bind(transport);
  let sent = Promise.resolve();
  transport.send = (message): Promise<void> => {
    const next = (): Promise<void> => send(message);
    return (sent = sent.then(next, next));
  };
  // A broken pipe shows as the end of the connection.
  readStderr(transport.stderr as Readable, onStderr).catch(() => {});
  return exactOverStdio(transport, MAX_MESSAGE_BYTES);
}
