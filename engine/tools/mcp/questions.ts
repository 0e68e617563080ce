import type { ElicitRequestParams, ElicitResult, InputRequiredResult } from "@modelcontextprotocol/client";
import type { CallOrder } from "../../ports.js";
import type { CallOutcome, Question } from "../../rules/state.js";
import type { Redactor } from "../../secrets.js";
import { mark } from "../../workflow/json-text.js";
import type { JsonObject } from "../../workflow/types.js";
import { schemaAsWritten } from "./long-numbers.js";

export const mayNotAsk = (tool: string): string =>
  `${tool} tried to ask a question, and is not marked as a tool that may. ` +
  "Set `elicits: true` on it in the workflow.";

export function questionOf(params: ElicitRequestParams): Question {
  const { message } = params;
  return params.mode === "url"
    ? { message, url: params.url }
    : { message, schema: schemaAsWritten(params.requestedSchema as JsonObject) };
}

/** The outcome of a call that the server ended in order to ask. */
export function outcomeOfAsking(order: CallOrder, result: InputRequiredResult): CallOutcome {
  const questions: [string, Question][] = [];
  for (const [key, request] of Object.entries(result.inputRequests ?? {})) {
    if (request.method !== "elicitation/create") {
      const text = `${order.tool} needs ${request.method}, which Threadrun does not offer. Use another tool.`;
      return { kind: "error", text };
    }
    questions.push([key, questionOf(request.params)]);
  }
  if (questions.length > 0 && !order.ask) return { kind: "error", text: mayNotAsk(order.tool) };
  return { kind: "input_required", questions: Object.fromEntries(questions), state: result.requestState };
}

/** Passes on the questions of a call that is held open, and stops its timeout while any is unanswered. */
export class Interview {
  private readonly timeout = new AbortController();
  private timer?: NodeJS.Timeout;
  private since = 0;
  private holds = 1;

  constructor(
    private readonly ask: NonNullable<CallOrder["ask"]>,
    private readonly redactor: Redactor,
    private remaining: number,
  ) {
    this.release();
  }

  get signal(): AbortSignal {
    return this.timeout.signal;
  }

  /** Follows `signal`, that many ms later. */
  signalAfter(delay: number): AbortSignal {
    const later = new AbortController();
    this.signal.addEventListener("abort", () => setTimeout(() => later.abort(), delay).unref());
    return later.signal;
  }

  async answer(params: ElicitRequestParams): Promise<ElicitResult> {
    this.hold();
    try {
      return mark(await this.ask(this.redactor.json(questionOf(params)))) as ElicitResult;
    } catch {
      return { action: "cancel" };
    } finally {
      this.release();
    }
  }

  hold(): void {
    if (this.holds++ > 0) return;
    clearTimeout(this.timer);
    this.remaining -= performance.now() - this.since;
  }

  private release(): void {
    if (--this.holds > 0) return;
    this.since = performance.now();
    this.timer = setTimeout(() => this.timeout.abort(), Math.max(0, this.remaining));
  }
}
