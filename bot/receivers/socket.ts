import { setTimeout as sleep } from "node:timers/promises";
import { SocketModeClient } from "@slack/socket-mode";
import type { Logger } from "pino";
import { backoff } from "../../engine/async/backoff.js";
import { proxyInUse } from "../../engine/proxy.js";
import { codeOf, explain, isTokenFault } from "../errors.js";
import { type Slack, slackLogger } from "../slack.js";
import type { Dispatcher } from "./dispatch.js";

/** Slack closes each connection every few hours and never resends a click, so a second covers the gap. */
const CONNECTIONS = 2;
const HELLO_TIMEOUT = 15_000;
const LONGEST_PAUSE = 30_000;

interface Envelope {
  body?: Record<string, unknown>;
  ack(reply?: unknown): Promise<void>;
}

export class SocketReceiver {
  /** Why there is no connection. */
  problem: string | undefined = "The connection to Slack is not open yet.";
  private readonly open = new Set<SocketModeClient>();
  private readonly stopping = new AbortController();

  constructor(
    private readonly slack: Slack,
    private readonly appToken: string,
    private readonly dispatcher: Dispatcher,
    private readonly logger: Logger,
  ) {}

  /** `onConnected` is called whenever a time without any connection ends. */
  start(onConnected: () => void): void {
    for (let count = 0; count < CONNECTIONS; count++) void this.stayConnected(onConnected);
  }

  stop(): void {
    this.stopping.abort();
    for (const client of this.open) void client.disconnect();
  }

  // The client's own reconnection ends in an unhandled rejection if Slack is down at that moment.
  private async stayConnected(onConnected: () => void): Promise<void> {
    const { signal } = this.stopping;
    for (let failures = 0; !signal.aborted; failures++) {
      const client = this.clientFor();
      const giveUp = setTimeout(() => void client.disconnect(), HELLO_TIMEOUT).unref();
      let problem = "The connection to Slack was lost, and is being opened again.";
      try {
        await client.start().finally(() => clearTimeout(giveUp));
        if (signal.aborted) return void client.disconnect();
        failures = 0;
        this.open.add(client);
        if (this.problem) {
          this.problem = undefined;
          this.logger.info("Connected to Slack");
          onConnected();
        }
        // The client notices a silent socket within seconds, but then waits half a minute for its goodbye.
        while (client.websocket?.isActive()) await sleep(250);
      } catch (error) {
        if (error instanceof Error) problem = problemOf(error);
      }
      this.open.delete(client);
      if (this.open.size === 0 && !signal.aborted && this.problem !== problem) {
        this.problem = problem;
        this.logger.warn(problem);
      }
      await sleep(backoff(failures, 250, LONGEST_PAUSE), undefined, { signal }).catch(() => {});
    }
  }

  private clientFor(): SocketModeClient {
    const client = new SocketModeClient({
      appToken: this.appToken,
      autoReconnectEnabled: false,
      dispatcher: proxyInUse(),
      clientOptions: this.slack.clientOptions(),
      logger: slackLogger(this.logger),
    });
    return client.on("slack_event", (envelope: Envelope) => void this.receive(envelope));
  }

  private async receive(envelope: Envelope): Promise<void> {
    const acknowledgement = await this.dispatcher.dispatch(envelope.body ?? {});
    if (!acknowledgement) return;
    await envelope.ack(acknowledgement.body).catch((error: unknown) => {
      this.logger.warn({ err: error }, "The connection closed before a payload was acknowledged");
    });
  }
}

function problemOf(error: Error): string {
  return isTokenFault(error) || ["not_allowed_token_type", "missing_scope"].includes(codeOf(error) ?? "")
    ? "Slack does not accept SLACK_APP_TOKEN. Use an app-level token (xapp-) with connections:write."
    : explain(error);
}
