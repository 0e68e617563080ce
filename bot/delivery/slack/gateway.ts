import { type WebClient, WebAPIRateLimitedError } from "@slack/web-api";
import type { Priority } from "../../../views/thread/message.js";
import { pagesOf } from "../../directory/cached-read.js";
import { isTokenFault, refusalOf } from "../../errors.js";
import { respond } from "../../response-url.js";
import type { Slack } from "../../slack.js";
import { type Precedence, UPKEEP } from "./fairness.js";
import { LapsedLeaseError, type Lease } from "./lease.js";
import type { Method, Need, RateLimiter } from "./rate-limiter.js";

/** The client's function for a method, such as `client.chat.delete` for "chat.delete". */
type FunctionOf<Name> = Name extends `${infer Family extends keyof WebClient}.${infer Verb}`
  ? Extract<WebClient[Family][Verb & keyof WebClient[Family]], (args: never) => unknown>
  : never;
type Args<Name> = Parameters<FunctionOf<Name>>[0] & object;
type Answer<Name> = Awaited<ReturnType<FunctionOf<Name>>> & object;

/** Whether it is certain that the call which threw this error did nothing. */
export const wasNotDone = (error: unknown): boolean =>
  error instanceof WebAPIRateLimitedError ||
  error instanceof LapsedLeaseError ||
  isTokenFault(error) ||
  refusalOf(error) !== undefined;

/** The one way from delivery to Slack: within the rate limits, and only under the lease. */
export class SlackGateway {
  /** On whose account its calls are made, those that wait already included. */
  precedence: Precedence = UPKEEP;

  /** `signal` ends the wait for a turn. A call that has left is always heard out. */
  constructor(
    readonly slack: Slack,
    readonly limiter: RateLimiter,
    private readonly lease: Lease,
    private readonly signal: AbortSignal,
  ) {}

  /** Take it anew for each call, since this is where the lease is checked. */
  get client(): WebClient {
    this.lease.assertHeld();
    return this.slack.client;
  }

  /** Replaces a message through the response URL of a click on it, which counts against no limit. */
  async replaceClicked(responseUrl: string, message: object): Promise<void> {
    this.lease.assertHeld();
    await respond(responseUrl, { ...message, replace_original: true });
  }

  /** `send` makes one call of the method. After a 429 it is called again, on a later turn. */
  async onTurn<Result>(need: Need, send: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await this.limiter.onTurn({ precedence: () => this.precedence, ...need }, this.signal, send);
      } catch (error) {
        if (!(error instanceof WebAPIRateLimitedError)) throw error;
      }
    }
  }

  /** For a call whose arguments and priority do not change while it waits. */
  call<Name extends Method>(method: Name, priority: Priority, args: Args<Name>): Promise<Answer<Name>> {
    const send = async (): Promise<unknown> => this.client.apiCall(method, { ...args });
    return this.onTurn({ method, priority: () => priority }, send) as Promise<Answer<Name>>;
  }

  pages<Name extends Method>(
    method: Name,
    priority: Priority,
    args: Args<Name>,
  ): AsyncIterable<Answer<Name>> {
    return pagesOf((cursor) => this.call(method, priority, { limit: 999, ...args, cursor }));
  }
}
