import { setTimeout as sleep } from "node:timers/promises";
import { WebAPIPlatformError, WebClient } from "@slack/web-api";
import { compact } from "es-toolkit/array";
import { explain } from "../errors.js";
import type { Identity, Slack } from "../slack.js";

/** One line of `doctor`. */
export interface Check {
  name: string;
  /** Null if it could not be tried. */
  ok: boolean | null;
  /** What was found, or the cause and the fix. */
  detail: string;
}

/** Thrown by a step that has nothing to try, such as after an earlier one has failed. */
export class NotTriedError extends Error {}

/** Gives what an earlier step has made. */
export function needed<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new NotTriedError(`It needs ${what}.`);
  return value;
}

/** For what Slack does some time after it has answered. */
export async function eventually<Value>(look: () => Promise<Value>): Promise<Value | undefined> {
  for (const pause of [0, 300, 600, 1200, 2400, 4800]) {
    await sleep(pause);
    const found = await look();
    if (found) return found;
  }
  return undefined;
}

/** The cause, with whatever Slack has said of the details. */
export function causeOf(error: unknown): string {
  if (!(error instanceof WebAPIPlatformError)) return explain(error);
  const { errors = [], response_metadata } = error.data as typeof error.data & {
    errors?: (string | { message?: string })[];
  };
  const details = errors.map((one) => (typeof one === "string" ? one : one.message));
  const [detail] = compact([...details, ...(response_metadata?.messages ?? [])]);
  return compact([explain(error, ""), detail && `Slack says: "${detail}".`]).join(" ");
}

/** The steps of one `doctor --live`, what came of them, and what they leave to undo. */
export class Trial {
  readonly checks: Check[] = [];
  /** Unlike delivery's, it waits out rate limits and tries again. A message that this doubles is cleaned up too. */
  readonly client: WebClient;
  private readonly made: { what: string; undo: () => Promise<unknown> }[] = [];

  constructor(
    readonly slack: Slack,
    readonly bot: Identity,
    readonly signal: AbortSignal,
  ) {
    this.client = new WebClient(slack.settings.botToken, {
      ...slack.clientOptions(),
      rejectRateLimitedCalls: false,
      retryConfig: { retries: 3, minTimeout: 100 },
    });
  }

  /** `attempt` resolves to what it found. `otherwise` says what a failure means for runs, and the way round it. */
  async step(name: string, otherwise: string, attempt: () => Promise<string>): Promise<void> {
    if (this.signal.aborted) return;
    try {
      this.checks.push({ name, ok: true, detail: await attempt() });
    } catch (error) {
      if (error instanceof NotTriedError) this.checks.push({ name, ok: null, detail: error.message });
      else if (!this.signal.aborted)
        this.checks.push({ name, ok: false, detail: compact([causeOf(error), otherwise]).join("\n") });
    }
  }

  /** To be called before the thing is made, since Slack may make it and its answer be lost. */
  undoLater(what: string, undo: () => Promise<unknown>): void {
    this.made.unshift({ what, undo });
  }

  async cleanUp(): Promise<void> {
    if (this.signal.aborted)
      this.checks.push({ name: "Live trial", ok: false, detail: "It was stopped before its end." });
    const left: string[] = [];
    for (const { what, undo } of this.made)
      await undo().catch((error: unknown) => left.push(`Remove ${what} by hand. ${causeOf(error)}`));
    if (this.made.length > 0)
      this.checks.push({
        name: "Clean-up",
        ok: left.length === 0,
        detail: left.join("\n") || "The trial's messages and files are deleted.",
      });
  }
}
