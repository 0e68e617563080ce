import { memoize } from "es-toolkit/function";
import type { Dispatcher } from "undici";
import { type HttpServerConfig, type Operation, type Proxy, whyUnusable } from "../../config.js";
import type { CallOrder, ToolOutcome } from "../../ports.js";
import { dispatcherFor } from "../../proxy.js";
import type { ToolFacts, ToolLookup } from "../../rules/facts.js";
import type { Redactor } from "../../secrets.js";
import type { Credential } from "../../sign-in/credential.js";
import { LATE_MS, LateAnswers } from "../late.js";
import {
  LONGEST_TIMER,
  MAX_RESULT_BYTES,
  neverConnected,
  noAnswerWithin,
  unknownOutcome,
} from "../outcomes.js";
import { offering, type ToolSource } from "../source.js";
import { type Answer, outcomeOf, statusText } from "./answer.js";
import { baseRequest, type Request, requestFor } from "./request.js";

const MOST_REDIRECTS = 10;
const PROBE_TIMEOUT = 15_000;

async function bytesOf(body: AsyncIterable<Buffer>): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_RESULT_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Unlike `fetch`, this never sends a request a second time of its own accord. */
async function send(
  dispatcher: Dispatcher,
  { url, ...request }: Request,
  signal: AbortSignal,
): Promise<Answer> {
  const place = { origin: url.origin, path: url.pathname + url.search };
  const { statusCode: status, headers, body } = await dispatcher.request({ ...request, ...place, signal });
  const [[type = ""], [location]] = [[headers["content-type"]].flat(), [headers.location].flat()];
  const bytes = await (status < 300 ? bytesOf(body) : bytesOf(body).catch(() => undefined));
  return { status, type, location, challenge: [headers["www-authenticate"]].flat()[0], bytes };
}

/** The request that follows a redirect within the origin. Anywhere else would get the server's credentials. */
function redirected(request: Request, { status, location }: Answer): Request | undefined {
  if (![301, 302, 303, 307, 308].includes(status) || !location) return undefined;
  const url = URL.parse(location, request.url.href);
  if (url?.origin !== request.url.origin) return undefined;
  const { "content-type": _type, ...headers } = request.headers;
  return status > 303 || request.method === "HEAD" ? { ...request, url } : { method: "GET", url, headers };
}

/** One entry of `httpServers`. Its tools are known from the config alone, and it keeps no sessions. */
export class HttpServer implements ToolSource {
  private readonly dispatcher: Dispatcher;
  private readonly late = new LateAnswers();

  constructor(
    private readonly name: string,
    private readonly config: HttpServerConfig,
    private readonly redactor: Redactor,
    proxy: Proxy | undefined,
    private readonly credential?: Credential,
  ) {
    // A call has its own timeout. No connection is kept, since one that the server closed just as a write
    // went into it would leave the outcome unknown.
    this.dispatcher = dispatcherFor(proxy, { bodyTimeout: 0, headersTimeout: 0, pipelining: 0 });
  }

  private readonly factsOf = memoize((tool: string): ToolFacts => {
    const { operations, risk, idempotent } = this.config;
    const { description, inputSchema } = operations.get(tool) as Operation;
    return {
      ...this.redactor.json({ description, inputSchema: inputSchema() }),
      risk: risk[tool] ?? "destructive",
      isIdempotent: idempotent.includes(tool),
    };
  });

  lookup(tool: string): ToolLookup {
    const unavailable = whyUnusable(this.name, this.config, tool);
    return unavailable ? { unavailable } : this.factsOf(tool);
  }

  async refresh(): Promise<void> {}

  async list(): Promise<Map<string, ToolFacts>> {
    return new Map(this.names.map((tool) => [tool, this.factsOf(tool)]));
  }

  async probe(): Promise<string> {
    const { status } = await send(
      this.dispatcher,
      baseRequest(this.config, "HEAD"),
      AbortSignal.timeout(PROBE_TIMEOUT),
    ).catch((error: unknown) =>
      Promise.reject(new Error(this.redactor.text(this.unreachable(error as Error)))),
    );
    const reached = `Its url answers ${statusText(status)}; only a call shows whether its headers are accepted.`;
    return `${offering(this.names.length)} ${reached}`;
  }

  async call(tool: string, order: CallOrder): Promise<ToolOutcome> {
    const unusable = whyUnusable(this.name, this.config, tool);
    if (unusable) return { kind: "unsent", text: unusable };
    const isRead = this.config.risk[tool] === "read";
    let request: Request;
    try {
      request = requestFor(this.config, this.config.operations.get(tool) as Operation, order.args);
    } catch (error) {
      return { kind: "error", text: `${order.tool} was not sent: ${(error as Error).message}.` };
    }
    if (!isRead) request.headers["idempotency-key"] = `${order.run}-${order.repeats ?? order.call}`;
    if (!(await order.maySend().catch(() => false)) || order.signal.aborted) return { kind: "withheld" };
    if (isRead || !this.late.hasRoom) return this.exchange(request, order, isRead);
    const answer = this.exchange(request, { ...order, timeout: order.timeout + LATE_MS }, isRead);
    return this.late.within(Math.min(order.timeout, LONGEST_TIMER), answer, () =>
      unknownOutcome(order.tool, noAnswerWithin(order.timeout)),
    );
  }

  async close(): Promise<void> {
    await this.dispatcher.destroy();
  }

  get names(): string[] {
    return [...this.config.operations].flatMap(([tool, { problem }]) => (problem ? [] : tool));
  }

  private async exchange(first: Request, order: CallOrder, isRead: boolean): Promise<ToolOutcome> {
    const timeout = AbortSignal.timeout(Math.min(Math.ceil(order.timeout), LONGEST_TIMER));
    const signal = AbortSignal.any([order.signal, timeout]);
    try {
      for (let [request, redirects] = [first, 0]; redirects <= MOST_REDIRECTS; redirects++) {
        const answer = await this.send(request, signal);
        const next = isRead && redirected(request, answer);
        if (!next) return outcomeOf(answer, order.tool, isRead, this.redactor);
        request = next;
      }
      return {
        kind: "error",
        text: `${order.tool} was redirected over ${MOST_REDIRECTS} times. Check its path.`,
      };
    } catch (error) {
      if (neverConnected(error as Error)) return { kind: "unsent", text: this.unreachable(error as Error) };
      if (timeout.aborted) return unknownOutcome(order.tool, noAnswerWithin(order.timeout));
      return unknownOutcome(
        order.tool,
        signal.aborted ? "it was stopped while under way" : (error as Error).message,
      );
    }
  }

  private async send(request: Request, signal: AbortSignal): Promise<Answer> {
    const sendWith = (more: Request["headers"]): Promise<Answer> =>
      send(this.dispatcher, { ...request, headers: { ...request.headers, ...more } }, signal);
    if (!this.credential) return sendWith({});
    return (
      (await this.credential.send((authorization) => sendWith({ authorization }))) ?? {
        status: 401,
        type: "",
      }
    );
  }

  private unreachable({ message, code }: NodeJS.ErrnoException): string {
    return (
      `The HTTP server "${this.name}" cannot be reached: ${message || code}. ` +
      "Check that it is running, and its url under httpServers in threadrun.yml; `threadrun doctor` tries it."
    );
  }
}
