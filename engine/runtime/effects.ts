// Carries out the calls, model steps and openings of server sessions that this process has logged as started.
import type { Logger } from "pino";
import type { Config } from "../config.js";
import type { Agent, Blobs, ThreadUrl, ToolOutcome, Tools } from "../ports.js";
import type { Notice } from "../rules/commands.js";
import type { Commit, SessionRequested } from "../rules/events.js";
import { subjectsOf } from "../rules/evolve/indexes.js";
import { type Facts, isService, type Want, type Wanted } from "../rules/facts.js";
import { isWorking, known, serverOf } from "../rules/lookup.js";
import { callOrderOf, sessionOrderOf, stepOrderOf } from "../rules/orders.js";
import { answerForServer } from "../rules/requests/kinds/elicitation.js";
import type {
  Call,
  Question,
  QuestionAnswer,
  RunState,
  Service,
  Session,
  SessionOutcome,
} from "../rules/state.js";
import type { Database } from "../store/database.js";
import type { Lookups } from "./lookups.js";
import { playReply, playTestRun } from "./mocks.js";
import { PartialReply } from "./partial-reply.js";
import { withMediaStored } from "./media.js";
import { MAX_OUTPUT, resultLimitOf, withinLimit } from "./overflow.js";
import type { Heartbeat } from "./heartbeat.js";
import type { Turns } from "./turns.js";
import type { Writer } from "./writer.js";

export interface Executors {
  tools: Tools;
  agent: Agent;
  blobs: Blobs;
  threadUrl?: ThreadUrl;
}

interface Parts extends Executors {
  config: Config;
  database: Database;
  writer: Writer;
  turns: Turns;
  lookups: Lookups;
  heartbeat: Heartbeat;
  logger: Logger;
  onPartialReply: (run: string, step: string, text: string) => void;
}

interface Effect {
  /** Set where it is cheap to do again, as a model step is. A process that stops waits for the others. */
  cutShort?: AbortController;
  /** Looks at a newer state of the run, for a reason to stop or an answer to pass on. */
  follow?(state: RunState): void;
  /** The call, agent's session or server whose events it follows. */
  subject?: string;
}

type Running = Effect & { startedAt: number; done: Promise<void> };

/** One run's effects in this process. */
interface RunEffects {
  byId: Map<string, Running>;
  bySubject: Map<string | undefined, Running>;
  /** Of the last state that they followed. */
  position: number;
}

export class Effects {
  private readonly running = new Map<string, RunEffects>();
  private readonly discovering = new Set<string>();
  private isAbandoned = false;

  constructor(private readonly parts: Parts) {}

  has(run: string, effect?: string): boolean {
    const effects = this.running.get(run);
    return effects !== undefined && (effect === undefined || effects.byId.has(effect));
  }

  runsBusySince(time: number): string[] {
    return [...this.running].flatMap(([run, { byId }]) =>
      [...byId.values()].some(({ startedAt }) => startedAt <= time) ? run : [],
    );
  }

  /** Shows the state to the effects that it concerns, and starts those that `commit` logs as started. */
  follow(state: RunState, commit: Commit | undefined, facts: () => Facts): void {
    const effects = this.running.get(state.id);
    if (effects) {
      for (const effect of concerned(effects, state, commit)) effect?.follow?.(state);
      effects.position = state.position;
    }
    for (const [id, notice] of playTestRun(state, commit?.events ?? []))
      void this.launch(state, id, {}, Promise.resolve(notice));
    if (state.serverSessions.size) this.keepSessions(state);
    for (const event of commit?.events ?? []) {
      if (event.type === "call_started") {
        const call = known(state.calls, event.call);
        if (call.status === "started" && !call.isMocked) this.call(state, call, event.process);
      } else if (event.type === "session_step_started") {
        const session = known(state.sessions, event.session);
        if (session.step?.id === event.step) this.step(state, session, event.step, facts());
      } else if (event.type === "server_session_requested") this.openSession(state, event);
    }
  }

