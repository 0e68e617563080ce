import { setTimeout as sleep } from "node:timers/promises";
import type { App, Receiver, ReceiverEvent } from "@slack/bolt";
import type { Logger } from "pino";

/** Slack waits 3 s for an answer; the rest is left for the way there and back. */
export const ACK_DEADLINE = 2500;
const DRAIN_TIMEOUT = 5000;

/** Bolt acknowledges an event before its listeners run, which is too early for what no later check would find. */
const storedFirst = ["message", "app_mention", "channel_id_changed"];

/** Undefined leaves the payload unacknowledged, so that Slack sends it again. */
export type Acknowledgement = { body?: unknown } | undefined;

type Payload = ReceiverEvent["body"];

/** Hands payloads from either transport to Bolt, and decides when each is acknowledged. */
export class Dispatcher implements Receiver {
  private readonly inFlight = new Set<Promise<unknown>>();
  private app?: App;

  constructor(private readonly logger: Logger) {}

  init(app: App): void {
    this.app = app;
  }

  async start(): Promise<void> {}

  /** Waits for what is in flight, but not for a listener that is sitting out a rate limit. */
  async stop(): Promise<void> {
    await Promise.race([Promise.all(this.inFlight), sleep(DRAIN_TIMEOUT, undefined, { ref: false })]);
  }

  dispatch(body: Payload): Promise<Acknowledgement> {
    const isStoredFirst = storedFirst.includes((body.event as { type?: string })?.type ?? "");
    return new Promise((settle) => {
      // Interactions keep their own deadline, with a word to the person; this one comes just after.
      const timer = setTimeout(
        settle,
        ACK_DEADLINE + (isStoredFirst ? 0 : 200),
        isStoredFirst ? undefined : {},
      );
      const ack = async (reply?: unknown): Promise<void> => {
        if (!isStoredFirst) settle({ body: reply });
      };
      const work = this.process({ body, ack })
        .then((isDone) => settle(isDone ? { body: unknownCommandReply(body) } : undefined))
        .finally(() => {
          clearTimeout(timer);
          this.inFlight.delete(work);
        });
      this.inFlight.add(work);
    });
  }

  private async process(event: ReceiverEvent): Promise<boolean> {
    try {
      await this.app?.processEvent(event);
      return true;
    } catch (error) {
      this.logger.error({ err: error, type: event.body.type }, "A payload from Slack could not be handled");
      return false;
    }
  }
}

/** Only a command that no listener took needs words; a link button or an unknown action needs none. */
function unknownCommandReply({ command }: Payload): object | undefined {
  if (!command) return undefined;
  const text =
    "Threadrun does not know this command. An admin can set its name under slack in threadrun.yml.";
  return { response_type: "ephemeral", text };
}
