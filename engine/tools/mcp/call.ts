import { setTimeout as sleep } from "node:timers/promises";
import {
  type CallToolRequestParams,
  isInputRequiredResult,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import type { CallOrder, ToolOutcome } from "../../ports.js";
import type { CallOutcome } from "../../rules/state.js";
import { LATE_MS } from "../late.js";
import { LONGEST_TIMER, MAX_RESULT_BYTES, noAnswerWithin, tooLarge, unknownOutcome } from "../outcomes.js";
import type { Connection, Flight } from "./connection.js";
import * as failures from "./failures.js";
import type { Listing } from "./listing.js";
import { Interview, mayNotAsk, outcomeOfAsking, questionOf } from "./questions.js";
import { outcomeOf } from "./results.js";
import type { Server } from "./server.js";
import type { RunSession } from "./sessions.js";
import { callAsTask } from "./tasks.js";

/** Between rounds, when a server says only "not yet, come back with this state". */
const POLL_INTERVAL = 250;

/** One call of one tool. It goes out again only when the server has said that it did not run it. */
export class Call {
  private hasReconnected = false;

  constructor(
    private readonly server: Server,
    private readonly name: string,
    private order: CallOrder,
    private readonly session?: RunSession,
  ) {}

  async run(): Promise<ToolOutcome> {
    const deadline = performance.now() + this.order.timeout;
    let outcome = await this.attempt();
    while (outcome.kind === "input_required" && Object.keys(outcome.questions).length === 0) {
      await sleep(POLL_INTERVAL);
      const timeout = deadline - performance.now();
      if (timeout <= 0) return this.unknown("it did not finish in time");
      this.order = { ...this.order, timeout, resume: { answers: {}, state: outcome.state } };
      outcome = await this.attempt();
      // The earlier rounds did leave.
      if (outcome.kind === "unsent") return this.unknown("it could not be continued");
    }
    // A tool that this call brought into the session is known before the run's next step.
    await this.session?.relisted;
    return outcome;
  }

  private async attempt(): Promise<ToolOutcome> {
    const { server, order, session } = this;
    if (order.session !== undefined)
      return session?.connection
        ? this.attemptOn(session.connection)
        : this.unsent("the run's session is gone");
    let connection: Connection;
    let isBorrowed = false;
    try {
      connection = server.common?.isUsable ? server.common : await server.connect();
      if (server.needsSessions) return this.unsent("it has begun to keep sessions");
      isBorrowed = order.ask !== undefined && connection.holdsCallsOpen;
      if (isBorrowed) connection = await server.borrow(order.run);
    } catch (error) {
      return { kind: "unsent", text: failures.causeOf(error) };
    }
    try {
      return await this.attemptOn(connection);
    } finally {
      if (isBorrowed) server.giveBack(order.run, connection);
    }
  }

  private async attemptOn(connection: Connection): Promise<ToolOutcome> {
    const { order } = this;
    if (connection.holdsCallsOpen && this.isTurnedDown()) {
      return { kind: "error", text: `${order.tool} needs a step in the browser, which was not accepted.` };
    }
    if (!(await order.maySend().catch(() => false)) || order.signal.aborted) {
      // A call that is being continued has left once, and may have done part of its work.
      return order.resume ? this.unknown("it could not be continued") : { kind: "withheld" };
    }
    return connection.isUsable ? this.send(connection) : this.reconnect("the connection closed");
  }

  /** An older server that refused the call until a page is visited has no way to be told "no". */
  private isTurnedDown(): boolean {
    return Object.values(this.order.resume?.answers ?? {}).some(({ action }) => action !== "accept");
  }

  private get listing(): Listing {
    return this.session?.listing ?? this.server.listing;
  }

  private get isRead(): boolean {
    return this.listing.tools.get(this.name)?.risk === "read";
  }

  private send(connection: Connection): Promise<ToolOutcome> {
    const { server, order, session, isRead } = this;
    if (session && (!isRead || order.ask)) session.hasSeenOnlyReads = false;
    const timeout = Math.min(order.timeout, LONGEST_TIMER);
    const interview =
      connection.holdsCallsOpen && order.ask
        ? new Interview(order.ask, server.site.redactor, timeout)
        : undefined;
    const flight: Flight = { answer: interview?.answer.bind(interview) };
    const extra = isRead || !server.late.hasRoom ? 0 : LATE_MS;
    const patience = interview
      ? { timeout: LONGEST_TIMER, signal: AbortSignal.any([order.signal, interview.signalAfter(extra)]) }
      : { timeout: Math.min(timeout + extra, LONGEST_TIMER), signal: order.signal };
    const answer = this.exchange(connection, flight, patience, interview);
    if (!extra) return answer;
    return server.late.within(interview?.signal ?? timeout, answer, () => {
      connection.hearOut(flight);
      return this.unknown(noAnswerWithin(order.timeout));
    });
  }

  private async exchange(
    connection: Connection,
    flight: Flight,
    patience: { timeout: number; signal: AbortSignal },
    interview?: Interview,
  ): Promise<ToolOutcome> {
    const { name, order, isRead } = this;
    const { definitions } = this.listing;
    connection.board(flight);
    try {
      const options = {
        ...patience,
        // Asking for progress lets a long call show signs of life, so that no proxy on the way cuts it off.
        onprogress: (): void => {},
      };
      // Given a definition, the SDK never resends; without an output schema, it fails no call that ran.
      const toolDefinition = definitions.get(name) ?? { name, inputSchema: { type: "object" } };
      const [{ client }, params] = [connection, this.paramsFor(connection)];
      const result =
        toolDefinition.execution?.taskSupport === "required"
          ? await callAsTask(client, params, options)
          : await client.callTool(params, { ...options, allowInputRequired: true, toolDefinition });
      if (isInputRequiredResult(result)) return outcomeOfAsking(order, result);
      return this.withRefusedQuestion(outcomeOf(result) ?? tooLarge(order.tool, isRead), flight);
    } catch (error) {
      return this.withRefusedQuestion(await this.outcomeOfError(error, connection), flight);
    } finally {
      interview?.hold();
      connection.land(flight);
    }
  }

  private paramsFor(connection: Connection): CallToolRequestParams {
    const { args, resume, run, call, initiator } = this.order;
    return {
      name: this.name,
      arguments: args,
      _meta: { "threadrun/run": run, "threadrun/call": call, "threadrun/initiator": initiator },
      ...(resume &&
        !connection.holdsCallsOpen && { inputResponses: resume.answers, requestState: resume.state }),
    };
  }

  private async outcomeOfError(error: unknown, connection: Connection): Promise<ToolOutcome> {
    const { order } = this;
    if (error instanceof UrlElicitationRequiredError && error.elicitations.length > 0) {
      if (!order.ask) return { kind: "error", text: mayNotAsk(order.tool) };
      const questions = error.elicitations.map(
        (params, index) => [`url-${index}`, questionOf(params)] as const,
      );
      return { kind: "input_required", questions: Object.fromEntries(questions) };
    }
    if (failures.isAnswer(error)) return { kind: "error", text: error.message };
    if (connection.hasSession && failures.isSessionRefused(error)) {
      connection.retire();
      return this.reconnect(failures.causeOf(error));
    }
    if (failures.isRateLimit(error)) return { ...this.unsent(failures.causeOf(error)), isRateLimited: true };
    if (failures.isCertainlyUnsent(error)) {
      // A run's session may well outlast a server's refusal, or a break in the network.
      if (!this.session) connection.retire();
      return this.unsent(failures.causeOf(error));
    }
    connection.hasStray = true;
    if (order.signal.aborted) return this.unknown("it was stopped while under way");
    if (failures.isTimeout(error)) {
      connection.check();
      return this.unknown(noAnswerWithin(order.timeout));
    }
    if (connection.hasOverflowed || failures.isOversized(error)) {
      connection.retire();
      return this.unknown(
        `the server sent far more than the ${MAX_RESULT_BYTES / 2 ** 20} MB that a result may have`,
      );
    }
    return this.unknown(failures.causeOf(error));
  }

  private async reconnect(cause: string): Promise<ToolOutcome> {
    // Whether a call may go into another session than the run's own is for the rules to say.
    if (this.hasReconnected || this.session) return this.unsent(cause);
    this.hasReconnected = true;
    return this.attempt();
  }

  private withRefusedQuestion(outcome: ToolOutcome, { asked }: Flight): ToolOutcome {
    if (!asked) return outcome;
    const advice = mayNotAsk(this.order.tool);
    if (outcome.kind !== "error" && outcome.kind !== "unknown") {
      if (asked !== "certainly") return outcome;
      return {
        kind: "error",
        text: `${advice} It carried on without an answer, so it may have taken effect.`,
        hasRun: true,
      };
    }
    const text =
      asked === "certainly" ? `${advice} (${outcome.text})` : `${outcome.text}\nThe likely cause: ${advice}`;
    return { kind: outcome.kind, text };
  }

  private unsent(cause: string): CallOutcome {
    const { name, address } = this.server.site;
    return { kind: "unsent", text: failures.unreachable(name, address, cause) };
  }

  private unknown(cause: string): CallOutcome {
    return unknownOutcome(this.order.tool, cause);
  }
}
