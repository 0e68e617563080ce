// To learn a program's protocol version, the SDK starts a copy, asks it, and kills it.
import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/client/stdio";
import { exactOverStdio } from "./long-numbers.js";

/** How long a copy may take to come up, which the first time includes the install that `npx` does. */
export const START_TIMEOUT = 180_000;

/** How long a copy that is up is given to answer the question. */
const PATIENCE = 2000;

const initialize = {
  jsonrpc: "2.0",
  id: "is-it-up",
  method: "initialize",
  params: {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "threadrun", version: "1" },
  },
} as const;

/**
 * Silence means one of two things. An older program may never answer a method that it does not know, or the
 * program is still being installed, and killing it would leave the install locked. Every program that is up
 * answers `initialize` in some way, which tells the two apart.
 */
export class ProbedCopy extends StdioClientTransport {
  private timer?: NodeJS.Timeout;

  constructor(parameters: StdioServerParameters) {
    super(parameters);
    // Its answers may deviate as the real one's do.
    exactOverStdio(this, parameters.maxBufferSize ?? Infinity);
  }

  override send(message: JSONRPCMessage): Promise<void> {
    const deliver = this.onmessage;
    const error = { code: -32_601, message: "Method not found" };
    const refusal = { jsonrpc: "2.0", id: "id" in message ? message.id : undefined, error } as const;
    this.later(() => void super.send(initialize).catch(() => {}));
    this.onmessage = (answer): void => {
      if ("id" in answer && answer.id === initialize.id) this.later(() => deliver?.(refusal));
      else deliver?.(answer);
    };
    return super.send(message);
  }

  private later(step: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(step, PATIENCE).unref();
  }
}