  /** Each for itself, so that a dead server does not hold up the work that needs another. */
  discover(state: RunState, wanted: Wanted): void {
    const { heartbeat, logger } = this.parts;
    const run = state.id;
    for (const [id, want] of wanted) {
      if (isService(want)) continue;
      const key = `${run}/${id}`;
      if (!heartbeat.isServing || this.discovering.has(key)) continue;
      this.discovering.add(key);
      void this.findOut(state, want)
        .finally(() => this.discovering.delete(key))
        .then((notice) => notice && this.tell(run, notice))
        .catch((error: unknown) =>
          logger.warn({ err: error, run, want }, "A lookup failed, and will be made again"),
        );
    }
  }

  /** Resolves to what the run is to be told, if anything. */
  private async findOut(state: RunState, want: Exclude<Want, Service>): Promise<Notice | undefined> {
    switch (want.kind) {
      case "person":
      case "file":
      case "url":
        return this.parts.lookups.find(state, want);
      case "tool":
        await this.parts.tools.discover(state.environment.name, want.name, state.initiator.id);
        return { type: "tick" };
    }
  }

  private async tell(run: string, notice: Notice): Promise<void> {
    if (this.parts.heartbeat.isServing) await this.parts.writer.report(run, notice);
  }

  async drain(): Promise<void> {
    while (this.running.size) {
      const effects = [...this.running.values()].flatMap(({ byId }) => [...byId.values()]);
      for (const { cutShort } of effects) cutShort?.abort();
      await Promise.all(effects.map(({ done }) => done));
    }
  }

  abandon(): void {
    this.isAbandoned = true;
    for (const [run, { byId }] of this.running) {
      const message =
        "Stopping with calls under way. Another process, or the next start, sends a read again and asks a person about a write";
      this.parts.logger.warn({ run, calls: [...byId.keys()] }, message);
    }
  }

  private launch(state: RunState, id: string, effect: Effect, work: Promise<Notice>): Promise<void> {
    const { writer, lookups, logger } = this.parts;
    const { id: run, position } = state;
    const effects: RunEffects = this.running.get(run) ?? { byId: new Map(), bySubject: new Map(), position };
    const release = writer.retain(run);
    // An effect that ends without a report is found by the next sweep, and counts as lost.
    const done = work
      .then((notice) =>
        this.isAbandoned ? undefined : lookups.answering(run, () => writer.report(run, notice)),
      )
      .catch((error: unknown) =>
        logger.error({ err: error, run, effect: id }, "An effect ended without its result being stored"),
      )
      .then(() => {
        if (effects.byId.get(id) === running) effects.byId.delete(id);
        if (effects.bySubject.get(effect.subject) === running) effects.bySubject.delete(effect.subject);
        if (!effects.byId.size && this.running.get(run) === effects) this.running.delete(run);
        release();
      });
    const running: Running = { ...effect, startedAt: Date.now(), done };
    effects.byId.set(id, running);
    effects.bySubject.set(effect.subject, running);
    this.running.set(run, effects);
    return done;
  }

