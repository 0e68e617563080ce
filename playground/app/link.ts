import { createHmac } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { ActError } from "../errors.js";
import type { Faults } from "../faults.js";
import { APP_ID, BOT_USER_ID, type SlackEvent, TEAM_ID } from "../model.js";
import type { Settings } from "../settings.js";
import { newId } from "../workspace.js";
import type { Envelope, Sockets } from "./sockets.js";

const MESSAGE_SUBSCRIPTIONS: Record<string, string> = {
  channel: "message.channels",
  group: "message.groups",
  im: "message.im",
};

/** Carries payloads to the app, taking its sockets or else its URLs in turn. */
export class AppLink {
  urls: string[] = [];
  #turn = 0;
  readonly #closing = new AbortController();

  constructor(
    private readonly settings: Settings,
    private readonly sockets: Sockets,
    private readonly faults: Faults,
    private readonly violations: string[],
  ) {
    setMaxListeners(0, this.#closing.signal);
  }

  get isConnected(): boolean {
    return this.urls.length > 0 || this.sockets.open.length > 0;
  }

  /** Sends a command or an interaction, once, and returns what the app put in its acknowledgement. */
  async ask(type: Envelope["type"], payload: Envelope["payload"]): Promise<unknown> {
    try {
      return await this.#send({ type, payload });
    } catch (cause) {
      const reason = cause instanceof Error ? cause.message : String(cause);
      throw new ActError(`The app did not respond (${reason}). Check that it is running, then try again.`, {
        cause,
      });
    }
  }

  /** Resolves after the first try. Retries go on in the background. */
  async event(event: SlackEvent, id = newId("Ev"), firstAttempt = 0): Promise<void> {
    const subscription =
      event.type === "message" ? MESSAGE_SUBSCRIPTIONS[String(event.channel_type)] : event.type;
    if (this.settings.events?.includes(subscription ?? "") === false) return;
    const payload = {
      type: "event_callback",
      team_id: TEAM_ID,
      api_app_id: APP_ID,
      event: structuredClone({ event_ts: (Date.now() / 1000).toFixed(6), ...event }),
      event_id: id,
      event_time: Math.floor(Date.now() / 1000),
      authorizations: [
        { team_id: TEAM_ID, user_id: BOT_USER_ID, is_bot: true, is_enterprise_install: false },
      ],
    };
    const extra = this.faults.extraDeliveries();
    if (!(await this.#tryEvent(payload, firstAttempt))) void this.#retry(payload);
    for (let copy = 1; copy <= extra; copy++) await this.#tryEvent(payload, copy);
  }

  close(): void {
    this.#closing.abort();
    this.sockets.close();
  }

  async #retry(payload: Envelope["payload"]): Promise<void> {
    for (const [index, delay] of this.settings.timing.retryMs.entries()) {
      const open = await sleep(delay, true, { signal: this.#closing.signal }).catch(() => false);
      if (!open || (await this.#tryEvent(payload, index + 1))) return;
    }
  }

  #tryEvent(payload: Envelope["payload"], attempt: number): Promise<boolean> {
    return this.#send({ type: "events_api", payload, attempt }).then(
      () => true,
      () => false,
    );
  }

  async #send(envelope: Envelope): Promise<unknown> {
    const { ackMs } = this.settings.timing;
    const turn = this.#turn++;
    const socket = this.sockets.open[turn % this.sockets.open.length];
    const url = this.urls[turn % this.urls.length];
    const deadline = new AbortController();
    const timer = setTimeout(() => {
      // A late event is simply sent again; a late click is an error in somebody's face.
      if (envelope.type !== "events_api" && !socket?.isPaused) {
        const { type, command } = envelope.payload;
        this.violations.push(`${String(type ?? command)} was not acknowledged within ${ackMs} ms`);
      }
      deadline.abort(new Error(`no acknowledgement within ${ackMs} ms`));
    }, ackMs).unref();
    try {
      if (socket) return await this.sockets.send(socket, envelope, deadline.signal);
      if (url) return await this.#post(url, envelope, deadline.signal);
      throw new Error("it is not connected");
    } finally {
      clearTimeout(timer);
    }
  }

  async #post(url: string, envelope: Envelope, signal: AbortSignal): Promise<unknown> {
    const body = bodyOf(envelope);
    const time = String(Math.floor(Date.now() / 1000));
    const signature = createHmac("sha256", this.settings.signingSecret)
      .update(`v0:${time}:${body}`)
      .digest("hex");
    const headers = {
      "content-type":
        envelope.type === "events_api" ? "application/json" : "application/x-www-form-urlencoded",
      "x-slack-request-timestamp": time,
      "x-slack-signature": `v0=${signature}`,
      ...(envelope.attempt && {
        "x-slack-retry-num": String(envelope.attempt),
        "x-slack-retry-reason": "http_timeout",
      }),
    };
    const response = await fetch(url, { method: "POST", headers, body, signal });
    const answer = await response.text();
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    if (!answer) return undefined;
    return response.headers.get("content-type")?.includes("json") ? JSON.parse(answer) : { text: answer };
  }
}

function bodyOf({ type, payload }: Envelope): string {
  if (type === "events_api") return JSON.stringify(payload);
  if (type === "interactive") return new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
  return new URLSearchParams(
    Object.entries(payload).map(([key, value]): [string, string] => [key, String(value)]),
  ).toString();
}
