// Carries out the calls, model steps and openings of server sessions that this process has logged as started.
import type { Logger } from "pino";
import type { Config } from "../config.js";
import type { Agent, Blobs, Tools } from "../ports.js";
import type { Notice } from "../rules/commands.js";
import type { Commit, SessionRequested } from "../rules/events.js";
import type { Facts } from "../rules/facts.js";
import { isWorking, known } from "../rules/lookup.js";
import { callOrderOf, sessionOrderOf, stepOrderOf } from "../rules/orders.js";
import { answerForServer } from "../rules/requests/kinds/elicitation.js";
import type { Call, Question, QuestionAnswer, RunState, Session, SessionOutcome } from "../rules/state.js";
import type { Database } from "../store/database.js";
import { Draft } from "./drafts.js";
import { MAX_OUTPUT, resultLimitOf, withinLimit } from "./overflow.js";
import type { Presence } from "./presence.js";
import type { Writer } from "./writer.js";

export interface Executors {
  tools: Tools;
  agent: Agent;
  blobs: Blobs;
}

interface Needs extends Executors {
  config: Config;
  database: Database;
  writer: Writer;
  presence: Presence;
  log: Logger;
  onDraft(draft: { run: string; step: string; text: string }): void;
}

interface Effect {
  kind: "call" | "step" | "opening";
  abort: AbortController;
  startedAt: number;
  /** Looks at each newer state of the run, for a reason to stop or an answer to pass on. */
  follow(state: RunState): void;
  done?: Promise<void>;
}

export class Effects {
  private readonly running = new Map<string, Map<string, Effect>>();
  private isAbandoned = false;

  constructor(private readonly needs: Needs) {}

  has(run: string, effect?: string): boolean {
    const effects = this.running.get(run);
    return effect === undefined ? effects !== undefined : effects?.has(effect) === true;
  }

  runsBusySince(time: number): string[] {
    return [...this.running].flatMap(([run, effects]) =>
      [...effects.values()].some(({ startedAt }) => startedAt <= time) ? run : [],
    );
  }

  follow(state: RunState, commit: Commit | undefined, facts: () => Facts): void {
    for (const effect of this.running.get(state.id)?.values() ?? []) effect.follow(state);
    if (state.serverSessions.size) this.keepSessions(state);
    for (const event of commit?.events ?? []) {
      if (event.type === "call_started") {
        const call = known(state.calls, event.call);
        if (call.status === "started") this.call(state, call, event.process);
      } else if (event.type === "session_step_started") {
        const session = known(state.sessions, event.session);
        if (session.step?.id === event.step) this.step(state, session, event.step, facts());
      } else if (event.type === "server_session_requested") this.openSession(state, event);
    }
  }

  /** A model step or an opening is cheap to do again; a call is heard out. */
  async drain(): Promise<void> {
    while (this.running.size) {
      const effects = this.all();
      for (const effect of effects) if (effect.kind !== "call") effect.abort.abort();
      await Promise.all(effects.map(({ done }) => done ?? Promise.resolve()));
    }
  }

  abandon(): void {
    this.isAbandoned = true;
    for (const [run, effects] of this.running) {
      const message =
        "Stopping with calls under way. Another process, or the next start, sends a read again and asks a person about a write";
      this.needs.log.warn({ run, calls: [...effects.keys()] }, message);
    }
  }

  private all(): Effect[] {
    return [...this.running.values()].flatMap((effects) => [...effects.values()]);
  }

  private launch(run: string, id: string, effect: Effect, work: () => Promise<Notice>): void {
    const { writer, log } = this.needs;
    const effects = this.running.get(run) ?? new Map<string, Effect>();
    this.running.set(run, effects.set(id, effect));
    // An effect that ends without a report is found by the next sweep, and counts as lost.
    effect.done = work()
      .then((notice) => (this.isAbandoned ? undefined : writer.report(run, notice)))
      .catch((error: unknown) =>
        log.error({ err: error, run, effect: id }, "An effect ended without its result being stored"),
      )
      .then(() => {
        if (effects.get(id) === effect) effects.delete(id);
        if (effects.size || this.running.get(run) !== effects) return;
        this.running.delete(run);
        writer.release(run);
      });
  }