  private call(state: RunState, call: Call, process: string): void {
    const { tools, blobs, writer, turns, heartbeat, logger } = this.parts;
    const [run, { id, attempt, risk, elicits }] = [state.id, call];
    const order = callOrderOf(state, call);
    const limit = call.session ? resultLimitOf(this.parts.config, order.environment) : MAX_OUTPUT;
    const abort = new AbortController();
    const place = turns
      .limitOf(order.environment, { kind: "server", name: serverOf(call) })
      ?.enter(order.timeout);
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
        place?.stepAside();
        asked.push({ index: questions++, answer });
        const refused = (): void => answer({ action: "cancel" });
        writer
          .submit(run, { type: "call_asked", call: id, attempt, question })
          .then((result) => result?.ok || refused(), refused);
      });

    const maySend = (): Promise<boolean> => heartbeat.isStill(process);
    const noticeOf = async (whole: ToolOutcome): Promise<Notice> => {
      const outcome = await withinLimit(
        blobs,
        run,
        await withMediaStored(blobs, run, whole, logger),
        limit,
        logger,
      );
      return { type: "call_ended", call: id, attempt, outcome };
    };
    const work = tools
      .call({ ...order, signal: abort.signal, maySend, ask: elicits ? ask : undefined })
      .then(({ late, isRateLimited, ...outcome }) => {
        const isCrowdedOut = isRateLimited && place?.isShared();
        place?.leave({ isRateLimited, late, kind: outcome.kind });
        if (late) void done.then(() => this.passOnLate(run, late, noticeOf));
        return noticeOf(isCrowdedOut && outcome.kind === "unsent" ? { ...outcome, isCrowdedOut } : outcome);
      })
      .finally(() => place?.leave());
    const done: Promise<void> = this.launch(state, id, { subject: `call ${id}`, follow }, work);
  }

  private async passOnLate(
    run: string,
    late: Promise<ToolOutcome>,
    noticeOf: (outcome: ToolOutcome) => Promise<Notice>,
  ): Promise<void> {
    const { writer, lookups, logger } = this.parts;
    try {
      const outcome = await late;
      if (this.isAbandoned || (outcome.kind !== "result" && outcome.kind !== "error")) return;
      // The files of a run that was deleted meanwhile would never be removed.
      if (!(await writer.peek(run, ({ isDeleted }) => !isDeleted))) return;
      const notice = await noticeOf(outcome);
      await lookups.answering(run, () => writer.report(run, notice));
    } catch (error) {
      logger.error({ err: error, run }, "Could not store an answer that came after its call's timeout");
    }
  }

  private keepSessions(state: RunState): void {
    const { tools, heartbeat } = this.parts;
    const here = [...state.serverSessions.values()].flatMap(({ live }) =>
      live?.process === heartbeat.process ? live.id : [],
    );
    // A session that was closed while its call stood in line would be opened, and closed, again and again.
    const { kind, name = "" } = state.hold?.at ?? {};
    const isInLine = kind === "server" && state.serverSessions.has(name);
    tools.sessions.keep(state.id, here, !isInLine && !isWorking(state, heartbeat.process));
  }

  private openSession(state: RunState, request: SessionRequested): void {
    const { tools, writer, heartbeat, logger } = this.parts;
    const [run, { server, id, process }] = [state.id, request];
    const order = sessionOrderOf(state, request);
    const abort = new AbortController();
    const follow = (newer: RunState): void => {
      if (newer.serverSessions.get(server)?.live?.id !== id) abort.abort();
    };
    const subject = { type: "server_session", server, session: id } as const;
    const notice = (outcome: SessionOutcome): Notice => ({ ...subject, outcome });
    const onWait = (): void =>
      void writer
        .report(run, notice({ kind: "waiting" }))
        .catch((error: unknown) => logger.warn({ err: error, run }, "Could not record a wait for a session"));
    const maySend = (): Promise<boolean> => heartbeat.isStill(process);
    const work = tools.sessions.open({ ...order, signal: abort.signal, maySend, onWait }).then(notice);
    void this.launch(state, id, { subject: `server ${server}`, cutShort: abort, follow }, work);
    follow(state);
  }

  private step(state: RunState, session: Session, step: string, facts: Facts): void {
    const { agent, database, logger, onPartialReply } = this.parts;
    const order = stepOrderOf(state, session, facts);
    const place = this.parts.turns.limitOf(order.environment, { kind: "model", name: order.model })?.enter();
    const scripted = playReply(state.test ?? {}, state, session.assignment?.task);
    const abort = new AbortController();
    const reply = new PartialReply(database, state.id, step, logger, (text) =>
      onPartialReply(state.id, step, text),
    );
    const follow = (newer: RunState): void => {
      if (newer.sessions.get(session.id)?.step?.id !== step) abort.abort();
    };
    const work = agent
      .step({ ...order, scripted, signal: abort.signal, onText: (text) => reply.write(text) })
      .then(({ isRateLimited, ...outcome }): Notice => {
        place?.leave({ isRateLimited });
        return { type: "step_ended", step, outcome };
      })
      .finally(() => place?.leave());
    const effect = { subject: `session ${session.id}`, cutShort: abort, follow };
    void this.launch(state, step, effect, work).then(() => reply.discard());
  }
}

/** Those that the commit is about; or all, if other processes have added commits that were not seen here. */
function concerned(effects: RunEffects, state: RunState, commit: Commit | undefined): (Effect | undefined)[] {
  if (state.position !== effects.position + (commit ? 1 : 0)) return [...effects.byId.values()];
  const subjects = [...state.serverSessions.keys()].map((server) => `server ${server}`);
  for (const event of commit?.events ?? []) {
    const { call, session } = subjectsOf(state, event);
    if (call) subjects.push(`call ${call.id}`);
    if (session) subjects.push(`session ${session.id}`);
  }
  return subjects.map((subject) => effects.bySubject.get(subject));
}
