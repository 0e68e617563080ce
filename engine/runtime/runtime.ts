// Puts the runtime's parts together. Each uses only those that are made before it: the writer announces
// its commits, and the others listen.
import { EventEmitter } from "node:events";
import type { Logger } from "pino";
import { type Config, environmentNamed } from "../config.js";
import type { Blobs, Directory } from "../ports.js";
import type { Commit, Event } from "../rules/events.js";
import type { Facts } from "../rules/facts.js";
import type { RunState } from "../rules/state.js";
import { createRedactor } from "../secrets.js";
import { createBlobs } from "../store/blobs.js";
import type { Database } from "../store/database.js";
import { Log } from "../store/log.js";
import { Projector } from "../store/projector.js";
import { Quiet } from "../store/quiet.js";
import type { RunRecord } from "../store/records.js";
import { Capacity } from "./capacity.js";
import { Effects, type Executors } from "./effects.js";
import { Heartbeat } from "./heartbeat.js";
import { Locks } from "./locks.js";
import { Lookups } from "./lookups.js";
import { resultLimitOf } from "./overflow.js";
import { ProjectionBuffer } from "./projection-buffer.js";
import { Reader } from "./reader.js";
import { SessionWatch } from "./session-watch.js";
import { Spending } from "./spending.js";
import { Sweeper } from "./sweeper.js";
import { createTick } from "./tick.js";
import { Turns } from "./turns.js";
import { Writer } from "./writer.js";

export interface EngineEvents {
  /** A commit that someone may be waiting to see, ahead of its projection. The reader has it already. */
  awaited: [run: string, position: number];
  projected: [runs: RunRecord[]];
  committed: [state: RunState, events: Event[]];
  /** What a model has written so far, in a step that this process takes. */
  writing: [run: string, step: string, text: string];
}

const awaitedEvents = new Set<Event["type"]>(["run_placed", "request_opened", "request_closed"]);

const isAwaited = ({ channel }: RunState, { position, events }: Commit): boolean =>
  (position === 1 && !channel) || events.some(({ type }) => awaitedEvents.has(type));

export class Runtime {
  readonly events = new EventEmitter<EngineEvents>().setMaxListeners(0);
  readonly log: Log;
  readonly writer: Writer;
  readonly reader: Reader;
  readonly locks: Locks;
  readonly projector: Projector;
  readonly projections: ProjectionBuffer;
  readonly heartbeat: Heartbeat;
  readonly quiet: Quiet;
  readonly sweeper: Sweeper;
  readonly effects: Effects | undefined;
  readonly blobs: Blobs;
  readonly lookups: Lookups;
  private readonly capacity: Capacity;
  private readonly turns: Turns;
  private readonly spending: Spending;

  constructor(
    database: Database,
    readonly config: Config,
    directory: Directory,
    private readonly logger: Logger,
    readonly executors?: Executors,
  ) {
    const log = (this.log = new Log(database, logger));
    const heartbeat = (this.heartbeat = new Heartbeat(database, config.limits.processTimeout, logger));
    const writer = (this.writer = new Writer(log, (run, isAdmission) => this.facts(run, isAdmission)));
    const tick = createTick(writer, heartbeat, logger);
    const projector = (this.projector = new Projector(database, log, logger, (runs) =>
      this.announce(() => this.events.emit("projected", runs)),
    ));
    const projections = (this.projections = new ProjectionBuffer(writer, projector));
    const turns = (this.turns = new Turns(config, executors?.tools, tick));
    const parts = { database, config, logger, heartbeat, writer, tick, turns, projector, projections };
    const capacity = (this.capacity = new Capacity(parts));
    const spending = (this.spending = new Spending(database, config.timezone));
    const blobs = (this.blobs = executors?.blobs ?? createBlobs(database.connection));
    const redactor = createRedactor(config.secrets);
    const lookups = (this.lookups = new Lookups({
      directory,
      blobs,
      redactor,
      writer,
      threadUrl: executors?.threadUrl,
    }));
    const onPartialReply = (...reply: EngineEvents["writing"]): void =>
      this.announce(() => this.events.emit("writing", ...reply));
    const effects = (this.effects =
      executors && new Effects({ ...parts, ...executors, lookups, onPartialReply }));
    const sessionWatch = executors && new SessionWatch(database, executors.tools.sessions, tick);
    const reader = (this.reader = new Reader(log));
    const locks = (this.locks = new Locks({ ...parts, reader, marks: log.marks }));
    const quiet = (this.quiet = new Quiet(database.connection));
    this.sweeper = new Sweeper({ ...parts, quiet, locks, capacity, spending, effects, sessionWatch });
    projector.erasers.push((run) => this.blobs.deleteRun(run));

    writer.on("decided", (run, state, events = []) => {
      capacity.track(run, state);
      if (state) turns.reserve(state, events);
      else turns.unreserve(run);
    });
    writer.on("stored", (state, commit, wanted) => {
      capacity.track(state.id, state);
      effects?.follow(state, commit, () => this.facts(state.id));
      effects?.discover(state, wanted);
      if (commit) turns.unreserve(state.id);
      turns.follow(state, wanted);
      locks.follow(state, commit);
      if (!commit) return;
      projections.add(state, commit);
      for (const event of commit.events)
        if (event.type === "session_step_ended") spending.add(event.usage?.cost ?? 0, commit.at);
      if (this.events.listenerCount("awaited") && isAwaited(state, commit))
        this.announce(() => {
          reader.follow(state.id, commit);
          this.events.emit("awaited", state.id, commit.position);
        });
      this.announce(() => this.events.emit("committed", state, commit.events));
    });
  }

  facts(run: string, isAdmission = false): Facts {
    const { config, heartbeat, capacity, turns, effects, executors } = this;
    const now = Date.now();
    return {
      now,
      process: heartbeat.isServing ? heartbeat.process : undefined,
      isLost: (effect, process) =>
        process === heartbeat.process
          ? !effects?.has(run, effect) && !executors?.tools.sessions.has(run, effect)
          : heartbeat.isLost(process),
      tool: (environment, tool, user) => executors?.tools.lookup(environment, tool, run, user),
      toolNames: (...asked) => executors?.tools.names(...asked) ?? [],
      hasSessions: (...asked) => executors?.tools.sessions.areNeeded(...asked) ?? false,
      hasModel: (name) => Object.keys(environmentNamed(config, name)?.models ?? {}).length > 0,
      resultLimit: (name) => resultLimitOf(config, name),
      hasRoom: capacity.room > 0 && (isAdmission || !capacity.hasQueue || turns.isGranted(run)),
      freePlaces: (environment, service) => turns.freeFor(run, environment, service),
      isPaused: heartbeat.isPaused,
      spentToday: this.spending.today(now),
      limits: config.limits,
      timezone: config.timezone,
    };
  }

  /** A listener's fault must not stop a run. */
  private announce(emit: () => unknown): void {
    try {
      emit();
    } catch (error) {
      this.logger.error({ err: error }, "A listener of the engine failed");
    }
  }
}