  private call(state: RunState, call: Call, process: string): void {
    const { tools, blobs, writer, presence, log } = this.needs;
    const [run, { id, attempt, risk, elicits }] = [state.id, call];
    const order = callOrderOf(state, call);
    const limit = call.session ? resultLimitOf(this.needs.config, order.environment) : MAX_OUTPUT;
    const abort = new AbortController();
    let asked: { index: number; answer: (answer: QuestionAnswer) => void }[] = [];
    let questions = call.questions.length;

    const follow = (newer: RunState): void => {
      const now = known(newer.calls, id);
      const isAwaited = now.attempt === attempt && now.status === "started";
      // A write is heard out even when given up for lost: its late answer may settle the question.
      if (!isAwaited && risk === "read") abort.abort();
      asked = asked.filter(({ index, answer }) => {
        const outcome = newer.requests.get(now.questions[index] ?? "")?.outcome;
        if (outcome || !isAwaited) answer(outcome ? answerForServer(outcome) : { action: "cancel" });
        return !outcome && isAwaited;
      });
    };
    const ask = (question: Question): Promise<QuestionAnswer> =>
      new Promise((answer) => {
        asked.push({ index: questions++, answer });
        const refused = (): void => answer({ action: "cancel" });
        writer
          .submit(run, { type: "call_asked", call: id, attempt, question })
          .then((result) => result?.ok || refused(), refused);
      });

    this.launch(run, id, { kind: "call", abort, startedAt: Date.now(), follow }, async () => {
      const outcome = await tools.call({
        ...order,
        signal: abort.signal,
        maySend: () => presence.isStill(process),
        ask: elicits ? ask : undefined,
      });
      return {
        type: "call_ended",
        call: id,
        attempt,
        outcome: await withinLimit(blobs, run, outcome, limit, log),
      };
    });
  }

  private keepSessions(state: RunState): void {
    const { tools, presence } = this.needs;
    const here = [...state.serverSessions.values()].flatMap(({ live }) =>
      live?.process === presence.id ? live.id : [],
    );
    tools.sessions.keep(state.id, here, !isWorking(state, presence.id));
  }

  private openSession(state: RunState, request: SessionRequested): void {
    const { tools, writer, presence, log } = this.needs;
    const [run, { server, id, process }] = [state.id, request];
    const order = sessionOrderOf(state, request);
    const abort = new AbortController();
    const follow = (newer: RunState): void => {
      if (newer.serverSessions.get(server)?.live?.id !== id) abort.abort();
    };
    const notice = (outcome: SessionOutcome): Notice => ({
      type: "server_session",
      server,
      session: id,
      outcome,
    });
    const onWait = (): void =>
      void writer
        .report(run, notice({ kind: "waiting" }))
        .catch((error: unknown) => log.warn({ err: error, run }, "Could not record a wait for a session"));
    const maySend = (): Promise<boolean> => presence.isStill(process);
    this.launch(run, id, { kind: "opening", abort, startedAt: Date.now(), follow }, async () =>
      notice(await tools.sessions.open({ ...order, signal: abort.signal, maySend, onWait })),
    );
    follow(state);
  }

  private step(state: RunState, session: Session, step: string, facts: Facts): void {
    const { agent, database, log } = this.needs;
    const run = state.id;
    const order = stepOrderOf(state, session, facts);
    const abort = new AbortController();
    const draft = new Draft(database, run, step, log);
    const follow = (newer: RunState): void => {
      if (newer.sessions.get(session.id)?.step?.id !== step) abort.abort();
    };
    const onText = (text: string): void => {
      draft.write(text);
      this.needs.onDraft({ run, step, text });
    };
    const effect: Effect = { kind: "step", abort, startedAt: Date.now(), follow };
    this.launch(run, step, effect, async () => {
      return {
        type: "step_ended",
        step,
        outcome: await agent.step({ ...order, signal: abort.signal, onText }),
      };
    });
    void effect.done?.then(() => draft.discard());
  }
}
