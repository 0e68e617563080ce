import { EventEmitter } from "node:events";
import {
  Client,
  type ElicitRequestParams,
  type ElicitResult,
  type PriorDiscovery,
  ProtocolError,
  ProtocolErrorCode,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { withTimeout } from "es-toolkit/promise";
import { causeOf, isAnswer, isOversized, mayBeSse, unreachable } from "./failures.js";
import { START_TIMEOUT } from "./probe.js";
import { type Site, transportTo } from "./transports.js";

export const CONNECT_TIMEOUT = 60_000;

/** For a sign of life from a server that has let a call time out. */
const PING_TIMEOUT = 10_000;

const LAST_LINES = 12;

/** One call, for as long as it is on a connection. */
export interface Flight {
  /** Set only for a call that has the connection to itself. */
  answer?: (question: ElicitRequestParams) => Promise<ElicitResult>;
  /** A question was refused meanwhile, which was certainly or possibly this call's. */
  asked?: "certainly" | "possibly";
  isOverdue?: boolean;
}

/** One session with a server. It is never reopened: once it is unusable, another takes its place. */
export class Connection extends EventEmitter<{ close: []; toolsChanged: [] }> {
  readonly client: Client;
  isUsable = true;
  /** A call was given up while the server may still be working on it. */
  hasStray = false;
  /** The connection broke off because a message was too large. */
  hasOverflowed = false;
  /** It could not be opened, in the way that a server on the older SSE transport causes. */
  isTurnedAway = false;
  private readonly flights = new Set<Flight>();
  /** The client has it only once it is connected. */
  private transport?: Transport;
  private readonly lastLines: string[] = [];

  constructor(private readonly site: Site) {
    super();
    const probe = "command" in site.address ? { timeoutMs: START_TIMEOUT } : {};
    this.client = new Client(
      { name: "threadrun", version: "1" },
      {
        capabilities: { elicitation: { form: { applyDefaults: true }, url: {} } },
        versionNegotiation: { mode: "auto", probe },
        listChanged: {
          tools: { autoRefresh: false, debounceMs: 0, onChanged: () => void this.emit("toolsChanged") },
        },
      },
    );
    this.client.setRequestHandler("elicitation/create", ({ params }) => this.answer(params));
    this.client.onerror = (error): void => {
      this.hasOverflowed ||= isOversized(error);
    };
    this.client.onclose = (): void => {
      this.isUsable = false;
      this.emit("close");
    };
  }

  /** Before protocol 2026-07-28 a server asks while the call stays open, and does not say which call. */
  get holdsCallsOpen(): boolean {
    return this.client.getProtocolEra() !== "modern";
  }

  get isSse(): boolean {
    return this.transport instanceof SSEClientTransport;
  }

  get hasSession(): boolean {
    return this.isSse || this.transport?.sessionId !== undefined;
  }

  /** Rejects with cause and fix. */
  async open(prior: PriorDiscovery | undefined, isSse: boolean): Promise<void> {
    const { name, address, redactor } = this.site;
    try {
      this.transport = await transportTo(this.site, isSse, (line) => this.hear(line));
      if (!this.isUsable) throw new Error("Threadrun is shutting down");
      const options = { timeout: CONNECT_TIMEOUT, prior: isSse ? ({ kind: "legacy" } as const) : prior };
      const connecting = this.client.connect(this.transport, options);
      // The SDK's timeout does not cover the wait for an SSE stream's first event.
      await (isSse ? withTimeout(() => connecting, CONNECT_TIMEOUT) : connecting);
      if (!this.isUsable) throw new Error("the connection closed");
    } catch (error) {
      await this.close();
      this.isTurnedAway = !isSse && mayBeSse(error);
      throw new Error(redactor.text(unreachable(name, address, causeOf(error), this.lastLines)));
    }
  }

  board(flight: Flight): void {
    this.flights.add(flight);
  }

  land(flight: Flight): void {
    this.flights.delete(flight);
    if (!this.isUsable) this.retire();
  }

  /** Stays open for the answer to a call that has run out of time, which asks no more questions. */
  hearOut(flight: Flight): void {
    flight.isOverdue = true;
    this.hasStray = true;
    this.check();
  }

  /** After a timeout: a server that hangs altogether is replaced, one with a slow tool is not. */
  check(): void {
    const options = { timeout: PING_TIMEOUT };
    const sign = this.holdsCallsOpen ? this.client.ping(options) : this.client.discover(options);
    sign.catch((error: unknown) => isAnswer(error) || this.retire());
  }

  /** Takes no more calls, and closes once those in flight have their own outcomes. */
  retire(): void {
    this.isUsable = false;
    if (this.flights.size === 0) void this.close();
  }

  async close(): Promise<void> {
    this.isUsable = false;
    const { transport } = this;
    if (transport instanceof StreamableHTTPClientTransport) {
      // A courtesy to the server, which must not hold up our own shutdown.
      await Promise.race([
        transport.terminateSession().catch(() => {}),
        new Promise((resolve) => setTimeout(resolve, 1000).unref()),
      ]);
    }
    await (this.client.transport ? this.client : transport)?.close().catch(() => {});
  }

  private answer(question: ElicitRequestParams): Promise<ElicitResult> {
    const flights = [...this.flights].filter(({ isOverdue }) => !isOverdue);
    const [first] = flights;
    if (first?.answer) return first.answer(question);
    const isCertain = flights.length === 1 && !this.hasStray;
    for (const flight of flights) flight.asked ??= isCertain ? "certainly" : "possibly";
    // An error, because a server may take "cancel" for a person's choice and carry on.
    throw new ProtocolError(ProtocolErrorCode.InvalidRequest, "This call may not ask questions.");
  }

  private hear(line: string): void {
    const { name, logger, redactor } = this.site;
    const shown = redactor.text(line).trim().slice(0, 1000);
    if (!shown) return;
    logger.info({ server: name, stderr: shown }, "MCP server output");
    if (this.lastLines.push(shown) > LAST_LINES) this.lastLines.shift();
  }
}
