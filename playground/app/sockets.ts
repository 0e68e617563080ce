import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { APP_ID } from "../model.js";

const MAX_SOCKETS = 10;
const GOODBYE_MS = 200;
const PING_MS = 10_000;

export interface Envelope {
  type: "events_api" | "slash_commands" | "interactive";
  payload: Record<string, unknown>;
  attempt?: number;
}

/** Socket Mode's end of the connections. */
export class Sockets {
  readonly #server = new WebSocketServer({ noServer: true });
  readonly #tickets = new Set<string>();
  readonly #acks = new Map<string, (answer: unknown) => void>();
  open: WebSocket[] = [];

  constructor(private readonly onChange: () => void) {}

  issuePath(): string {
    const path = `/link/?ticket=${randomUUID()}`;
    this.#tickets.add(path);
    return path;
  }

  accept(request: IncomingMessage, connection: Duplex, head: Buffer): void {
    if (!this.#tickets.delete(request.url ?? "") || this.open.length >= MAX_SOCKETS) {
      connection.destroy();
      return;
    }
    this.#server.handleUpgrade(request, connection, head, (socket) => this.#greet(socket));
  }

  send(socket: WebSocket, { type, payload, attempt }: Envelope, signal: AbortSignal): Promise<unknown> {
    const envelope_id = randomUUID();
    const retry = { retry_attempt: attempt, retry_reason: attempt ? "timeout" : "" };
    return new Promise((resolve, reject) => {
      this.#acks.set(envelope_id, resolve);
      signal.addEventListener("abort", () => reject(signal.reason));
      if (socket.isPaused) return;
      socket.send(
        JSON.stringify({
          envelope_id,
          type,
          payload,
          accepts_response_payload: type !== "events_api",
          ...retry,
        }),
      );
    }).finally(() => this.#acks.delete(envelope_id));
  }

  /** The connections stay open and carry nothing, like those behind a dead proxy. */
  silence(): void {
    for (const socket of this.open) socket.pause();
  }

  refresh(): void {
    for (const socket of this.open.splice(0)) {
      socket.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
    }
  }

  close(): void {
    for (const socket of this.#server.clients) {
      socket.close();
      setTimeout(() => socket.terminate(), GOODBYE_MS).unref();
    }
  }

  #greet(socket: WebSocket): void {
    // A muted socket cannot hear its peer leave, so a new connection stands in for that.
    this.open = [...this.open.filter((other) => !other.isPaused), socket];
    const pings = setInterval(() => socket.isPaused || socket.ping(), PING_MS);
    socket.on("error", () => socket.terminate());
    socket.on("message", (data: Buffer) => {
      try {
        const ack: { envelope_id: string; payload?: unknown } = JSON.parse(data.toString());
        this.#acks.get(ack.envelope_id)?.(ack.payload);
      } catch {
        socket.close(1007, "Not JSON");
      }
    });
    socket.on("close", () => {
      clearInterval(pings);
      this.open = this.open.filter((other) => other !== socket);
      this.onChange();
    });
    socket.send(
      JSON.stringify({
        type: "hello",
        num_connections: this.open.length,
        connection_info: { app_id: APP_ID },
      }),
    );
    this.onChange();
  }
}
